package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/load"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/store"
	"github.com/couplet-db/couplet/source"
)

// increment follows an upsert's source from one extraction to the next. Its methods accept a nil receiver.
type increment struct {
	// next is what this run will store.
	next store.Cursor
	// last is nil where this extraction must be a full one.
	last *store.Cursor
	data source.Incremental
}

// openIncrement opens a table's source for the changes since the last run where it can, and otherwise for all rows.
func (r *run) openIncrement(ctx context.Context, t *table) (err error) {
	if t.increment, err = r.findIncrement(ctx, t); err != nil {
		return err
	}
	if err := r.open(ctx, t); err != nil || !t.increment.columnsChanged(t.delivery.layout) {
		return err
	}
	// The rows that did not change have no value yet for a new column, and JSON leaves out one that is NULL throughout.
	t.delivery.close()
	t.delivery, t.increment.last = nil, nil
	return r.open(ctx, t)
}

// findIncrement returns nil unless the table's source may be an incremental one.
func (r *run) findIncrement(ctx context.Context, t *table) (*increment, error) {
	cfg, src := t.config, t.config.Source
	if cfg.Load != config.Upsert || src.Kind == config.FromFile || t.file != "" || t.round != nil {
		return nil, nil
	}
	constants := map[string]*string{}
	for _, column := range cfg.Scope {
		constants[column.Name] = column.Constant
	}
	settings := map[string]config.Column{}
	for name, column := range cfg.Columns {
		column.Line, column.Position = 0, 0
		settings[name] = column
	}
	inc := &increment{next: store.Cursor{
		TableID: t.installed.State.ID, Slice: store.JSON(constants),
		// It is short, so that it says nothing of a password among its parts.
		Signature: sqlgen.Digest(src.Kind, src.URL, src.Table, src.Query, src.UpdatesQuery, src.Cursor, src.Timezone, src.Nulls,
			src.Command, src.Connector, src.Settings, cfg.Table, cfg.Key, cfg.DeletedWhen, r.config.Timezone, settings)[:8],
	}}
	var err error
	if !t.installed.Exists() {
		err = store.DropCursors(ctx, r.tx, inc.next.TableID)
	} else if !r.opts.Full {
		inc.last, err = store.FindCursor(ctx, r.tx, inc.next, max(0, cmp.Or(src.FullEvery, config.DefaultFullEvery)))
	}
	return inc, err
}

func (inc *increment) since() *source.Since {
	if inc == nil || inc.last == nil {
		return nil
	}
	return &source.Since{Time: inc.last.ExtractedAt, Cursor: inc.last.Cursor}
}

func (inc *increment) columnsChanged(layout source.Layout) bool {
	return inc.since() != nil && len(layout.Columns) > 0 && !slices.Equal(columnNames(layout), inc.last.Columns)
}

func columnNames(layout source.Layout) []string {
	list := make([]string, len(layout.Columns))
	for i, column := range layout.Columns {
		list[i] = column.Name
	}
	slices.Sort(list)
	return list
}

// chooseExtraction has the load extract either the changes or everything.
func (inc *increment) chooseExtraction(ctx context.Context, d *delivery, opts *load.Options) error {
	if inc == nil {
		return nil
	}
	var incremental bool
	if inc.data, incremental = d.data.(source.Incremental); !incremental {
		return nil
	}
	started := d.opened
	if clock, ok := d.data.(source.Clock); ok {
		offset, err := clock.ClockOffset(ctx)
		if err != nil {
			return err
		}
		started = started.Add(offset)
	}
	inc.next.ExtractedAt, inc.next.Columns = started, columnNames(d.layout)
	if opts.Whole = inc.last == nil; opts.Whole {
		return nil
	}
	if len(d.layout.Columns) == 0 {
		inc.data = nil // There is nothing to extract, so the cursor stays.
		return nil
	}
	opts.Extract = func(ctx context.Context, request source.Request) ([]source.RecordSet, error) {
		return inc.data.ExtractChanges(ctx, request, *inc.since())
	}
	return nil
}

// save stores the cursor, which then commits with the data.
func (inc *increment) save(ctx context.Context, tx *session.Tx, whole bool) (err error) {
	if inc == nil || inc.data == nil {
		return nil
	}
	if inc.next.Cursor, err = inc.data.Cursor(); err != nil {
		return err
	}
	return store.SaveCursor(ctx, tx, inc.next, whole)
}
