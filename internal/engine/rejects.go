package engine

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/types"
)

// Rejects passes to each the rows that are set aside for a stream, or for all streams if the name is empty,
// by stream, delivery and line.
func (e *Engine) Rejects(ctx context.Context, stream string, each func(types.Reject) error) error {
	var found int64
	err := e.Read(ctx, func(tx *session.Tx) error {
		rows, _ := tx.Query(ctx, `SELECT stream, rejected_at, source, line, coalesce("column", ''), reason, raw
			FROM couplet.rejects WHERE $1 IN ('', stream) ORDER BY stream, rejected_at, source, line`, stream)
		var r types.Reject
		tag, err := pgx.ForEachRow(rows, []any{&r.Stream, &r.Rejected, &r.Source, &r.Line, &r.Column, &r.Reason, &r.Raw}, func() error { return each(r) })
		found = tag.RowsAffected()
		return err
	})
	if err == nil && found == 0 && stream != "" {
		_, err = e.Stream(stream)
	}
	return err
}

// locateRefusedRows gives the rows that a target refused, and the merge set aside, their lines in this run's delivery.
func (r *run) locateRefusedRows(ctx context.Context) error {
	if !slices.ContainsFunc(r.report.Couples, func(c types.CoupleReport) bool { return c.Waiting > 0 }) {
		return nil
	}
	for _, t := range r.delivered() {
		if t.config.MaxRejects == 0 {
			continue
		}
		var ids []int64
		var rows []string
		err := r.tx.QueryRow(ctx, `SELECT array_agg(r.id), array_agg(source_row) FROM couplet.refused_rows r JOIN couplet.couple_state c ON c.id = couple_id
			WHERE c.table_id = $1 AND source_row IS NOT NULL AND line IS NULL`, t.installed.State.ID).Scan(&ids, &rows)
		if err != nil {
			return err
		} else if len(ids) == 0 {
			continue
		}
		lines, _ := t.delivery.loaded.Lines(ctx, r.tx, rows) // Without its line a row still has its handle.
		_, err = r.tx.Exec(ctx, `UPDATE couplet.refused_rows r SET source = $3, line = located.line
			FROM unnest($1::bigint[], $2::bigint[]) located (id, line) WHERE r.id = located.id AND located.line > 0`, ids, lines, t.delivery.layout.Name)
		if err != nil {
			return err
		}
	}
	return nil
}
