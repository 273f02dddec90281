package sourcetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/couplet-db/couplet/source"
)

// cancel allows records that were on their way to arrive, but no clean end with some missing.
func (tr *trial) cancel() error {
	up := tr.holding(plainRows(many))
	for _, early := range []bool{true, false} {
		o, err := tr.open(up)
		if err != nil {
			return err
		}
		if err := tr.cancelOne(o, early); err != nil {
			return err
		}
		_ = o.Close() // It may well report the cancellation.
	}
	return nil
}

func (tr *trial) cancelOne(o opening, early bool) error {
	ctx, cancel := context.WithCancel(tr.ctx)
	defer cancel()
	if early {
		cancel()
	}
	sets, err := o.Extract(ctx, source.Request{})
	if err != nil && !early {
		return fmt.Errorf("the extraction did not start: %w", err)
	}
	var count atomic.Int64
	var readers sync.WaitGroup
	errs := make([]error, len(sets))
	for i, set := range sets {
		readers.Go(func() {
			for {
				records, err := set.Read()
				if err != nil {
					if err != io.EOF { //nolint:errorlint // Only the bare io.EOF is the end of the data.
						errs[i] = err
					}
					return
				}
				count.Add(int64(len(records)))
				cancel()
			}
		})
	}
	readers.Wait()
	switch err = errors.Join(err, errors.Join(errs...)); {
	case errors.Is(err, io.EOF):
		return fmt.Errorf("the error of a cancelled extraction wraps io.EOF: %w", err)
	case err == nil && count.Load() != many:
		return fmt.Errorf("a cancelled extraction ends with io.EOF after %d of %d records, like a shorter feed", count.Load(), many)
	case err == nil && early:
		return errors.New("an extraction runs to its end although its context was cancelled beforehand")
	}
	return nil
}

// close stops at each stage of a run. What a second Close returns is the connector's choice.
func (tr *trial) close() error {
	up := tr.holding(plainRows(many))
	for stage, name := range []string{"opening", "Discover", "Extract", "one Read"} {
		set, err := up.Open(tr.ctx)
		if err != nil {
			return fmt.Errorf("cannot open the data set: %w", err)
		}
		var sets []source.RecordSet
		if stage >= 1 {
			_, err = set.Discover(tr.ctx)
		}
		if stage >= 2 && err == nil {
			sets, err = set.Extract(tr.ctx, source.Request{})
		}
		if stage >= 3 && len(sets) > 0 {
			if _, err = sets[0].Read(); errors.Is(err, io.EOF) {
				err = nil
			}
		}
		if err := errors.Join(err, set.Close()); err != nil {
			return fmt.Errorf("closing after %s: %w", name, err)
		}
		_ = set.Close()
	}
	return nil
}
