package load

import (
	"context"
	"fmt"
	"slices"

	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// inPlace reports whether the staged rows are an increment that nothing but the key's index can object to.
func (l *load) inPlace() bool {
	return l.stream.Managed && !l.Whole && !l.keyMissing && !l.facts.Constrained && len(l.scope) == 0 && l.sent() <= maxProbes
}

// replaceInPlace runs sql, and does an upsert in one pass in the order of the key, so that each page of the table and of its
// index is fetched once. If the table refuses a row, it changes nothing and leaves done unset.
func (l *load) replaceInPlace(ctx context.Context, sql *script, deleted string, result *Result) (done bool, err error) {
	table, key, fed := l.stream.Name.SQL(), sqltext.Idents(namesOf(l.key)), append(namesOf(l.columns), RowColumn)
	const atAddress = "t.ctid = n._couplet_address AND"
	steps := fmt.Sprintf(`
		WITH compared AS MATERIALIZED (
			SELECT n.*, o._couplet_address, o._couplet_old, o._couplet_address IS NULL OR n._couplet_deleted OR %[1]s AS _couplet_differs
			FROM (SELECT DISTINCT ON (%[2]s) %[3]s AS _couplet_deleted, * FROM %[4]s ORDER BY %[2]s, %[5]s DESC) n
			LEFT JOIN LATERAL (SELECT ctid AS _couplet_address, ROW(o.*)::%[6]s AS _couplet_old, * FROM %[6]s o WHERE %[7]s OFFSET 0) o ON true
		), updated AS (
			UPDATE %[6]s t SET %[8]s FROM compared n WHERE %[9]s n._couplet_differs AND NOT n._couplet_deleted RETURNING 1
		), inserted AS (
			INSERT INTO %[6]s (%[10]s) SELECT %[10]s FROM compared WHERE _couplet_address IS NULL AND NOT _couplet_deleted RETURNING 1
		)`, l.differs(l.rewritesEqual()), key, deleted, l.into, RowColumn, table, l.matchKey(),
		spell(fed, "%[1]s = n.%[1]s", ", ")+spell(l.absent, ", %s = DEFAULT", ""), atAddress, sqltext.Idents(fed))
	if l.stream.Config.DeletedWhen != "" {
		steps += fmt.Sprintf(", deleted AS (DELETE FROM %s t USING compared n WHERE %s n._couplet_deleted)", table, atAddress)
	}
	const leaves = "_couplet_differs AND _couplet_address IS NOT NULL"
	if l.keepsRemoved() {
		l.provideRemoved(sql)
		steps += fmt.Sprintf(", kept AS (INSERT INTO %s SELECT %s FROM compared WHERE %s)",
			l.stream.scratch("removed"), spell(l.stream.Existing.ColumnNames(), "(_couplet_old).%s", ", "), leaves)
	}
	sql.add(beginAttempt)
	sql.add("SELECT set_config('enable_seqscan', 'off', true), set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true)")
	var keys int64
	sql.addf(`%s SELECT updated + (SELECT count(*) FROM inserted), (SELECT count(*) FROM compared WHERE %s), (SELECT count(*) FROM compared)
		FROM (SELECT count(*) AS updated FROM updated) first`, steps, leaves).onRow = func(row [][]byte) {
		result.Added, result.Removed, keys = bigint(row[0]), bigint(row[1]), bigint(row[2])
	}
	sql.add("SELECT set_config('enable_seqscan', NULL, true), set_config('enable_hashjoin', NULL, true), set_config('enable_mergejoin', NULL, true)")
	sql.add(keepAttempt)
	refused, err := refusal(ctx, l.conn, sql.run(ctx, l.conn))
	result.Superseded = l.sent() - keys
	return refused == nil, err
}

// differs is the condition that the staged row n must take the place of the stored row o.
func (l *load) differs(rewrite bool) string {
	fed := namesOf(l.columns)
	// A new row is NULL where the delivery lacks a column.
	lost := slices.DeleteFunc(slices.Clone(l.absent), func(name string) bool { return l.stream.Existing.Column(name).Default != "" })
	return fmt.Sprintf("%t OR NOT record_image_eq(ROW(%s), ROW(%s))%s",
		rewrite, spell(fed, "o.%s", ", "), spell(fed, "n.%s", ", "), spell(lost, " OR num_nulls(o.%s) = 0", ""))
}
