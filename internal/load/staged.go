package load

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
	"github.com/couplet-db/couplet/internal/strategy"
)

// upsertByJoin is the number of rows up to which an increment looks each key up in the index, whatever the statistics say.
var upsertByJoin = strategy.Threshold{Name: "upsert_by_join", Size: 50_000}

// staged reports whether the rows go to a staging table first, because old rows must make way for them.
func (t *Table) staged() bool {
	if t.stream.Managed && t.upsert() {
		// Only the server knows which rows delete, so only it can reject the others for an empty cell.
		return !t.empty || t.facts.Constrained || t.rejecting() && t.stream.Config.DeletedWhen != ""
	}
	return !t.stream.Managed || t.facts.Constrained && t.snapshot()
}

// writeStaged brings the staged rows into the stream table. Those that it refuses are rejected, and the rest tried again.
func (l *load) writeStaged(ctx context.Context, sql *script, result *Result) error {
	for keyMissing := l.keyMissing; ; l.keyMissing = keyMissing { // undoing an attempt undoes its index
		if l.rejecting() {
			sql.add("SAVEPOINT couplet_write")
		}
		if err := l.compareAndWrite(ctx, sql, result); !errors.Is(err, errRejected) {
			return err
		}
		if err := l.unstage(ctx); err != nil {
			return err
		}
		l.withdraw()
		*sql = script{}
	}
}

func (l *load) compareAndWrite(ctx context.Context, sql *script, result *Result) error {
	if err := l.recordDelivery(ctx, sql, result); err != nil {
		return err
	}
	planned, superseded := changeCounts{inserts: l.sent()}, &statement{}
	var err error
	if l.upsert() {
		if superseded, err = l.prepareUpsert(ctx, sql); err != nil {
			return err
		}
	}
	if l.snapshot() || l.upsert() {
		if planned, err = l.compare(ctx, sql); err != nil {
			return err
		}
	}
	done, err := l.write(ctx, sql, planned)
	result.Added, result.Removed, result.Superseded = done.inserts+done.updates, done.deletes+done.updates, superseded.rows
	if err == nil && l.keyMissing {
		err = l.requireKey(ctx, sql)
	}
	return err
}

// selectOld returns a query for the rows of the stream table that the staged ones replace.
// Probes says that the query looks each row up in an index. It may flush sql.
func (l *load) selectOld(ctx context.Context, sql *script) (query string, probes bool, err error) {
	from := fmt.Sprintf("SELECT tableoid AS _couplet_relation, ctid AS _couplet_address, %s FROM %s stored WHERE ",
		sqltext.Idents(slices.Concat(namesOf(l.columns), l.emptiedColumns())), l.stream.Name.SQL())
	key, scope := namesOf(l.key), sqltext.Idents(namesOf(l.scope))
	switch {
	case l.prints != nil:
		vanished := l.stream.scratch("vanished")
		sql.scratch(vanished, "address tid")
		_, err = l.takeVanished(ctx, sql, func(s *selection) *statement {
			return sql.add(fmt.Sprintf("INSERT INTO %s SELECT ctid FROM %s WHERE %s", vanished, l.stream.Name.SQL(), s.where), s.args...)
		})
		return from + fmt.Sprintf("ctid = ANY (ARRAY(SELECT address FROM %s))", vanished), false, err
	case l.increment() && l.keyIndexed() && !upsertByJoin.Exceeded(ctx, l.sent()):
		// In the order of the key, each page of the index is fetched once.
		return fmt.Sprintf("SELECT probed.* FROM (SELECT %[1]s FROM %[2]s ORDER BY %[1]s) staged, LATERAL (%[3]s OFFSET 0) probed",
			sqltext.Idents(key), l.into, from+equalIn(key, "stored", "staged")), true, nil
	case l.increment():
		sql.addf("ANALYZE %s (%s)", l.into, sqltext.Idents(key))
		return from + fmt.Sprintf("(%[1]s) IN (SELECT %[1]s FROM %s)", sqltext.Idents(key), l.into), false, nil
	case l.snapshot() && len(l.scope) > 0:
		sql.addf("ANALYZE %s", l.stream.scratch("slices"))
		return from + fmt.Sprintf("(%[1]s) IN (SELECT %[1]s FROM %s)", scope, l.stream.scratch("slices")), false, nil
	}
	return from + l.inConstantScope(), false, nil
}

// keyIndexed reports whether a unique index finds the row that has a value of the upsert's key.
func (t *Table) keyIndexed() bool {
	outsideKey := func(name string) bool { return named(t.key, name) == nil }
	return t.stream.Managed || slices.ContainsFunc(t.stream.Existing.Indexes, func(index catalog.Index) bool {
		return index.Unique && index.Predicate == "" && !slices.ContainsFunc(index.Columns, outsideKey)
	})
}

// inConstantScope is the condition that a row has the constants of the scope.
func (t *Table) inConstantScope() string {
	condition := "true"
	for _, c := range t.scope {
		if c.constant != nil {
			condition += " AND " + sqltext.Ident(c.name) + " = " + c.cast(sqltext.Literal(c.constantText()))
		}
	}
	return condition
}
