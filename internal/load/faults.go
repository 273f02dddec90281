package load

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/source"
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
	// Verdict says why max_rejects did not set them aside, if it is set.
	Verdict string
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
	if e.Verdict != "" {
		lines = append(lines, e.Verdict)
	}
	return strings.Join(lines, "\n")
}

// faults keeps the bad rows, in whatever order they are found: all while they can be set aside, then those with the lowest lines.
type faults struct {
	mu      sync.Mutex
	allowed int
	unit    string
	over    bool
	rows    []BadRow
}

func (f *faults) add(row BadRow) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.rows = append(f.rows, row)
	if f.over = f.over || len(f.rows) > f.allowed; f.over {
		f.sort()
		f.rows = f.rows[:min(len(f.rows), maxListed+1)]
	}
}

func (f *faults) sort() {
	slices.SortStableFunc(f.rows, func(a, b BadRow) int { return cmp.Compare(a.Line, b.Line) })
}

// settled reports whether nothing from that line on could change the error.
func (f *faults) settled(line int64) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.over && len(f.rows) > maxListed && line >= f.rows[maxListed].Line
}

func (f *faults) err(source, verdict string) error {
	f.sort()
	listed := f.rows[:min(len(f.rows), maxListed)]
	fault := &failure.DataError{
		Code: failure.BadRows, Source: source, Column: listed[0].Column,
		Err: &BadRowsError{Source: source, Unit: f.unit, Rows: listed, More: len(f.rows) > maxListed, Verdict: verdict},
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

// dataErrorf returns a fault of the delivery. Its message is the source's name, directly followed by the formatted text.
func dataErrorf(code failure.DataCode, layout source.Layout, format string, args ...any) *failure.DataError {
	return &failure.DataError{Code: code, Source: layout.Name, Err: fmt.Errorf("%s%w", layout.Name, fmt.Errorf(format, args...))}
}

// missingColumnError is for a header that lacks a column which a setting needs.
func missingColumnError(layout source.Layout, column, setting string, have []string) error {
	fault := dataErrorf(failure.BadHeader, layout, " has no column %q, which %s needs%s", column, setting, names.DidYouMean(column, have))
	fault.Column = column
	return fault
}

// A bisection finds the rows that the server refuses, and leaves the others written.
type bisection struct {
	// try writes the rows from first up to end, or none of them.
	try func(first, end int) (*pgconn.PgError, error)
	// line is that of a row. Blame words the refusal of one.
	line  func(row int) int64
	blame func(row int, refused *pgconn.PgError) BadRow
}

func (f *faults) bisect(b bisection, first, end int) error {
	if first == end || f.settled(b.line(first)) {
		return nil
	}
	refused, err := b.try(first, end)
	if refused == nil || err != nil {
		return err
	}
	if end-first == 1 {
		f.add(b.blame(first, refused))
		return nil
	}
	middle := (first + end) / 2
	if err := f.bisect(b, first, middle); err != nil {
		return err
	}
	return f.bisect(b, middle, end)
}

// badValue words a reason that reads on from the value.
func badValue(value []byte, reason string) string {
	return strconv.Quote(clip(string(value[:min(len(value), 2*maxShown)]), maxShown)) + " " + reason
}

// describe words a server's error on one line. It may quote the data, so it is made fit for a terminal.
func describe(err *pgconn.PgError) string {
	text := clip(err.Message, 3*maxShown)
	if err.Detail != "" {
		text += " (" + clip(strings.TrimSuffix(err.Detail, "."), 3*maxShown) + ")"
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, text)
}
