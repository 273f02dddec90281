package load

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// Apply creates or alters the table as designed, and returns it with what the user should be told.
// It sends nothing if nothing changes. A new table has no index until its first Load.
func (t *Table) Apply(ctx context.Context, tx pgx.Tx) (table *catalog.Table, notices []string, err error) {
	s, conn := &t.stream, tx.Conn()
	if len(t.ignored) > 0 && len(t.layout.Columns) > 0 {
		notices = append(notices, fmt.Sprintf("%s has no column to take %s from %s, so that is ignored", s.Name, quoteAll(t.ignored), t.layout.Name))
	}
	lacking := slices.ContainsFunc(t.columns, func(c *column) bool { return t.existing(c) == nil })
	reshaped := t.moved() || t.Retypes() || s.Managed && (lacking || t.facts.Guard == "")
	rescoped := t.facts.Scope != t.sliceColumns()

	var sql script
	rekeyed := t.dropOldKey(&sql)
	if reshaped && t.facts.Recorded.Name != "" {
		sql.add("DROP VIEW IF EXISTS " + s.guardView())
	}
	if reshaped && s.Managed {
		altered, err := t.shape(ctx, conn, &sql)
		if err != nil {
			return nil, nil, err
		}
		notices = append(notices, altered...)
	}
	t.record(&sql, reshaped, rescoped)
	if err := sql.run(ctx, conn); err != nil {
		return nil, nil, fmt.Errorf("setting up the stream table %s: %w", s.Name, err)
	}
	if reshaped || rekeyed {
		if s.Existing, err = catalog.Describe(ctx, tx, s.Name); err != nil {
			return nil, nil, err
		}
		if t.facts, err = s.readFacts(ctx, conn, nil); err != nil {
			return nil, nil, err
		}
	}
	if rescoped && t.sliceColumns() != "" {
		err = t.checkSliced(ctx, conn)
	}
	t.findMissingIndexes()
	return s.Existing, notices, err
}

// shape gives a managed table its columns and its guards.
func (t *Table) shape(ctx context.Context, conn *pgx.Conn, sql *script) (notices []string, err error) {
	s, name := t.stream, t.stream.Name.SQL()
	if s.Existing == nil {
		if !t.facts.HasSchema {
			sql.add("SELECT couplet.create_schema($1)", s.Name.Schema)
		}
		sql.addf("CREATE TABLE %s (%s)", name, numbered(t.columns)+" NOT NULL")
	}
	for _, c := range t.columns {
		switch existing := t.existing(c); {
		case s.Existing == nil:
		case existing == nil && c.constant != nil:
			sql.addf("ALTER TABLE %s ADD %s DEFAULT %s", name, c.definition(), sqltext.Literal(c.constantText()))
			sql.addf("ALTER TABLE %s ALTER %s DROP DEFAULT", name, sqltext.Ident(c.name))
			notices = append(notices, fmt.Sprintf("added the scope column %q to %s; the rows that it had now belong to %q", c.name, s.Name, *c.constant))
		case existing == nil:
			sql.addf("ALTER TABLE %s ADD %s", name, c.definition())
			notices = append(notices, fmt.Sprintf("%s has a new column, %q; added it to %s as %q, of type %s", t.layout.Name, c.header, s.Name, c.name, c.typ.Declared))
		case t.retyped(c):
			notices = append(notices, fmt.Sprintf("changed column %q of %s from %s to %s", c.name, s.Name, existing.Type.Declared, c.typ.Declared))
		}
	}
	if t.Retypes() {
		if err := t.retype(ctx, conn, sql); err != nil {
			return nil, err
		}
	}
	if t.facts.Guard == "" {
		sql.addf(`CREATE OR REPLACE TRIGGER couplet_guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %s
			FOR EACH STATEMENT EXECUTE FUNCTION couplet.refuse_write()`, name)
		sql.addf("ALTER TABLE %s ENABLE ALWAYS TRIGGER couplet_guard", name)
	}
	sql.addf("CREATE VIEW %s AS SELECT * FROM %s WHERE false", s.guardView(), name)
	sql.addf("COMMENT ON VIEW %s IS 'Keeps the stream table from being dropped or altered by accident: couples derive their base from it.'", s.guardView())
	return notices, nil
}

// numbered defines columns and then RowColumn.
func numbered(columns []*column) string {
	if len(columns) == 0 {
		return RowColumn + " bigint"
	}
	return definitions(columns) + ", " + RowColumn + " bigint"
}

// record brings the couplet schema's view of the table up to date.
func (t *Table) record(sql *script, reshaped, rescoped bool) {
	s, f := t.stream, &t.facts
	if t.moved() {
		sql.add("UPDATE couplet.table_state SET table_schema = $2, table_name = $3, managed = $4 WHERE id = $1", s.ID, s.Name.Schema, s.Name.Name, s.Managed)
		sql.add("DELETE FROM couplet.rejected_rows WHERE table_id = $1", s.ID)
	} else if t.Retypes() { // What the old type accepted, the new one may not.
		retyped := slices.DeleteFunc(slices.Clone(t.columns), func(c *column) bool { return !t.retyped(c) })
		sql.add("UPDATE couplet.rejected_rows SET cells = cells - $2, slice = slice - $2 WHERE table_id = $1", s.ID, namesOf(retyped))
	}
	// A new column alone voids nothing: the slices that were delivered without it are as they were.
	if rescoped || reshaped && (t.moved() || t.Retypes() || f.Guard == "") {
		t.forgetFingerprints(sql)
	}
	if rescoped && f.Scope != "" {
		sql.add("DROP TABLE IF EXISTS " + s.sliceTable())
	}
	if rescoped && t.sliceColumns() != "" {
		sql.addf("CREATE TABLE %s (_couplet_slice bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, %s, UNIQUE (%s))",
			s.sliceTable(), t.sliceColumns(), sqltext.Idents(namesOf(t.scope)))
	}
	fed := append([]string{}, f.Fed...)
	if !s.Managed && len(t.layout.Columns) > 0 {
		fed = slices.Sorted(slices.Values(namesOf(t.columns)))
	}
	if f.Seed == 0 || rescoped || !slices.Equal(fed, f.Fed) {
		if f.Scope, f.Fed = t.sliceColumns(), fed; f.Seed == 0 {
			f.Seed = 1 + rand.Int64N(math.MaxInt64)
			t.forgetFingerprints(sql)
		}
		sql.add(`INSERT INTO couplet.refresh_state VALUES ($1, $2, $3, $4)
			ON CONFLICT (table_id) DO UPDATE SET scope = excluded.scope, fed = excluded.fed`, s.ID, f.Seed, f.Scope, f.Fed)
	}
}

// sliceColumns defines the columns that tell the stream's slices of fingerprints apart.
func (t *Table) sliceColumns() string {
	if !t.stream.Managed || !t.snapshot() {
		return ""
	}
	return definitions(t.scope)
}

// checkSliced refuses a new scope that leaves rows in no slice, since nothing could ever replace them.
func (t *Table) checkSliced(ctx context.Context, conn *pgx.Conn) error {
	var sql script
	outside := sql.addf("SELECT FROM %s WHERE %s LIMIT 1", t.stream.Name.SQL(), spell(namesOf(t.scope), "%s IS NULL", " OR "))
	if err := sql.run(ctx, conn); err != nil || outside.rows == 0 {
		return err
	}
	return fmt.Errorf("%s has rows with no value for the new scope (%s), which no delivery could replace; first load a delivery that has those values, with the scope as it was",
		t.stream.Name, quoteAll(namesOf(t.scope)))
}

func (t *Table) findMissingIndexes() {
	t.missingIndexes = nil
	t.keyMissing = t.stream.Managed && t.upsert() && !slices.ContainsFunc(t.stream.Existing.Indexes, t.isKeyIndex)
	wanted := [][]string{{RowColumn}, namesOf(t.scope)}
	if t.upsert() && t.oneSlice() { // The key's index starts with the scope.
		wanted = wanted[:1]
	}
	for _, columns := range wanted {
		serves := func(index catalog.Index) bool {
			return index.Predicate == "" && len(index.Columns) >= len(columns) && slices.Equal(index.Columns[:len(columns)], columns)
		}
		if t.stream.Managed && len(columns) > 0 && !slices.ContainsFunc(t.stream.Existing.Indexes, serves) {
			t.missingIndexes = append(t.missingIndexes, columns)
		}
	}
}

// openGuard lets the transaction write the table, until closeGuard.
func (t *Table) openGuard(sql *script) {
	sql.addf("SET LOCAL couplet.loading = '%d'", t.stream.Existing.OID)
}

const closeGuard = "SET LOCAL couplet.loading = ''"
