package load

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/failure"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// changes counts the rows that the staged route writes.
type changes struct{ deletes, updates, inserts int64 }

func (c *changes) scan(row [][]byte) {
	c.deletes, c.updates, c.inserts = bigint(row[0]), bigint(row[1]), bigint(row[2])
}

// reconcile runs sql, and writes to a user-made table how the staged delivery differs from it.
func (l *load) reconcile(ctx context.Context, sql *script) (added, removed int64, err error) {
	if !l.snapshot() {
		done, err := l.write(ctx, sql, changes{inserts: l.sent()})
		return done.inserts, 0, err
	}
	l.lockWriters(sql)
	old := "true"
	if len(l.scope) > 0 {
		sql.addf("ANALYZE %s", l.stream.scratch("slices"))
		old = fmt.Sprintf("(%[1]s) IN (SELECT %[1]s FROM %s)", sqltext.Idents(namesOf(l.scope)), l.stream.scratch("slices"))
	}
	return l.replace(ctx, sql, old)
}

// lockWriters has writers wait, so that the rows stay at the addresses where they were compared. Readers do not.
func (t *Table) lockWriters(sql *script) {
	sql.addf("LOCK %s IN SHARE ROW EXCLUSIVE MODE", t.stream.Name.SQL())
}

// replace runs sql, and puts the staged rows in the place of those that a condition selects.
func (l *load) replace(ctx context.Context, sql *script, old string) (added, removed int64, err error) {
	c, err := l.pair(ctx, sql, old)
	if err == nil {
		c, err = l.write(ctx, sql, c)
	}
	return c.inserts + c.updates, c.deletes + c.updates, err
}

// write runs sql, and makes the changes. It returns those that no trigger skipped.
func (l *load) write(ctx context.Context, sql *script, c changes) (done changes, err error) {
	if err := sql.run(ctx, l.conn); err != nil || c == (changes{}) {
		return done, err
	}
	sql.add(l.writeSQL(c, 0, len(l.lines))).onRow = done.scan
	refused, err := sql.attempt(ctx, l.conn)
	if refused != nil && err == nil {
		err = l.explain(ctx, c, refused)
	}
	for _, fed := range l.columns {
		// The application's next insert must not draw a value that the feed has used.
		if sequence := l.existing(fed).Sequence; sequence != "" && slices.Contains(exactKinds, fed.typ.Builtin) {
			sql.add(fmt.Sprintf(`SELECT setval(seqrelid, highest) FROM pg_sequence, (SELECT max(%s)::bigint AS highest FROM %s) fed
				WHERE seqrelid = $1::regclass AND seqincrement > 0 AND highest <= seqmax
				  AND highest >= (SELECT last_value + is_called::integer FROM %s)`, sqltext.Ident(fed.name), l.into, sequence), sequence)
		}
	}
	return done, err
}

// writeSQL writes the staged rows from first up to end. It is one statement, so that foreign keys
// within the table are checked only when all is written. Its select list sets the order.
func (l *load) writeSQL(c changes, first, end int) string {
	table, list, fed := l.stream.Name.SQL(), l.stream.scratch("changes"), namesOf(l.columns)
	if l.stream.Managed {
		fed = append(fed, RowColumn)
	}
	within := fmt.Sprintf("BETWEEN %d AND %d", l.before+int64(first)+1, l.before+int64(end))
	const atAddress = "t.tableoid = c.relation AND t.ctid = c.address"
	steps := []string{"SELECT WHERE false", "SELECT WHERE false", "SELECT WHERE false"}
	if c.deletes > 0 {
		steps[0] = fmt.Sprintf("DELETE FROM %s t USING %s c WHERE c.number IS NULL AND %s RETURNING 1", table, list, atAddress)
	}
	if c.updates > 0 {
		fixed := l.fixed()
		set := spell(slices.DeleteFunc(slices.Clone(fed), func(name string) bool { return slices.Contains(fixed, name) }), "%[1]s = s.%[1]s", ", ")
		if l.stream.Managed {
			set += spell(l.absent, ", %s = DEFAULT", "")
		}
		steps[1] = fmt.Sprintf("UPDATE %s t SET %s FROM %s c JOIN %s s ON s.%s = c.number WHERE c.number %s AND %s RETURNING 1",
			table, set, list, l.into, RowColumn, within, atAddress)
	}
	if c.inserts > 0 {
		where := RowColumn + " " + within
		if l.arriving != "" {
			where += " AND " + l.arriving
		} else if c.inserts < l.sent() {
			where = fmt.Sprintf("%s IN (SELECT number FROM %s WHERE address IS NULL AND number %s) ORDER BY %[1]s", RowColumn, list, within)
		}
		steps[2] = fmt.Sprintf("INSERT INTO %s (%[2]s) OVERRIDING SYSTEM VALUE SELECT %[2]s FROM %s WHERE %s RETURNING 1", table, sqltext.Idents(fed), l.into, where)
	}
	return fmt.Sprintf(`WITH deleted AS (%s), updated AS (%s), inserted AS (%s)
		SELECT (SELECT count(*) FROM deleted), (SELECT count(*) FROM updated), (SELECT count(*) FROM inserted)`, steps[0], steps[1], steps[2])
}

// explain finds the lines behind a refused write, by making its changes in ever smaller parts.
func (l *load) explain(ctx context.Context, c changes, whole *pgconn.PgError) error {
	// A reference within the table can fail just because the rows are written apart.
	within := func(refused *pgconn.PgError) bool {
		return slices.ContainsFunc(l.stream.Existing.ForeignKeys, func(k catalog.ForeignKey) bool { return k.Name == refused.ConstraintName && k.Child == k.Parent })
	}
	try := func(c changes, first, end int) (*pgconn.PgError, error) {
		var sql script
		sql.add(l.writeSQL(c, first, end))
		refused, err := sql.attempt(ctx, l.conn)
		if refused != nil && refused.ConstraintName != whole.ConstraintName && within(refused) {
			return nil, err
		}
		return refused, err
	}
	var sql script
	sql.addf("CREATE INDEX ON %s (%s)", l.into, RowColumn)
	if l.snapshot() || l.upsert() && l.arriving == "" {
		sql.addf("CREATE INDEX ON %s (number)", l.stream.scratch("changes"))
	}
	if err := sql.run(ctx, l.conn); err != nil {
		return err
	}
	refused, err := try(changes{deletes: c.deletes}, 0, 0)
	if err != nil {
		return err
	}
	if refused != nil {
		verb := "lacks"
		if l.increment() {
			verb = "removes"
		}
		return dataErrorf(failure.RefusedRow, l.layout, " %s a row that cannot be deleted from %s: %s", verb, l.stream.Name, describe(refused))
	}
	before := len(l.faults.rows)
	// Updates go first, as they did in the whole: a new row may take a unique value that one gives up.
	for _, part := range []changes{{updates: c.updates}, {inserts: c.inserts}} {
		err := l.faults.bisect(bisection{
			try:  func(first, end int) (*pgconn.PgError, error) { return try(part, first, end) },
			line: func(row int) int64 { return int64(l.lines[row]) },
			blame: func(row int, refused *pgconn.PgError) BadRow {
				bad := l.blameRow(int64(l.lines[row]), refused)
				bad.number = l.before + int64(row) + 1
				return bad
			},
		}, 0, len(l.lines))
		if err != nil {
			return err
		}
	}
	if l.rejecting() && within(whole) && len(l.faults.rows) > before {
		return l.faults.err(l.layout.Name, "max_rejects does not set aside rows for a reference within the table, since good ones may be among them")
	}
	if err := l.stagedVerdict(before); err != nil {
		return err
	}
	return dataErrorf(failure.RefusedRow, l.layout, " cannot be written to %s: %s", l.stream.Name, describe(whole))
}
