package scheduler

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet"
)

// alert is a row of couplet.alerts: the last health that was announced for a stream.
type alert struct {
	Stream  string
	SeenRun int64
	Error   string
	Stale   bool
}

func (s *Scheduler) alerts(ctx context.Context) ([]alert, error) {
	rows, _ := s.pool.Query(ctx, "SELECT stream, seen_run, error, stale FROM couplet.alerts")
	return pgx.CollectRows(rows, pgx.RowToStructByPos[alert])
}

// announce queues a notice for each change in a stream's health, and for each run with new conflicts. With several processes, only the one that updates the alert row does so.
// The alerts must have been read first, so that the statuses are no older.
func (s *Scheduler) announce(ctx context.Context, alerts []alert, statuses []couplet.StreamStatus) (err error) {
	for _, status := range statuses {
		var last int64
		if status.Last != nil {
			last = status.Last.ID
		}
		if i := slices.IndexFunc(alerts, func(a alert) bool { return a.Stream == status.Stream }); i < 0 {
			// When a stream is first served, only its last run is announced.
			_, err = s.pool.Exec(ctx, "INSERT INTO couplet.alerts (stream, seen_run) VALUES ($1, $2) ON CONFLICT DO NOTHING", status.Stream, max(0, last-1))
		} else if was := alerts[i]; last > was.SeenRun || status.Stale != was.Stale {
			err = s.advance(ctx, was, status, max(last, was.SeenRun))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// advance examines every run up to last, since a stream may have failed and recovered between two checks.
func (s *Scheduler) advance(ctx context.Context, was alert, status couplet.StreamStatus, last int64) error {
	runs, err := s.client.Runs(ctx, couplet.RunQuery{Streams: []string{was.Stream}, After: was.SeenRun, Before: last + 1, Limit: 1000})
	if err != nil {
		return err
	}
	now, notices := was, []Notice(nil)
	for _, run := range slices.Backward(runs) {
		switch {
		case !run.FollowsUpstream():
		case run.Status == couplet.Failed && run.Error != now.Error:
			event := eventFailure
			if len(run.Guards) > 0 {
				event = eventGuard
			}
			now.Error, notices = run.Error, append(notices, s.notice(event, was.Stream, &run))
		case run.Status == couplet.Done && (now.Error != "" || now.Stale):
			now.Error, now.Stale, notices = "", false, append(notices, s.notice(eventRecovery, was.Stream, &run))
		}
		if run.Total().Conflicts > 0 {
			notices = append(notices, s.notice(eventConflict, was.Stream, &run))
		}
	}
	if status.Stale && !now.Stale {
		notices = append(notices, s.notice(eventStale, was.Stream, nil))
	}
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		tag, err := tx.Exec(ctx, "UPDATE couplet.alerts SET (seen_run, error, stale) = ($4, $5, $6) WHERE (stream, seen_run, stale) = ($1, $2, $3)",
			was.Stream, was.SeenRun, was.Stale, last, now.Error, status.Stale)
		if err != nil || tag.RowsAffected() == 0 {
			return err
		}
		for _, n := range notices {
			if s.Log.Info(n.Text, "event", n.Event, "stream", n.Stream); s.settings.Webhook == "" {
				continue
			}
			if _, err := s.queue.InsertTx(ctx, tx, n, nil); err != nil {
				return err
			}
		}
		return nil
	})
}

// announceOutage posts directly, from each process, since the queue is in the unreachable database.
func (s *Scheduler) announceOutage(ctx context.Context, down bool) error {
	n := Notice{ID: rand.Text(), Event: eventRecovery, Time: time.Now(), Text: "Couplet reaches its database again"}
	if down {
		n.Event, n.Text = eventFailure, "Couplet cannot reach its database"
	}
	return s.post(ctx, n)
}
