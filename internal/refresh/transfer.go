package refresh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"golang.org/x/sync/errgroup"

	"github.com/couplet-db/couplet/internal/fingerprint"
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
		sets, err := data.Extract(reading)
		if err != nil {
			stop(err)
			return
		}
		var readers errgroup.Group
		readers.SetLimit(maxReaders)
		for _, set := range sets {
			readers.Go(func() error {
				r := &reader{load: l, set: set, cells: make([]source.Cell, len(l.layout.Columns))}
				if err := r.readAll(ctx, reading, newEncoder(l, full, spare)); err != nil {
					stop(err)
				}
				return nil
			})
		}
		_ = readers.Wait()
	}()
	if err := l.begin(ctx, sql); err != nil {
		stop(err)
	}
	l.mu.Unlock()

	for b := range full {
		if reading.Err() == nil {
			if err := l.send(ctx, b); err != nil {
				stop(err)
			}
		}
		select {
		case spare <- b:
		default:
		}
	}
	// Bad rows come first: they lie before whatever ended the reading, and may be its cause.
	err := errors.Join(l.faults.err(l.layout.Name), context.Cause(reading))
	if err == nil && l.prints != nil {
		return l.prints.unresolved
	}
	return err
}

func (l *load) begin(ctx context.Context, sql *script) error {
	l.connMu.Lock()
	defer l.connMu.Unlock()
	if l.prints != nil {
		return l.prints.begin(ctx, sql)
	}
	return sql.run(ctx, l.conn)
}

// A reader works through one record set.
type reader struct {
	*load
	set   source.RecordSet
	cells []source.Cell
	// These have an element for each record of the latest Read.
	// An owner is the slice that lacks the record, and a number the record's new row, or 0.
	hashes  []fingerprint.Hash
	owners  []*slice
	numbers []int64
	// latest is the slice of the record before.
	latest *slice
}

func (r *reader) readAll(ctx, reading context.Context, e *encoder) error {
	// Rows that are already encoded may be bad too, so they are sent whatever ends the reading.
	defer e.flush()
	for reading.Err() == nil {
		records, err := r.set.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = r.admit(ctx, records)
		}
		if err != nil {
			return err
		}
		for i, record := range records {
			if r.numbers[i] == 0 {
				continue
			}
			bad, err := r.decode(record)
			if bad == nil && err == nil {
				bad, err = e.encode(ctx, r.cells, r.numbers[i], record.Line)
			}
			if err != nil {
				return err
			}
			if bad != nil {
				r.faults.add(*bad)
			}
			if (bad != nil || i == len(records)-1) && r.faults.settled(record.Line) {
				return nil
			}
		}
	}
	return nil
}

func (r *reader) decode(record source.Record) (*BadRow, error) {
	err := r.set.Decode(record, r.cells)
	if err == nil {
		return nil, nil
	}
	if fault, ok := errors.AsType[*source.RecordError](err); ok {
		return &BadRow{Line: record.Line, Column: fault.Column, Reason: fault.Reason}, nil
	}
	return nil, err
}

// admit numbers the records that the table lacks.
func (r *reader) admit(ctx context.Context, records []source.Record) error {
	var size int
	r.hashes, r.owners, r.numbers = resized(r.hashes, len(records)), resized(r.owners, len(records)), resized(r.numbers, len(records))
	for i, record := range records {
		if size += len(record.Raw); r.prints != nil {
			r.hashes[i] = fingerprint.Of(record.Raw, uint64(r.facts.Seed))
		}
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.bytes, r.rows = r.bytes+int64(size), r.rows+int64(len(records))
	if r.rows > MaxRows {
		return fmt.Errorf("%s has more than %d rows, the most that one delivery may have; divide it, and load the parts with scope or append", r.layout.Name, MaxRows)
	}
	if r.Progress != nil {
		r.Progress(r.bytes, r.rows)
	}
	if r.prints != nil {
		if err := r.claim(ctx, records); err != nil {
			return err
		}
	}
	for i, owner := range r.owners {
		if owner == nil && r.prints != nil {
			continue
		}
		r.lines = append(r.lines, uint32(min(records[i].Line, math.MaxUint32)))
		if r.numbers[i] = r.before + int64(len(r.lines)); owner != nil {
			owner.Add(r.hashes[i], r.numbers[i])
		}
	}
	return nil
}

// resized returns n zero values, in the memory of old if it has room.
func resized[T any](old []T, n int) []T { return append(old[:0], make([]T, n)...) }
