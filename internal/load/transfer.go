package load

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/source"
)

// maxReaders is the number of record sets that are read at once. Each holds a chunk.
const maxReaders = 8

// transfer flushes sql, then copies the records that the table lacks. Each record set has a goroutine
// that reads, hashes and encodes, while this one keeps the server busy.
//
// Only the source sees the context that a failure cancels: the connection must outlive the failure.
func (p *pass) transfer(ctx context.Context, sql *script, data source.DataSet) error {
	reading, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	full, free := make(chan *chunk), make(chan *chunk, maxReaders+1)

	// The readers start at once, and wait for the fingerprints only when they have records to look up.
	p.mu.Lock()
	go func() {
		defer close(full)
		if len(p.layout.Columns) == 0 {
			return
		}
		extract := p.Extract
		if extract == nil {
			extract = data.Extract
		}
		sets, err := extract(reading, p.request())
		if err != nil {
			stop(err)
			return
		}
		p.sets = len(sets)
		var readers errgroup.Group
		readers.SetLimit(maxReaders)
		for _, set := range sets {
			readers.Go(func() error {
				r := &reader{encoder: newEncoder(p, full, free), set: set, cells: make([]source.Cell, len(p.layout.Columns))}
				if err := r.readAll(ctx, reading); err != nil {
					stop(err)
				}
				return nil
			})
		}
		_ = readers.Wait()
	}()
	failed := p.begin(ctx, sql)
	if failed != nil {
		stop(failed)
	}
	p.mu.Unlock()

	for b := range full {
		if failed == nil {
			if failed = p.send(ctx, b); failed != nil {
				stop(failed)
			}
		}
		select {
		case free <- b:
		default:
		}
	}
	if err := cmp.Or(context.Cause(reading), p.checkBadRows()); err != nil {
		return err
	}
	if p.withdraw(); p.fingerprints != nil && p.fingerprints.noSlice.Delivered() > 0 {
		return &failure.DataError{Code: failure.BadRows, Source: p.layout.Name, Err: p.fingerprints.scopeErr}
	}
	return nil
}

// request leaves out the columns that the table has no place for.
func (l *Loader) request() (r source.Request) {
	if len(l.ignored) == 0 {
		return r
	}
	for i, from := range l.layout.Columns {
		if slices.ContainsFunc(l.sentColumns(), func(c *column) bool { return c.cell == i }) {
			r.Columns = append(r.Columns, from.Name)
		}
	}
	return r
}

func (p *pass) begin(ctx context.Context, sql *script) error {
	p.connMu.Lock()
	defer p.connMu.Unlock()
	if p.fingerprints != nil {
		return p.fingerprints.begin(ctx, sql)
	}
	return sql.run(ctx, p.conn)
}
