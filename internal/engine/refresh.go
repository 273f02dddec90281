package engine

import (
	"context"
	"strings"

	"github.com/couplet-db/couplet/internal/load"
	"github.com/couplet-db/couplet/types"
)

// refresh loads each table that has a source, and brings the couples' functions up to date.
// Every source is opened before any is loaded, since a couple may depend on the columns of several.
func (r *run) refresh(ctx context.Context) error {
	defer r.closeSources()
	for _, t := range r.tables {
		if r.opts.CoupleOnly || t.config.Source.None {
			continue
		}
		if err := r.openIncrement(ctx, t); err != nil {
			return err
		}
	}
	if err := r.enlargeBuffers(ctx); err != nil {
		return err
	}
	if err := r.prepare(ctx); err != nil {
		return err
	}
	for _, t := range r.tables {
		if t.delivery == nil {
			if err := t.installed.CheckUsage(ctx); err != nil {
				return err
			}
		}
	}
	if err := r.beginJournal(ctx); err != nil {
		return err
	}
	var sources []string
	var sum types.RefreshReport
	for _, t := range r.delivered() {
		if err := r.load(ctx, t); err != nil {
			return err
		}
		sources = append(sources, t.delivery.layout.Name)
		loaded := t.delivery.loaded
		addRefresh(&sum, types.RefreshReport{Rows: loaded.Rows, Added: loaded.Added, Removed: loaded.Removed, Rejected: loaded.Rejected})
	}
	if sources != nil {
		sum.Source, r.report.Refresh = strings.Join(sources, ", "), &sum
	}
	return nil
}

func (r *run) closeSources() {
	for _, t := range r.delivered() {
		t.delivery.close()
	}
}

// smallSource is the size up to which the working tables fit PostgreSQL's default buffers.
const smallSource = 2 << 20

// enlargeBuffers gives a flow of small files less than a large source, since emptying a table goes through all the buffers.
func (r *run) enlargeBuffers(ctx context.Context) (err error) {
	var large, firstOfScan bool
	for _, t := range r.delivered() {
		large = large || t.delivery.layout.Size == 0 || t.delivery.layout.Size > smallSource
		firstOfScan = r.partOfScan && t.previous == nil
	}
	if large {
		_, err = r.tx.Exec(ctx, "SELECT couplet.enlarge_buffers('512MB')")
	} else if firstOfScan {
		_, err = r.tx.Exec(ctx, "SELECT couplet.enlarge_buffers('48MB')")
	}
	return err
}

func (r *run) load(ctx context.Context, t *table) (err error) {
	d := t.delivery
	opts := load.Options{
		Full: r.opts.Full, NotNull: d.destination.NotNull, Limits: d.destination.Limits, Usage: t.installed.Usage(), Reopen: d.reopen,
		KeepRecords: r.opts.ListRejects && t.round == nil,
		Progress: func(bytes, rows int64) {
			r.progress(types.Progress{Phase: "reading", Bytes: bytes, Total: d.layout.Size, Rows: rows})
		},
	}
	if err := t.increment.chooseExtraction(ctx, d, &opts); err != nil {
		return err
	}
	if d.loaded, err = d.destination.Load(ctx, r.tx, d.data, opts); err != nil {
		return err
	}
	if d.layout.Size > 0 { // The records leave out the header and the line ends.
		r.progress(types.Progress{Phase: "reading", Bytes: d.layout.Size, Total: d.layout.Size, Rows: d.loaded.Rows})
	}
	return t.increment.save(ctx, r.tx, opts.Whole)
}
