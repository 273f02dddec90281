package engine

import (
	"context"
	"slices"
)

// prepare alters the stream tables, and regenerates the couples' functions, to suit the columns that were delivered.
func (r *run) prepare(ctx context.Context) error {
	tables := r.delivered()
	if r.canReuseTables() && !slices.ContainsFunc(tables, (*table).hasNewColumns) {
		for _, t := range tables {
			t.delivery.destination = t.previous.destination
		}
	} else if err := r.prepareAnew(ctx, tables); err != nil {
		return err
	}
	for _, t := range tables {
		t.delivery.accepted = true
	}
	return nil
}

// canReuseTables reports whether a table that was prepared for one file may take another. It would name the first
// file in rejected rows and in errors, and only a scan repeats a failed load with a fresh one.
func (r *run) canReuseTables() bool {
	return r.partOfScan && !slices.ContainsFunc(r.tables, func(t *table) bool { return t.config.MaxRejects > 0 })
}

func (t *table) hasNewColumns() bool {
	return t.previous == nil || !sameColumns(t.delivery.layout, t.previous.layout)
}

func (r *run) prepareAnew(ctx context.Context, tables []*table) (err error) {
	// An install.Stream is prepared once, so a later file of a batch needs another.
	if slices.ContainsFunc(tables, func(t *table) bool { return t.previous != nil }) {
		if err := r.install(ctx); err != nil {
			return err
		}
	}
	opts := r.installOptions()
	for _, t := range tables {
		if t.delivery.destination, err = t.installed.Prepare(ctx, t.delivery.layout, opts); err != nil {
			return err
		}
	}
	if err := r.installed.Couples(ctx, opts); err != nil {
		return err
	}
	for _, t := range tables {
		if err := t.installed.CheckAbsent(ctx, t.delivery.layout, opts); err != nil {
			return err
		}
	}
	return nil
}
