package couplet

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/read/inbox"
)

// Watch keeps loading a directory stream. It returns nil when opts.Until passes or ctx is cancelled,
// having finished or rolled back the batch in hand.
//
// It outlasts bad files and a lost database, and reports them as events. An error is for
// what waiting cannot mend: a wrong configuration, or a directory or login that never worked.
func (c *Client) Watch(ctx context.Context, stream string, opts WatchOptions) error {
	if err := c.requireDirectory(stream); err != nil {
		return c.explain(err)
	}
	if opts.Every < 0 {
		return config.Errorf(0, "the time between scans is negative")
	}
	r, err := c.newRun("watch", stream, RunOptions{})
	if err != nil {
		return err
	}
	if !opts.Until.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, opts.Until)
		defer cancel()
	}
	w := &watcher{loader: c.newLoader("watch", stream, RunOptions{OnEvent: opts.OnEvent}), run: r}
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
	run     *run
	scanned time.Time
	// obstacle is the file that the stream has stopped at, stops times in a row. Unless it changes,
	// it is next tried at due, since what was wrong may have been mended in the database.
	obstacle inbox.File
	stops    int
	due      time.Time
}

func (w *watcher) scan(ctx context.Context) error {
	w.scanned = time.Now()
	err := w.list()
	if err == nil {
		if len(w.queue) == 0 && w.halted.Kind != EventPaused {
			w.resume()
		}
		if len(w.queue) > 0 && w.queue[0].Name == w.obstacle.Name && w.queue[0].Stamp == w.obstacle.Stamp && time.Until(w.due) > 0 {
			return nil
		}
		err = w.drain(ctx)
	}
	if err == nil || ctx.Err() != nil {
		w.reportUnmarked()
		return nil //nolint:nilerr // Being told to end is no failure.
	}
	failure, err := w.run.failure(ctx, err)
	stop, stopped := errors.AsType[*stoppage](err)
	if _, misconfigured := errors.AsType[*ConfigError](err); misconfigured || !w.reached && len(w.queue) > 0 {
		w.client.recordFailure(ctx, failure, err)
		return err
	}
	if !stopped {
		_ = w.retry(ctx, err) // It fails only when the watch ends.
		return nil
	}
	if w.halt(Event{Kind: EventStopped, Files: []string{stop.file.Key()}, Message: err.Error()}) {
		w.client.recordFailure(ctx, failure, err)
		w.stops = 0
	}
	w.stops++
	w.obstacle, w.due = stop.file, time.Now().Add(backoff(w.stops))
	return nil
}

// markerPatience is how long a file may lack its marker before that is worth a word.
const markerPatience = time.Minute

func (w *watcher) reportUnmarked() {
	if w.holdup != "" && len(w.queue) > 0 && w.queue[0].Unmarked && time.Since(w.queue[0].Settled) > markerPatience {
		w.halt(Event{Kind: EventStopped, Files: keys(w.queue[:1]), Message: w.holdup})
	}
}
