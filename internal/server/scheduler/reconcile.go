package scheduler

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet"
)

const (
	// tick is how often a process checks its streams and renews its jobs' leases.
	tick = 2 * time.Second
	// outageThreshold is how long the database must be unreachable before a webhook reports it.
	outageThreshold = time.Minute
)

// reconcileLoop queues the runs that are missing or abandoned, and announces changes in the streams' health. It reads the run history,
// so it sees the runs of every process, including couplet run.
func (s *Scheduler) reconcileLoop(ctx context.Context) {
	var failing string
	var announced bool
	for ok := true; ok; ok = sleep(ctx, tick) {
		attempt, cancel := context.WithTimeout(ctx, outageThreshold/2)
		err := s.reconcile(attempt)
		cancel()
		if err == nil {
			failing = ""
		} else if ctx.Err() == nil && err.Error() != failing {
			failing = err.Error()
			s.Log.Error("the scheduler cannot check its streams", "error", err)
		}
		if down := s.sinceContact() > outageThreshold; down != announced && s.announceOutage(ctx, down) == nil {
			announced = down
		}
	}
}

func (s *Scheduler) reconcile(ctx context.Context) error {
	if err := s.queueTakeover(ctx); err != nil {
		return err
	}
	queued, err := s.queued(ctx)
	if err != nil {
		return err
	}
	alerts, err := s.alerts(ctx)
	if err != nil {
		return err
	}
	statuses, err := s.client.BriefStatus(ctx)
	if err != nil {
		return err
	}
	for _, own := range statuses {
		o := s.streams[own.Stream]
		notQueued := func(cause string) bool {
			return !slices.ContainsFunc(queued, func(u Upcoming) bool { return u.job.Stream == o.Name && u.Cause == cause })
		}
		upstream := slices.DeleteFunc(slices.Clone(statuses), func(other couplet.StreamStatus) bool { return !slices.Contains(o.After, other.Stream) })
		if o.Schedule != nil && notQueued(bySchedule) {
			err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error { return s.queueScheduled(ctx, tx, o, scheduleStart(o, own)) })
		} else if o.Schedule == nil && upstreamIsNewer(own, upstream) && notQueued(byUpstream) {
			_, err = s.queue.Insert(ctx, runJob{Stream: o.Name, Cause: byUpstream}, nil)
		}
		if err != nil {
			return err
		}
	}
	return s.announce(ctx, alerts, statuses)
}

// scheduleStart is the time from which a new schedule counts: the last run, if any, for an interval, and now for a cron schedule.
func scheduleStart(o couplet.StreamOutline, status couplet.StreamStatus) time.Time {
	switch {
	case o.Schedule.Every == 0:
		return time.Now()
	case status.Last != nil:
		return status.Last.Started
	}
	return time.Now().Add(-o.Schedule.Every)
}
