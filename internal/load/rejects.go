package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// errRejected says that the stream table refused staged rows, so that the others must be tried again.
var errRejected = errors.New("staged rows were rejected")

// mayRepeatRows reports whether the delivery is an increment that may repeat the last. One bad row may be all that it has.
func (p *pass) mayRepeatRows() bool {
	return p.increment() && p.table.Config.Source.Kind != config.FromFile
}

// checkStagedRows follows a search of the staged rows, which began with so many bad rows.
// It returns errRejected if the search found more.
func (p *pass) checkStagedRows(before int) error {
	if err := p.checkBadRows(); err != nil || len(p.badRows.rows) == before {
		return err
	}
	return errRejected
}

// undoWrite undoes the attempt to write the staged rows, and takes out the bad rows that it found.
func (p *pass) undoWrite(ctx context.Context, found []BadRow) error {
	byNumber := map[int64]*BadRow{}
	for i := range found {
		byNumber[found[i].number] = &found[i]
	}
	var sql script
	sql.add("ROLLBACK TO couplet_write")
	sql.add("RELEASE couplet_write")
	deleted := sql.add(fmt.Sprintf("DELETE FROM %s WHERE %s IN (SELECT unnest($1))", p.copyTable, RowColumn), slices.Collect(maps.Keys(byNumber)))
	if p.stagesRecords() {
		deleted.sql += " RETURNING " + RowColumn + ", " + recordColumn
		deleted.onRow = func(row [][]byte) { byNumber[bigint(row[0])].record = bytes.Clone(row[1]) }
	}
	return sql.run(ctx, p.conn)
}

// withdraw takes back the numbers and fingerprints of the rejected records.
func (p *pass) withdraw() {
	numbers := map[int64]bool{}
	for _, row := range p.badRows.rows {
		if row.number != 0 {
			numbers[row.number] = true
		}
	}
	if p.withdrawn = int64(len(numbers)); p.withdrawn > 0 && p.fingerprints != nil {
		for _, s := range append(slices.Clone(p.fingerprints.slices), &p.fingerprints.noSlice) {
			s.Withdraw(numbers)
		}
	}
}

// sent counts the rows that COPY wrote and that are not rejected.
func (p *pass) sent() int64 { return int64(len(p.lines)) - p.withdrawn }

// storeRejects has sql bring the stream's rejects up to date.
func (p *pass) storeRejects(ctx context.Context, sql *script) error {
	p.badRows.sort()
	rows := p.badRows.rows
	p.findRecords(ctx, rows)
	raws, cells, err := p.parsePartial(ctx, sql, rows)
	if err != nil {
		return err
	}
	knownSlices := each(cells, p.sliceOf)
	if p.snapshot() {
		p.deleteOldRejects(sql, knownSlices)
	}
	if len(rows) > 0 {
		sql.add(`INSERT INTO couplet.rejected_rows (table_id, source, line, "column", reason, raw, cells, slice)
			SELECT $1, $2, line, nullif(name, ''), reason, raw, nullif(cells, 'null')::jsonb, slice::jsonb
			FROM unnest($3, $4, $5, $6, $7, $8) r (line, name, reason, raw, cells, slice)
			WHERE NOT $9 OR (raw, reason) NOT IN (SELECT raw, reason FROM couplet.rejected_rows WHERE table_id = $1)`,
			p.table.ID, storable(p.layout.Name), each(rows, func(r BadRow) int64 { return r.Line }), each(rows, func(r BadRow) string { return storable(r.Column) }),
			each(rows, func(r BadRow) string { return storable(r.Reason) }), raws, each(cells, goodCells.json), knownSlices, p.mayRepeatRows())
	}
	return nil
}

// deleteOldRejects has sql delete the rejects of the slices delivered, and those that may be in one.
// A slice that has only bad rows is delivered too.
func (p *pass) deleteOldRejects(sql *script, knownSlices []string) {
	const deleteRejects = "DELETE FROM couplet.rejected_rows WHERE table_id = $1"
	if len(p.scope) == 0 {
		sql.add(deleteRejects, p.table.ID)
		return
	}
	known := func(c *column) string { return c.cast("(slice ->> " + sqltext.Literal(c.name) + ")") }
	possible := []string{"true"}
	for _, c := range p.scope {
		if c.constant != nil {
			possible = append(possible, fmt.Sprintf("(%s = %s) IS NOT FALSE", known(c), c.cast(sqltext.Literal(c.constantText()))))
		}
	}
	// The first case keeps the casts from other streams' values.
	sql.add(deleteRejects+fmt.Sprintf(` AND CASE WHEN table_id <> $1 THEN false
		WHEN slice ?& $2 THEN (%[1]s) IN (SELECT %[2]s FROM %[3]s UNION ALL SELECT %[1]s FROM unnest($3::jsonb[]) slice WHERE slice ?& $2)
		ELSE %[4]s END`, strings.Join(each(p.scope, known), ", "), sqltext.Idents(namesOf(p.scope)), p.table.tempTable("slices"), strings.Join(possible, " AND ")),
		p.table.ID, namesOf(p.scope), knownSlices)
}
