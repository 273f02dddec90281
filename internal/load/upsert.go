package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

const undefinedColumn = "42703"

// prepareUpsert leaves one staged row for each key, and sees to a managed table's index on the key.
// It returns the statement that counts the superseded rows, and may flush sql.
func (p *pass) prepareUpsert(ctx context.Context, sql *script) (superseded *statement, err error) {
	if err := p.checkDeletedWhen(ctx, sql); err != nil {
		return nil, err
	}
	if err := p.rejectEmpty(ctx, sql); err != nil {
		return nil, err
	}
	switch superseded, err = p.dropSuperseded(ctx, sql); {
	case err != nil || !p.keyMissing:
	case p.Whole && len(p.scope) == 0: // All the old rows can go, so it does not matter if they had another key.
		_, err = p.indexKey(ctx, sql)
	default:
		err = p.requireKey(ctx, sql)
	}
	return superseded, err
}

// deletesKey is the condition that a delivered row removes its key.
// An empty delivery may lack the columns that deleted_when reads.
func (p *pass) deletesKey() string {
	if p.table.Config.DeletedWhen == "" || p.sent() == 0 {
		return "false"
	}
	return "(" + p.table.Config.DeletedWhen + ") IS TRUE"
}

// checkDeletedWhen evaluates deleted_when on its own, so that a failure can be put down to it. It may flush sql.
func (p *pass) checkDeletedWhen(ctx context.Context, sql *script) error {
	if p.deletesKey() == "false" {
		return nil
	}
	if err := sql.run(ctx, p.conn); err != nil {
		return err
	}
	sql.addf("SELECT count(*) FROM %s WHERE %s", p.copyTable, p.deletesKey())
	err := sql.run(ctx, p.conn)
	refused, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || refused.Code[:2] != "42" && refused.Code[:2] != "22" {
		return err
	}
	known := each(p.sentColumns(), func(c *column) string { return c.name + " " + c.typ.Declared })
	fault := dataErrorf(failure.BadRows, p.layout, ": deleted_when cannot be evaluated: %s; it can use %s, and a type can be given under columns",
		describe(refused), clip(strings.Join(known, ", "), 400))
	switch {
	case refused.Code[:2] == "22":
		return fault
	case refused.Code == undefinedColumn && len(p.absent) > 0: // Earlier deliveries had more columns.
		fault.Code = failure.BadHeader
		return fault
	}
	return fault.Err // The condition is at fault, and not the delivery.
}

// rejectEmpty reports as bad the rows that lack a value which only a deleting row may lack. It may flush sql.
func (p *pass) rejectEmpty(ctx context.Context, sql *script) error {
	required := slices.DeleteFunc(slices.Clone(p.columns), func(c *column) bool { return p.limitsOf(c).required == nil })
	if p.table.Config.DeletedWhen == "" || len(required) == 0 {
		return nil
	}
	badBefore, empty := len(p.badRows.rows), formatList(namesOf(required), "num_nulls(%s) = 1", ", ")
	sql.addf("SELECT %s, array_position(ARRAY[%s], true)::bigint FROM %s WHERE true IN (%[2]s) AND NOT %[4]s ORDER BY 1 LIMIT %[5]d",
		RowColumn, empty, p.copyTable, p.deletesKey(), p.badRows.limit()+1).onRow = func(row [][]byte) {
		number, c := bigint(row[0]), required[bigint(row[1])-1]
		p.badRows.add(BadRow{Line: p.line(number), Column: c.header, Reason: p.limitsOf(c).required.Error(), number: number})
	}
	if err := sql.run(ctx, p.conn); err != nil {
		return err
	}
	return p.checkStagedRows(badBefore)
}

// dropSuperseded has sql delete all but the last delivered row of each key, and returns that statement.
// Where the rows have no order, it first flushes sql, and a key whose rows differ fails the load.
func (p *pass) dropSuperseded(ctx context.Context, sql *script) (*statement, error) {
	key := sqltext.Idents(namesOf(p.key))
	if p.Whole || p.sets > 1 {
		p.badRows.conflicts = nil // An earlier attempt found the same.
		sql.add("SELECT couplet.analyze_if_resized($1::regclass, $2)", p.copyTable, key)
		repeated := sql.addf("SELECT FROM (SELECT FROM %s GROUP BY %s HAVING count(*) > 1) repeated HAVING count(*) > 0", p.copyTable, key)
		if err := sql.run(ctx, p.conn); err != nil || repeated.rows == 0 {
			return &statement{}, err
		}
		if err := p.findConflicts(ctx, sql); err != nil {
			return nil, err
		}
	}
	// A window has no join, which without statistics could be planned as a loop.
	return sql.addf(`DELETE FROM %[1]s WHERE ctid = ANY (ARRAY(
		SELECT ctid FROM (SELECT ctid, row_number() OVER (PARTITION BY %[2]s ORDER BY %[3]s DESC) AS age FROM %[1]s) ranked WHERE age > 1))`,
		p.copyTable, key, RowColumn), nil
}

// findConflicts flushes sql, and reports all but the first row of each key whose rows differ.
func (p *pass) findConflicts(ctx context.Context, sql *script) error {
	key := sqltext.Idents(namesOf(p.key))
	sql.addf(`SELECT %[4]s, _couplet_first, concat_ws(', ', %[1]s), _couplet_versions FROM %[3]s
		JOIN (SELECT %[1]s, min(%[4]s) AS _couplet_first, count(DISTINCT sha256(textsend(ROW(%[2]s)::text))) AS _couplet_versions FROM %[3]s
			WHERE (%[1]s) IN (SELECT %[1]s FROM %[3]s GROUP BY %[1]s HAVING count(*) > 1) GROUP BY %[1]s) repeated USING (%[1]s)
		WHERE _couplet_versions > 1 AND %[4]s > _couplet_first ORDER BY 1 LIMIT %[5]d`,
		key, sqltext.Idents(namesOf(p.sentColumns())), p.copyTable, RowColumn, p.badRows.limit()+1).onRow = func(row [][]byte) {
		reason := fmt.Sprintf("has %d different rows, the first on %s %d, and nothing says which is the newest; make key (%s) unique in the source",
			bigint(row[3]), p.unit(), p.line(bigint(row[1])), quoteAll(namesOf(p.key)))
		p.badRows.addTo(&p.badRows.conflicts, BadRow{Line: p.line(bigint(row[0])), Reason: "the key " + badValue(row[2], reason), code: failure.DuplicateKey})
	}
	if err := sql.run(ctx, p.conn); err != nil {
		return err
	}
	return p.checkBadRows()
}
