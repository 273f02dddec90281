package directory

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/engine"
	"github.com/couplet-db/couplet/internal/read/inbox"
	"github.com/couplet-db/couplet/types"
)

// Watch keeps scanning, until opts.Until passes or ctx is cancelled. It returns an error only for what waiting cannot correct.
func Watch(ctx context.Context, e Engine, req engine.Request, opts types.WatchOptions) error {
	if opts.Every < 0 {
		return config.Errorf(0, "the time between scans is negative")
	}
	if !opts.Until.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, opts.Until)
		defer cancel()
	}
	req.Options.OnEvent = opts.OnEvent
	w := &watcher{loader: newLoader(e, req), report: req.NewReport()}
	if err := w.list(); err != nil {
		return err
	}
	changed, stop := w.dir.Notify()
	defer stop()
	_ = sleep(ctx, time.Until(opts.From)) // The loop sees a cancellation.
	for ctx.Err() == nil {
		if err := w.scan(ctx); err != nil {
			return err
		}
		wait := cmp.Or(opts.Every, time.Second)
		if len(w.queue) > 0 && w.queue[0].Settled.After(w.scanned) {
			wait = min(wait, time.Until(w.queue[0].Settled))
		}
		if w.awaitingWriter { // Closing a file sends no notification.
			wait = min(wait, time.Second)
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(wait):
		}
	}
	return nil
}

// watcher is a loader that scans again and again.
type watcher struct {
	*loader
	// report gives the stream, command and start time to the report of each failure.
	report  *types.Report
	scanned time.Time
	// stoppedAt is the file that the stream has stopped at, and stops counts its failures in a row. Unless it changes,
	// it is next tried at retryAt, since what was wrong may have been corrected in the database.
	stoppedAt inbox.File
	stops     int
	retryAt   time.Time
}

func (w *watcher) scan(ctx context.Context) error {
	w.scanned = time.Now()
	err := w.list()
	if err == nil {
		if len(w.queue) == 0 && w.halted.Kind != types.EventPaused {
			w.resume()
		}
		if len(w.queue) > 0 && w.queue[0].Name == w.stoppedAt.Name && w.queue[0].Stamp == w.stoppedAt.Stamp && time.Until(w.retryAt) > 0 {
			return nil
		}
		err = w.drain(ctx)
	}
	if err == nil || ctx.Err() != nil {
		w.reportIncomplete()
		return nil //nolint:nilerr // Being told to end is no failure.
	}
	failed, err := w.engine.FailureReport(ctx, w.report, err)
	stop, stopped := errors.AsType[*stoppedError](err)
	if _, misconfigured := errors.AsType[*config.Error](err); misconfigured || !w.connected && len(w.queue) > 0 {
		w.engine.RecordFailure(ctx, failed, err)
		return err
	}
	if !stopped {
		_ = w.retry(ctx, err) // It fails only when the watch ends.
		return nil
	}
	if w.halt(types.Event{Kind: types.EventStopped, Files: []string{stop.file.Key()}, Message: err.Error(), Err: err}) {
		w.engine.RecordFailure(ctx, failed, err)
		w.stops = 0
	}
	w.stops++
	w.stoppedAt, w.retryAt = stop.file, time.Now().Add(backoff(w.stops))
	return nil
}

// incompleteWarningDelay is how long an unchanged file may lack its marker, or stay open for writing, before the watch reports it.
const incompleteWarningDelay = time.Minute

func (w *watcher) reportIncomplete() {
	if w.waitReason != "" && len(w.queue) > 0 && (w.queue[0].Unmarked || w.awaitingWriter) && time.Since(w.queue[0].Settled) > incompleteWarningDelay {
		w.halt(types.Event{Kind: types.EventStopped, Files: keys(w.queue[:1]), Message: w.waitReason})
	}
}
