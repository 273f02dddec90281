package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// errRejected says that the stream table refused staged rows, which may be set aside.
var errRejected = errors.New("staged rows were rejected")

// verdict is the error for the faults so far, if they are more than may be set aside.
func (l *load) verdict() error {
	switch count := int64(len(l.faults.rows)); {
	case count == 0:
	case !l.rejecting():
		return l.faults.err(l.layout.Name, "")
	case l.faults.over:
		return l.faults.err(l.layout.Name, fmt.Sprintf("that is more bad rows than max_rejects: %d allows", l.faults.allowed))
	case count == l.rows && !l.overlaps():
		return l.faults.err(l.layout.Name, "every row is bad, and max_rejects does not set aside a whole delivery")
	}
	return nil
}

// overlaps reports whether the delivery is an increment that may repeat the last. One bad row may be all that it has.
func (l *load) overlaps() bool {
	return l.increment() && l.stream.Config.Source.Kind != config.FromFile
}

// stagedVerdict is verdict after a search of the staged rows that began with so many faults.
func (l *load) stagedVerdict(before int) error {
	if err := l.verdict(); err != nil || len(l.faults.rows) == before {
		return err
	}
	return errRejected
}

// unstage undoes the attempt to write the staged rows, and takes out those that are not yet withdrawn.
func (l *load) unstage(ctx context.Context) error {
	fresh := map[int64]*BadRow{}
	var numbers []int64
	for i := range l.faults.rows {
		if row := &l.faults.rows[i]; row.record == nil {
			fresh[row.number], numbers = row, append(numbers, row.number)
		}
	}
	var sql script
	sql.add("ROLLBACK TO couplet_write")
	sql.add("RELEASE couplet_write")
	sql.add(fmt.Sprintf("DELETE FROM %s WHERE %s IN (SELECT unnest($1)) RETURNING %[2]s, %s", l.into, RowColumn, recordColumn), numbers).onRow = func(row [][]byte) {
		fresh[bigint(row[0])].record = bytes.Clone(row[1])
	}
	return sql.run(ctx, l.conn)
}

// withdraw takes back the numbers and fingerprints of the rejected records.
func (l *load) withdraw() {
	numbers := map[int64]bool{}
	for _, row := range l.faults.rows {
		if row.number != 0 {
			numbers[row.number] = true
		}
	}
	if l.withdrawn = int64(len(numbers)); l.withdrawn > 0 && l.prints != nil {
		for _, s := range append(slices.Clone(l.prints.slices), &l.prints.limbo) {
			s.Withdraw(numbers)
		}
	}
}

// sent counts the rows that COPY wrote and that are not rejected.
func (l *load) sent() int64 { return int64(len(l.lines)) - l.withdrawn }

// storeRejects has sql bring the stream's rejects up to date.
func (l *load) storeRejects(ctx context.Context, sql *script) error {
	l.faults.sort()
	rows := l.faults.rows
	raws, cells, err := l.salvage(ctx, sql, rows)
	if err != nil {
		return err
	}
	slicesTold := each(cells, l.sliceOf)
	if l.snapshot() {
		l.forgetRejects(sql, slicesTold)
	}
	if len(rows) > 0 {
		sql.add(`INSERT INTO couplet.rejected_rows (table_id, source, line, "column", reason, raw, cells, slice)
			SELECT $1, $2, line, nullif(name, ''), reason, raw, nullif(cells, 'null')::jsonb, slice::jsonb
			FROM unnest($3, $4, $5, $6, $7, $8) r (line, name, reason, raw, cells, slice)
			WHERE NOT $9 OR (raw, reason) NOT IN (SELECT raw, reason FROM couplet.rejected_rows WHERE table_id = $1)`,
			l.stream.ID, storable(l.layout.Name), each(rows, func(r BadRow) int64 { return r.Line }), each(rows, func(r BadRow) string { return storable(r.Column) }),
			each(rows, func(r BadRow) string { return storable(r.Reason) }), raws, each(cells, goodCells.json), slicesTold, l.overlaps())
	}
	return nil
}

// forgetRejects has sql delete the rejects of the slices delivered, and those that may be in one.
// A slice that has only bad rows is delivered too.
func (l *load) forgetRejects(sql *script, slicesTold []string) {
	const forget = "DELETE FROM couplet.rejected_rows WHERE table_id = $1"
	if len(l.scope) == 0 {
		sql.add(forget, l.stream.ID)
		return
	}
	told := func(c *column) string { return c.cast("(slice ->> " + sqltext.Literal(c.name) + ")") }
	possible := []string{"true"}
	for _, c := range l.scope {
		if c.constant != nil {
			possible = append(possible, fmt.Sprintf("(%s = %s) IS NOT FALSE", told(c), c.cast(sqltext.Literal(c.constantText()))))
		}
	}
	// The first case keeps the casts from other streams' values.
	sql.add(forget+fmt.Sprintf(` AND CASE WHEN table_id <> $1 THEN false
		WHEN slice ?& $2 THEN (%[1]s) IN (SELECT %[2]s FROM %[3]s UNION ALL SELECT %[1]s FROM unnest($3::jsonb[]) slice WHERE slice ?& $2)
		ELSE %[4]s END`, strings.Join(each(l.scope, told), ", "), sqltext.Idents(namesOf(l.scope)), l.stream.scratch("slices"), strings.Join(possible, " AND ")),
		l.stream.ID, namesOf(l.scope), slicesTold)
}
