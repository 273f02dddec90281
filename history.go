package couplet

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/store"
)

// details are what couplet.run_details is to keep of a run, as JSON.
type details struct {
	// sampled is set where the changes are those that the transaction has listed.
	sampled           bool
	changes, approval *string
}

// record is the last step of a run: it adds the run to the history, and returns the transaction's trace.
// Its times are the server's, so that runs from several machines fall in order.
func record(ctx context.Context, tx *session.Tx, report *Report, more details) (trace session.Trace, err error) {
	stored := *report
	stored.Error, stored.RequestedBy = strings.ReplaceAll(stored.Error, "\x00", `\0`), strings.ReplaceAll(stored.RequestedBy, "\x00", `\0`)
	err = tx.QueryRow(ctx, `INSERT INTO couplet.runs AS r (stream, command, status, started_at, version, refresh, couples, error, requested_by, guards, approves)
		SELECT stream, command, status, clock_timestamp() - (finished_at - started_at), version, refresh, couples, error, requested_by, guards, approves
		FROM json_populate_record(NULL::couplet.runs, $1)
		RETURNING id, run_by, pg_current_xact_id()::text,
			format('EXISTS (SELECT FROM couplet.runs WHERE id OPERATOR(pg_catalog.=) %s AND finished_at OPERATOR(pg_catalog.=) %L)', id, finished_at),
			couplet.hand_to_owner(), couplet.prune_history(stream),
			couplet.keep_details(r, CASE WHEN $2 THEN couplet.sample() ELSE $3::jsonb END, $4)`,
		store.JSON(stored), more.sampled, more.changes, more.approval).Scan(&report.ID, &report.RunBy, &trace.XID, &trace.Witness, nil, nil, nil)
	return trace, err
}

// recordFailure does its best: the cause of the failure may well keep the history from being written too.
func (c *Client) recordFailure(ctx context.Context, report *Report, cause error) {
	var more details
	if stop, ok := errors.AsType[*guardStop](cause); ok {
		more = stop.details
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	_ = c.write(ctx, func(tx *session.Tx) error {
		_, err := record(ctx, tx, report, more)
		return err
	})
}

// Runs returns the latest runs of a stream, or of all streams if the name is empty, newest first.
// A limit of 0 means all.
func (c *Client) Runs(ctx context.Context, stream string, limit int) ([]Report, error) {
	runs, err := c.readRuns(ctx, "SELECT to_json(r) FROM couplet.runs r WHERE $1 IN ('', stream) ORDER BY id DESC LIMIT nullif($2::bigint, 0)", stream, limit)
	if err == nil && len(runs) == 0 && stream != "" {
		_, err = c.stream(stream)
	}
	return runs, err
}

// HistoryQuery picks a stretch of the history.
type HistoryQuery struct {
	Streams []string
	// After and Before, where they are not 0, bound the IDs.
	After, Before int64
	// Limit is for each stream, and 0 for none. The latest runs are the ones taken.
	Limit int
}

// History returns runs of some streams, newest first. It costs what it returns, however long the history is.
func (c *Client) History(ctx context.Context, q HistoryQuery) ([]Report, error) {
	return c.readRuns(ctx, `SELECT to_json(r) FROM unnest($1::text[]) name, LATERAL (
			SELECT * FROM couplet.runs WHERE stream = name AND id > $2 AND id < coalesce(nullif($3::bigint, 0), 1::bigint << 62)
			ORDER BY id DESC LIMIT nullif($4::bigint, 0)) r
		ORDER BY id DESC`, q.Streams, q.After, q.Before, q.Limit)
}

func (c *Client) readRuns(ctx context.Context, query string, args ...any) (runs []Report, err error) {
	err = c.read(ctx, func(tx *session.Tx) error {
		rows, _ := tx.Query(ctx, query, args...)
		runs, err = pgx.CollectRows(rows, pgx.RowTo[Report])
		return err
	})
	return runs, err
}

// RunDetail is all that the history has of one run. Its lists are kept for each release, and for a stream's latest 100 runs that have any.
type RunDetail struct {
	Report
	// Changes is a sample of those that the run made or, if a guard stopped it, of the rows at stake. Values are cut at 1,000 characters.
	Changes []Change `json:"changes"`
	// Rejects holds the first 100 rows that it set aside.
	Rejects []Reject `json:"rejects"`
	// Approvable is set while the run's ID can be given as [RunOptions.Approve].
	Approvable bool `json:"approvable"`
}

// RunDetail returns a run of one of the configuration's streams, or nil if the history has none with that ID.
func (c *Client) RunDetail(ctx context.Context, id int64) (detail *RunDetail, err error) {
	err = c.read(ctx, func(tx *session.Tx) error {
		return tx.QueryRow(ctx, `SELECT (SELECT to_jsonb(r) || jsonb_build_object('changes', d.changes, 'rejects', d.rejects, 'approvable', `+approvable+`)
			FROM couplet.runs r LEFT JOIN couplet.run_details d ON d.run_id = r.id WHERE r.id = $1 AND r.stream = ANY ($2::text[]))`, id, c.Streams()).Scan(&detail)
	})
	if detail != nil {
		for i := range detail.Changes {
			detail.Changes[i].Stream = detail.Stream
		}
	}
	return detail, err
}
