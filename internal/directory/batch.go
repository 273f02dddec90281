package directory

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/engine"
	"github.com/couplet-db/couplet/internal/read/inbox"
	"github.com/couplet-db/couplet/internal/store"
	"github.com/couplet-db/couplet/types"
)

// errFileChanged rolls a batch back.
var errFileChanged = errors.New("changed or vanished while it was being loaded; run again once it is complete")

// batch is the files of one transaction.
type batch struct {
	*loader
	// run is nil if the transaction never got the stream's lock. report is set once it has ended.
	run    *engine.Batch
	report *types.Report
	began  time.Time
	// candidates is how many files at the head of the queue it may consider, and limit how many of those it may load.
	// taken is how many it has dealt with.
	candidates, limit, taken int
	// current is the file being loaded.
	current *inbox.File
	// finished are those that the ledger has once the batch commits, whether it loaded them or not.
	loaded, finished []inbox.File
	skipped          []string
	entries          []store.Entry
}

// work runs under the stream's lock, so what the ledger says holds until the commit.
func (b *batch) work(ctx context.Context, run *engine.Batch) (err error) {
	b.run = run
	tx := run.Tx()
	if b.candidates, err = b.readLedger(ctx, tx); err != nil {
		return err
	}
	if b.limit, err = b.fileLimit(ctx, tx); err != nil {
		return err
	}
	if err := b.fill(ctx); err != nil || len(b.entries) == 0 {
		return err
	}
	if err := store.SaveEntries(ctx, tx, b.stream.Name, b.entries); err != nil {
		return err
	}
	if len(b.loaded) > 0 {
		if err := b.expireLedger(ctx, tx); err != nil {
			return err
		}
	}
	for _, f := range b.loaded {
		if err := f.Confirm(); changedOrGone(err) {
			return fmt.Errorf("%s %w", f.Name, errFileChanged)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func changedOrGone(err error) bool {
	return errors.Is(err, inbox.ErrChanged) || errors.Is(err, fs.ErrNotExist)
}

// fill takes files from the queue until the batch is full, or a file must wait.
func (b *batch) fill(ctx context.Context) error {
	for ; b.taken < b.candidates && !b.full(); b.taken++ {
		b.current = &b.queue[b.taken]
		if more, err := b.take(ctx, *b.current); err != nil {
			return err
		} else if !more {
			break
		}
	}
	if err := b.run.Flush(ctx); err != nil {
		return err
	}
	b.current = nil
	return nil
}

func (b *batch) full() bool {
	if len(b.loaded) == 0 || b.planning() {
		return b.limit == 0
	}
	return len(b.loaded) == b.limit || time.Since(b.began) > batchTime || b.rate() > 0 && b.run.Rows() >= int64(b.rate())
}

// take deals with one file. One that is not complete holds back those after it, since they may depend on it.
func (b *batch) take(ctx context.Context, f inbox.File) (more bool, err error) {
	if b.inLedger(f) {
		b.finished = append(b.finished, f)
		return true, nil
	}
	if time.Until(f.Settled) > 0 || f.Writing() {
		return false, nil
	}
	prefetched, hash := b.awaitPrefetch(f)
	if prefetched == nil && !f.Unmarked {
		hash, err = f.Hash()
	}
	switch change := f.Confirm(); {
	case errors.Is(change, fs.ErrNotExist) && !b.fileNamed():
		return true, nil
	case errors.Is(change, inbox.ErrChanged):
		b.waitReason = f.Name + " is still being written, so it and any later files wait"
		return false, nil
	case change != nil:
		return false, change
	case f.Unmarked:
		b.waitReason = fmt.Sprintf("there is no %s%s yet, so %[1]s and any later files wait", f.Name, b.dir.Marker)
		return false, nil
	case err != nil:
		return false, err
	}
	if b.intake.Ledger[f.Key()].Hash == hash && !b.fileNamed() {
		b.skipped = append(b.skipped, f.Key())
	} else if err := b.load(ctx, f, hash, prefetched); err != nil {
		return false, err
	}
	b.finished, b.entries = append(b.finished, f), append(b.entries, store.Entry{Name: f.Key(), Hash: hash, Stamp: f.Stamp})
	return true, nil
}

func (b *batch) load(ctx context.Context, f inbox.File, hash string, prefetched *engine.Prefetched) error {
	if f.Size() == 0 && !b.stream.AllowEmpty {
		return &failure.DataError{Code: failure.EmptyDelivery, Source: f.Name,
			Err: fmt.Errorf("%s is empty; if that is a valid delivery, set allow_empty: true on the stream", f.Name)}
	}
	usedPrefetched, err := b.run.Add(ctx, engine.File{Path: f.Path, Name: f.Key(), Hash: hash, Prefetched: prefetched, Alone: b.limit == 1})
	if err != nil {
		return err
	}
	if b.loaded = append(b.loaded, f); !usedPrefetched {
		b.startPrefetches(ctx, b.run.Prefetcher())
	}
	return nil
}
