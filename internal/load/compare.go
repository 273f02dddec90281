package load

import (
	"context"
	"fmt"
	"slices"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// changeColumns defines the list of changes. Relation and address locate the old row, staged and number the new one.
//
// Without statistics on the list, the planner expects few rows of any one action and fetches each by its address.
// So a write costs what it changes. The list is sorted by address, so that each page is fetched once.
const changeColumns = "action text, relation oid, address tid, staged tid, number bigint"

// changeCounts counts rows by what is done to them.
type changeCounts struct{ deletes, updates, inserts int64 }

func (c *changeCounts) scan(row [][]byte) {
	c.deletes, c.updates, c.inserts = bigint(row[0]), bigint(row[1]), bigint(row[2])
}

// compare flushes sql, and lists the changes that put the staged rows in the place of the old ones.
func (p *pass) compare(ctx context.Context, sql *script) (counts changeCounts, err error) {
	if !p.table.Managed {
		// Writers wait, so that the rows stay at the addresses where they were compared. Readers do not.
		sql.addf("LOCK %s IN SHARE ROW EXCLUSIVE MODE", p.table.Name.SQL())
	}
	old, probes, err := p.selectOld(ctx, sql)
	if err != nil {
		return counts, err
	}
	list, badBefore := p.table.tempTable("changes"), len(p.badRows.rows)
	key, otherKeys := []string(nil), p.keys()
	if otherKeys != nil {
		key, otherKeys = otherKeys[0], otherKeys[1:]
	}
	if p.keyMissing { // The old rows do not fit the upsert's key, so they all go.
		key = nil
	} else if p.snapshot() && key != nil {
		p.findRepeatedKeys(sql, key)
	}
	sql.provideTemp(list, changeColumns)
	sql.withIndexScans(probes, func() { p.listChanges(sql, old, key) })
	if p.table.Existing.Kind == "p" { // Each address would be tried in every partition.
		sql.addf("ANALYZE %s", list)
	}
	for _, key := range otherKeys {
		p.pairByKey(sql, key)
	}
	p.protectRejected(sql)
	sql.addf(`SELECT count(*) FILTER (WHERE action = 'delete'), count(*) FILTER (WHERE action = 'update'), count(*) FILTER (WHERE action = 'insert')
		FROM %s`, list).onRow = counts.scan
	if err := sql.run(ctx, p.conn); err != nil {
		return counts, err
	}
	return counts, p.checkStagedRows(badBefore)
}

// listChanges has sql pair the old rows with the staged ones by a key, which may be nil.
// In a user's snapshot, the rows that have no value for the key are paired by their content.
func (p *pass) listChanges(sql *script, old string, key []string) {
	// A full join is always a hash or merge join, so it is linear even without statistics.
	pair := func(columns, among, paired, differs string) {
		sql.addf(`
			INSERT INTO %[1]s
			SELECT CASE WHEN upstream._couplet_staged IS NULL THEN 'delete' WHEN stored._couplet_address IS NULL THEN 'insert' ELSE 'update' END,
				stored._couplet_relation, stored._couplet_address, upstream._couplet_staged, upstream.%[2]s
			FROM (SELECT %[3]s FROM (%[4]s) stored WHERE %[5]s) stored
			FULL JOIN (SELECT ctid AS _couplet_staged, %[3]s FROM %[6]s WHERE %[5]s AND NOT %[7]s) upstream ON %[8]s
			WHERE upstream._couplet_staged IS NULL OR stored._couplet_address IS NULL OR %[9]s
			ORDER BY stored._couplet_relation, stored._couplet_address`,
			p.table.tempTable("changes"), RowColumn, columns, old, among, p.copyTable, p.deletesKey(), paired, differs)
	}
	nullable := func(name string) bool { return !p.table.Existing.Column(name).NotNull }
	if p.table.Managed || p.upsert() || key != nil && !slices.ContainsFunc(key, nullable) {
		pair("*", "true", p.sameKey(key), p.differs())
		return
	}
	keyed := "false"
	if key != nil {
		keyed = formatList(key, "%s IS NOT NULL", " AND ")
		pair("*", keyed, p.sameKey(key), p.differs())
	}
	sql.add("SET LOCAL extra_float_digits = 1")
	pair(fmt.Sprintf("*, %[1]s AS _couplet_hash, row_number() OVER (PARTITION BY %[1]s) AS _couplet_copy", p.contentHash()),
		"NOT ("+keyed+")", equalToStored([]string{"_couplet_hash", "_couplet_copy"}, "upstream"), "false")
}

// pairByKey has sql turn a delete and an insert that agree in another key into an update.
// The filter is one that the planner cannot use to make the full join an inner one.
func (p *pass) pairByKey(sql *script, key []string) {
	sql.addf(`
		WITH paired AS (
			SELECT DISTINCT ON (_couplet_delete) _couplet_delete, _couplet_insert, _couplet_staged, upstream.%[4]s AS number
			FROM (SELECT change.ctid AS _couplet_delete, %[5]s FROM %[1]s change, %[2]s stored WHERE change.action = 'delete' AND %[6]s) stored
			FULL JOIN (SELECT change.ctid AS _couplet_insert, change.staged AS _couplet_staged, upstream.* FROM %[3]s WHERE change.action = 'insert') upstream ON %[7]s
			WHERE num_nulls(_couplet_delete, _couplet_insert) = 0 ORDER BY _couplet_delete, number
		), absorbed AS (
			DELETE FROM %[1]s change USING paired WHERE change.ctid = _couplet_insert
		)
		UPDATE %[1]s change SET action = 'update', staged = _couplet_staged, number = paired.number FROM paired WHERE change.ctid = _couplet_delete`,
		p.table.tempTable("changes"), p.table.Name.SQL(), p.changesWithStaged(), RowColumn,
		formatList(p.withIdentityColumns(key), "stored.%s", ", "), atAddress, p.sameKey(key))
}

// keys returns the sets of fed columns by which a changed row is updated in place: first an upsert's, then the primary key.
// Deleting and inserting the row instead would set off the actions of the foreign keys that refer to it.
func (l *Loader) keys() (keys [][]string) {
	unfed := func(name string) bool { return findColumn(l.columns, name) == nil }
	for _, index := range l.table.Existing.Indexes {
		switch {
		case !index.Unique || index.Predicate != "" || slices.ContainsFunc(index.Columns, unfed):
		case l.upsert() && slices.Equal(index.Columns, namesOf(l.key)):
		case index.Primary:
			keys = slices.Insert(keys, 0, index.Columns)
		default:
			keys = append(keys, index.Columns)
		}
	}
	if l.upsert() {
		keys = slices.Insert(keys, 0, namesOf(l.key))
	}
	return keys
}

// isIdentity reports whether a column is GENERATED ALWAYS AS IDENTITY, which UPDATE cannot set.
func (l *Loader) isIdentity(name string) bool { return l.table.Existing.Column(name).Identity == "a" }

// withIdentityColumns adds to a key the other fed columns in which two rows must agree for an update.
func (l *Loader) withIdentityColumns(key []string) []string {
	return slices.Concat(key, slices.DeleteFunc(namesOf(l.columns), func(name string) bool { return !l.isIdentity(name) || slices.Contains(key, name) }))
}

// sameKey is the condition that the row stored can be updated to the row upstream.
func (l *Loader) sameKey(key []string) string {
	if key == nil {
		return "false"
	}
	return equalToStored(l.withIdentityColumns(key), "upstream")
}

// differs is the condition that the row upstream must be written over the row stored.
func (p *pass) differs() string {
	if p.fingerprints != nil || p.table.Managed && p.rewritesEqual() { // Fingerprints have left out the equal records.
		return "true"
	}
	fed := namesOf(p.columns)
	return fmt.Sprintf("NOT record_image_eq(ROW(%s), ROW(%s))%s",
		formatList(fed, "stored.%s", ", "), formatList(fed, "upstream.%s", ", "), formatList(p.emptiedColumns(), " OR num_nulls(stored.%s) = 0", ""))
}

// emptiedColumns lists the columns of a managed table that are NULL in this delivery's rows, since it lacks them.
func (l *Loader) emptiedColumns() []string {
	return slices.DeleteFunc(slices.Clone(l.absent), func(name string) bool { return !l.table.Managed || l.table.Existing.Column(name).Default != "" })
}

// rewritesEqual reports whether a row that is sent again must reach the couples, to overwrite a local edit.
// A file says it anew, where a database only repeats its overlap.
func (l *Loader) rewritesEqual() bool {
	return l.table.Config.Source.File != "" && slices.ContainsFunc(l.table.Config.Couples, func(c *config.Couple) bool {
		return c.LocalEdits == config.Overwrite || slices.ContainsFunc(c.Columns, func(m config.Mapping) bool { return m.LocalEdits == config.Overwrite })
	})
}

// contentHash is an expression that is equal for two rows exactly when their fed columns are the same.
// The types' own equality will not do: json has none, and citext's calls different strings equal.
func (l *Loader) contentHash() string {
	return fmt.Sprintf("sha256(textsend(ROW(%s)::text))", sqltext.Idents(namesOf(l.columns)))
}

// findRepeatedKeys has sql report as bad each staged row that has the key of an earlier one.
// Both would pair with the same old row, and so escape the table's own constraint.
func (p *pass) findRepeatedKeys(sql *script, key []string) {
	sql.addf("ANALYZE %s (%s)", p.copyTable, sqltext.Idents(append(slices.Clone(key), RowColumn)))
	sql.addf(`SELECT _couplet_first, %[1]s, concat_ws(', ', %[2]s) FROM %[3]s
		JOIN (SELECT min(%[1]s) AS _couplet_first, %[2]s FROM %[3]s WHERE num_nulls(%[2]s) = 0 GROUP BY %[2]s HAVING count(*) > 1) repeated USING (%[2]s)
		WHERE %[1]s > _couplet_first ORDER BY 2 LIMIT %[4]d`, RowColumn, sqltext.Idents(key), p.copyTable, p.badRows.limit()+1).onRow = func(row [][]byte) {
		reason := fmt.Sprintf("is also on %s %d, and %s allows each value of %s once", p.unit(), p.line(bigint(row[0])), p.table.Name, quoteAll(key))
		p.badRows.add(BadRow{Line: p.line(bigint(row[1])), Reason: "the key " + badValue(row[2], reason), number: bigint(row[1])})
	}
}
