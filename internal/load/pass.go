package load

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/pg/sqltext"
	"github.com/couplet-db/couplet/source"
)

// A pass reads a delivery once, and holds what the steps of its load share.
type pass struct {
	*Loader
	Options
	conn *pgx.Conn
	// connMu gives the connection to one goroutine at a time while the source is read.
	connMu sync.Mutex
	// copyTable is the table that COPY writes.
	copyTable string
	// copied names the columns that COPY writes.
	copied []string
	// withdrawn counts the rejected records that had been given a number.
	withdrawn int64
	badRows   badRows
	// spool is nil unless the records are kept.
	spool *spool
	// sets counts the record sets.
	sets int

	// mu guards the rest while the source is read. It is taken before connMu.
	mu sync.Mutex
	// lastOldRow is the last row number given before this load. The row after it came from lines[0].
	lastOldRow  int64
	lines       []uint32
	bytes, rows int64
	// sum is that of the records' hashes.
	sum uint64
	// unterminated is set if the last record lacked a line end.
	unterminated bool
	// firstLine is that of the first record.
	firstLine int64
	// traits and pointRows are those of the decoded records, by column.
	traits    map[string]traits
	pointRows map[string][]int64
	// fingerprints is nil where every record is sent.
	fingerprints *fingerprints
}

func (l *Loader) runPass(ctx context.Context, conn *pgx.Conn, data source.DataSet, opts Options) (result *Result, err error) {
	p := &pass{Loader: l, Options: opts, conn: conn, copyTable: l.table.Name.SQL(), lastOldRow: l.table.LastRow}
	p.copied, p.badRows.allowed = append(namesOf(l.sentColumns()), RowColumn), l.table.Config.MaxRejects
	p.traits, p.pointRows = map[string]traits{}, map[string][]int64{}
	p.Full = p.Full || p.mustRereadErrors()
	var sql script
	sql.add("SAVEPOINT couplet_load")
	if l.table.Managed {
		l.allowWrites(&sql)
	}
	if l.staged() {
		p.copyTable = l.table.tempTable("stage")
		columns := numbered(l.sentColumns())
		if l.stagesRecords() {
			p.copied, columns = append(p.copied, recordColumn), columns+", "+recordColumn+" bytea"
		}
		sql.provideTemp(p.copyTable, columns)
	}
	if l.table.Managed && l.snapshot() {
		p.fingerprints = newFingerprints(p)
	}
	if p.KeepRecords && !p.rereadable() {
		if p.spool, err = newSpool(); err != nil {
			return nil, err
		}
		defer func() {
			if result == nil {
				p.spool.close()
			}
		}()
	}
	if err := p.transfer(ctx, &sql, data); err != nil {
		bad := p.badRowsError(ctx, err)
		if _, over := errors.AsType[errSearchOver](err); over || bad == nil {
			return nil, cmp.Or(bad, err)
		}
		// Bad rows come first: they lie before whatever ended the reading, and may be its cause.
		return nil, errors.Join(bad, err)
	}
	if p.rows == 0 && !l.table.Config.AllowEmpty && !p.increment() {
		return nil, emptyError(l.layout)
	}
	result = &Result{Rows: p.rows, Digest: p.digest(), LastRow: p.lastOldRow, pass: p}
	if err := p.finish(ctx, result); errors.Is(err, errStale) && p.Reopen != nil {
		return nil, err
	} else if err != nil {
		return nil, cmp.Or(p.badRowsError(ctx, err), err)
	}
	l.table.LastRow, l.missingIndexes, l.empty = result.LastRow, nil, false
	return result, p.badRowsError(ctx, nil)
}

func (p *pass) digest() string {
	// The same records are another delivery if they are for another slice, or have another header.
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %d %s %q", p.table.ID, p.sum, p.sliceOf(nil), p.layout.Dialect))
	return hex.EncodeToString(sum[:16])
}

func (p *pass) increment() bool { return p.upsert() && !p.Whole }

// finish does what follows the last COPY.
func (p *pass) finish(ctx context.Context, result *Result) error {
	var sql script
	s := p.table
	for _, columns := range p.missingIndexes {
		if columns[0] == RowColumn { // It is the replica identity, so it must precede any delete.
			sql.add("SELECT couplet.index_row_numbers($1::text::regclass)", s.Name.SQL())
		} else {
			sql.addf("CREATE INDEX ON %s (%s)", s.Name.SQL(), sqltext.Idents(columns))
		}
	}
	write := p.finishDirect
	if p.staged() {
		write = p.writeStaged
	}
	if err := write(ctx, &sql, result); err != nil {
		return err
	}
	if err := p.checkTraits(ctx, &sql); err != nil {
		return err
	}
	if p.fingerprints != nil {
		if err := p.fingerprints.save(ctx, &sql); err != nil {
			return err
		}
	}
	if s.Managed && result.Added > 0 {
		result.LastRow += int64(len(p.lines))
		sql.add("UPDATE couplet.table_state SET last_row = $2 WHERE id = $1", s.ID, result.LastRow)
	}
	if s.Managed && p.fingerprints == nil && result.Added+result.Removed > 0 {
		p.deleteFingerprints(&sql)
	}
	if len(p.missingIndexes) > 0 {
		// A small sample is enough for the planner to tell the new rows and a slice from the whole.
		sql.add("SET LOCAL default_statistics_target = 10")
		indexed := slices.DeleteFunc(slices.Clone(p.columns), func(c *column) bool { return !c.inScope && !c.inKey })
		sql.addf("ANALYZE %s (%s)", s.Name.SQL(), sqltext.Idents(append(namesOf(indexed), RowColumn)))
		sql.add("SET LOCAL default_statistics_target TO DEFAULT")
	}
	sql.add(refuseWrites)
	sql.add("RELEASE couplet_load")
	return sql.run(ctx, p.conn)
}

// recordDelivery has sql list the slices delivered and store the rejected records. It may flush sql.
func (p *pass) recordDelivery(ctx context.Context, sql *script, result *Result) error {
	if len(p.scope) > 0 {
		p.listSlices(sql)
	}
	p.noteLineEnd(sql)
	result.Rejected = int64(len(p.badRows.rows))
	return p.storeRejects(ctx, sql)
}

// line is that of a row that this load numbered, or 0.
func (p *pass) line(row int64) int64 {
	if i := row - p.lastOldRow - 1; i >= 0 && i < int64(len(p.lines)) {
		return int64(p.lines[i])
	}
	return 0
}
