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

// SetUp creates or alters the table as NewLoader decided, and returns it with what the user should be told.
// It sends nothing if nothing changes. A new table has no index until its first Load.
func (l *Loader) SetUp(ctx context.Context, tx pgx.Tx) (table *catalog.Table, notices []string, err error) {
	s, conn := &l.table, tx.Conn()
	if len(l.ignored) > 0 && len(l.layout.Columns) > 0 {
		notices = append(notices, fmt.Sprintf("%s has no column to take %s from %s, so that is ignored", s.Name, quoteAll(l.ignored), l.layout.Name))
	}
	lacking := slices.ContainsFunc(l.columns, func(c *column) bool { return l.existing(c) == nil })
	reshaped := l.tableChanged() || l.Retypes() || len(l.Drops()) > 0 || s.Managed && (lacking || l.state.Protection == "")
	rescoped := l.state.Scope != l.sliceColumns()

	var sql script
	rekeyed := l.dropOldKey(&sql)
	if reshaped && l.state.Recorded.Name != "" {
		sql.add("DROP VIEW IF EXISTS " + s.protectionView())
	}
	if reshaped && s.Managed {
		altered, err := l.defineTable(ctx, conn, &sql)
		if err != nil {
			return nil, nil, err
		}
		notices = append(notices, altered...)
	}
	l.saveState(&sql, reshaped, rescoped)
	if err := sql.run(ctx, conn); err != nil {
		return nil, nil, fmt.Errorf("setting up the stream table %s: %w", s.Name, err)
	}
	if reshaped || rekeyed {
		if s.Existing, err = catalog.Describe(ctx, tx, s.Name); err != nil {
			return nil, nil, err
		}
		if l.state, err = s.readState(ctx, conn, nil); err != nil {
			return nil, nil, err
		}
	}
	if rescoped && l.sliceColumns() != "" {
		err = l.checkSliced(ctx, conn)
	}
	l.findMissingIndexes()
	return s.Existing, notices, err
}

// defineTable gives a managed table its columns and its protection against other writers.
func (l *Loader) defineTable(ctx context.Context, conn *pgx.Conn, sql *script) (notices []string, err error) {
	s, name := l.table, l.table.Name.SQL()
	if s.Existing == nil {
		if !l.state.HasSchema {
			sql.add("SELECT couplet.create_schema($1)", s.Name.Schema)
		}
		sql.addf("CREATE TABLE %s (%s)", name, numbered(l.columns)+" NOT NULL")
	}
	notices = l.dropIgnored(sql)
	for _, c := range l.columns {
		switch existing := l.existing(c); {
		case s.Existing == nil:
		case existing == nil && c.constant != nil:
			// A default that is not volatile would stay in pg_attribute, where every role can read it.
			sql.addf("ALTER TABLE %s ADD %s DEFAULT CASE WHEN random() >= 0 THEN %s::%s END", name, c.definition(), sqltext.Literal(c.constantText()), c.typ.Plain)
			sql.addf("ALTER TABLE %s ALTER %s DROP DEFAULT", name, sqltext.Ident(c.name))
			notices = append(notices, fmt.Sprintf("added the scope column %q to %s; the rows that it had now belong to %q", c.name, s.Name, *c.constant))
		case existing == nil:
			sql.addf("ALTER TABLE %s ADD %s", name, c.definition())
			notices = append(notices, fmt.Sprintf("%s has a new column, %q; added it to %s as %q, of type %s", l.layout.Name, c.header, s.Name, c.name, c.typ.Declared))
		case l.retyped(c):
			notices = append(notices, fmt.Sprintf("changed column %q of %s from %s to %s", c.name, s.Name, existing.Type.Declared, c.typ.Declared))
		}
	}
	if l.Retypes() {
		if err := l.retype(ctx, conn, sql); err != nil {
			return nil, err
		}
	}
	if l.state.Protection == "" {
		sql.addf(`CREATE OR REPLACE TRIGGER couplet_guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %s
			FOR EACH STATEMENT EXECUTE FUNCTION couplet.refuse_write()`, name)
		sql.addf("ALTER TABLE %s ENABLE ALWAYS TRIGGER couplet_guard", name)
	}
	sql.add("SELECT couplet.journal_table($1::text::regclass)", name)
	sql.addf("CREATE VIEW %s AS SELECT * FROM %s WHERE false", s.protectionView(), name)
	sql.addf("COMMENT ON VIEW %s IS 'Keeps the stream table from being dropped or altered by accident: couples derive their base from it.'", s.protectionView())
	return notices, nil
}

// numbered defines columns and then RowColumn.
func numbered(columns []*column) string {
	if len(columns) == 0 {
		return RowColumn + " bigint"
	}
	return definitions(columns) + ", " + RowColumn + " bigint"
}

// saveState brings the couplet schema's view of the table up to date.
func (l *Loader) saveState(sql *script, reshaped, rescoped bool) {
	s, f := l.table, &l.state
	if l.tableChanged() {
		sql.add("UPDATE couplet.table_state SET table_schema = $2, table_name = $3, managed = $4 WHERE id = $1", s.ID, s.Name.Schema, s.Name.Name, s.Managed)
		sql.add("DELETE FROM couplet.rejected_rows WHERE table_id = $1", s.ID)
	} else if l.Retypes() { // What the old type accepted, the new one may not.
		retyped := slices.DeleteFunc(slices.Clone(l.columns), func(c *column) bool { return !l.retyped(c) })
		sql.add("UPDATE couplet.rejected_rows SET cells = cells - $2, slice = slice - $2 WHERE table_id = $1", s.ID, namesOf(retyped))
	}
	// A new column alone voids nothing: the slices that were delivered without it are as they were.
	if rescoped || reshaped && (l.tableChanged() || l.Retypes() || f.Protection == "") {
		l.deleteFingerprints(sql)
	}
	if rescoped && f.Scope != "" {
		sql.add("DROP TABLE IF EXISTS " + s.sliceTable())
	}
	if rescoped && l.sliceColumns() != "" {
		sql.addf("CREATE TABLE %s (_couplet_slice bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, %s, UNIQUE (%s))",
			s.sliceTable(), l.sliceColumns(), sqltext.Idents(namesOf(l.scope)))
	}
	fed := append([]string{}, f.Fed...)
	if !s.Managed && len(l.layout.Columns) > 0 {
		fed = slices.Sorted(slices.Values(namesOf(l.columns)))
	}
	if f.Seed == 0 || rescoped || !slices.Equal(fed, f.Fed) {
		if f.Scope, f.Fed = l.sliceColumns(), fed; f.Seed == 0 {
			f.Seed = 1 + rand.Int64N(math.MaxInt64)
			l.deleteFingerprints(sql)
		}
		sql.add(`INSERT INTO couplet.refresh_state VALUES ($1, $2, $3, $4)
			ON CONFLICT (table_id) DO UPDATE SET scope = excluded.scope, fed = excluded.fed`, s.ID, f.Seed, f.Scope, f.Fed)
	}
}

// sliceColumns defines the columns that tell the stream's slices of fingerprints apart.
func (l *Loader) sliceColumns() string {
	if !l.table.Managed || !l.snapshot() {
		return ""
	}
	return definitions(l.scope)
}

// checkSliced refuses a new scope that leaves rows in no slice, since nothing could ever replace them.
func (l *Loader) checkSliced(ctx context.Context, conn *pgx.Conn) error {
	var sql script
	outside := sql.addf("SELECT FROM %s WHERE %s LIMIT 1", l.table.Name.SQL(), formatList(namesOf(l.scope), "%s IS NULL", " OR "))
	if err := sql.run(ctx, conn); err != nil || outside.rows == 0 {
		return err
	}
	return fmt.Errorf("%s has rows with no value for the new scope (%s), which no delivery could replace; first load a delivery that has those values, with the scope as it was",
		l.table.Name, quoteAll(namesOf(l.scope)))
}

func (l *Loader) findMissingIndexes() {
	l.missingIndexes = nil
	l.keyMissing = l.table.Managed && l.upsert() && !slices.ContainsFunc(l.table.Existing.Indexes, l.isKeyIndex)
	wanted := [][]string{{RowColumn}, namesOf(l.scope)}
	if l.upsert() && l.oneSlice() { // The key's index starts with the scope.
		wanted = wanted[:1]
	}
	for _, columns := range wanted {
		serves := func(index catalog.Index) bool {
			return index.Predicate == "" && len(index.Columns) >= len(columns) && slices.Equal(index.Columns[:len(columns)], columns) &&
				(index.Unique || columns[0] != RowColumn)
		}
		if l.table.Managed && len(columns) > 0 && !slices.ContainsFunc(l.table.Existing.Indexes, serves) {
			l.missingIndexes = append(l.missingIndexes, columns)
		}
	}
}

// allowWrites lets the transaction write the table, until refuseWrites.
func (l *Loader) allowWrites(sql *script) {
	sql.addf("SET LOCAL couplet.loading = '%d'", l.table.Existing.OID)
}

const refuseWrites = "SET LOCAL couplet.loading = ''"
