package engine

import (
	"context"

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
