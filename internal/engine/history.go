package engine

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/types"
)

const (
	withinIDs  = "id > $1 AND id < coalesce(nullif($2::bigint, 0), 1::bigint << 62) ORDER BY id DESC LIMIT nullif($3::bigint, 0)"
	latestRuns = "SELECT to_json(r) FROM couplet.runs r WHERE " + withinIDs
	// The lateral join reads only the rows that it returns, however long the history is.
	latestRunsOfStreams = "SELECT to_json(r) FROM unnest($4::text[]) name, LATERAL (SELECT * FROM couplet.runs WHERE stream = name AND " + withinIDs + ") r ORDER BY id DESC"
)

// Runs returns runs from the history, newest first.
func (e *Engine) Runs(ctx context.Context, q types.RunQuery) (runs []types.Report, err error) {
	query, args := latestRuns, []any{q.After, q.Before, q.Limit}
	if len(q.Streams) > 0 {
		query, args = latestRunsOfStreams, append(args, q.Streams)
	}
	err = e.Read(ctx, func(tx *session.Tx) error {
		rows, _ := tx.Query(ctx, query, args...)
		runs, err = pgx.CollectRows(rows, pgx.RowTo[types.Report])
		return err
	})
	// A stream that has left the configuration still has a history, so only an empty result suggests a wrong name.
	for _, name := range q.Streams {
		if err == nil && len(runs) == 0 {
			_, err = e.Stream(name)
		}
	}
	return runs, err
}

// RunDetail returns a run of one of the configuration's streams, or nil if the history has none with that ID.
func (e *Engine) RunDetail(ctx context.Context, id int64) (detail *types.RunDetail, err error) {
	err = e.Read(ctx, func(tx *session.Tx) error {
		err := tx.QueryRow(ctx, `SELECT (SELECT to_jsonb(r) || jsonb_build_object('changes', d.changes, 'rejects', d.rejects, 'approvable', `+approvable+`)
			FROM couplet.runs r LEFT JOIN couplet.run_details d ON d.run_id = r.id WHERE r.id = $1 AND r.stream = ANY ($2::text[]))`, id, e.file.Order).Scan(&detail)
		if err != nil || detail == nil {
			return err
		}
		var couples []string
		for _, c := range detail.Couples {
			couples = append(couples, c.Name)
		}
		return addKeysToRun(ctx, tx, &detail.Report, couples, detail.Changes)
	})
	if detail != nil {
		for i := range detail.Changes {
			detail.Changes[i].Stream = detail.Stream
		}
	}
	return detail, err
}
