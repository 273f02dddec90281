package journal

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/types"
)

// Erase removes one row's values from the journal and from Couplet's other tables, and returns notices about what may still hold them.
// The transaction must hold the stream's lock.
func Erase(ctx context.Context, tx pgx.Tx, opts types.EraseOptions) (notices []string, err error) {
	var layout sqlgen.Layout
	err = tx.QueryRow(ctx, `SELECT c.layout, couplet.use_settings(c) FROM couplet.couple_state c JOIN couplet.stream_state s ON s.id = c.stream_id
		WHERE s.name = $1 AND c.name = $2`, opts.Stream, opts.Couple).Scan(&layout, nil)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, ErrNeverRan
	} else if err != nil {
		return nil, err
	}
	r, err := newReader(ctx, tx, opts.Stream, opts.Couple, "", "", nil)
	if err != nil {
		return nil, err
	}
	var row types.RowHistory
	search, err := r.findRow(ctx, &layout, types.HistoryQuery{Couple: opts.Couple, Handle: opts.Handle}, &row)
	if err != nil {
		return nil, err
	}
	var steps, ids, numbers []int64
	err = tx.QueryRow(ctx, "SELECT array_agg(step), array_agg(id), array_agg(first) FROM ("+search.selection+") changes", search.args...).Scan(&steps, &ids, &numbers)
	if err != nil {
		return nil, err
	}
	handle := []string(search.handle)
	if err = tx.QueryRow(ctx, "SELECT couplet.erase($1, $2, $3)", layout.ID, handle, len(steps) > 0).Scan(&notices); err != nil {
		return nil, err
	}
	_, err = tx.Exec(ctx, "SELECT couplet.erase_changes($1, $2, $3, $4, $5)", layout.ID, handle, steps, ids, numbers)
	return append(row.Notices, notices...), err
}
