package merge

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/types"
)

// ForEachListed passes to each, unless that is nil, the changes that the transaction's previews of a stream have listed.
// It returns the messages of the guards that would have stopped a run.
func ForEachListed(ctx context.Context, tx pgx.Tx, stream string, each func(types.Change) error) (guards []string, err error) {
	rows, _ := tx.Query(ctx, `SELECT coalesce(c.name, ''), listed.action, listed.handle, coalesce(listed.reason, ''), listed.cells
		FROM pg_temp.couplet_listed listed LEFT JOIN couplet.couple_state c ON c.id = listed.couple_id
		WHERE coalesce(c.stream_id = (SELECT id FROM couplet.stream_state WHERE name = $1), true) ORDER BY c.position, listed.ctid`, stream)
	var change types.Change
	var handle []string
	var cells []*string
	_, err = pgx.ForEachRow(rows, []any{&change.Couple, &change.Action, &handle, &change.Reason, &cells}, func() error {
		if change.Action == "guard" {
			guards = append(guards, change.Reason)
			return nil
		}
		change.Stream, change.Handle, change.Cells = stream, handle, nil
		for cell := range slices.Chunk(cells, 3) {
			change.Cells = append(change.Cells, types.CellChange{Column: *cell[0], Before: cell[1], After: cell[2]})
		}
		if each == nil {
			return nil
		}
		return each(change)
	})
	return guards, err
}
