package couplet

import (
	"context"
	"time"

	"github.com/couplet-db/couplet/internal/load"
	"github.com/couplet-db/couplet/source"
)

// open reads the head of the source. The caller closes r.delivery.
func (r *run) open(ctx context.Context, since *source.Since) (err error) {
	o := opening{file: r.opts.File, data: r.read, expected: r.deployed.Tables[0].ExpectedColumns(), since: since}
	if o.origin, err = r.originColumns(ctx, o.expected); err == nil {
		r.delivery, err = r.openDelivery(ctx, r.config, o)
	}
	return err
}

// prepare fits the stream table and the couples to the delivery.
func (r *run) prepare(ctx context.Context) (err error) {
	d := r.delivery
	if r.previous != nil {
		if fitted, err := r.follow(ctx); fitted || err != nil {
			return err
		}
	}
	if d.table, err = r.deployed.Tables[0].Prepare(ctx, d.layout, r.consent()); err != nil {
		return err
	}
	if err := r.deployed.Couples(ctx, r.consent()); err != nil {
		return err
	}
	return r.deployed.Tables[0].CheckAbsent(ctx, d.layout, r.consent())
}

// smallSource is the size up to which the working tables fit PostgreSQL's default buffers.
const smallSource = 2 << 20

// enlargeBuffers gives a flow of small files less than a large source, since emptying a table goes through all the buffers.
func (r *run) enlargeBuffers(ctx context.Context) (err error) {
	if size := r.delivery.layout.Size; size == 0 || size > smallSource {
		_, err = r.tx.Exec(ctx, "SELECT couplet.enlarge_buffers('512MB')")
	} else if r.partial && r.previous == nil {
		_, err = r.tx.Exec(ctx, "SELECT couplet.enlarge_buffers('48MB')")
	}
	return err
}

func (r *run) refresh(ctx context.Context) error {
	inc, err := r.findIncrement(ctx)
	if err != nil {
		return err
	}
	started := time.Now()
	if err := r.open(ctx, inc.since()); err != nil {
		return err
	}
	if inc.outgrown(r.delivery.layout) {
		r.delivery.close()
		if err := r.open(ctx, nil); err != nil {
			return err
		}
	}
	d := r.delivery
	defer d.close()
	if err := r.enlargeBuffers(ctx); err != nil {
		return err
	}
	if err := r.prepare(ctx); err != nil {
		return err
	}
	d.fitted = true
	opts := load.Options{
		Full: r.opts.Full, NotNull: d.table.NotNull, Limits: d.table.Limits, Reopen: d.reopen,
		Progress: func(bytes, rows int64) {
			r.progress(Progress{Phase: "reading", Bytes: bytes, Total: d.layout.Size, Rows: rows})
		},
	}
	if err := inc.direct(ctx, d, started, &opts); err != nil {
		return err
	}
	if d.loaded, err = d.table.Load(ctx, r.tx, d.data, opts); err != nil {
		return err
	}
	if err := inc.save(ctx, r, opts.Whole); err != nil {
		return err
	}
	if d.layout.Size > 0 { // The records leave out the header and the line ends.
		r.progress(Progress{Phase: "reading", Bytes: d.layout.Size, Total: d.layout.Size, Rows: d.loaded.Rows})
	}
	r.report.Refresh = &RefreshReport{Source: d.layout.Name, Rows: d.loaded.Rows, Added: d.loaded.Added, Removed: d.loaded.Removed, Rejected: d.loaded.Rejected}
	r.merging["refreshed"] = true
	if d.loaded.Removed > 0 {
		r.merging["removed"] = true
	}
	if d.loaded.Added > 0 {
		r.merging["added"] = true
	}
	return nil
}
