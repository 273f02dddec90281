// Package badrows makes one error of the bad rows that the load and the merge have found.
package badrows

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/failure"
)

// Limit is the number of bad rows after which a run that has failed stops searching.
const Limit = 100_000

// A Row is a bad row with what its message needs.
type Row struct {
	failure.BadRow
	// Text is its line of the message, and Hint says what to do about rows of its kind.
	Text, Hint string
	// Cause is equal for rows that are bad in the same way. See [Cause].
	Cause string
	// OtherLines are those of the rows that it collides with.
	OtherLines []int64
}

var values = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\d+`)

// Cause leaves out of a reason what differs from row to row: values, numbers, and the detail or advice at its end.
func Cause(constraint, reason string) string {
	reason = values.ReplaceAllLiteralString(reason, "")
	reason, _, _ = strings.Cut(reason, " (")
	reason, _, _ = strings.Cut(reason, ";")
	return constraint + ": " + reason
}

// A List is the bad rows that fail a run.
type List struct {
	Rows []Row
	// Allowed is the stream's max_rejects. Explanation, if set, says why that does not apply.
	Allowed     int
	Explanation string
	// More is set if the search stopped at a limit, and Unfinished if something else kept it from checking every row.
	More, Unfinished bool
	// Cause is the merge's error, if that is what failed the run.
	Cause error

	message string
}

func (l *List) Error() string { return l.message }
func (l *List) Unwrap() error { return l.Cause }

// Err returns the error for the rows so far, which wraps the list. There must be a row.
func (l *List) Err() *failure.DataError {
	slices.SortStableFunc(l.Rows, func(a, b Row) int { return cmp.Compare(a.Line, b.Line) })
	fault := &failure.DataError{Code: l.Rows[0].Code, Column: l.Rows[0].Column, Total: int64(len(l.Rows)), Incomplete: l.More || l.Unfinished, Err: l}
	for _, row := range l.Rows {
		fault.Rows, fault.Source = append(fault.Rows, row.BadRow), cmp.Or(fault.Source, row.Source)
		if row.Line > 0 {
			fault.Lines = append(append(fault.Lines, row.Line), row.OtherLines...)
		}
		if row.Code != fault.Code {
			fault.Code = failure.BadRows
		}
		if row.Column != fault.Column {
			fault.Column = ""
		}
	}
	slices.Sort(fault.Lines)
	fault.Lines, l.message = slices.Compact(fault.Lines), l.describe(fault.Source)
	return fault
}
