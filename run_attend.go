package couplet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/store"
)

// errCancelled ends a run after [Client.Cancel].
var errCancelled error = &serverError{text: "cancelled", cause: context.Canceled}

// attendant watches a run from another connection, since nothing that the run writes is seen before it commits.
// It publishes the progress, hears of a cancellation, and notes who is in the way. A short run never needs it.
type attendant struct {
	progress atomic.Pointer[Progress]
	blocker  string
}

// attend calls work with an attendant. Only a lasting run publishes its progress.
func (r *run) attend(ctx context.Context, lasting bool, work func(context.Context) error) error {
	a := &attendant{}
	r.attendant = a
	ctx, cancel := context.WithCancelCause(ctx)
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		interval := min(time.Second, cmp.Or(r.config.LockTimeout, time.Hour)/2)
		for sleep(ctx, interval) == nil {
			if a.look(ctx, r, lasting) {
				cancel(errCancelled)
			}
		}
	}()
	err := work(ctx)
	cancel(nil)
	<-ended
	if errors.Is(context.Cause(ctx), errCancelled) {
		return errCancelled
	}
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == "55P03" {
		return &serverError{cause: err, text: fmt.Sprintf(
			"gave up waiting for a lock that is held by %s\nend that transaction, or give the stream a longer lock_timeout, and run again",
			cmp.Or(a.blocker, "another session"))}
	}
	return err
}

// The blocker's query is left out, since it may hold a secret.
const blockers = `SELECT pg_catalog.string_agg(pg_catalog.format('process %s (%s)', pid, pg_catalog.concat_ws(', ',
		pg_catalog.concat('role ', usename), NULLIF(application_name, ''), state)), ' and ' ORDER BY pid)
	FROM pg_catalog.pg_stat_activity WHERE pid OPERATOR(pg_catalog.=) ANY (pg_catalog.pg_blocking_pids($1))`

// look reports whether the run is to end. Its own failures are no reason for that.
func (a *attendant) look(ctx context.Context, r *run, lasting bool) (cancelled bool) {
	var blocker *string
	if r.pool.Side.QueryRow(ctx, blockers, r.tx.PID).Scan(&blocker) == nil && blocker != nil {
		a.blocker = *blocker
	}
	var progress any
	if p := a.progress.Load(); lasting && p != nil && p.Phase != "waiting" {
		progress = store.JSON(p)
	}
	_ = r.pool.Side.QueryRow(ctx, "SELECT couplet.note_progress($1, $2, $3)", r.config.Name, progress, time.Since(r.report.Started).Seconds()).Scan(&cancelled)
	return cancelled
}
