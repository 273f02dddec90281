package refresh

import (
	"context"
	"fmt"
	"slices"

	"github.com/couplet-db/couplet/internal/catalog"
	"github.com/couplet-db/couplet/internal/sqltext"
)

// key returns the columns by which a changed row is updated in place, or nil. It prefers a key that
// other tables refer to, since deleting and inserting a row would set off their foreign keys' actions.
func (t *Table) key() []string {
	table := t.stream.Existing
	var best []string
	bestRank := -1
	for _, index := range table.Indexes {
		unfed := func(name string) bool { return named(t.columns, name) == nil }
		if !index.Unique || index.Predicate != "" || slices.ContainsFunc(index.Columns, unfed) {
			continue
		}
		rank := 0
		if index.Primary {
			rank++
		}
		if slices.ContainsFunc(table.Referrers, func(k catalog.ForeignKey) bool {
			return slices.Equal(slices.Sorted(slices.Values(k.ParentColumns)), slices.Sorted(slices.Values(index.Columns)))
		}) {
			rank += 2
		}
		if rank > bestRank {
			best, bestRank = index.Columns, rank
		}
	}
	return best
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
	table, list, key, fed := l.stream.Name.SQL(), l.stream.scratch("changes"), l.key(), namesOf(l.columns)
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
		join(sqltext.Idents(fed), spell(key, "%s IS NOT NULL", " AND "), spell(slices.Concat(key, l.fixed()), "o.%[1]s = n.%[1]s", " AND "), differs)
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
	sql.addf(`SELECT count(*) FILTER (WHERE number IS NULL), count(address) FILTER (WHERE number IS NOT NULL), count(*) FILTER (WHERE address IS NULL)
		FROM %s`, list).onRow = c.scan
	if err := sql.run(ctx, l.conn); err != nil {
		return c, err
	}
	return c, l.faults.err(l.layout.Name)
}

// findRepeatedKeys has sql add a fault for each key on more than one staged row.
// Both would pair with the same old row, and so escape the table's own constraint.
func (l *load) findRepeatedKeys(sql *script, key []string, keyed string) {
	sql.addf("ANALYZE %s (%s)", l.into, sqltext.Idents(append(slices.Clone(key), RowColumn)))
	sql.addf(`SELECT min(%[1]s), max(%[1]s), concat_ws(', ', %[2]s) FROM %[3]s WHERE %[4]s
		GROUP BY %[2]s HAVING count(*) > 1 ORDER BY 2 LIMIT %[5]d`, RowColumn, sqltext.Idents(key), l.into, keyed, maxListed+1).onRow = func(row [][]byte) {
		lines := []int64{l.line(bigint(row[0])), l.line(bigint(row[1]))}
		reason := fmt.Sprintf("is also on line %d, and %s allows each value of %s once", slices.Min(lines), l.stream.Name, quoteAll(key))
		l.faults.add(BadRow{Line: slices.Max(lines), Reason: "the key " + badValue(row[2], reason)})
	}
}
