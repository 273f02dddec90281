package directory

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/couplet-db/couplet/internal/engine"
	"github.com/couplet-db/couplet/internal/read/inbox"
	"github.com/couplet-db/couplet/types"
)

// recovery is what a loader remembers of failures, so that the next batches can find the file at fault.
type recovery struct {
	// goodFiles, if it is not 0, is how many files the next batch may load, since the one after them failed.
	goodFiles int
	// oneByOne is how many files must each have a batch of their own, to find the one that made a commit fail.
	oneByOne int
	// noPrefetch is how many files must be loaded without prefetching, so that an error can name the line.
	noPrefetch int
	// connected is set once the database has answered. retries counts the failures in a row that were no file's fault.
	connected bool
	retries   int
}

// stoppedError is a failure at a file that stays where it is, and blocks those after it.
type stoppedError struct {
	error
	file inbox.File
}

func (s *stoppedError) Unwrap() error { return s.error }

// afterRollback returns nil if loading can go on. An error is attributed to a file only once that file has failed
// by itself, read in the ordinary way into a freshly prepared stream. Until then the batch is repeated, smaller.
func (l *loader) afterRollback(ctx context.Context, b *batch, err error) error {
	l.waitReason, l.prepared, l.prefetcher = "", nil, nil
	switch {
	case ctx.Err() != nil || l.fileNamed() || errors.Is(err, engine.ErrCancelled) || errors.Is(err, engine.ErrNotApproved):
		return err
	case engine.Transient(err):
		return l.retry(ctx, err)
	case b.run == nil:
		return err
	case b.run.UsedPrefetched():
		l.noPrefetch = b.taken + 1
	case errors.Is(err, errFileChanged) || b.current != nil && changedOrGone(b.current.Confirm()):
		// The next batch ends before that file, or skips it.
	case b.current != nil && len(b.loaded) > 0:
		l.goodFiles = len(b.loaded)
	case b.run.Reused():
		// The next batch prepares the stream anew.
	case len(b.loaded) > 1:
		l.oneByOne = len(b.loaded)
	case len(b.loaded) == 1:
		return l.fileFailed(ctx, b, b.loaded[0], err)
	case b.current != nil:
		return l.fileFailed(ctx, b, *b.current, err)
	default:
		return err
	}
	return nil
}

// fileFailed moves a bad file to the directory failed and returns nil, or else stops the stream at the file.
func (l *loader) fileFailed(ctx context.Context, b *batch, f inbox.File, err error) error {
	if !engine.NamesSource(err) {
		err = fmt.Errorf("%s: %w", f.Name, err)
	}
	if l.stream.Source.Failed == "" || !b.run.FileAtFault(ctx, err) {
		return &stoppedError{file: f, error: err}
	}
	moved, moveErr := l.dir.MoveToFailed(f, l.stream.Source.Failed, err.Error())
	if moved {
		failed, _ := l.engine.FailureReport(ctx, b.report, err)
		l.engine.RecordFailure(ctx, failed, err)
		l.resume()
		l.emit(types.Event{Kind: types.EventFailed, Files: []string{f.Key()}, Message: err.Error(), Err: err})
	}
	if moveErr != nil {
		return &stoppedError{file: f, error: fmt.Errorf("%w\n%w", err, moveErr)}
	}
	l.addBadRows(b.report)
	return nil
}

// runRetries is how often a single scan tries again. A watcher never gives up.
const runRetries = 6

func (l *loader) retry(ctx context.Context, err error) error {
	if !l.watching() && (!l.connected || l.retries == runRetries) {
		return err
	}
	l.halt(types.Event{Kind: types.EventRetrying, Message: err.Error(), Err: err})
	l.retries++
	return sleep(ctx, backoff(l.retries))
}

// backoff is the wait after some failures in a row.
func backoff(failures int) time.Duration {
	return min(50*time.Millisecond<<min(failures, 10), 30*time.Second)
}
