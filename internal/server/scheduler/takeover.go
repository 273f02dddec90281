package scheduler

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"
)

// takeoverJob queues the abandoned jobs again. It is a job itself because River lets only a worker end a running job.
// It is not unique, or one that was abandoned would keep out the next.
type takeoverJob struct{}

func (takeoverJob) Kind() string { return "takeover" }

func (takeoverJob) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: takeoverQueue, MaxAttempts: 1}
}

// queueTakeover queues a takeover if any job is abandoned.
func (s *Scheduler) queueTakeover(ctx context.Context) error {
	jobs, err := s.abandoned(ctx)
	if err == nil && len(jobs) > 0 {
		_, err = s.queue.Insert(ctx, takeoverJob{}, nil)
	}
	return err
}

// abandoned lists the jobs, of any configuration, that River has as running though they have no lease.
func (s *Scheduler) abandoned(ctx context.Context) ([]*rivertype.JobRow, error) {
	running, err := s.queue.JobList(ctx, river.NewJobListParams().States(rivertype.JobStateRunning).First(maxListed))
	if err != nil || len(running.Jobs) == 0 {
		return nil, err
	}
	var now time.Time
	var leased []int64
	err = s.pool.QueryRow(ctx, "SELECT now(), ARRAY(SELECT job_id FROM couplet.job_leases WHERE expires_at >= now())").Scan(&now, &leased)
	return slices.DeleteFunc(running.Jobs, func(job *rivertype.JobRow) bool {
		// The start of an attempt counts as its first heartbeat.
		return now.Sub(*job.AttemptedAt) < lease || slices.Contains(leased, job.ID)
	}), err
}

type takeoverWorker struct {
	river.WorkerDefaults[takeoverJob]
	*Scheduler
}

// Work may take a live job for abandoned, as after an outage. The stream's lock still prevents concurrent runs.
func (w *takeoverWorker) Work(ctx context.Context, own *river.Job[takeoverJob]) error {
	defer w.trackJob(own.JobRow)()
	jobs, err := w.abandoned(ctx)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		err = errors.Join(err, w.requeue(ctx, job))
	}
	return err
}

// requeue completes a job and retries it in one transaction, since River retries no job that is running.
// The job keeps its ID, its arguments and its count of attempts.
func (w *takeoverWorker) requeue(ctx context.Context, job *rivertype.JobRow) error {
	return pgx.BeginFunc(ctx, w.pool, func(tx pgx.Tx) error {
		// The job's own arguments are not needed, so any type will do.
		ended, err := river.JobCompleteTx[*riverpgxv5.Driver](ctx, tx, &river.Job[takeoverJob]{JobRow: job})
		if err != nil || ended.State != rivertype.JobStateCompleted { // Another process was first.
			return err
		}
		retry := job.Attempt < job.MaxAttempts
		w.Log.Warn("a job's process stopped responding", "job", job.ID, "queue", job.Queue, "requeued", retry)
		if retry {
			_, err = w.queue.JobRetryTx(ctx, tx, job.ID)
		}
		return err
	})
}
