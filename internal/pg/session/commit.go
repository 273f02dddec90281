package session

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// outcomeTimeout is how long to keep asking for the outcome of a commit whose connection was lost.
const outcomeTimeout = 30 * time.Second

// ErrOutcomeUnknown says that the connection was lost during COMMIT, and could not be made again.
var ErrOutcomeUnknown = errors.New("the connection was lost during the commit, so the run may or may not have taken effect; couplet runs will show which")

// ErrRolledBack says that the connection was lost during COMMIT, which did not take effect.
var ErrRolledBack = errors.New("the connection was lost during the commit, and the server rolled back")

// TxRef identifies a transaction after its connection is lost.
type TxRef struct {
	XID string
	// CommitCheck, if set, is a condition in SQL that holds only if the transaction committed. After a crash, the server may reuse the XID.
	CommitCheck string
}

// CommitAndVerify commits. If the reply is lost, it asks the server for the outcome and sets asked.
func (t *Tx) CommitAndVerify(ctx context.Context, ref TxRef) (asked bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	ctx = context.WithoutCancel(ctx)
	lost := t.Commit(ctx)
	if pgErr, ok := errors.AsType[*pgconn.PgError](lost); lost == nil || ok && pgErr.SeverityUnlocalized == "ERROR" {
		return false, lost
	}
	ctx, cancel := context.WithTimeout(ctx, outcomeTimeout)
	defer cancel()
	for {
		committed, err := t.queryOutcome(ctx, ref)
		if err == nil && committed {
			return true, nil
		} else if err == nil {
			return true, fmt.Errorf("%w: %w", ErrRolledBack, lost)
		}
		select {
		case <-ctx.Done():
			return true, ErrOutcomeUnknown
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// queryOutcome returns an error while the transaction is still in progress.
func (t *Tx) queryOutcome(ctx context.Context, ref TxRef) (committed bool, err error) {
	var status string
	// A server that never got the COMMIT may not know that its client has gone.
	err = t.pool.Side.QueryRow(ctx, `SELECT pg_catalog.pg_xact_status($1::pg_catalog.xid8), (
		SELECT pg_catalog.pg_terminate_backend(pid) FROM pg_catalog.pg_stat_get_activity($2)
		WHERE backend_xid OPERATOR(pg_catalog.=) $1::pg_catalog.xid8::pg_catalog.xid AND pg_catalog.starts_with(state, 'idle'))`,
		ref.XID, t.PID).Scan(&status, nil)
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == "22023" {
		return false, nil // The XID is in the future: a crash has left no trace of the transaction.
	}
	switch committed = status == "committed"; {
	case status == "in progress":
		err = ErrOutcomeUnknown
	case committed && ref.CommitCheck != "":
		err = t.pool.Side.QueryRow(ctx, "SELECT "+ref.CommitCheck).Scan(&committed)
	}
	return committed, err
}
