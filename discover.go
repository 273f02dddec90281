package couplet

import (
	"context"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/load"
	"github.com/couplet-db/couplet/internal/merge/install"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/source"
)

// DiscoverOptions vary [Client.Discover].
type DiscoverOptions struct {
	// File replaces the stream's source file, as in [RunOptions].
	File string
}

// SourceColumn is one column of a stream's source.
type SourceColumn struct {
	// Name is spelled as the source spells it.
	Name string `json:"name"`
	// Type is a PostgreSQL type. It is empty where the source has only strings.
	Type string `json:"type,omitempty"`
	// StreamColumn is its name in the stream table. It is empty if that is the user's own table, and has no place for it.
	StreamColumn string `json:"stream_column,omitempty"`
}

// Discover lists the columns of a stream's source. It reads only the head, takes no lock and changes nothing.
// It works on a stream whose couples are wrong, so that it can help to mend them.
func (c *Client) Discover(ctx context.Context, stream string, opts DiscoverOptions) ([]SourceColumn, error) {
	columns, err := c.discover(ctx, stream, opts)
	return columns, c.explain(err)
}

func (c *Client) discover(ctx context.Context, stream string, opts DiscoverOptions) ([]SourceColumn, error) {
	cfg, err := c.stream(stream)
	switch {
	case err != nil:
		return nil, err
	case cfg.Source.None:
		return nil, config.Errorf(cfg.Line, "the stream %s has source: none, so there is nothing to discover", stream)
	case cfg.UnsetBesidesFile != nil || cfg.Unset != nil && opts.File == "":
		return nil, cfg.Unset
	}
	if cfg.Source.Kind == config.Directory && opts.File == "" {
		if opts.File, err = c.sample(ctx, cfg); err != nil {
			return nil, err
		}
	}
	table, expected, err := c.streamTable(ctx, cfg)
	if err != nil {
		return nil, err
	}
	d, err := c.openDelivery(ctx, cfg, opening{file: opts.File, expected: expected})
	if err != nil {
		return nil, err
	}
	d.close()
	return nameColumns(table, d.layout)
}

// streamTable finds a stream's table, and the names that its source's header is likely to have.
func (c *Client) streamTable(ctx context.Context, cfg *config.Stream) (s load.Stream, expected []string, err error) {
	tx, err := c.pool.Begin(ctx)
	if err != nil {
		return s, nil, err
	}
	defer tx.End(ctx)
	tables, err := catalog.DescribeAll(ctx, tx, install.Relations(cfg))
	s = load.Stream{Config: &config.Table{}, Name: install.TableName(cfg.Tables()[0]), Existing: tables[install.TableName(cfg.Tables()[0])]}
	s.Managed = s.Existing == nil || s.Existing.Column(load.RowColumn) != nil
	return s, install.ExpectedColumns(cfg.Tables()[0], s.Existing, tables), err
}

func nameColumns(s load.Stream, layout source.Layout) ([]SourceColumn, error) {
	if len(layout.Columns) == 0 {
		return nil, nil
	}
	loaded, err := load.Columns(s, layout)
	if err != nil {
		return nil, err
	}
	// Loaded is in the source's order, less the columns that have no place.
	columns, spare := make([]SourceColumn, len(layout.Columns)), len(layout.Columns)-len(loaded)
	for i, column := range layout.Columns {
		columns[i] = SourceColumn{Name: column.Name, Type: column.Type}
		if _, fits := names.Match(column.Name, loaded[:min(1, len(loaded))]); spare > 0 && !fits {
			spare--
		} else {
			columns[i].StreamColumn, loaded = loaded[0], loaded[1:]
		}
	}
	return columns, nil
}
