package scheduler

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

// install makes River's tables, and drops the queued runs of schedules that have changed.
func (s *Scheduler) install(ctx context.Context) error {
	if err := s.client.Install(ctx); err != nil {
		return err
	}
	migrator, err := rivermigrate.New(riverpgxv5.New(s.pool), &rivermigrate.Config{Schema: schema, Logger: warningsOnly(s.Log)})
	if err != nil {
		return err
	}
	// Each of River's steps needs a transaction of its own, so the lock is taken for each step.
	for more := true; more; {
		err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
			if _, err := tx.Exec(ctx, "SELECT pg_catalog.pg_advisory_xact_lock(1668249968, 1)"); err != nil {
				return err
			}
			result, err := migrator.MigrateTx(ctx, tx, rivermigrate.DirectionUp, &rivermigrate.MigrateOpts{MaxSteps: 1}) //nolint:staticcheck // It is deprecated for taking several steps.
			if more = err == nil && len(result.Versions) > 0; more {
				_, err = tx.Exec(ctx, "SELECT couplet.hand_to_owner()")
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("setting up the queue: %w", err)
		}
	}
	var kinds, schedules []string
	for name, o := range s.streams {
		kinds, schedules = append(kinds, runJob{Stream: name}.Kind()), append(schedules, scheduleOf(o))
	}
	// A run that is already due stays, unless its stream has no schedule any more.
	_, err = s.pool.Exec(ctx, `DELETE FROM couplet.river_job j USING unnest($1::text[], $2::text[]) mine (kind, schedule)
		WHERE j.kind = mine.kind AND j.state IN ('scheduled', 'available', 'retryable') AND j.args ->> 'schedule' <> mine.schedule
		  AND (mine.schedule = '' OR j.scheduled_at > now() AND j.attempted_at IS NULL)`, kinds, schedules)
	return err
}
