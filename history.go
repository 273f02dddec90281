package couplet

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/session"
	"github.com/couplet-db/couplet/internal/state"
)

// record is the last step of a run: it adds the run to the history, and returns the number of the transaction.
// Its times are the server's, so that runs from several machines fall in order.
func record(ctx context.Context, tx *session.Tx, report *Report) (xid string, err error) {
	stored := *report
	stored.Error = strings.ReplaceAll(stored.Error, "\x00", `\0`)
	err = tx.QueryRow(ctx, `INSERT INTO couplet.runs (stream, command, status, started_at, version, refresh, couples, error)
		SELECT stream, command, status, clock_timestamp() - (finished_at - started_at), version, refresh, couples, error
		FROM json_populate_record(NULL::couplet.runs, $1) RETURNING id, run_by, pg_current_xact_id()::text, couplet.hand_to_owner(), couplet.prune_history(stream)`,
		state.JSON(stored)).Scan(&report.ID, &report.RunBy, &xid, nil, nil)
	return xid, err
}

// recordFailure does its best: the cause of the failure may well keep the history from being written too.
func (c *Client) recordFailure(ctx context.Context, report *Report) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	_ = c.write(ctx, func(tx *session.Tx) error {
		_, err := record(ctx, tx, report)
		return err
	})
}

// Runs returns the latest runs of a stream, or of all streams if the name is empty, newest first.
// A limit of 0 means all.
func (c *Client) Runs(ctx context.Context, stream string, limit int) (runs []Report, err error) {
	err = c.read(ctx, func(tx *session.Tx) error {
		rows, _ := tx.Query(ctx, "SELECT to_json(r) FROM couplet.runs r WHERE $1 IN ('', stream) ORDER BY id DESC LIMIT nullif($2::bigint, 0)", stream, limit)
		runs, err = pgx.CollectRows(rows, pgx.RowTo[Report])
		return err
	})
	if err == nil && len(runs) == 0 && stream != "" {
		_, err = c.stream(stream)
	}
	return runs, err
}

// Status says where each stream of the configuration stands.
func (c *Client) Status(ctx context.Context) ([]StreamStatus, error) {
	statuses := make([]StreamStatus, len(c.file.Streams))
	for i, s := range c.file.Streams {
		statuses[i] = StreamStatus{Stream: s.Name, Couples: []CoupleStatus{}}
	}
	err := c.read(ctx, func(tx *session.Tx) (err error) {
		rows, _ := tx.Query(ctx, `SELECT json_build_object(
				'stream', name, 'running', couplet.is_running(name),
				'paused', t.paused, 'protocol', t.protocol, 'rate', t.rate,
				'last_run', (SELECT to_json(r) FROM couplet.runs r WHERE stream = name AND command <> 'release' ORDER BY id DESC LIMIT 1),
				'last_success', (SELECT to_json(r) FROM couplet.runs r WHERE stream = name AND command <> 'release' AND status = 'done' ORDER BY id DESC LIMIT 1),
				'couples', ARRAY(
					SELECT couplet.pending(c.id) || jsonb_build_object('name', c.name, 'target', c.definition -> 'target', 'behind', c.behind,
						'rows', (SELECT coalesce(sum(known), 0) FROM couplet.slice_state WHERE couple_id = c.id))
					FROM couplet.couple_state c JOIN couplet.stream_state s ON s.id = c.stream_id WHERE s.name = given.name ORDER BY c.position))
			FROM unnest($1::text[]) WITH ORDINALITY given (name, position) LEFT JOIN couplet.controls t ON t.stream = name ORDER BY position`, c.Streams())
		statuses, err = pgx.CollectRows(rows, pgx.RowTo[StreamStatus])
		return err
	})
	return statuses, err
}
