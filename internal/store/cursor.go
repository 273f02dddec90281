package store

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
)

// Cursor is a row of couplet.cursors: how far an incremental source has been read.
type Cursor struct {
	TableID int32 `json:"table_id"`
	// Slice holds the constants of the scope, since each tenant's source has a cursor of its own.
	Slice string `json:"slice"`
	// Signature covers the settings that decide which rows the source gives.
	Signature   string    `json:"signature"`
	Columns     []string  `json:"columns"`
	Cursor      string    `json:"cursor"`
	ExtractedAt time.Time `json:"extracted_at"`
}

// FindCursor returns the cursor of like's table, slice and signature. It returns nil if there is none,
// or if the last full extraction is older than fullEvery and that is not zero.
func FindCursor(ctx context.Context, tx pgx.Tx, like Cursor, fullEvery time.Duration) (*Cursor, error) {
	var found *Cursor
	err := tx.QueryRow(ctx, `SELECT to_json(c) FROM couplet.cursors c WHERE (table_id, slice, signature) = ($1, $2, $3)
		AND ($4::float8 = 0 OR full_at > now() - make_interval(secs => $4))`, like.TableID, like.Slice, like.Signature, fullEvery.Seconds()).Scan(&found)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return found, err
}

// SaveCursor stores the cursor of an extraction, which was a full one if whole is set.
func SaveCursor(ctx context.Context, tx pgx.Tx, c Cursor, whole bool) error {
	_, err := tx.Exec(ctx, `INSERT INTO couplet.cursors AS c
		SELECT table_id, slice, signature, columns, cursor, extracted_at, now() FROM json_populate_record(NULL::couplet.cursors, $1)
		ON CONFLICT (table_id, slice) DO UPDATE
		SET (signature, columns, cursor, extracted_at, full_at) =
		    (excluded.signature, excluded.columns, excluded.cursor, excluded.extracted_at, CASE WHEN $2 THEN excluded.full_at ELSE c.full_at END)`,
		JSON(c), whole)
	return err
}

// DropCursors makes a table's next extraction a full one.
func DropCursors(ctx context.Context, tx pgx.Tx, tableID int32) error {
	_, err := tx.Exec(ctx, "DELETE FROM couplet.cursors WHERE table_id = $1", tableID)
	return err
}
