package merge

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/merge/naturalkey"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/types"
)

// ForEachListed passes to each, unless that is nil, the changes that the transaction's previews of a stream have listed.
// It returns the messages of the guards that would have stopped a run.
func ForEachListed(ctx context.Context, tx pgx.Tx, stream string, each func(types.Change) error) (guards []string, err error) {
	keys, err := naturalkey.Open(ctx, tx, stream)
	if err != nil {
		return nil, err
	}
	cursor := session.Cursor[types.Change]{Name: "couplet_listed", Size: 1000, Scan: func(row pgx.CollectableRow) (types.Change, error) {
		change := types.Change{Stream: stream}
		var cells []*string
		err := row.Scan(&change.Couple, &change.Table, &change.Action, (*[]string)(&change.Handle), &change.Reason, &cells)
		change.Cells = Cells(cells)
		return change, err
	}}
	err = cursor.ForEach(ctx, tx, `SELECT coalesce(c.name, ''), coalesce(listed.relation, ''), listed.action, listed.handle, coalesce(listed.reason, ''), listed.cells
		FROM pg_temp.couplet_listed listed LEFT JOIN couplet.couple_state c ON c.id = listed.couple_id
		WHERE coalesce(c.stream_id = (SELECT id FROM couplet.stream_state WHERE name = $1), true) AND ($2 OR listed.action = 'guard')
		ORDER BY c.position, listed.ctid`, []any{stream, each != nil}, func(changes []types.Change) error {
		if err := keys.AddToChanges(ctx, changes); err != nil {
			return err
		}
		for _, change := range changes {
			if change.Action == "guard" {
				guards = append(guards, change.Reason)
			} else if err := each(change); err != nil {
				return err
			}
		}
		return nil
	})
	return guards, err
}

// Cells takes apart the cells of one change, which the server gives as a column, its value before and its value after, and so on.
func Cells(flat []*string) (cells []types.CellChange) {
	for cell := range slices.Chunk(flat, 3) {
		cells = append(cells, types.CellChange{Column: *cell[0], Before: cell[1], After: cell[2]})
	}
	return cells
}
