package engine

import (
	"context"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/connect"
	"github.com/couplet-db/couplet/internal/load"
	"github.com/couplet-db/couplet/internal/merge/install"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/types"
)

// Discover lists the columns of a stream's source. For a directory, sampleFile picks the file to read.
func (e *Engine) Discover(ctx context.Context, stream string, opts types.DiscoverOptions, sampleFile func(*config.Stream) (string, error)) ([]types.SourceColumn, error) {
	cfg, err := e.Stream(stream)
	switch {
	case err != nil:
	case cfg.Source.None:
		err = config.Errorf(cfg.Line, "the stream %s has source: none, so there is nothing to discover", stream)
	case cfg.UnsetBesidesFile != nil || cfg.Unset != nil && opts.File == "":
		err = cfg.Unset
	case cfg.Source.Kind == config.Directory && opts.File == "":
		opts.File, err = sampleFile(cfg)
	}
	if err != nil {
		return nil, e.explain(err)
	}
	columns, err := e.discover(ctx, cfg, opts.File)
	return columns, e.explain(err)
}

func (e *Engine) discover(ctx context.Context, stream *config.Stream, file string) (columns []types.SourceColumn, err error) {
	relations, err := e.describeRelations(ctx, stream)
	if err != nil {
		return nil, err
	}
	for _, cfg := range stream.Tables() {
		name := install.TableName(cfg)
		existing := relations[name]
		d, err := e.openDelivery(ctx, cfg, connect.Options{File: file, Expected: install.ExpectedColumns(cfg, existing, relations)})
		if err != nil {
			return nil, err
		}
		d.close()
		// The table's settings are left out, since they may be what is wrong.
		table := load.StreamTable{Config: &config.Table{}, Name: name, Existing: existing, Managed: existing == nil || existing.Column(load.RowColumn) != nil}
		named, err := nameColumns(table, d.layout)
		if err != nil {
			return nil, err
		}
		columns = append(columns, named...)
	}
	return columns, nil
}

// describeRelations describes the committed state of the tables that a stream names.
func (e *Engine) describeRelations(ctx context.Context, cfg *config.Stream) (map[catalog.Name]*catalog.Table, error) {
	tx, err := e.pool.Begin(ctx)
	if err != nil {
		return nil, err
	}
	defer tx.End(ctx)
	return catalog.DescribeAll(ctx, tx, install.Relations(cfg))
}

func nameColumns(s load.StreamTable, layout source.Layout) ([]types.SourceColumn, error) {
	if len(layout.Columns) == 0 {
		return nil, nil
	}
	loaded, err := load.Columns(s, layout)
	if err != nil {
		return nil, err
	}
	// loaded is in the source's order, less the columns that the stream table cannot take.
	columns, leftOut := make([]types.SourceColumn, len(layout.Columns)), len(layout.Columns)-len(loaded)
	for i, column := range layout.Columns {
		columns[i] = types.SourceColumn{Name: column.Name, Type: column.Type}
		if _, fits := names.Match(column.Name, loaded[:min(1, len(loaded))]); leftOut > 0 && !fits {
			leftOut--
		} else {
			columns[i].StreamColumn, loaded = loaded[0], loaded[1:]
		}
	}
	return columns, nil
}
