package load

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/load/values"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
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
	// Progress is told how many raw bytes and records have been read, by one goroutine at a time.
	Progress func(bytes, rows int64)
	// Reopen opens the delivery anew, for a second pass if the fingerprints turn out not to describe
	// the table. Where it is nil, as for standard input, such a load fails and asks for --full.
	Reopen func() (source.DataSet, error)
}

// Result says what a load did. A changed row is one removed and one added.
type Result struct {
	Rows, Added, Removed, Rejected int64
	// Superseded counts the rows of an upsert whose key a later row had.
	Superseded int64
	// LastRow is the highest row number given, by this load or an earlier one.
	LastRow int64

	load *load
}

// errStale says that the fingerprints did not describe the table.
var errStale = errors.New("the stream table is not as the last run left it; run again with --full")

// A load is one pass over a delivery.
type load struct {
	*Table
	Options
	conn *pgx.Conn
	// connMu gives the connection to one goroutine at a time while the source is read.
	connMu sync.Mutex
	// into is the table that COPY writes.
	into string
	// copied names the columns that COPY writes.
	copied []string
	// withdrawn counts the rejected records that had been given a number.
	withdrawn int64
	faults    faults
	// sets counts the record sets.
	sets int

	// mu guards the rest while the source is read. It is taken before connMu.
	mu sync.Mutex
	// before is the last row number given before this load. The row after it came from lines[0].
	before      int64
	lines       []uint32
	bytes, rows int64
	// sightings has, by column, the first date with each order of day and month.
	sightings map[string]map[values.Order]sighting
	// prints is nil where every record is sent.
	prints *prints
}

// Load brings a delivery with the designed layout into the table. Apply must have run.
// It may be called again for another such delivery. More bad rows than the stream may reject give a *BadRowsError.
// That and every other fault of the delivery is wrapped in a *failure.DataError.
func (t *Table) Load(ctx context.Context, tx pgx.Tx, data source.DataSet, opts Options) (*Result, error) {
	result, err := t.load(ctx, tx.Conn(), data, opts)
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
	if !slices.Equal(layout.Columns, t.layout.Columns) || layout.Dialect != t.layout.Dialect {
		return nil, errStale
	}
	opts.Full = true
	return t.load(ctx, tx.Conn(), data, opts)
}

func (t *Table) load(ctx context.Context, conn *pgx.Conn, data source.DataSet, opts Options) (*Result, error) {
	l := &load{Table: t, Options: opts, conn: conn, into: t.stream.Name.SQL(), before: t.stream.LastRow}
	l.copied, l.faults.allowed = append(namesOf(t.carried()), RowColumn), t.stream.Config.MaxRejects
	l.faults.unit = t.unit()
	l.sightings = map[string]map[values.Order]sighting{}
	var sql script
	sql.add("SAVEPOINT couplet_load")
	if t.stream.Managed {
		t.openGuard(&sql)
	}
	if t.staged() {
		l.into = t.stream.scratch("stage")
		columns := numbered(t.carried())
		if t.stagesRecords() {
			l.copied, columns = append(l.copied, recordColumn), columns+", "+recordColumn+" bytea"
		}
		sql.scratch(l.into, columns)
	}
	if t.stream.Managed && t.snapshot() {
		l.prints = newPrints(l)
	}
	if err := l.transfer(ctx, &sql, data); err != nil {
		return nil, err
	}
	if l.rows == 0 && !t.stream.Config.AllowEmpty && !l.increment() {
		return nil, emptyError(t.layout)
	}
	result := &Result{Rows: l.rows, LastRow: l.before, load: l}
	if err := l.finish(ctx, result); err != nil {
		return nil, err
	}
	t.stream.LastRow, t.missingIndexes, t.empty = result.LastRow, nil, false
	return result, nil
}

func (l *load) increment() bool { return l.upsert() && !l.Whole }

// finish does what follows the last COPY.
func (l *load) finish(ctx context.Context, result *Result) error {
	var sql script
	s := l.stream
	for _, columns := range l.missingIndexes {
		sql.addf("CREATE INDEX ON %s (%s)", s.Name.SQL(), sqltext.Idents(columns))
	}
	write := l.finishDirect
	if l.staged() {
		write = l.writeStaged
	}
	if err := write(ctx, &sql, result); err != nil {
		return err
	}
	if l.prints != nil {
		if err := l.recordOrders(&sql); err != nil {
			return err
		}
		if err := l.prints.save(ctx, &sql); err != nil {
			return err
		}
	}
	if s.Managed && result.Added > 0 {
		result.LastRow += int64(len(l.lines))
		sql.add("UPDATE couplet.table_state SET last_row = $2 WHERE id = $1", s.ID, result.LastRow)
	}
	if s.Managed && l.prints == nil && result.Added+result.Removed > 0 {
		l.forgetFingerprints(&sql)
	}
	if len(l.missingIndexes) > 0 {
		// A small sample is enough for the planner to tell the new rows and a slice from the whole.
		sql.add("SET LOCAL default_statistics_target = 10")
		indexed := slices.DeleteFunc(slices.Clone(l.columns), func(c *column) bool { return !c.inScope && !c.inKey })
		sql.addf("ANALYZE %s (%s)", s.Name.SQL(), sqltext.Idents(append(namesOf(indexed), RowColumn)))
		sql.add("SET LOCAL default_statistics_target TO DEFAULT")
	}
	sql.add(closeGuard)
	sql.add("RELEASE couplet_load")
	return sql.run(ctx, l.conn)
}

// recordDelivery has sql list the slices delivered and store the rejected records. It may flush sql.
func (l *load) recordDelivery(ctx context.Context, sql *script, result *Result) error {
	if len(l.scope) > 0 {
		l.listSlices(sql)
	}
	result.Rejected = int64(len(l.faults.rows))
	return l.storeRejects(ctx, sql)
}

// line is that of a row that this load numbered, or 0.
func (l *load) line(row int64) int64 {
	if i := row - l.before - 1; i >= 0 && i < int64(len(l.lines)) {
		return int64(l.lines[i])
	}
	return 0
}
