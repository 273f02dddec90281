package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
	"github.com/couplet-db/couplet/internal/strategy"
)

// upsertByJoin is the number of rows up to which an increment looks each key up in the index, whatever the statistics say.
var upsertByJoin = strategy.Threshold{Name: "upsert_by_join", Size: 50_000}

// staged reports whether the rows go to a staging table first, because old rows must make way for them.
func (l *Loader) staged() bool {
	if l.table.Managed && l.upsert() {
		// Only the server knows which rows delete, so only it can reject the others for an empty cell.
		return !l.empty || l.state.Constrained || l.rejecting() && l.table.Config.DeletedWhen != ""
	}
	return !l.table.Managed || l.state.Constrained && l.snapshot()
}

// writeStaged brings the staged rows into the stream table. Those that it refuses are rejected, and the rest tried again.
func (p *pass) writeStaged(ctx context.Context, sql *script, result *Result) error {
	for keyMissing := p.keyMissing; ; p.keyMissing = keyMissing { // undoing an attempt undoes its index
		sql.add("SAVEPOINT couplet_write")
		before := len(p.badRows.rows)
		if err := p.compareAndWrite(ctx, sql, result); !errors.Is(err, errRejected) {
			return err
		}
		if err := p.undoWrite(ctx, p.badRows.rows[before:]); err != nil {
			return err
		}
		p.withdraw()
		*sql = script{}
	}
}

func (p *pass) compareAndWrite(ctx context.Context, sql *script, result *Result) error {
	if err := p.recordDelivery(ctx, sql, result); err != nil {
		return err
	}
	planned, superseded := changeCounts{inserts: p.sent()}, &statement{}
	var err error
	if p.upsert() {
		if superseded, err = p.prepareUpsert(ctx, sql); err != nil {
			return err
		}
	}
	if p.snapshot() || p.upsert() {
		if planned, err = p.compare(ctx, sql); err != nil {
			return err
		}
	}
	done, err := p.write(ctx, sql, planned)
	result.Added, result.Removed, result.Superseded = done.inserts+done.updates, done.deletes+done.updates, superseded.rows
	if err == nil && p.keyMissing {
		err = p.requireKey(ctx, sql)
	}
	return err
}

// selectOld returns a query for the rows of the stream table that the staged ones replace.
// Probes says that the query looks each row up in an index. It may flush sql.
func (p *pass) selectOld(ctx context.Context, sql *script) (query string, probes bool, err error) {
	from := fmt.Sprintf("SELECT tableoid AS _couplet_relation, ctid AS _couplet_address, %s FROM %s stored WHERE ",
		sqltext.Idents(slices.Concat(namesOf(p.columns), p.emptiedColumns())), p.table.Name.SQL())
	key, scope := namesOf(p.key), sqltext.Idents(namesOf(p.scope))
	switch {
	case p.fingerprints != nil:
		vanished := p.table.tempTable("vanished")
		sql.provideTemp(vanished, "address tid")
		_, err = p.takeVanished(ctx, sql, func(s *selection) *statement {
			return sql.add(fmt.Sprintf("INSERT INTO %s SELECT ctid FROM %s WHERE %s", vanished, p.table.Name.SQL(), s.where), s.args...)
		})
		return from + fmt.Sprintf("ctid = ANY (ARRAY(SELECT address FROM %s))", vanished), false, err
	case p.increment() && p.keyIndexed() && !upsertByJoin.Exceeded(ctx, p.sent()):
		// In the order of the key, each page of the index is fetched once.
		return fmt.Sprintf("SELECT probed.* FROM (SELECT %[1]s FROM %[2]s ORDER BY %[1]s) staged, LATERAL (%[3]s OFFSET 0) probed",
			sqltext.Idents(key), p.copyTable, from+equalToStored(key, "staged")), true, nil
	case p.increment():
		sql.addf("ANALYZE %s (%s)", p.copyTable, sqltext.Idents(key))
		return from + fmt.Sprintf("(%[1]s) IN (SELECT %[1]s FROM %s)", sqltext.Idents(key), p.copyTable), false, nil
	case p.snapshot() && len(p.scope) > 0:
		sql.addf("ANALYZE %s", p.table.tempTable("slices"))
		return from + fmt.Sprintf("(%[1]s) IN (SELECT %[1]s FROM %s)", scope, p.table.tempTable("slices")), false, nil
	}
	return from + p.inConstantScope(), false, nil
}

// keyIndexed reports whether a unique index finds the row that has a value of the upsert's key.
func (l *Loader) keyIndexed() bool {
	outsideKey := func(name string) bool { return findColumn(l.key, name) == nil }
	return l.table.Managed || slices.ContainsFunc(l.table.Existing.Indexes, func(index catalog.Index) bool {
		return index.Unique && index.Predicate == "" && !slices.ContainsFunc(index.Columns, outsideKey)
	})
}

// inConstantScope is the condition that a row has the constants of the scope.
func (l *Loader) inConstantScope() string {
	var condition strings.Builder
	condition.WriteString("true")
	for _, c := range l.scope {
		if c.constant != nil {
			condition.WriteString(" AND " + sqltext.Ident(c.name) + " = " + c.cast(sqltext.Literal(c.constantText())))
		}
	}
	return condition.String()
}
