package load

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/failure"
)

// maxListed is the number of bad rows that an error lists, and maxShown the bytes of a value that it shows.
const (
	maxListed = 20
	maxShown  = 80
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

	// number is the row number that the record was given, or 0. record is packed, and kept only if it may be set aside.
	number int64
	record []byte
}

// BadRowsError lists the first bad rows of a delivery, by line.
type BadRowsError struct {
	Source string
	// Unit is what the source numbers: "line" or "row".
	Unit string
	Rows []BadRow
	// More is set if there are bad rows beyond these.
	More bool
	// Explanation says why max_rejects did not set them aside, if it is set.
	Explanation string
}

func (e *BadRowsError) Error() string {
	lines := each(e.Rows, func(row BadRow) string {
		place := e.Source
		if row.Key != "" {
			place += fmt.Sprintf(", key %q", row.Key)
		} else if row.Line > 0 {
			place += fmt.Sprintf(" %s %d", e.Unit, row.Line)
		}
		if row.Column != "" {
			place += fmt.Sprintf(", column %q", row.Column)
		}
		return place + ": " + row.Reason
	})
	if e.More {
		lines = append(lines, fmt.Sprintf("there are more bad rows after these %d", len(e.Rows)))
	}
	if e.Explanation != "" {
		lines = append(lines, e.Explanation)
	}
	return strings.Join(lines, "\n")
}

// badRows keeps the bad rows, in whatever order they are found: all while they can be set aside, then those with the lowest lines.
type badRows struct {
	mu      sync.Mutex
	allowed int
	unit    string
	over    bool
	rows    []BadRow
}

func (bad *badRows) add(row BadRow) {
	bad.mu.Lock()
	defer bad.mu.Unlock()
	bad.rows = append(bad.rows, row)
	if bad.over = bad.over || len(bad.rows) > bad.allowed; bad.over {
		bad.sort()
		bad.rows = bad.rows[:min(len(bad.rows), maxListed+1)]
	}
}

func (bad *badRows) sort() {
	slices.SortStableFunc(bad.rows, func(a, b BadRow) int { return cmp.Compare(a.Line, b.Line) })
}

// errorIsFinal reports whether nothing from that line on could change the error.
func (bad *badRows) errorIsFinal(line int64) bool {
	bad.mu.Lock()
	defer bad.mu.Unlock()
	return bad.over && len(bad.rows) > maxListed && line >= bad.rows[maxListed].Line
}

func (bad *badRows) err(source, explanation string) error {
	bad.sort()
	listed := bad.rows[:min(len(bad.rows), maxListed)]
	fault := &failure.DataError{
		Code: failure.BadRows, Source: source, Column: listed[0].Column,
		Err: &BadRowsError{Source: source, Unit: bad.unit, Rows: listed, More: len(bad.rows) > maxListed, Explanation: explanation},
	}
	for _, row := range listed {
		if row.Line > 0 {
			fault.Lines = append(fault.Lines, row.Line)
		}
		if row.Column != fault.Column {
			fault.Column = ""
		}
	}
	return fault
}

// A bisection finds the rows that the server refuses, and leaves the others written.
type bisection struct {
	// try writes the rows from first up to end, or none of them.
	try func(first, end int) (*pgconn.PgError, error)
	// line is that of a row. Explain describes the refusal of one.
	line    func(row int) int64
	explain func(row int, refused *pgconn.PgError) BadRow
}

func (bad *badRows) bisect(b bisection, first, end int) error {
	if first == end || bad.errorIsFinal(b.line(first)) {
		return nil
	}
	refused, err := b.try(first, end)
	if refused == nil || err != nil {
		return err
	}
	if end-first == 1 {
		bad.add(b.explain(first, refused))
		return nil
	}
	middle := (first + end) / 2
	if err := bad.bisect(b, first, middle); err != nil {
		return err
	}
	return bad.bisect(b, middle, end)
}
