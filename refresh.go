package couplet

import (
	"context"
	"os"

	"github.com/couplet-db/couplet/internal/deploy"
	"github.com/couplet-db/couplet/internal/refresh"
	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/file"
)

// delivery is the source's data for one run.
type delivery struct {
	data   source.DataSet
	layout source.Layout
	// reopen is nil for a source that can be read only once.
	reopen func() (source.DataSet, error)
	table  *deploy.Delivery
	loaded *refresh.Result
}

// open reads the head of the source. The caller closes r.delivery.data.
func (r *run) open(ctx context.Context) (err error) {
	src := r.config.Source
	path := src.File
	if r.opts.File != "" {
		path = r.opts.File
	}
	opts := file.Options{
		Delimiter: src.Delimiter, Encoding: src.Encoding, NoHeader: src.NoHeader, Skip: src.Skip, Nulls: src.Nulls, Trim: src.Trim,
		Expected: r.deployed.ExpectedColumns(),
	}
	if src.NoHeader {
		opts.Names = r.config.CellNames()
	}
	d := &delivery{}
	if path == "-" {
		d.data = file.New("standard input", r.options.Stdin, opts)
	} else if d.data, err = file.Open(path, opts); err != nil {
		return err
	} else if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		d.reopen = func() (source.DataSet, error) { return file.Open(path, opts) }
	}
	if d.layout, err = d.data.Discover(ctx); err != nil {
		_ = d.data.Close()
		return err
	}
	r.delivery = d
	return nil
}

// prepare fits the stream table and the couples to the delivery.
func (r *run) prepare(ctx context.Context) (err error) {
	d := r.delivery
	if d.table, err = r.deployed.Prepare(ctx, d.layout, r.consent()); err != nil {
		return err
	}
	if err := r.deployed.Couples(ctx, r.consent()); err != nil {
		return err
	}
	return r.deployed.CheckAbsent(ctx, d.layout, r.consent())
}

// smallSource is the size up to which the working tables fit PostgreSQL's default buffers.
const smallSource = 2 << 20

func (r *run) refresh(ctx context.Context) error {
	if err := r.open(ctx); err != nil {
		return err
	}
	d := r.delivery
	defer func() { _ = d.data.Close() }()
	if d.layout.Size == 0 || d.layout.Size > smallSource {
		if _, err := r.tx.Exec(ctx, "SELECT couplet.enlarge_buffers()"); err != nil {
			return err
		}
	}
	if err := r.prepare(ctx); err != nil {
		return err
	}
	var err error
	d.loaded, err = d.table.Load(ctx, r.tx, d.data, refresh.Options{
		Full: r.opts.Full, NotNull: d.table.NotNull, Reopen: d.reopen,
		Progress: func(bytes, rows int64) {
			r.progress(Progress{Phase: "reading", Bytes: bytes, Total: d.layout.Size, Rows: rows})
		},
	})
	if err != nil {
		return err
	}
	if d.layout.Size > 0 { // The records leave out the header and the line ends.
		r.progress(Progress{Phase: "reading", Bytes: d.layout.Size, Total: d.layout.Size, Rows: d.loaded.Rows})
	}
	r.report.Refresh = &RefreshReport{Source: d.layout.Name, Rows: d.loaded.Rows, Added: d.loaded.Added, Removed: d.loaded.Removed}
	r.merging["refreshed"] = true
	if d.loaded.Removed > 0 {
		r.merging["removed"] = true
	}
	if d.loaded.Added > 0 {
		r.merging["added"] = true
	}
	return nil
}
