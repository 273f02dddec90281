package load

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/pg/catalog"
)

// A selection is a condition on the stream table.
type selection struct {
	where string
	args  []any
	// expected is the number of rows that the fingerprints promise, or -1.
	expected int64
	// probe is set where the statistics may be from a time when one slice was the whole table.
	probe bool
	// dense is set where most of the rows that are read are taken.
	dense bool
	// statement is the one that took the rows.
	statement *statement
}

// remove runs sql, and takes rows out of a managed table. Where that has constraints, it also writes the staged rows.
func (l *load) remove(ctx context.Context, sql *script, selections []*selection) (removed int64, err error) {
	table, removedRows := l.stream.Name.SQL(), l.stream.scratch("removed")
	// The columns are named, since another may have been added to the table since it was described.
	columns := spell(l.stream.Existing.ColumnNames(), "%s", ", ")
	keep := len(selections) > 0 && l.keepsRemoved()
	if keep {
		l.provideRemoved(sql)
	}
	take := "DELETE FROM " + table + " WHERE "
	if l.facts.Constrained {
		sql.scratch(l.stream.scratch("leaving"), "address tid")
		take = fmt.Sprintf("INSERT INTO %s SELECT ctid FROM %s WHERE ", l.stream.scratch("leaving"), table)
	}
	for _, s := range selections {
		if s.probe {
			sql.add("SET LOCAL enable_seqscan = off")
		}
		switch {
		case !keep || l.facts.Constrained:
			s.statement = sql.add(take+s.where, s.args...)
		case s.dense: // Reading so many rows twice costs less than returning them.
			sql.add(fmt.Sprintf("INSERT INTO %s SELECT %s FROM %s WHERE %s", removedRows, columns, table, s.where), s.args...)
			s.statement = sql.add(take+s.where, s.args...)
		default:
			s.statement = sql.add(fmt.Sprintf("WITH gone AS (%s RETURNING %s) INSERT INTO %s SELECT * FROM gone", take+s.where, columns, removedRows), s.args...)
		}
		if s.probe {
			sql.add("SET LOCAL enable_seqscan TO DEFAULT")
		}
	}
	if len(selections) > 0 {
		if err := sql.run(ctx, l.conn); err != nil {
			return 0, err
		}
	}
	for _, s := range selections {
		if removed += s.statement.rows; s.expected >= 0 && s.statement.rows != s.expected {
			return 0, errStale
		}
	}
	if !l.facts.Constrained || removed == 0 && l.sent() == 0 {
		return removed, nil
	}
	leaving := fmt.Sprintf("ctid = ANY (ARRAY(SELECT address FROM %s))", l.stream.scratch("leaving"))
	if keep {
		sql.addf("INSERT INTO %s SELECT %s FROM %s WHERE %s", removedRows, columns, table, leaving)
	}
	_, _, err = l.replace(ctx, sql, leaving)
	return removed, err
}

func (t *Table) keepsRemoved() bool { return t.facts.HasCouples || len(t.stream.Config.Couples) > 0 }

func (t *Table) provideRemoved(sql *script) {
	sql.scratch(t.stream.scratch("removed"), strings.Join(each(t.stream.Existing.Columns, func(c catalog.Column) string { return define(c.Name, c.Type) }), ", "))
}

// leaving selects the vanished rows of the slices that are known, and the old rows of the others.
func (l *load) leaving() (selections []*selection) {
	var vanished, unknown []int64
	var stored int64
	for _, s := range l.prints.slices {
		if vanished, stored = s.AppendVanished(vanished), stored+int64(s.Stored()); !s.known {
			unknown = append(unknown, s.id)
		}
	}
	if len(vanished) > 0 {
		slices.Sort(vanished)
		selections = append(selections, l.byNumber(vanished, stored))
	}
	switch {
	case unknown == nil || l.before == 0:
	case len(l.scope) == 0:
		selections = append(selections, &selection{where: RowColumn + " <= $1", args: []any{l.before}, expected: -1, dense: true})
	default:
		// Adding 0 keeps the planner off the index of row numbers, which would lead it through every slice.
		where := fmt.Sprintf(`ctid = ANY (ARRAY(
			SELECT r.address FROM %s s, LATERAL (SELECT t.ctid AS address FROM %s t WHERE %s AND t.%s + 0 <= $1 OFFSET 0) r
			WHERE s._couplet_slice = ANY ($2)))`,
			l.stream.sliceTable(), l.stream.Name.SQL(), spell(namesOf(l.scope), "t.%[1]s = s.%[1]s", " AND "), RowColumn)
		selections = append(selections, &selection{where: where, args: []any{l.before, unknown}, expected: -1, probe: true})
	}
	return selections
}

// byNumber selects rows by a list of their numbers, which the index finds one by one,
// or, once they are a good part of what a scan would read, by a bit for each number in their range.
func (l *load) byNumber(rows []int64, stored int64) *selection {
	first, last, count := rows[0], rows[len(rows)-1], int64(len(rows))
	span := last - first + 1
	scanned := span
	if len(l.scope) == 0 {
		scanned = min(span, stored)
	}
	if scanned > 16*count || span > 64*count {
		// The subquery hides the list, over which the planner would take longer than the deletion.
		return &selection{where: RowColumn + " = ANY ((SELECT $1)::bigint[])", args: []any{rows}, expected: count}
	}
	if span == count {
		return &selection{where: RowColumn + " BETWEEN $1 AND $2", args: []any{first, last}, expected: count, dense: true}
	}
	mask := make([]byte, (span+7)/8)
	for _, row := range rows {
		mask[(row-first)/8] |= 1 << ((row - first) % 8)
	}
	where := fmt.Sprintf("%[1]s BETWEEN $1 AND $2 AND CASE WHEN %[1]s BETWEEN $1 AND $2 THEN get_bit($3, %[1]s - $1) = 1 END", RowColumn)
	return &selection{where: where, args: []any{first, last, mask}, expected: count, dense: scanned < 2*count}
}
