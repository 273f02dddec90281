package file

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/source"
)

// check returns the outcome of a read. Cancellation and a changing file come first, since they
// may be the cause of err, even of io.EOF.
func (d *dataSet) check(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return d.named(ctx.Err())
	}
	if changed := d.in.verify(); changed != nil {
		return d.named(changed)
	}
	return d.classify(err)
}

// classify names the data set in a format's error that ends the reading. The error is a
// [failure.DataError], unless the format did not get the file's bytes.
func (d *dataSet) classify(err error) error {
	if err == nil || err == io.EOF { //nolint:errorlint // Only the bare io.EOF is the end of the data.
		return err
	}
	if _, ok := errors.AsType[*source.RecordError](err); ok {
		return err
	}
	if d.ioFailed.Load() || d.interrupted.Load() {
		return d.named(err)
	}
	fault := &failure.DataError{Code: failure.Unreadable, Source: d.name, Err: d.named(err)}
	if at, ok := errors.AsType[*record.Error](err); ok {
		if fault.Lines, fault.Settings = []int64{at.Line}, at.Settings; at.InHeader {
			fault.Code = failure.BadHeader
		}
	}
	return fault
}

// named puts the data set's name in front of an error.
func (d *dataSet) named(err error) error {
	if _, hasLine := errors.AsType[*record.Error](err); hasLine {
		return fmt.Errorf("%s %w", d.name, err)
	}
	return fmt.Errorf("%s: %w", d.name, err)
}

// noteIO records a failure of the input or of a temporary copy, and returns it. The formats cannot be
// relied on to pass it on: to a decompressor, a broken connection is a file that is cut short.
func (d *dataSet) noteIO(err error) error {
	if err != nil && err != io.EOF { //nolint:errorlint // Only the bare io.EOF is the end of the data.
		d.ioFailed.Store(true)
	}
	return err
}

// notedReader notes the failures of the input.
type notedReader struct{ of *dataSet }

func (r notedReader) Read(p []byte) (int, error) {
	n, err := r.of.in.Read(p)
	return n, r.of.noteIO(err)
}
