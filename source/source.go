// Package source is the contract between Couplet and the places that data comes from.
//
// A record has two forms. Its raw bytes are cheap to produce, and are all that Couplet looks at to
// learn whether it already has the record. Only records that it lacks are decoded into cells.
package source

import (
	"context"
	"fmt"
)

// A DataSet is one file, table or query, opened for one run.
type DataSet interface {
	// Discover describes the data set without extracting it. It may be called more than once.
	// A data set with no content at all, not even a header, has no columns.
	Discover(ctx context.Context) (Layout, error)

	// Extract returns every record, divided among record sets that Couplet may read in parallel.
	// Cancelling ctx ends the extraction, on the source's server too. It is called at most once.
	Extract(ctx context.Context, request Request) ([]RecordSet, error)

	// Close releases the data set and its record sets.
	Close() error
}

// Request says what to extract.
type Request struct {
	// Columns names those that Couplet needs, or is nil for all. A record still has
	// a cell for each column of the layout, and the others may be Null.
	Columns []string
}

// Layout describes a data set.
type Layout struct {
	// Name is what messages and the run history call the data set. It must hold no secret.
	Name string
	// Columns are in the order of a record's cells.
	Columns []Column
	// Dialect must differ whenever the same raw bytes could decode to other cells.
	Dialect string
	// Delimiter separates the cells of delimited text, and is empty for any other source.
	Delimiter string
	// Size is the number of raw bytes to expect, or 0 if that is not known.
	Size int64
}

// Column is one column of a data set.
type Column struct {
	// Name is spelled as the source spells it.
	Name string
	// Type is a PostgreSQL type. It is empty where the source has only strings.
	Type string
}

// A RecordSet is a sequence of records.
type RecordSet interface {
	// Read returns the next records, at least one, or io.EOF after the last. They stay valid until
	// the following Read. Data that is cut short must give another error, never io.EOF.
	Read() ([]Record, error)

	// Decode fills cells, which has an element for each column, from a record that the latest Read
	// returned. The cells stay valid until the following Decode. A fault that is confined to the
	// record is a *RecordError.
	Decode(record Record, cells []Cell) error
}

// Record is one undecoded row.
type Record struct {
	// Raw determines the cells: records with equal bytes decode alike.
	Raw []byte
	// Line is where the record starts, counted from 1.
	Line int64
	// Unterminated marks the last record of a text that stops without a line end, as one that was cut short does.
	Unterminated bool
}

// Cell is one value, as UTF-8 text.
type Cell struct {
	Text []byte
	Kind CellKind
	// Number is set where the source holds a number, not a string. Its mark is a point, whatever the column's settings say.
	Number bool
}

// CellKind tells a value from the absence of one.
type CellKind uint8

// The kinds of cell.
const (
	// Value is a cell whose Text is its value, even when that is empty.
	Value CellKind = iota
	// Null is a cell with no value.
	Null
	// Blank is an empty cell from a writer that cannot tell NULL from the empty string.
	// It is NULL wherever the column allows that.
	Blank
	// Invalid is a cell that shows an error in place of a value, as #N/A does in a spreadsheet. Text is that error.
	// The row is bad if anything uses the column. Otherwise the cell is NULL.
	Invalid
	// WithNUL is a value whose Text has a NUL character, which PostgreSQL cannot store.
	// The row is bad unless the column's settings remove it.
	WithNUL
)

// RecordError says why one record cannot be decoded.
type RecordError struct {
	// Column is the source's name for the column at fault, or empty.
	Column string
	// Reason says what is wrong and what to do about it.
	Reason string
	// Settings are other ways to read the source that may cure the fault, the likeliest first.
	Settings []Setting
}

// Setting holds keys of a source's configuration that go together, each with its plain value, such as "quote": "none".
type Setting = map[string]string

func (e *RecordError) Error() string {
	if e.Column == "" {
		return e.Reason
	}
	return fmt.Sprintf("column %q: %s", e.Column, e.Reason)
}
