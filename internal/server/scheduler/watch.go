package scheduler

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/couplet-db/couplet"
)

// watch keeps a directory watched. Every process watches: the stream's lock and the ledger ensure that each file is loaded once.
func (s *Scheduler) watch(ctx context.Context, stream string) {
	for attempt := 1; ; attempt++ {
		err := s.client.Watch(ctx, stream, couplet.WatchOptions{OnEvent: s.event})
		if err != nil {
			s.Log.Error("the directory cannot be watched", "stream", stream, "error", err)
		}
		if !sleep(ctx, min(retryDelay(attempt), time.Minute)) {
			return
		}
	}
}

func (s *Scheduler) event(e couplet.Event) {
	if e.Kind == couplet.EventLoaded {
		s.recordRun(e.Report, "files", len(e.Files))
		return
	}
	level := slog.LevelInfo
	if slices.Contains([]string{couplet.EventFailed, couplet.EventStopped, couplet.EventRetrying}, e.Kind) {
		level = slog.LevelError
	}
	if e.Kind == couplet.EventFailed || e.Kind == couplet.EventStopped {
		s.OnRun(&couplet.Report{Stream: e.Stream, Status: couplet.Failed, Started: e.Time, Finished: e.Time})
	}
	s.Log.Log(context.Background(), level, e.Kind, "stream", e.Stream, "files", e.Files, "detail", e.Message)
}

// recordRun logs a run and passes it to OnRun.
func (s *Scheduler) recordRun(r *couplet.Report, more ...any) {
	s.OnRun(r)
	attributes := append([]any{"stream", r.Stream, "run", r.ID, "seconds", r.Finished.Sub(r.Started).Round(time.Millisecond).Seconds()}, more...)
	if r.Status != couplet.Done {
		s.Log.Error("run "+r.Status, append(attributes, "error", r.Error)...)
		return
	}
	sum := r.Total()
	s.Log.Info("run done", append(attributes, "inserted", sum.Inserted, "updated", sum.Updated, "deleted", sum.Deleted, "held", sum.Held)...)
}
