package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/store"
	"github.com/couplet-db/couplet/types"
)

// ErrCancelled ends a run after [Engine.Cancel].
var ErrCancelled error = &rewordedError{text: "cancelled", cause: context.Canceled}

// monitor watches a run from another connection, since nothing that the run writes is seen before it commits.
// It publishes the progress, checks for a cancellation, and notes which session blocks the run. A short run never needs it.
type monitor struct {
	progress atomic.Pointer[types.Progress]
	blocker  string
}

// monitored calls work under a monitor.
func (r *run) monitored(ctx context.Context, publishProgress bool, work func(context.Context) error) error {
	m := &monitor{}
	r.monitor = m
	ctx, cancel := context.WithCancelCause(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		interval := min(time.Second, cmp.Or(r.config.LockTimeout, time.Hour)/2)
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(interval):
			}
			if m.poll(ctx, r, publishProgress) {
				cancel(ErrCancelled)
			}
		}
	}()
	err := work(ctx)
	cancel(nil)
	<-ended
	if errors.Is(context.Cause(ctx), ErrCancelled) {
		return ErrCancelled
	}
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == "55P03" {
		return &rewordedError{cause: err, text: fmt.Sprintf(
			"gave up waiting for a lock that is held by %s\nend that transaction, or give the stream a longer lock_timeout, and run again",
			cmp.Or(m.blocker, "another session"))}
	}
	return err
}

// The blocker's query is left out, since it may hold a secret.
const blockers = `SELECT pg_catalog.string_agg(pg_catalog.format('process %s (%s)', pid, pg_catalog.concat_ws(', ',
		pg_catalog.concat('role ', usename), NULLIF(application_name, ''), state)), ' and ' ORDER BY pid)
	FROM pg_catalog.pg_stat_activity WHERE pid OPERATOR(pg_catalog.=) ANY (pg_catalog.pg_blocking_pids($1))`

// poll reports whether the run is to end. Its own failures are no reason for that.
func (m *monitor) poll(ctx context.Context, r *run, publishProgress bool) (cancelled bool) {
	var blocker *string
	if r.engine.pool.Side.QueryRow(ctx, blockers, r.tx.PID).Scan(&blocker) == nil && blocker != nil {
		m.blocker = *blocker
	}
	var progress any
	if p := m.progress.Load(); publishProgress && p != nil && p.Phase != "waiting" {
		progress = store.JSON(p)
	}
	_ = r.engine.pool.Side.QueryRow(ctx, "SELECT couplet.note_progress($1, $2, $3)", r.config.Name, progress, time.Since(r.report.Started).Seconds()).Scan(&cancelled)
	return cancelled
}

func (r *run) progress(p types.Progress) {
	if r.monitor != nil {
		r.monitor.progress.Store(&p)
	}
	if r.opts.Progress != nil {
		r.opts.Progress(p)
	}
}
