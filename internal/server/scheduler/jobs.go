package scheduler

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/couplet-db/couplet"
)

// The causes of a run.
const (
	bySchedule = "schedule"
	byUpstream = "after"
	byRequest  = "request"
)

// runAttempts bounds the retries. With retryDelay they span about half an hour.
const runAttempts = 12

// runJob is one run to be done. A stream has at most one unfinished for each cause, and for each approval.
type runJob struct {
	Stream      string `json:"stream"`
	Cause       string `json:"cause" river:"unique"`
	Approve     int64  `json:"approve,omitempty" river:"unique"`
	Schedule    string `json:"schedule,omitempty"`
	RequestedBy string `json:"requested_by,omitempty"`
}

func (j runJob) Kind() string { return kind("run", j.Stream) }

var unfinished = []rivertype.JobState{
	rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRetryable, rivertype.JobStateRunning, rivertype.JobStateScheduled,
}

func (runJob) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: runQueue, MaxAttempts: runAttempts, UniqueOpts: river.UniqueOpts{ByArgs: true, ByState: unfinished}}
}

func scheduleOf(o couplet.StreamOutline) string {
	if o.Schedule == nil {
		return ""
	}
	return o.Schedule.String()
}

// queueScheduled queues the first run of a stream's schedule after a given time, unless it has one queued.
func (s *Scheduler) queueScheduled(ctx context.Context, tx pgx.Tx, o couplet.StreamOutline, after time.Time) error {
	job := runJob{Stream: o.Name, Cause: bySchedule, Schedule: scheduleOf(o)}
	var opts river.InsertOpts
	if due := o.Schedule.Next(after); time.Until(due) > 0 {
		opts.ScheduledAt = due
	}
	_, err := s.queue.InsertTx(ctx, tx, job, &opts)
	return err
}

// Request queues a run for now. If a requested run is already waiting for a retry, it is retried now.
// Approve is 0, or the ID of a run that a guard stopped.
func (s *Scheduler) Request(ctx context.Context, stream string, approve int64, by string) error {
	if !s.streams[stream].Runnable {
		return &couplet.ConfigError{Problems: []couplet.Problem{{
			Message: fmt.Sprintf("%s needs a variable or standard input from its caller; run it with couplet run", stream),
		}}}
	}
	result, err := s.queue.Insert(ctx, runJob{Stream: stream, Cause: byRequest, Approve: approve, RequestedBy: by}, nil)
	if err == nil && result.UniqueSkippedAsDuplicate {
		_, err = s.queue.JobRetry(ctx, result.Job.ID)
	}
	return err
}

// Upcoming is the earliest of a stream's runs that are queued.
type Upcoming struct {
	At time.Time `json:"at"`
	// Cause is "schedule", "after" or "request".
	Cause string `json:"cause"`
	// Retry is set where it has failed before, and Running once a process has taken it.
	Retry   bool `json:"retry,omitempty"`
	Running bool `json:"running,omitempty"`
	// Due is set once it is to run, even if it is held back by a pause or by after.
	Due bool `json:"due,omitempty"`

	id  int64
	job runJob
}

// Upcoming has an entry for each stream that has a run queued.
func (s *Scheduler) Upcoming(ctx context.Context) (map[string]*Upcoming, error) {
	jobs, err := s.queued(ctx)
	next := map[string]*Upcoming{}
	for _, u := range slices.Backward(jobs) {
		next[u.job.Stream] = &u
	}
	return next, err
}

// queued lists the runs that are not finished, earliest first.
func (s *Scheduler) queued(ctx context.Context) ([]Upcoming, error) {
	listed, err := s.queue.JobList(ctx, river.NewJobListParams().Queues(runQueue).States(unfinished...).
		OrderBy(river.JobListOrderByScheduledAt, river.SortOrderAsc).First(maxListed))
	if err != nil {
		return nil, err
	}
	// River fetches jobs by the database's clock.
	var now time.Time
	if err := s.pool.QueryRow(ctx, "SELECT now()").Scan(&now); err != nil {
		return nil, err
	}
	var queued []Upcoming
	for _, row := range listed.Jobs {
		if !s.runKinds[row.Kind] {
			continue
		}
		var job runJob
		if err := json.Unmarshal(row.EncodedArgs, &job); err != nil {
			return nil, err
		}
		queued = append(queued, Upcoming{
			At: row.ScheduledAt, Cause: job.Cause, Retry: len(row.Errors) > 0, Running: row.State == rivertype.JobStateRunning,
			Due: !row.ScheduledAt.After(now) || row.AttemptedAt != nil, id: row.ID, job: job,
		})
	}
	return queued, nil
}
