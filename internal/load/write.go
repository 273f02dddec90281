package load

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// atAddress is the condition that the row stored is the one that an entry in the list of changes is about.
const atAddress = "stored.tableoid = change.relation AND stored.ctid = change.address"

// changesWithStaged is a FROM list of each entry, change, with its staged row, upstream.
func (p *pass) changesWithStaged() string {
	return fmt.Sprintf("%s change, LATERAL (SELECT * FROM %s staged WHERE staged.ctid = change.staged OFFSET 0) upstream", p.table.tempTable("changes"), p.copyTable)
}

// write flushes sql, and makes the planned changes. It returns those that no trigger skipped.
func (p *pass) write(ctx context.Context, sql *script, planned changeCounts) (done changeCounts, err error) {
	if err := sql.run(ctx, p.conn); err != nil || planned == (changeCounts{}) {
		return done, err
	}
	keepRemoved := p.keepsRemoved() && planned.deletes+planned.updates > 0
	if keepRemoved {
		p.provideRemoved(sql)
	}
	sql.add(p.writeSQL(planned, 0, len(p.lines), keepRemoved)).onRow = done.scan
	refused, err := sql.attempt(ctx, p.conn)
	if refused != nil && err == nil {
		err = p.findFailingRows(ctx, planned, refused)
	}
	p.advanceSequences(sql)
	return done, err
}

// writeSQL writes the staged rows from first up to end. It is one statement, so that foreign keys
// within the table are checked only when all is written. Its select list sets the order.
func (p *pass) writeSQL(planned changeCounts, first, end int, keepRemoved bool) string {
	table, list, fed := p.table.Name.SQL(), p.table.tempTable("changes"), namesOf(p.columns)
	var defaulted []string
	if p.table.Managed {
		fed, defaulted = append(fed, RowColumn), p.absent
	}
	within := fmt.Sprintf("BETWEEN %d AND %d", p.lastOldRow+int64(first)+1, p.lastOldRow+int64(end))
	const nothing = "SELECT WHERE false"
	deleted, updated, inserted, kept := nothing, nothing, nothing, nothing
	if planned.deletes > 0 {
		deleted = fmt.Sprintf("DELETE FROM %s stored USING %s change WHERE change.action = 'delete' AND %s RETURNING 1", table, list, atAddress)
	}
	if planned.updates > 0 {
		set := formatList(slices.DeleteFunc(slices.Clone(fed), p.isIdentity), "%[1]s = upstream.%[1]s", ", ") + formatList(defaulted, ", %s = DEFAULT", "")
		updated = fmt.Sprintf("UPDATE %s stored SET %s FROM %s WHERE change.action = 'update' AND change.number %s AND %s RETURNING 1",
			table, set, p.changesWithStaged(), within, atAddress)
	}
	if planned.inserts > 0 {
		from := fmt.Sprintf("%s WHERE change.action = 'insert' AND change.number %s ORDER BY change.number", p.changesWithStaged(), within)
		if planned.inserts == p.sent() { // An append has no list.
			from = fmt.Sprintf("%s upstream WHERE %s %s", p.copyTable, RowColumn, within)
		}
		inserted = fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s RETURNING 1", table, sqltext.Idents(fed), formatList(fed, "upstream.%s", ", "), from)
	}
	if keepRemoved { // Every part of the statement sees the rows as they were before it.
		kept = fmt.Sprintf("INSERT INTO %s SELECT %s FROM %s change, %s stored WHERE change.action IN ('delete', 'update') AND %s",
			p.table.tempTable("removed"), formatList(p.table.Existing.ColumnNames(), "stored.%s", ", "), list, table, atAddress)
	}
	return fmt.Sprintf(`WITH deleted AS (%s), updated AS (%s), inserted AS (%s), kept AS (%s)
		SELECT (SELECT count(*) FROM deleted), (SELECT count(*) FROM updated), (SELECT count(*) FROM inserted)`, deleted, updated, inserted, kept)
}

// advanceSequences has sql keep the application's next insert from drawing a value that the feed has used.
func (p *pass) advanceSequences(sql *script) {
	for _, fed := range p.columns {
		if sequence := p.existing(fed).Sequence; sequence != "" && slices.Contains(exactKinds, fed.typ.Builtin) {
			sql.add(fmt.Sprintf(`SELECT setval(seqrelid, highest) FROM pg_sequence, (SELECT max(%s)::bigint AS highest FROM %s WHERE NOT %s) fed
				WHERE seqrelid = $1::regclass AND seqincrement > 0 AND highest <= seqmax
				  AND highest >= (SELECT last_value + is_called::integer FROM %s)`, sqltext.Ident(fed.name), p.copyTable, p.deletesKey(), sequence), sequence)
		}
	}
}

// findFailingRows finds the lines behind a refused write, by making its changes in ever smaller parts.
func (p *pass) findFailingRows(ctx context.Context, planned changeCounts, whole *pgconn.PgError) error {
	// A reference within the table can fail just because the rows are written apart.
	selfReference := func(refused *pgconn.PgError) bool {
		return slices.ContainsFunc(p.table.Existing.ForeignKeys, func(k catalog.ForeignKey) bool { return k.Name == refused.ConstraintName && k.Child == k.Parent })
	}
	if selfReference(whole) && p.badRows.failed() { // The row that is referred to may be a bad one.
		return whole
	}
	try := func(part changeCounts, first, end int) (*pgconn.PgError, error) {
		var sql script
		sql.add(p.writeSQL(part, first, end, false))
		refused, err := sql.attempt(ctx, p.conn)
		if refused != nil && refused.ConstraintName != whole.ConstraintName && selfReference(refused) {
			return nil, err
		}
		return refused, err
	}
	var sql script
	sql.addf("CREATE INDEX ON %s (%s)", p.copyTable, RowColumn)
	if p.snapshot() || p.upsert() {
		sql.addf("CREATE INDEX ON %s (number)", p.table.tempTable("changes"))
	}
	if err := sql.run(ctx, p.conn); err != nil {
		return err
	}
	refused, err := try(changeCounts{deletes: planned.deletes}, 0, 0)
	if err != nil {
		return err
	}
	if refused != nil {
		verb := "lacks"
		if p.increment() {
			verb = "removes"
		}
		return dataErrorf(failure.RefusedRow, p.layout, " %s a row that cannot be deleted from %s: %s", verb, p.table.Name, describe(refused))
	}
	badBefore := len(p.badRows.rows)
	// Updates go first, as they did in the whole: a new row may take a unique value that one gives up.
	for _, part := range []changeCounts{{updates: planned.updates}, {inserts: planned.inserts}} {
		err := p.badRows.bisect(bisection{
			try: func(first, end int) (*pgconn.PgError, error) { return try(part, first, end) },
			explain: func(row int, refused *pgconn.PgError) BadRow {
				bad := p.badRowFrom(int64(p.lines[row]), refused)
				bad.number = p.lastOldRow + int64(row) + 1
				return bad
			},
		}, len(p.lines))
		if err != nil {
			return err
		}
	}
	if selfReference(whole) && len(p.badRows.rows) > badBefore {
		if !p.rejecting() {
			return errSearchOver("")
		}
		return errSearchOver("max_rejects does not set aside rows for a reference within the table, since good ones may be among them")
	}
	if err := p.checkStagedRows(badBefore); err != nil {
		return err
	}
	return dataErrorf(failure.RefusedRow, p.layout, " cannot be written to %s: %s", p.table.Name, describe(whole))
}
