package scheduler

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/couplet-db/couplet"
)

type runWorker struct {
	river.WorkerDefaults[runJob]
	*Scheduler
}

// Work returns an error only for what is worth another attempt. The history has every outcome.
func (w *runWorker) Work(ctx context.Context, job *river.Job[runJob]) error {
	defer w.trackJob(job.JobRow)()
	o, started := w.streams[job.Args.Stream], time.Now()
	wait, needed, err := w.checkReady(ctx, o, job)
	if err == nil && wait > 0 {
		return river.JobSnooze(wait)
	} else if err == nil && needed {
		err = w.run(ctx, job.Args)
	}
	switch {
	case err != nil && ctx.Err() != nil: // The drain timeout has passed, so leave the run to another process.
		return river.JobSnooze(0)
	case couplet.Transient(err) && job.Attempt < job.MaxAttempts:
		w.Log.Warn("the run will be tried again", "stream", o.Name, "attempt", job.Attempt, "error", err)
		return err
	}
	ctx = context.WithoutCancel(ctx)
	return pgx.BeginFunc(ctx, w.pool, func(tx pgx.Tx) error {
		if _, err := river.JobCompleteTx[*riverpgxv5.Driver](ctx, tx, job); err != nil || job.Args.Cause != bySchedule || o.Schedule == nil {
			return err
		}
		// Count from the due time: this machine's clock may be behind the database's, and an interval must not drift by the fetch delay.
		if started.Sub(job.ScheduledAt) < time.Second {
			started = job.ScheduledAt
		}
		return w.queueScheduled(ctx, tx, o, started)
	})
}

func (w *runWorker) run(ctx context.Context, job runJob) error {
	report, err := w.client.Run(ctx, job.Stream, couplet.RunOptions{Approve: job.Approve, RequestedBy: job.RequestedBy})
	if report != nil {
		w.recordRun(report, "cause", job.Cause)
	} else {
		w.Log.Error("the run could not begin", "stream", job.Stream, "error", err)
	}
	return err
}

// NextRetry doubles the wait, up to ten minutes, but never puts a run off for longer than its schedule would.
func (w *runWorker) NextRetry(job *river.Job[runJob]) time.Time {
	at := time.Now().Add(retryDelay(job.Attempt))
	if schedule := w.streams[job.Args.Stream].Schedule; schedule != nil && schedule.Next(time.Now()).Before(at) {
		return schedule.Next(time.Now())
	}
	return at
}

func retryDelay(attempt int) time.Duration {
	return min(time.Second<<min(attempt, 10), 10*time.Minute)
}

// checkReady says how long a job must wait, and otherwise whether its run is still needed.
// A person's request waits only for runs that are under way.
func (w *runWorker) checkReady(ctx context.Context, o couplet.StreamOutline, job *river.Job[runJob]) (wait time.Duration, needed bool, err error) {
	const soon, later = time.Second, 3 * time.Second
	// The queue is read first: a run that ends in between then shows in one reading or the other.
	var queued []Upcoming
	if len(o.After) > 0 {
		if queued, err = w.queued(ctx); err != nil {
			return 0, false, err
		}
	}
	statuses, err := w.client.BriefStatus(ctx, append([]string{o.Name}, o.After...)...)
	if err != nil {
		return 0, false, err
	}
	own, upstream, cause := statuses[0], statuses[1:], job.Args.Cause
	switch {
	case cause == byUpstream && job.Attempt == 1 && !upstreamIsNewer(own, upstream) && (own.Last == nil || own.Last.Status != couplet.Cancelled):
		return 0, false, nil
	case own.Running && !o.Watched: // Waiting for the stream's lock would tie up a worker.
		return soon, true, nil
	case own.Paused && cause != byRequest:
		return later, true, nil
	}
	for _, first := range upstream {
		due := slices.ContainsFunc(queued, func(u Upcoming) bool { return u.job.Stream == first.Stream && u.Due })
		if first.Running && !w.streams[first.Stream].Watched || cause != byRequest && due && !first.Paused {
			return soon, true, nil
		}
		if cause != byRequest && (first.Last == nil || first.Last.Status != couplet.Done) {
			return later, true, nil
		}
	}
	return 0, true, nil
}

// upstreamIsNewer reports whether a stream in own's after has succeeded since own last started.
func upstreamIsNewer(own couplet.StreamStatus, upstream []couplet.StreamStatus) bool {
	return slices.ContainsFunc(upstream, func(first couplet.StreamStatus) bool {
		return first.LastSuccess != nil && (own.Last == nil || first.LastSuccess.Finished.After(own.Last.Started))
	})
}
