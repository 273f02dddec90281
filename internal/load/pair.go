package load

import (
	"context"
	"fmt"
	"slices"

	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// keys returns the sets of fed columns by which a changed row is updated in place: first an upsert's, then the primary key.
// Deleting and inserting the row instead would set off the actions of the foreign keys that refer to it.
func (t *Table) keys() (keys [][]string) {
	unfed := func(name string) bool { return named(t.columns, name) == nil }
	for _, index := range t.stream.Existing.Indexes {
		switch {
		case !index.Unique || index.Predicate != "" || slices.ContainsFunc(index.Columns, unfed):
		case index.Primary:
			keys = slices.Insert(keys, 0, index.Columns)
		default:
			keys = append(keys, index.Columns)
		}
	}
	if t.upsert() {
		keys = slices.Insert(keys, 0, namesOf(t.key))
	}
	return keys
}

// fixed lists the fed columns that UPDATE cannot set.
func (t *Table) fixed() []string {
	return slices.DeleteFunc(namesOf(t.columns), func(name string) bool { return t.stream.Existing.Column(name).Identity != "a" })
}

// image is an expression that is equal for two rows exactly when their fed columns are the same.
// The types' own equality will not do: json has none, and citext's calls different strings equal.
func (t *Table) image() string {
	return fmt.Sprintf("sha256(textsend(ROW(%s)::text))", sqltext.Idents(namesOf(t.columns)))
}

// pair runs sql, and lists in a scratch table how the staged rows differ from the old ones, which a
// condition selects. An entry with only an address is a delete, and one with only a number an insert.
func (l *load) pair(ctx context.Context, sql *script, old string) (c changes, err error) {
	table, list, fed := l.stream.Name.SQL(), l.stream.scratch("changes"), namesOf(l.columns)
	var key []string
	before := len(l.faults.rows)
	otherKeys := l.keys()
	if otherKeys != nil {
		key, otherKeys = otherKeys[0], otherKeys[1:]
	}
	sql.scratch(list, "relation oid, address tid, number bigint")
	// join lists the pairs of old rows o and new rows n that meet a condition.
	join := func(columns, among, on, where string) {
		sql.addf(`INSERT INTO %s SELECT o._couplet_relation, o._couplet_address, n.%s
			FROM (SELECT tableoid AS _couplet_relation, ctid AS _couplet_address, %[3]s FROM %[4]s WHERE %[5]s AND (%[6]s)) o
			FULL JOIN (SELECT %[2]s, %[3]s FROM %[7]s WHERE %[6]s) n ON %[8]s
			WHERE o._couplet_address IS NULL OR n.%[2]s IS NULL OR %[9]s`, list, RowColumn, columns, table, old, among, l.into, on, where)
	}
	keyed := "false"
	if key != nil {
		keyed = fmt.Sprintf("num_nulls(%s) = 0", sqltext.Idents(key))
		l.findRepeatedKeys(sql, key, keyed)
		differs := fmt.Sprintf("NOT record_image_eq(ROW(%s), ROW(%s))", spell(fed, "o.%s", ", "), spell(fed, "n.%s", ", "))
		if l.stream.Managed {
			differs = "true"
		}
		join(sqltext.Idents(fed), spell(key, "%s IS NOT NULL", " AND "), l.sameKey(key), differs)
	}
	nullable := slices.ContainsFunc(key, func(name string) bool { return !l.stream.Existing.Column(name).NotNull })
	switch {
	case l.stream.Managed:
		sql.addf("INSERT INTO %s SELECT tableoid, ctid FROM %s WHERE %s AND NOT %s", list, table, old, keyed)
		fallthrough
	case key != nil && !nullable:
		sql.addf("INSERT INTO %s (number) SELECT %s FROM %s WHERE NOT %s", list, RowColumn, l.into, keyed)
	default:
		sql.add("SET LOCAL extra_float_digits = 1")
		join(fmt.Sprintf("%[1]s AS image, row_number() OVER (PARTITION BY %[1]s) AS copy", l.image()), "NOT "+keyed, "o.image = n.image AND o.copy = n.copy", "false")
	}
	sql.addf("ANALYZE %s", list)
	for _, key := range otherKeys {
		l.pairLeftovers(sql, key)
	}
	if err := l.keepRejected(ctx, sql); err != nil {
		return c, err
	}
	sql.addf(`SELECT count(*) FILTER (WHERE number IS NULL), count(address) FILTER (WHERE number IS NOT NULL), count(*) FILTER (WHERE address IS NULL)
		FROM %s`, list).onRow = c.scan
	if err := sql.run(ctx, l.conn); err != nil {
		return c, err
	}
	return c, l.stagedVerdict(before)
}

func (t *Table) sameKey(key []string) string {
	return spell(slices.Concat(key, t.fixed()), "o.%[1]s = n.%[1]s", " AND ")
}

// pairLeftovers has sql turn a delete and an insert that agree in a key into an update.
func (l *load) pairLeftovers(sql *script, key []string) {
	sql.addf(`
		WITH paired AS (
			SELECT DISTINCT ON (d.ctid) d.ctid AS deletion, i.ctid AS insertion, i.number
			FROM %[1]s d JOIN %[2]s o ON o.tableoid = d.relation AND o.ctid = d.address
			JOIN %[3]s n ON %[4]s JOIN %[1]s i ON i.number = n.%[5]s
			WHERE d.number IS NULL AND i.address IS NULL ORDER BY d.ctid, i.number),
		absorbed AS (DELETE FROM %[1]s c USING paired WHERE c.ctid = insertion)
		UPDATE %[1]s c SET number = paired.number FROM paired WHERE c.ctid = deletion`,
		l.stream.scratch("changes"), l.stream.Name.SQL(), l.into, l.sameKey(key), RowColumn)
}

// findRepeatedKeys has sql add a fault for each staged row that has the key of an earlier one.
// Both would pair with the same old row, and so escape the table's own constraint.
func (l *load) findRepeatedKeys(sql *script, key []string, keyed string) {
	sql.addf("ANALYZE %s (%s)", l.into, sqltext.Idents(append(slices.Clone(key), RowColumn)))
	sql.addf(`SELECT _couplet_first, %[1]s, concat_ws(', ', %[2]s) FROM %[3]s
		JOIN (SELECT min(%[1]s) AS _couplet_first, %[2]s FROM %[3]s WHERE %[4]s GROUP BY %[2]s HAVING count(*) > 1) repeated USING (%[2]s)
		WHERE %[1]s > _couplet_first ORDER BY 2 LIMIT %[5]d`, RowColumn, sqltext.Idents(key), l.into, keyed, max(maxListed, l.faults.allowed)+1).onRow = func(row [][]byte) {
		reason := fmt.Sprintf("is also on %s %d, and %s allows each value of %s once", l.unit(), l.line(bigint(row[0])), l.stream.Name, quoteAll(key))
		l.faults.add(BadRow{Line: l.line(bigint(row[1])), Reason: "the key " + badValue(row[2], reason), number: bigint(row[1])})
	}
}
