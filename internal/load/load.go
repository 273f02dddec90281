package load

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/source"
)

// MaxRows is the number of records that one delivery may have. Each costs about 40 bytes of memory.
const MaxRows = 100_000_000

// Options vary one load.
type Options struct {
	// Full ignores the fingerprints, and so replaces every row of the slices that a snapshot holds.
	Full bool
	// Whole says that an upsert's delivery is all that upstream has, so that the keys which it lacks are removed.
	Whole bool
	// Extract, if set, is called in place of the data set's.
	Extract func(context.Context, source.Request) ([]source.RecordSet, error)
	// NotNull has the columns, by their names in the stream table, that are copied to a NOT NULL column.
	// In those of a text type, a source.Blank is the empty string.
	NotNull map[string]bool
	// Limits has, by their names in the stream table, the columns that every row of a column is copied to.
	Limits map[string][]catalog.Column
	// Usage decides what a source.Invalid cell does, and which columns identify rows.
	Usage Usage
	// Progress is told how many raw bytes and records have been read, by one goroutine at a time.
	Progress func(bytes, rows int64)
	// Reopen opens the delivery anew, for a second pass if the fingerprints turn out not to describe
	// the table. Where it is nil, as for standard input, such a load fails and asks for --full.
	Reopen func() (source.DataSet, error)
	// KeepRecords keeps a copy of records that cannot be read again, until [Result.Close], so that every bad row has its own.
	KeepRecords bool
}

// Result says what a load did. A changed row is one removed and one added.
type Result struct {
	Rows, Added, Removed, Rejected int64
	// Superseded counts the rows of an upsert whose key a later row had.
	Superseded int64
	// LastRow is the highest row number given, by this load or an earlier one.
	LastRow int64
	// Digest is equal for deliveries with the same records, in any order.
	Digest string

	pass *pass
}

// errStale says that the fingerprints did not describe the table.
var errStale = errors.New("the stream table is not as the last run left it; run again with --full")

// Load brings a delivery with the loader's layout into the table. SetUp must have run.
// It may be called again for another such delivery. Every fault of the delivery is a *failure.DataError.
// With more bad rows than the stream may reject, that wraps a *badrows.List. It comes with a result if the other rows
// were loaded, so that the merge can be searched too; the transaction must then be rolled back.
func (l *Loader) Load(ctx context.Context, tx pgx.Tx, data source.DataSet, opts Options) (*Result, error) {
	result, err := l.runPass(ctx, tx.Conn(), data, opts)
	if !errors.Is(err, errStale) || opts.Reopen == nil {
		return result, err
	}
	if _, err := tx.Exec(ctx, "ROLLBACK TO couplet_load; RELEASE couplet_load"); err != nil {
		return nil, err
	}
	if data, err = opts.Reopen(); err != nil {
		return nil, err
	}
	defer data.Close()
	layout, err := data.Discover(ctx)
	if err != nil {
		return nil, err
	}
	if !slices.Equal(layout.Columns, l.layout.Columns) || layout.Dialect != l.layout.Dialect {
		return nil, errStale
	}
	opts.Full = true
	return l.runPass(ctx, tx.Conn(), data, opts)
}
