package service_test

import (
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"

	"github.com/couplet-db/couplet/internal/pg/session"
)

// queue is a client of the service's queue that works no jobs.
func (s *site) queue() *river.Client[pgx.Tx] {
	pool, err := session.Connections(s.URL)
	s.must(err)
	s.t.Cleanup(pool.Close)
	client, err := river.NewClient(riverpgxv5.New(pool), &river.Config{Schema: "couplet"})
	s.must(err)
	return client
}

// awaitJobs returns the jobs that meet a condition, once there are at least n.
func (s *site) awaitJobs(n int, condition func(*rivertype.JobRow) bool) []*rivertype.JobRow {
	s.t.Helper()
	queue := s.queue()
	for deadline := time.Now().Add(90 * time.Second); ; <-time.After(20 * time.Millisecond) {
		listed, err := queue.JobList(s.t.Context(), river.NewJobListParams())
		s.must(err)
		jobs := slices.DeleteFunc(listed.Jobs, func(job *rivertype.JobRow) bool { return !condition(job) })
		if len(jobs) >= n {
			return jobs
		} else if time.Now().After(deadline) {
			s.t.Fatalf("%d jobs meet the condition, want %d", len(jobs), n)
		}
	}
}

func anyJob(*rivertype.JobRow) bool { return true }

func finished(job *rivertype.JobRow) bool { return job.FinalizedAt != nil }

func scheduled(job *rivertype.JobRow) bool { return job.State == rivertype.JobStateScheduled }

// putOff holds for a job that a worker took and gave back.
func putOff(job *rivertype.JobRow) bool {
	return job.AttemptedAt != nil && !finished(job) && job.State != rivertype.JobStateRunning
}

// storedRun is a run of the stream hr as format 2 queued it. Such jobs must go on working, so it must not change.
type storedRun struct {
	Stream   string `json:"stream"`
	Cause    string `json:"cause" river:"unique"`
	Approve  int64  `json:"approve,omitempty" river:"unique"`
	Schedule string `json:"schedule,omitempty"`
}

func (storedRun) Kind() string { return "run_1b52f3a2e15148731314bf16" }
