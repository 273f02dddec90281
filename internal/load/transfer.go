package load

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/source"
)

// maxReaders is the number of record sets that are read at once. Each holds a batch.
const maxReaders = 8

// transfer runs sql, then copies the records that the table lacks. Each record set has a goroutine
// that reads, hashes and encodes, while this one keeps the server busy.
//
// Only the source sees the context that a failure cancels: the connection must outlive the failure.
func (l *load) transfer(ctx context.Context, sql *script, data source.DataSet) error {
	reading, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	full, spare := make(chan *batch), make(chan *batch, maxReaders+1)

	// The readers start at once, and wait for the fingerprints only when they have records to look up.
	l.mu.Lock()
	go func() {
		defer close(full)
		if len(l.layout.Columns) == 0 {
			return
		}
		extract := l.Extract
		if extract == nil {
			extract = data.Extract
		}
		sets, err := extract(reading, l.request())
		if err != nil {
			stop(err)
			return
		}
		l.sets = len(sets)
		var readers errgroup.Group
		readers.SetLimit(maxReaders)
		for _, set := range sets {
			readers.Go(func() error {
				r := &reader{encoder: newEncoder(l, full, spare), set: set, cells: make([]source.Cell, len(l.layout.Columns))}
				if err := r.readAll(ctx, reading); err != nil {
					stop(err)
				}
				return nil
			})
		}
		_ = readers.Wait()
	}()
	failed := l.begin(ctx, sql)
	if failed != nil {
		stop(failed)
	}
	l.mu.Unlock()

	for b := range full {
		if failed == nil {
			if failed = l.send(ctx, b); failed != nil {
				stop(failed)
			}
		}
		select {
		case spare <- b:
		default:
		}
	}
	// Bad rows come first: they lie before whatever ended the reading, and may be its cause.
	bad, err := l.verdict(), context.Cause(reading)
	if bad != nil && err != nil {
		return errors.Join(bad, err)
	}
	if err := cmp.Or(bad, err, l.checkOrders()); err != nil {
		return err
	}
	if l.withdraw(); l.prints != nil && l.prints.limbo.Delivered() > 0 {
		return &failure.DataError{Code: failure.BadRows, Source: l.layout.Name, Err: l.prints.unresolved}
	}
	return nil
}

// request leaves out the columns that the table has no place for.
func (t *Table) request() (r source.Request) {
	if len(t.ignored) == 0 {
		return r
	}
	for i, from := range t.layout.Columns {
		if slices.ContainsFunc(t.carried(), func(c *column) bool { return c.cell == i }) {
			r.Columns = append(r.Columns, from.Name)
		}
	}
	return r
}

func (l *load) begin(ctx context.Context, sql *script) error {
	l.connMu.Lock()
	defer l.connMu.Unlock()
	if l.prints != nil {
		return l.prints.begin(ctx, sql)
	}
	return sql.run(ctx, l.conn)
}
