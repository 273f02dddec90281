package engine

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/types"
)

// A stream that has never succeeded grows stale from when it was first tried, or first served.
const statusQuery = `
SELECT json_build_object(
    'stream', given.name, 'running', running, 'paused', t.paused, 'protocol', t.protocol, 'rate', t.rate,
    'progress', (SELECT progress FROM couplet.progress WHERE stream = given.name AND running AND noted_at > now() - interval '3 s'),
    'last_run', (SELECT to_json(r) FROM couplet.runs r WHERE stream = given.name AND couplet.follows_upstream(command) ORDER BY id DESC LIMIT 1),
    'last_success', success.report,
    'stale', stale_after > 0 AND now() - make_interval(secs => stale_after) > coalesce(success.finished_at, least(
        (SELECT started_at FROM couplet.runs WHERE stream = given.name ORDER BY id LIMIT 1),
        (SELECT known_since FROM couplet.alerts WHERE stream = given.name))),
    'rejects', (SELECT count(*) FROM couplet.rejected_rows r JOIN couplet.table_state x ON x.id = r.table_id WHERE x.stream_id = s.id),
    'couples', ARRAY(
        SELECT couplet.pending(c.id) || jsonb_build_object('name', c.name, 'target', c.definition -> 'target', 'behind', c.behind,
            'conflicts', couplet.count_conflicts(s.name, c),
            'rows', (SELECT coalesce(sum(known), 0) FROM couplet.slice_state WHERE couple_id = c.id))
        FROM couplet.couple_state c WHERE c.stream_id = s.id AND $3 ORDER BY c.position))
FROM unnest($1::text[], $2::float8[]) WITH ORDINALITY given (name, stale_after, position)
CROSS JOIN couplet.is_running(given.name) running
LEFT JOIN couplet.stream_state s ON s.name = given.name
LEFT JOIN couplet.controls t ON t.stream = given.name
LEFT JOIN LATERAL (SELECT to_json(r) AS report, finished_at FROM couplet.runs r
                   WHERE stream = given.name AND couplet.follows_upstream(command) AND status = 'done' ORDER BY id DESC LIMIT 1) success ON true
ORDER BY given.position`

// Status says where the named streams stand, in the order given. With no names it covers all.
func (e *Engine) Status(ctx context.Context, streams []string, withCouples bool) ([]types.StreamStatus, error) {
	if len(streams) == 0 {
		streams = e.file.Order
	}
	statuses, staleAfter := make([]types.StreamStatus, len(streams)), make([]float64, len(streams))
	for i, name := range streams {
		s, err := e.Stream(name)
		if err != nil {
			return nil, e.explain(err)
		}
		statuses[i], staleAfter[i] = types.StreamStatus{Stream: name, Couples: []types.CoupleStatus{}}, s.StaleAfter.Seconds()
	}
	err := e.Read(ctx, func(tx *session.Tx) (err error) {
		rows, _ := tx.Query(ctx, statusQuery, streams, staleAfter, withCouples)
		statuses, err = pgx.CollectRows(rows, pgx.RowTo[types.StreamStatus])
		return err
	})
	return statuses, err
}
