package scheduler

import (
	"context"
	"time"

	"github.com/riverqueue/river/rivertype"
)

// lease is how long a job may go without a heartbeat before it is queued again.
const lease = 20 * time.Second

// trackJob makes the heartbeat renew a job's lease until the returned function is called.
func (s *Scheduler) trackJob(job *rivertype.JobRow) func() {
	s.activeJobs.Store(job, job.ID)
	return func() { s.activeJobs.Delete(job) }
}

// heartbeat renews the leases of this process's jobs, and deletes those that have expired.
func (s *Scheduler) heartbeat(ctx context.Context) {
	for ok := true; ok; ok = sleep(ctx, tick) {
		ids := []int64{}
		for _, id := range s.activeJobs.Range {
			ids = append(ids, id.(int64))
		}
		attempt, cancel := context.WithTimeout(ctx, lease/2)
		_, err := s.pool.Exec(attempt, `
			WITH expired AS (
			    DELETE FROM couplet.job_leases WHERE job_id IN (
			        SELECT job_id FROM couplet.job_leases WHERE expires_at < now() AND job_id <> ALL ($1::bigint[]) FOR UPDATE SKIP LOCKED))
			INSERT INTO couplet.job_leases SELECT DISTINCT unnest($1::bigint[]), now() + make_interval(secs => $2)
			ON CONFLICT (job_id) DO UPDATE SET expires_at = excluded.expires_at`, ids, lease.Seconds())
		if cancel(); err == nil {
			s.lastContact.Store(time.Now().UnixNano())
		}
	}
}
