package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/failure"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// maxProbes is the size of increment up to which each row is looked up in the index, whatever the statistics say.
const maxProbes = 50_000

const undefinedColumn = "42703"

// upsertRows runs sql, and gives each key of the delivery its newest row.
func (l *load) upsertRows(ctx context.Context, sql *script, result *Result) error {
	deleted, err := l.findDeleted(ctx, sql)
	if err != nil {
		return err
	}
	if !l.staged() {
		return l.keepNewest(ctx, sql, deleted, result)
	}
	if err := l.rejectEmpty(ctx, sql, deleted); err != nil {
		return err
	}
	if l.sent() > maxProbes {
		sql.add("SELECT couplet.refresh_statistics($1::regclass, $2)", l.into, sqltext.Idents(namesOf(l.key)))
	}
	if err := l.refuseRivals(ctx, sql); err != nil {
		return err
	}
	if l.inPlace() {
		if done, err := l.replaceInPlace(ctx, sql, deleted, result); done || err != nil {
			return err
		}
	}
	superseded := l.dropSuperseded(sql)
	if l.stream.Managed {
		result.Added, result.Removed, err = l.upsertManaged(ctx, sql, deleted)
	} else {
		result.Added, result.Removed, err = l.upsertUserMade(ctx, sql, deleted)
	}
	result.Superseded = superseded.rows
	return err
}

// findDeleted returns the condition for the delivered rows that remove their keys. It may run what sql has.
func (l *load) findDeleted(ctx context.Context, sql *script) (string, error) {
	if l.stream.Config.DeletedWhen == "" || l.sent() == 0 {
		return "false", nil
	}
	if err := sql.run(ctx, l.conn); err != nil {
		return "", err
	}
	deleted := "(" + l.stream.Config.DeletedWhen + ") IS TRUE"
	sql.addf("SELECT count(*) FROM %s WHERE %s", l.into, deleted)
	err := sql.run(ctx, l.conn)
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok && (refused.Code[:2] == "42" || refused.Code[:2] == "22") {
		known := each(l.carried(), func(c *column) string { return c.name + " " + c.typ.Declared })
		err = fmt.Errorf("%s: deleted_when cannot be evaluated: %s; it can use %s, and a type can be given under columns",
			l.layout.Name, describe(refused), clip(strings.Join(known, ", "), 400))
		switch {
		case refused.Code[:2] == "22":
			err = &failure.DataError{Code: failure.BadRows, Source: l.layout.Name, Err: err}
		case refused.Code == undefinedColumn && len(l.absent) > 0: // Earlier deliveries had more columns.
			err = &failure.DataError{Code: failure.BadHeader, Source: l.layout.Name, Err: err}
		}
	}
	return deleted, err
}

// keepNewest finishes a first load, which went straight into the table. Building the index shows whether a key repeats.
func (l *load) keepNewest(ctx context.Context, sql *script, deleted string, result *Result) error {
	if _, err := l.indexKey(ctx, sql); err != nil {
		return err
	}
	if l.keyMissing {
		if err := l.refuseRivals(ctx, sql); err != nil {
			return err
		}
		superseded := l.dropSuperseded(sql)
		if err := l.requireKey(ctx, sql); err != nil {
			return err
		}
		result.Superseded = superseded.rows
	}
	gone := sql.addf("DELETE FROM %s WHERE %s", l.into, deleted)
	err := sql.run(ctx, l.conn)
	result.Added = l.sent() - result.Superseded - gone.rows
	return err
}

// rejectEmpty makes faults of the rows that lack a value which only a deleting row may lack. It may run what sql has.
func (l *load) rejectEmpty(ctx context.Context, sql *script, deleted string) error {
	required := slices.DeleteFunc(slices.Clone(l.columns), func(c *column) bool { return l.limitsOf(c).required == nil })
	if l.stream.Config.DeletedWhen == "" || len(required) == 0 {
		return nil
	}
	before, empty := len(l.faults.rows), spell(namesOf(required), "num_nulls(%s) = 1", ", ")
	sql.addf("SELECT %s, array_position(ARRAY[%s], true)::bigint FROM %s WHERE true IN (%[2]s) AND NOT %[4]s ORDER BY 1 LIMIT %[5]d",
		RowColumn, empty, l.into, deleted, max(maxListed, l.faults.allowed)+1).onRow = func(row [][]byte) {
		number, c := bigint(row[0]), required[bigint(row[1])-1]
		l.faults.add(BadRow{Line: l.line(number), Column: c.header, Reason: l.limitsOf(c).required.Error(), number: number})
	}
	if err := sql.run(ctx, l.conn); err != nil {
		return err
	}
	return l.stagedVerdict(before)
}

// refuseRivals refuses a key whose rows differ, where the rows have no order. It then runs sql first.
func (l *load) refuseRivals(ctx context.Context, sql *script) error {
	if !l.Whole && l.sets <= 1 {
		return nil
	}
	var conflict error
	l.unrepeated = true
	sql.addf(`SELECT concat_ws(', ', %[1]s), count(DISTINCT sha256(textsend(ROW(%[2]s)::text))) FROM %[3]s
		WHERE (%[1]s) IN (SELECT %[1]s FROM %[3]s GROUP BY %[1]s HAVING count(*) > 1)
		GROUP BY %[1]s ORDER BY 2 DESC, %[1]s LIMIT 1`, sqltext.Idents(namesOf(l.key)), sqltext.Idents(namesOf(l.carried())), l.into).onRow = func(row [][]byte) {
		if l.unrepeated = false; bigint(row[1]) > 1 {
			conflict = dataErrorf(failure.DuplicateKey, l.layout, ": the key %s, and nothing says which is the newest; make key (%s) unique in the source",
				badValue(row[0], fmt.Sprintf("has %d different rows", bigint(row[1]))), quoteAll(namesOf(l.key)))
		}
	}
	return errors.Join(sql.run(ctx, l.conn), conflict)
}

// dropSuperseded has sql delete all but the last delivered row of each key, and returns that statement.
func (l *load) dropSuperseded(sql *script) *statement {
	if l.unrepeated {
		return &statement{}
	}
	// A window has no join, which without statistics could be planned as a loop.
	return sql.addf(`DELETE FROM %[1]s WHERE ctid = ANY (ARRAY(
		SELECT ctid FROM (SELECT ctid, row_number() OVER (PARTITION BY %[2]s ORDER BY %[3]s DESC) AS age FROM %[1]s) r WHERE age > 1))`,
		l.into, sqltext.Idents(namesOf(l.key)), RowColumn)
}

// upsertManaged runs sql, and puts the staged rows that differ in the place of the stored ones.
func (l *load) upsertManaged(ctx context.Context, sql *script, deleted string) (added, removed int64, err error) {
	rewrite := l.rewritesEqual()
	if l.keyMissing && l.Whole && len(l.scope) == 0 {
		// All the old rows can go, so it does not matter that they had another key.
		if _, err = l.indexKey(ctx, sql); l.keyMissing {
			rewrite = true
		}
	} else if l.keyMissing {
		err = l.requireKey(ctx, sql)
	}
	if err != nil {
		return 0, 0, err
	}
	list := l.stream.scratch("upserts")
	if added, removed, err = l.compare(ctx, sql, list, deleted, rewrite); err != nil {
		return 0, 0, err
	}
	listed := func(column string) string {
		return fmt.Sprintf("ctid = ANY (ARRAY(SELECT %s FROM %s WHERE %[1]s IS NOT NULL))", column, list)
	}
	var leaving []*selection
	if removed > 0 {
		leaving = []*selection{{where: listed("leaving"), expected: -1, probe: true}}
	}
	if l.facts.Constrained {
		sql.addf("DELETE FROM %[1]s WHERE ctid = ANY (ARRAY(SELECT ctid FROM %[1]s EXCEPT SELECT arriving FROM %s))", l.into, list)
	} else {
		l.arriving = listed("arriving")
	}
	if _, err = l.remove(ctx, sql, leaving); err == nil && !l.facts.Constrained && added > 0 {
		_, err = l.write(ctx, sql, changes{inserts: added})
	}
	if err == nil && l.keyMissing {
		err = l.requireKey(ctx, sql)
	}
	return added, removed, err
}

// compare runs sql, and lists the addresses of the stored rows that leave and of the staged rows that arrive.
func (l *load) compare(ctx context.Context, sql *script, list, deleted string, rewrite bool) (arriving, leaving int64, err error) {
	old := "SELECT ctid AS _couplet_address, * FROM " + l.stream.Name.SQL() + " o"
	join, spared := fmt.Sprintf("LEFT JOIN LATERAL (%s WHERE %s OFFSET 0) o ON true", old, l.matchKey()), "false"
	if l.Whole {
		join = fmt.Sprintf("FULL JOIN (%s WHERE %s) o ON %s", old, l.inConstantScope(), l.matchKey())
		if spared, err = l.spared(ctx, sql, l.key); err != nil {
			return 0, 0, err
		}
	} else if l.sent() > maxProbes {
		join = fmt.Sprintf("LEFT JOIN (%s) o ON %s", old, l.matchKey())
	}
	var once string
	if l.keyMissing { // Several old rows may have one new row's key.
		once = "DISTINCT"
	}
	sql.scratch(list, "leaving tid, arriving tid")
	sql.addf(`WITH listed AS (
			INSERT INTO %s SELECT o._couplet_address, CASE WHEN NOT n._couplet_deleted THEN n._couplet_address END
			FROM (SELECT ctid AS _couplet_address, %s AS _couplet_deleted, * FROM %s) n %s
			WHERE CASE WHEN n._couplet_address IS NULL THEN NOT %s
				WHEN o._couplet_address IS NULL THEN NOT n._couplet_deleted ELSE n._couplet_deleted OR %s END
			RETURNING *)
		SELECT count(%s arriving), count(leaving) FROM listed`, list, deleted, l.into, join, spared, l.differs(rewrite), once).onRow = func(row [][]byte) {
		arriving, leaving = bigint(row[0]), bigint(row[1])
	}
	err = sql.run(ctx, l.conn)
	return arriving, leaving, err
}

// upsertUserMade runs sql, and replaces the rows that have the delivery's keys, or all that are in its scope.
func (l *load) upsertUserMade(ctx context.Context, sql *script, deleted string) (added, removed int64, err error) {
	keys, key := l.stream.scratch("keys"), sqltext.Idents(namesOf(l.key))
	sql.scratch(keys, definitions(l.key))
	sql.addf("INSERT INTO %s SELECT %s FROM %s", keys, key, l.into)
	sql.addf("ANALYZE %s", keys)
	sql.addf("DELETE FROM %s WHERE %s", l.into, deleted)
	l.lockWriters(sql)
	if l.Whole {
		return l.replace(ctx, sql, l.inConstantScope())
	}
	return l.replace(ctx, sql, fmt.Sprintf("(%[1]s) IN (SELECT %[1]s FROM %s)", key, keys))
}

func (t *Table) inConstantScope() string {
	conditions := []string{"true"}
	for _, c := range t.scope {
		if c.constant != nil {
			conditions = append(conditions, sqltext.Ident(c.name)+" = "+c.cast(sqltext.Literal(c.constantText())))
		}
	}
	return strings.Join(conditions, " AND ")
}

// rewritesEqual reports whether a row that is sent again must reach the couples, to overwrite a local edit.
// A file says it anew, where a database only repeats its overlap.
func (t *Table) rewritesEqual() bool {
	return t.stream.Config.Source.File != "" && slices.ContainsFunc(t.stream.Config.Couples, func(c *config.Couple) bool {
		return c.LocalEdits == config.Overwrite || slices.ContainsFunc(c.Columns, func(m config.Mapping) bool { return m.LocalEdits == config.Overwrite })
	})
}
