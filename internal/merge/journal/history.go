package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/types"
)

// History passes to each the changes of one row, oldest first.
func History(ctx context.Context, tx pgx.Tx, q types.HistoryQuery, each func(types.JournalEntry) error) (*types.RowHistory, error) {
	var layout sqlgen.Layout
	var firstRun *int64
	var firstAt *time.Time
	var lacksRuns *bool
	err := tx.QueryRow(ctx, `SELECT c.layout, first.run_id, first.at, first.couples @> jsonb_build_array(jsonb_build_object('id', c.id, 'has_run', true)), couplet.use_settings(c)
		FROM couplet.couple_state c JOIN couplet.stream_state s ON s.id = c.stream_id
		LEFT JOIN LATERAL (SELECT * FROM couplet.journal_merges WHERE stream_id = s.id ORDER BY at, id LIMIT 1) first ON true
		WHERE s.name = $1 AND c.name = $2`, q.Stream, q.Couple).Scan(&layout, &firstRun, &firstAt, &lacksRuns, nil)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil, ErrNeverRan
	case err != nil:
		return nil, err
	case firstRun == nil:
		return nil, noJournal(q.Stream)
	}
	r, err := newReader(ctx, tx, q.Stream, q.Couple, q.Column, q.After, each)
	if err != nil {
		return nil, err
	}
	row := &types.RowHistory{}
	if lacksRuns != nil && *lacksRuns {
		row.Notices = []string{fmt.Sprintf("the journal begins with run %d, on %s; earlier changes have expired, or were not kept", *firstRun, firstAt.Format(time.DateOnly))}
	}
	search, err := r.findRow(ctx, &layout, q, row)
	if err != nil {
		return nil, err
	}
	row.Handle = search.handle
	if err = r.keys.AddToHistory(ctx, q.Couple, row); err != nil {
		return nil, err
	}
	return row, r.read(ctx, 100, search.selection, search.args...)
}

// ErrNeverRan is the error of a history of a couple that the database does not know.
var ErrNeverRan = errors.New("the couple has never run, so its rows have no history")

// findRow takes the query's handle as it is if the journal has such a row, and otherwise tries it as natural keys.
func (r *reader) findRow(ctx context.Context, layout *sqlgen.Layout, q types.HistoryQuery, row *types.RowHistory) (*search, error) {
	given, invalid := newSearch(ctx, r.tx, layout, q.Handle)
	if _, wrong := errors.AsType[*config.Error](invalid); invalid != nil && !wrong {
		return nil, invalid
	}
	handles, err := r.keys.Handles(ctx, q.Couple, q.Handle)
	if err != nil {
		return nil, err
	}
	var others []*search
	var described []string
	for _, handle := range handles {
		if slices.Equal(handle, q.Handle) {
			continue
		}
		other, err := newSearch(ctx, r.tx, layout, handle)
		if _, wrong := errors.AsType[*config.Error](err); wrong {
			continue
		} else if err != nil {
			return nil, err
		}
		// With a single candidate, nothing needs deciding.
		if invalid != nil && len(handles) == 1 {
			return other, nil
		}
		if found, err := other.finds(ctx, r.tx); err != nil {
			return nil, err
		} else if found {
			others, described = append(others, other), append(described, "("+strings.Join(handle, ", ")+")")
		}
	}
	if len(others) == 0 {
		return given, invalid
	}
	if invalid == nil {
		if found, err := given.finds(ctx, r.tx); found || err != nil {
			row.Notices = append(row.Notices, "the handle was taken as ids; as natural keys it would be the row with the ids "+strings.Join(described, " or "))
			return given, err
		}
	}
	if len(others) > 1 {
		return nil, config.Errorf(0, "several rows have those natural keys; give the ids of one: %s", strings.Join(described, " or "))
	}
	return others[0], nil
}
