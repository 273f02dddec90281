package scheduler

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet"
)

const (
	// tick is how often a process looks at its streams, and says that its jobs are alive.
	tick = 2 * time.Second
	// lease is how long a job may go without a heartbeat before it is queued again.
	lease = 20 * time.Second
	// outage is how long the database must be silent before that is announced.
	outage = time.Minute
)

// hold has the heartbeat cover a job until the function is called.
func (s *Scheduler) hold(id int64) func() {
	s.working.Store(id, nil)
	return func() { s.working.Delete(id) }
}

// beat renews the leases of this process's jobs, and frees the jobs whose leases have run out. River's own rescue
// cannot tell a long job from a dead one. Were a live one freed, the stream's lock would still keep its runs apart.
func (s *Scheduler) beat(ctx context.Context) {
	for ok := true; ok; ok = pause(ctx, tick) {
		var ids []int64
		for id := range s.working.Range {
			ids = append(ids, id.(int64))
		}
		attempt, cancel := context.WithTimeout(ctx, lease/2)
		tag, err := s.pool.Exec(attempt, `
			WITH renewed AS (UPDATE couplet.river_job SET attempted_at = now() WHERE id = ANY ($1::bigint[]) AND state = 'running')
			UPDATE couplet.river_job
			SET state = CASE WHEN attempt < max_attempts THEN 'available' ELSE 'discarded' END::couplet.river_job_state,
			    finalized_at = CASE WHEN attempt >= max_attempts THEN now() END
			WHERE id IN (SELECT id FROM couplet.river_job
			             WHERE state = 'running' AND attempted_at < now() - make_interval(secs => $2) AND id <> ALL (coalesce($1::bigint[], '{}'))
			             FOR UPDATE SKIP LOCKED)`, ids, lease.Seconds())
		if cancel(); err == nil {
			s.reached.Store(time.Now().UnixNano())
		}
		if n := tag.RowsAffected(); n > 0 {
			s.Log.Warn("took over from a process that has gone", "jobs", n)
		}
	}
}

// oversee queues the runs that are missing, and announces what has happened. It goes by what the database says,
// so it sees the runs of every process, those of couplet run too.
func (s *Scheduler) oversee(ctx context.Context) {
	var failing string
	var announced bool
	for ok := true; ok; ok = pause(ctx, tick) {
		attempt, cancel := context.WithTimeout(ctx, outage/2)
		err := s.survey(attempt)
		cancel()
		if err == nil {
			failing = ""
		} else if ctx.Err() == nil && err.Error() != failing {
			failing = err.Error()
			s.Log.Error("the streams cannot be looked after", "error", err)
		}
		if down := s.silence() > outage; down != announced && s.announceOutage(ctx, down) == nil {
			announced = down
		}
	}
}

func (s *Scheduler) survey(ctx context.Context) error {
	queued, err := s.queued(ctx)
	if err != nil {
		return err
	}
	alerts, err := s.alerts(ctx)
	if err != nil {
		return err
	}
	statuses, err := s.client.Status(ctx)
	if err != nil {
		return err
	}
	for _, own := range statuses {
		o := s.streams[own.Stream]
		lacks := func(cause string) bool {
			return !slices.ContainsFunc(queued, func(u Upcoming) bool { return u.stream == o.Name && u.Cause == cause })
		}
		upstream := slices.DeleteFunc(slices.Clone(statuses), func(other couplet.StreamStatus) bool { return !slices.Contains(o.After, other.Stream) })
		if o.Schedule != nil && lacks(bySchedule) {
			err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error { return s.queueScheduled(ctx, tx, o, origin(o, own)) })
		} else if o.Schedule == nil && outdated(own, upstream) && lacks(byUpstream) {
			_, err = s.queue.Insert(ctx, runJob{Stream: o.Name, Cause: byUpstream}, nil)
		}
		if err != nil {
			return err
		}
	}
	return s.announce(ctx, alerts, statuses)
}

// origin is from when a new schedule counts: an interval from the last run, if there was one, and times of day from now.
func origin(o couplet.StreamOutline, status couplet.StreamStatus) time.Time {
	switch {
	case o.Schedule.Every == 0:
		return time.Now()
	case status.Last != nil:
		return status.Last.Started
	}
	return time.Now().Add(-o.Schedule.Every)
}
