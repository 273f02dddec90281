package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/connect"
	"github.com/couplet-db/couplet/internal/merge/install"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/store"
	"github.com/couplet-db/couplet/source"
)

// open reads the head of a table's source. The caller closes t.delivery.
func (r *run) open(ctx context.Context, t *table) (err error) {
	opts := connect.Options{File: t.file, Expected: t.installed.ExpectedColumns(), Since: t.increment.since()}
	if opts.Origin, err = r.originColumns(ctx, t, opts.Expected); err != nil {
		return err
	}
	if t.round != nil {
		t.delivery = &delivery{data: t.round, layout: t.round.Layout, origin: opts.Origin}
		return nil
	}
	t.delivery, err = r.engine.openDelivery(ctx, t.config, opts)
	return err
}

func (e *Engine) openDelivery(ctx context.Context, cfg *config.Table, opts connect.Options) (*delivery, error) {
	opened := time.Now()
	data, repeatable, err := e.sources.Open(ctx, cfg, opts)
	if err != nil {
		return nil, err
	}
	d := &delivery{data: data, opened: opened, origin: opts.Origin}
	if _, incremental := data.(source.Incremental); repeatable && !incremental {
		d.reopen = func() (source.DataSet, error) {
			data, _, err := e.sources.Open(ctx, cfg, opts)
			return data, err
		}
	}
	if d.layout, err = data.Discover(ctx); err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

// originColumns returns those of [connect.OriginColumns] that the configuration mentions or the stream table has.
// They are not added by default, since they make every row of a snapshot a changed one.
func (r *run) originColumns(ctx context.Context, t *table, expected []string) (columns []source.Column, err error) {
	cfg := t.config
	if cfg.Source.Kind != config.Directory {
		return nil, nil
	}
	if t.previous != nil {
		return t.previous.origin, nil
	}
	settings := strings.ToLower(store.JSON([]any{cfg.Couples, cfg.Columns, cfg.Scope, cfg.Key, cfg.DeletedWhen, r.config.Assert}))
	for _, column := range connect.OriginColumns() {
		wanted := strings.Contains(settings, column.Name)
		if !wanted && t.installed.Exists() && slices.Contains(expected, column.Name) {
			existing, err := catalog.Describe(ctx, r.tx, install.TableName(cfg))
			if err != nil {
				return nil, err
			}
			wanted = existing != nil && existing.Column(column.Name) != nil
		}
		if wanted {
			columns = append(columns, column)
		}
	}
	return columns, nil
}
