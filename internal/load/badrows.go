package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/load/badrows"
)

const (
	// maxShown is the bytes of a value that an error shows.
	maxShown = 80
	// maxBadBytes is the size of the bad records at which a load that has failed stops searching.
	maxBadBytes = 256 << 20
)

// A BadRow is a record that cannot be loaded.
type BadRow struct {
	// Line is 0 if the source does not number its records.
	Line int64
	// Key is the value of an upsert's key, where that is known and the source has no lines.
	Key string
	// Column is the source's name for the column at fault, or empty.
	Column string
	// Reason starts with the value, if one is at fault.
	Reason string

	// code is empty for failure.BadRows. constraint names the one that refused the row, if any did.
	code       failure.DataCode
	constraint string
	// number is the row number that the record was given, or 0. record is packed, and nil until it is at hand.
	number int64
	record []byte
}

// badRows keeps the bad rows, in whatever order they are found. With more than are allowed the load has failed,
// but it goes on as if they were set aside, so that one run finds them all.
type badRows struct {
	mu      sync.Mutex
	allowed int
	rows    []BadRow
	bytes   int
	// conflicts are the rows of an upsert that repeat a key. They stay in the load, and are never allowed.
	conflicts []BadRow
	// full is set once a row was left out because of a limit.
	full atomic.Bool
}

func (bad *badRows) limit() int { return max(bad.allowed, badrows.Limit) }

func (bad *badRows) add(row BadRow) { bad.addTo(&bad.rows, row) }

func (bad *badRows) addTo(list *[]BadRow, row BadRow) {
	bad.mu.Lock()
	defer bad.mu.Unlock()
	if len(bad.rows)+len(bad.conflicts) >= bad.limit() || len(bad.rows) > bad.allowed && bad.bytes > maxBadBytes {
		bad.full.Store(true)
		return
	}
	*list, bad.bytes = append(*list, row), bad.bytes+len(row.record)
}

func (bad *badRows) failed() bool {
	return len(bad.rows) > bad.allowed || len(bad.conflicts) > 0 || bad.full.Load()
}

func (bad *badRows) sort() {
	slices.SortStableFunc(bad.rows, func(a, b BadRow) int { return cmp.Compare(a.Line, b.Line) })
}

// errSearchOver ends a load that has found all the bad rows that it will.
// Its text, which may be empty, says why max_rejects does not set them aside.
type errSearchOver string

func (e errSearchOver) Error() string { return string(e) }

// checkBadRows returns errSearchOver if there is no use in going on.
func (p *pass) checkBadRows() error {
	switch count := int64(len(p.badRows.rows)); {
	case p.badRows.full.Load():
		return errSearchOver("")
	case count == 0 || count < p.rows:
	case p.badRows.failed():
		return errSearchOver("")
	case !p.mayRepeatRows():
		return errSearchOver("every row is bad, and max_rejects does not set aside a whole delivery")
	}
	return nil
}

// badRowsError returns the error for the bad rows, or nil if they do not fail the load. Ended is the error that ended the load, if one did.
// That is left out, since it may only follow from the lack of the bad rows.
func (p *pass) badRowsError(ctx context.Context, ended error) error {
	explanation, over := errors.AsType[errSearchOver](ended)
	if !over && !p.badRows.failed() {
		return nil
	}
	rows := slices.Concat(p.badRows.rows, p.badRows.conflicts)
	p.findRecords(ctx, rows)
	list := &badrows.List{
		Rows: each(rows, p.listed), Allowed: p.badRows.allowed, Explanation: string(explanation), More: p.badRows.full.Load(), Unfinished: ended != nil && !over,
	}
	return list.Err()
}

// SetAside returns the bad rows that max_rejects allowed.
func (r *Result) SetAside() []badrows.Row { return each(r.pass.badRows.rows, r.pass.listed) }

func (p *pass) listed(row BadRow) badrows.Row {
	place := p.layout.Name
	if row.Key != "" {
		place += fmt.Sprintf(", key %q", row.Key)
	} else if row.Line > 0 {
		place += fmt.Sprintf(" %s %d", p.unit(), row.Line)
	}
	if row.Column != "" {
		place += fmt.Sprintf(", column %q", row.Column)
	}
	return badrows.Row{
		Code: cmp.Or(row.code, failure.BadRows), Source: p.layout.Name, Line: row.Line, Column: row.Column,
		Reason: storable(row.Reason), Raw: p.rawText(row.record), Text: place + ": " + row.Reason, Cause: badrows.Cause(row.constraint, row.Reason),
	}
}
