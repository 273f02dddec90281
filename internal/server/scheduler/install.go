package scheduler

import (
	"context"
	"fmt"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"

	"github.com/couplet-db/couplet/internal/pg/session"
)

// install makes River's tables, and drops the queued runs of schedules that have changed.
func (s *Scheduler) install(ctx context.Context) error {
	if err := s.client.Install(ctx); err != nil {
		return err
	}
	// River migrates in transactions of its own, so the lock needs a connection beside the scheduler's, of which there may be only one.
	locks, err := session.NewPool(s.settings.Database, 1)
	if err != nil {
		return err
	}
	defer locks.Close()
	for {
		done, err := s.tryMigrate(ctx, locks)
		if err != nil {
			return fmt.Errorf("setting up the queue: %w", err)
		} else if done {
			return s.dropOutdatedRuns(ctx)
		}
		sleep(ctx, 100*time.Millisecond)
	}
}

// tryMigrate returns false while another process is migrating. Waiting for the lock could use up a pooler's connections, which that process needs.
func (s *Scheduler) tryMigrate(ctx context.Context, locks *session.Pool) (bool, error) {
	migrator, err := rivermigrate.New(riverpgxv5.New(s.pool), &rivermigrate.Config{Schema: schema, Logger: warningsOnly(s.Log)})
	if err != nil {
		return false, err
	}
	tx, err := locks.Begin(ctx)
	if err != nil {
		return false, err
	}
	defer tx.End(ctx)
	var locked bool
	if err := tx.QueryRow(ctx, "SELECT pg_catalog.pg_try_advisory_xact_lock(1668249968, 1) FROM couplet.watch_client()").Scan(&locked); err != nil || !locked {
		return false, err
	}
	applied, err := migrator.Validate(ctx, nil)
	if err == nil && !applied.OK {
		_, err = tx.Exec(ctx, "SELECT couplet.protect_subscribers('the tables of the queue')")
	}
	if err != nil {
		return false, err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return false, err
	}
	if _, err := tx.Exec(ctx, "SELECT couplet.hand_to_owner()"); err != nil {
		return false, err
	}
	return true, tx.Commit(ctx)
}

// dropOutdatedRuns keeps a run that is already due, unless its stream has no schedule any more.
func (s *Scheduler) dropOutdatedRuns(ctx context.Context) error {
	queued, err := s.queued(ctx)
	if err != nil {
		return err
	}
	var outdated []int64
	for _, u := range queued {
		if schedule := scheduleOf(s.streams[u.job.Stream]); u.Cause == bySchedule && u.job.Schedule != schedule && (schedule == "" || !u.Due) {
			outdated = append(outdated, u.id)
		}
	}
	if len(outdated) > 0 {
		_, err = s.queue.JobDeleteMany(ctx, river.NewJobDeleteManyParams().IDs(outdated...).First(maxListed).
			States(rivertype.JobStateAvailable, rivertype.JobStateRetryable, rivertype.JobStateScheduled))
	}
	return err
}
