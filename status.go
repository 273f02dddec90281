package couplet

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/read/inbox"
)

// A stream that has never succeeded grows stale from when it was first tried, or first served.
const statusQuery = `
SELECT json_build_object(
    'stream', given.name, 'running', running, 'paused', t.paused, 'protocol', t.protocol, 'rate', t.rate,
    'progress', (SELECT progress FROM couplet.progress WHERE stream = given.name AND running AND noted_at > now() - interval '3 s'),
    'last_run', (SELECT to_json(r) FROM couplet.runs r WHERE stream = given.name AND command <> 'release' ORDER BY id DESC LIMIT 1),
    'last_success', success.report,
    'stale', stale_after > 0 AND now() - make_interval(secs => stale_after) > coalesce(success.finished_at, least(
        (SELECT started_at FROM couplet.runs WHERE stream = given.name ORDER BY id LIMIT 1),
        (SELECT known_since FROM couplet.alerts WHERE stream = given.name))),
    'rejects', (SELECT count(*) FROM couplet.rejected_rows r JOIN couplet.table_state x ON x.id = r.table_id WHERE x.stream_id = s.id),
    'couples', ARRAY(
        SELECT couplet.pending(c.id) || jsonb_build_object('name', c.name, 'target', c.definition -> 'target', 'behind', c.behind,
            'rows', (SELECT coalesce(sum(known), 0) FROM couplet.slice_state WHERE couple_id = c.id))
        FROM couplet.couple_state c WHERE c.stream_id = s.id ORDER BY c.position))
FROM unnest($1::text[], $2::float8[]) WITH ORDINALITY given (name, stale_after, position)
CROSS JOIN couplet.is_running(given.name) running
LEFT JOIN couplet.stream_state s ON s.name = given.name
LEFT JOIN couplet.controls t ON t.stream = given.name
LEFT JOIN LATERAL (SELECT to_json(r) AS report, finished_at FROM couplet.runs r
                   WHERE stream = given.name AND command <> 'release' AND status = 'done' ORDER BY id DESC LIMIT 1) success ON true
ORDER BY given.position`

// Status says where each stream of the configuration stands.
func (c *Client) Status(ctx context.Context) ([]StreamStatus, error) {
	return c.StatusOf(ctx, c.Streams()...)
}

// StatusOf is [Client.Status] for some streams, in the order given.
func (c *Client) StatusOf(ctx context.Context, streams ...string) ([]StreamStatus, error) {
	statuses, patience := make([]StreamStatus, len(streams)), make([]float64, len(streams))
	for i, name := range streams {
		s, err := c.stream(name)
		if err != nil {
			return nil, c.explain(err)
		}
		statuses[i], patience[i] = StreamStatus{Stream: name, Couples: []CoupleStatus{}}, s.StaleAfter.Seconds()
	}
	err := c.read(ctx, func(tx *session.Tx) (err error) {
		rows, _ := tx.Query(ctx, statusQuery, streams, patience)
		statuses, err = pgx.CollectRows(rows, pgx.RowTo[StreamStatus])
		return err
	})
	return statuses, err
}

// Backlog counts the complete files that a directory stream has yet to load. For any other stream it is 0.
func (c *Client) Backlog(ctx context.Context, stream string) (waiting int, err error) {
	cfg, err := c.stream(stream)
	if err != nil || cfg.Source.Kind != config.Directory || cfg.Unset != nil {
		return 0, c.explain(err)
	}
	var files []inbox.File
	var installed bool
	err = c.read(ctx, func(tx *session.Tx) (err error) {
		installed = true
		files, err = unloaded(ctx, tx, cfg)
		return err
	})
	if err == nil && !installed {
		files, err = unloaded(ctx, nil, cfg)
	}
	for _, f := range files {
		if time.Until(f.Settled) <= 0 {
			waiting++
		}
	}
	return waiting, err
}
