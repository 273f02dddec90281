// Package journal reads the journal: the changes of one run, and those of one row.
package journal

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge"
	"github.com/couplet-db/couplet/internal/merge/naturalkey"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/types"
)

// packedRows takes a selection of rows of couplet.journal, which gives their step, id and action, some of their changes as
// handles and cells, and the number of the first of those. A directory's run names its files only as a range, and a merge's are fewer.
const packedRows = `
	SELECT merge.run_id, merge.at, merge.command,
		coalesce(CASE WHEN merge.source LIKE '%% ... %%' THEN (merge.deliveries -> 0 ->> 'name') ||
			CASE WHEN merge.deliveries -> 1 IS NULL THEN '' ELSE ' ... ' || (merge.deliveries -> -1 ->> 'name') END END, merge.source, ''),
		coalesce(merge.run_by, ''), coalesce(merge.requested_by, ''), coalesce(merge.note, ''), c.name, changes.action, coalesce(step.relation::text, ''),
		changes.action = 'insert' AND changes.cells IS NULL AND c.runtime -> 'cells' <> '[]',
		changes.id, changes.first, array_length(changes.handles, 1), array_replace(changes.handles, NULL, ''), changes.cells
	FROM (%s) changes
	JOIN couplet.journal_steps step ON step.id = changes.step
	JOIN couplet.journal_merges merge ON merge.id = step.merge_id
	JOIN couplet.couple_state c ON c.id = step.couple_id
	ORDER BY changes.id, changes.first`

// packedRow is some changes of one kind that follow each other in a row of couplet.journal.
type packedRow struct {
	// shared has what is the same for all of them.
	shared       types.JournalEntry
	id           int64
	first, count int
	handles      []string
	cells        []*string
}

func scanPackedRow(row pgx.CollectableRow) (p packedRow, err error) {
	e := &p.shared
	err = row.Scan(&e.Run, &e.At, &e.Command, &e.Source, &e.RunBy, &e.RequestedBy, &e.Note, &e.Couple, &e.Action, &e.Table, &e.HandleOnly,
		&p.id, &p.first, &p.count, &p.handles, &p.cells)
	return p, err
}

// position is the id of a row of couplet.journal, and the number of one of its changes.
type position struct {
	id     int64
	number int
}

func parsePosition(text string) (p position, err error) {
	if text == "" {
		return p, nil
	}
	id, number, _ := strings.Cut(text, ".")
	if p.id, err = strconv.ParseInt(id, 10, 64); err == nil {
		p.number, err = strconv.Atoi(number)
	}
	if err != nil {
		return p, config.Errorf(0, "after must be the position of an entry, and %q is none", text)
	}
	return p, nil
}

// reader unpacks the journal, and passes on the entries that a query wants.
type reader struct {
	tx             pgx.Tx
	keys           *naturalkey.Finder
	stream, column string
	after          position
	// columns are those that the targets have today.
	columns []string
	each    func(types.JournalEntry) error
	passed  int64
}

// newReader reads of one couple or, if that is empty, of all.
func newReader(ctx context.Context, tx pgx.Tx, stream, couple, column, after string, each func(types.JournalEntry) error) (r *reader, err error) {
	r = &reader{tx: tx, stream: stream, column: column, each: each}
	if r.after, err = parsePosition(after); err != nil {
		return nil, err
	}
	if column != "" {
		err = tx.QueryRow(ctx, "SELECT ARRAY(SELECT unnest(couplet.column_names(target)) FROM couplet.find_couples($1, NULL) WHERE $2 IN ('', name))",
			stream, couple).Scan(&r.columns)
	}
	if err == nil {
		r.keys, err = naturalkey.Open(ctx, tx, stream)
	}
	return r, err
}

// read takes the selection of packedRows, and fetches some rows of it at a time.
func (r *reader) read(ctx context.Context, atOnce int, selection string, args ...any) error {
	cursor := session.Cursor[packedRow]{Name: "couplet_journal", Size: atOnce, Scan: scanPackedRow}
	var entries []types.JournalEntry
	err := cursor.ForEach(ctx, r.tx, fmt.Sprintf(packedRows, selection), args, func(rows []packedRow) error {
		entries = entries[:0]
		for _, p := range rows {
			entries = r.unpack(entries, p)
		}
		if err := r.keys.AddToEntries(ctx, entries); err != nil {
			return err
		}
		for _, e := range entries {
			if err := r.each(e); err != nil {
				return err
			}
		}
		r.passed += int64(len(entries))
		return nil
	})
	// The journal may have a column that was dropped since, so a name is wrong only if nothing has it.
	if err == nil && r.passed == 0 && r.after.id == 0 && r.column != "" && !r.targetHasColumn() {
		return config.Errorf(0, "the target has no column %q%s", r.column, names.DidYouMean(r.column, r.columns))
	}
	return err
}

// targetHasColumn reports whether the wanted column, or the one that a wanted path leads into, exists today.
func (r *reader) targetHasColumn() bool {
	return slices.ContainsFunc(r.columns, func(column string) bool { return sqlgen.IsWithin(r.column, column) })
}

func (r *reader) unpack(entries []types.JournalEntry, p packedRow) []types.JournalEntry {
	handleWidth, cellsWidth := len(p.handles)/p.count, len(p.cells)/p.count
	for i := range p.count {
		if p.id < r.after.id || p.id == r.after.id && p.first+i <= r.after.number {
			continue
		}
		e := p.shared
		e.Stream, e.Handle, e.Cells = r.stream, slices.Clip(p.handles[i*handleWidth:][:handleWidth]), merge.Cells(p.cells[i*cellsWidth:][:cellsWidth])
		if r.column != "" {
			e.Cells = slices.DeleteFunc(e.Cells, func(c types.CellChange) bool { return !sqlgen.IsWithin(c.Column, r.column) })
			if len(e.Cells) == 0 && (!e.HandleOnly || !r.targetHasColumn()) {
				continue
			}
		}
		e.Position = strconv.FormatInt(p.id, 10) + "." + strconv.Itoa(p.first+i)
		entries = append(entries, e)
	}
	return entries
}
