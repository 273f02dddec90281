package engine

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/store"
	"github.com/couplet-db/couplet/types"
)

// details are what couplet.run_details is to keep of a run, as JSON.
type details struct {
	// sampled is set where the changes are those that the transaction has listed.
	sampled           bool
	changes, approval *string
}

// record is the last step of a run before its commit.
func (r *run) record(ctx context.Context) (session.TxRef, error) {
	return insertRun(ctx, r.tx, r.report, details{sampled: r.sampled})
}

// insertRun adds a run to the history, and returns a reference to the transaction.
// Its times are the server's, so that runs from several machines fall in order.
func insertRun(ctx context.Context, tx *session.Tx, report *types.Report, more details) (ref session.TxRef, err error) {
	stored := *report
	for _, text := range []*string{&stored.Error, &stored.RequestedBy, &stored.Note} {
		*text = strings.ReplaceAll(*text, "\x00", `\0`)
	}
	var notice *string
	err = tx.QueryRow(ctx, `INSERT INTO couplet.runs AS r (stream, command, status, started_at, version, refresh, couples, error, requested_by, note, guards, approves, release, keep, undo)
		SELECT stream, command, status, clock_timestamp() - (finished_at - started_at), version, refresh, couples, error, requested_by, note, guards, approves, release, keep, undo
		FROM json_populate_record(NULL::couplet.runs, $1)
		RETURNING id, run_by, pg_current_xact_id()::text,
			format('EXISTS (SELECT FROM couplet.runs WHERE id OPERATOR(pg_catalog.=) %s AND finished_at OPERATOR(pg_catalog.=) %L)', id, finished_at),
			couplet.hand_to_owner(), couplet.close_journal(r), couplet.prune_history(stream),
			couplet.keep_details(r, CASE WHEN $2 THEN couplet.sample() ELSE $3::jsonb END, $4), couplet.protect_subscribers()`,
		store.JSON(stored), more.sampled, more.changes, more.approval).Scan(&report.ID, &report.RunBy, &ref.XID, &ref.CommitCheck, nil, nil, nil, nil, &notice)
	if notice != nil {
		report.Notices = append(report.Notices, *notice)
	}
	return ref, err
}

// RecordFailure adds a failed run to the history if it can: the cause of the failure may well keep the history from being written too.
func (e *Engine) RecordFailure(ctx context.Context, report *types.Report, cause error) {
	var more details
	if stop, ok := errors.AsType[*guardStop](cause); ok {
		more = stop.details
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	_ = e.write(ctx, func(tx *session.Tx) error {
		_, err := insertRun(ctx, tx, report, more)
		return err
	})
}
