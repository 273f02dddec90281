package journal

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/types"
)

// Changes passes to each what one run of a stream changed, in the order of its writes.
func Changes(ctx context.Context, tx pgx.Tx, stream string, q types.ChangeQuery, each func(types.JournalEntry) error) error {
	var kept bool
	var earliest *int64
	err := tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM couplet.journal_merges WHERE run_id = $1),
		(SELECT run_id FROM couplet.journal_merges WHERE stream_id = (SELECT id FROM couplet.stream_state WHERE name = $2) ORDER BY at LIMIT 1)`,
		q.Run, stream).Scan(&kept, &earliest)
	switch {
	case err != nil:
		return err
	case !kept && earliest == nil:
		return noJournal(stream)
	case !kept:
		return fmt.Errorf("the journal does not have run %d: it has expired, or the stream kept none then\nthe journal of %s begins with run %d", q.Run, stream, *earliest)
	}
	r, err := newReader(ctx, tx, stream, q.Couple, q.Column, q.After, each)
	if err != nil {
		return err
	}
	// A row of the journal has up to about 256 kB.
	return r.read(ctx, 4, `
		SELECT step, id, action, handles, cells, 1 AS first FROM couplet.journal
		WHERE id >= $3 AND step = ANY (ARRAY(
			SELECT step.id FROM couplet.journal_merges merge
			JOIN couplet.journal_steps step ON step.merge_id = merge.id JOIN couplet.couple_state c ON c.id = step.couple_id
			WHERE merge.run_id = $1 AND $2 IN ('', c.name)))`, q.Run, q.Couple, r.after.id)
}

func noJournal(stream string) error {
	return fmt.Errorf("the journal has no run of %s: the stream has journal: off, or has not run with a journal yet", stream)
}
