package merge

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/types"
)

// EndUndo reports on the undo that [Run] has just made, and lists up to a number of the rows that it left.
func EndUndo(ctx context.Context, tx pgx.Tx, stream string, run int64, most int) (report *types.UndoReport, err error) {
	err = tx.QueryRow(ctx, "SELECT couplet.end_undo($1, $2, $3)", stream, run, most).Scan(&report)
	return report, err
}

// TrimListed keeps only the first changes that were listed, and none of the rows that an undo left, which its report has.
func TrimListed(ctx context.Context, tx pgx.Tx, most int) error {
	_, err := tx.Exec(ctx, `DELETE FROM pg_temp.couplet_listed
		WHERE action = 'leave' OR ctid >= (SELECT ctid FROM pg_temp.couplet_listed ORDER BY ctid OFFSET $1 LIMIT 1)`, most)
	return err
}
