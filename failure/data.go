// Package failure has the errors that callers tell apart by type and code, never by their text.
// The package couplet has an alias for each name.
package failure

// DataCode says what kind of fault a delivery has.
type DataCode string

// The faults of a delivery. Those from BadValue on are found by the merge, whose SQL uses the same words.
const (
	// Unreadable is a file that is damaged, cut short, ambiguous or past a limit.
	Unreadable DataCode = "unreadable"
	// EmptyDelivery has no bytes or no rows, and allow_empty is not set.
	EmptyDelivery DataCode = "empty_delivery"
	// BadHeader is a header that the stream cannot use, such as one that lacks a column.
	BadHeader DataCode = "bad_header"
	// BadRows are more bad rows than max_rejects allows, or bad rows with several codes.
	BadRows DataCode = "bad_rows"
	// DuplicateKey is an upsert's key that several rows have, with nothing to say which is the newest.
	DuplicateKey DataCode = "duplicate_key"

	// BadValue is a value that a couple cannot convert.
	BadValue DataCode = "bad_value"
	// NullHandle is a row with NULL in its handle.
	NullHandle DataCode = "null_handle"
	// DuplicateHandle is a handle that several rows have.
	DuplicateHandle DataCode = "duplicate_handle"
	// UnresolvedLookup is a key that no row of the parent has, or more than one.
	UnresolvedLookup DataCode = "unresolved_lookup"
	// RefusedRow is a row that a constraint or a trigger refuses.
	RefusedRow DataCode = "refused_row"
)

// DataError says that a delivery is at fault, and not the configuration or the database.
type DataError struct {
	Code DataCode
	// Source names the file or other source. It is empty if the rows at fault came in an earlier delivery.
	Source string
	// Lines and Column say where in the source the fault is, as far as that is known.
	Lines  []int64
	Column string
	// Settings are the ways to read an ambiguous file that its content supports, the likeliest first.
	// Each holds keys of the source that go together, with their plain values.
	Settings []map[string]string
	// Rows has every bad row that the run found, by line, and Total counts them. A fault of the whole delivery has none.
	Rows  []BadRow
	Total int64
	// Incomplete is set if the search ended early, so that there may be more.
	Incomplete bool
	// Err gives the message, which says where, what and what to do.
	Err error
}

// BadRow is one of the rows of a [DataError], with the first fault that was found in it.
type BadRow struct {
	Code DataCode
	// Source and Line are "" and 0 if the row came in an earlier delivery. Line is also 0 if a couple read it through a view or a query.
	Source string
	Line   int64
	// Column is the source's name for the column at fault, or empty.
	Column string
	Reason string
	// Raw is the record as delivered, with \xNN for each byte that is not valid text. It is empty if the record cannot be had.
	Raw string
}

func (e *DataError) Error() string { return e.Err.Error() }
func (e *DataError) Unwrap() error { return e.Err }
