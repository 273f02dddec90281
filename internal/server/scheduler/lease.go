package scheduler

import (
	"context"
	"time"
)

// lease is how long a job may go without a heartbeat before it is queued again.
const lease = 20 * time.Second

// trackJob makes the heartbeat renew a job's lease until the returned function is called.
func (s *Scheduler) trackJob(id int64) func() {
	s.activeJobs.Store(id, nil)
	return func() { s.activeJobs.Delete(id) }
}

// heartbeat renews the leases of this process's jobs, and frees the jobs whose leases have run out. River's own rescue
// cannot tell a long job from a dead one. If a live job is freed by mistake, the stream's lock still prevents concurrent runs.
func (s *Scheduler) heartbeat(ctx context.Context) {
	for ok := true; ok; ok = sleep(ctx, tick) {
		var ids []int64
		for id := range s.activeJobs.Range {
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
			s.lastContact.Store(time.Now().UnixNano())
		}
		if n := tag.RowsAffected(); n > 0 {
			s.Log.Warn("requeued the jobs of a process that stopped responding", "jobs", n)
		}
	}
}
