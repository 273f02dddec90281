package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// The conditions and lists that the templates share. Their arguments are table aliases.

func allOf(conditions []string) string { return chain(conditions, " AND ", "true") }
func anyOf(conditions []string) string { return chain(conditions, " OR ", "false") }

func chain(conditions []string, operator, empty string) string {
	if len(conditions) == 0 {
		return empty
	}
	if len(conditions) > 2 {
		operator = "\n           " + operator
	}
	return "(" + strings.Join(conditions, operator) + ")"
}

func equal(fields []Field, a, b string) string {
	return allOf(each(fields, func(f Field) string { return f.Of(a) + " = " + f.Of(b) }))
}

func same(fields []Field, a, b string) string {
	return allOf(each(fields, func(f Field) string { return f.identical(f.Of(a), f.Of(b)) }))
}

// identical is Same, for which a number's scale counts too.
func (f Field) identical(a, b string) string {
	if f.Scaled {
		return f.Same(a, b) + " AND " + f.Same("scale("+a+")", "scale("+b+")")
	}
	return f.Same(a, b)
}

// columns lists fields, of a row if one is named.
func columns(row string, fields []Field) string {
	return strings.Join(each(fields, func(f Field) string { return strings.TrimPrefix(f.Of(row), ".") }), ", ")
}

// cells lists the cells of a row of the target.
func cells(row string, fields []Field) string {
	return strings.Join(each(fields, func(f Field) string { return f.In(row) }), ", ")
}

func definitions(fields []Field) string {
	return strings.Join(each(fields, func(f Field) string { return f.Name() + " " + f.Definition() }), ", ")
}

func textArray(values []string) string { return "ARRAY[" + strings.Join(values, ", ") + "]::text[]" }

func labels(names []string) string { return textArray(each(names, sqltext.Literal)) }

// show describes the fields of a row for a message.
func show(fields []Field, row string) string {
	return showAs(fields, func(f Field) string { return f.Of(row) })
}

func showAs(fields []Field, value func(Field) string) string {
	names := each(fields, func(f Field) string {
		if f.Role == RoleKey {
			return f.Part
		}
		return f.Column
	})
	return "couplet.show(" + labels(names) + ", " + textArray(each(fields, func(f Field) string { return "(" + value(f) + ")::text" })) + ")"
}

// live is true for an entry whose row upstream still has. It is NULL where there is no entry.
func live(entry string) string { return entry + ".state IN ('new', 'synced', 'excluded')" }

// Matches is true where two rows of Couplet's tables are about the same upstream row.
func (l *Layout) Matches(a, b string) string { return equal(l.Identity(), a, b) }

// Locates is true where row of the target is the one that entry is about.
func (l *Layout) Locates(row, entry string) string {
	return allOf(each(l.Locator(), func(f Field) string { return f.In(row) + " = " + f.Of(entry) }))
}

// Present is true where the target has the entry's row.
func (l *Layout) Present(entry string) string {
	return "EXISTS (SELECT FROM " + l.Target.SQL() + " t WHERE " + l.Locates("t", entry) + ")"
}

// CellNames is an array of the names of all cells.
func (l *Layout) CellNames() string { return textArray(each(l.Cells(), Field.Label)) }

// HandleText is an entry's handle as an array. A lookup that has given nothing yet shows its key.
func (s *Spec) HandleText(entry string) string {
	return textArray(each(s.Locator(), func(f Field) string {
		if l := s.LookupOf(f); l != nil {
			return fmt.Sprintf("coalesce(%s::text, concat_ws(', ', %s))", f.Of(entry), columns(entry, l.Keys))
		}
		return f.Of(entry) + "::text"
	}))
}

// Unset is true where the entry has no base for the cell yet, and otherwise false or NULL.
func (f Field) Unset(entry string) string { return f.Label() + " = ANY (" + entry + ".unset)" }

// Left is what Couplet left in the cell, or would have but for an override.
func (f Field) Left(entry string) string {
	return fmt.Sprintf("CASE WHEN %s.rewritten THEN %s.%s ELSE %s END", entry, entry, f.Stored(), f.Of(entry))
}

// Vacant is true where adoption may fill the cell.
func (f Field) Vacant(row string) string {
	switch {
	case f.Adopt == config.AdoptUpstream || f.LocalEdits == config.Overwrite:
		return "true"
	case f.Default != "":
		return "(" + f.In(row) + " IS NULL OR " + f.Same(f.In(row), f.Default) + ")"
	}
	return f.In(row) + " IS NULL"
}

// Edited is true where the cell differs from its base.
func (f Field) Edited(row, entry string) string {
	return fmt.Sprintf("CASE WHEN %s THEN NOT %s WHEN %s THEN false ELSE NOT (%s.rewritten AND %s) END",
		f.Unset(entry), f.Vacant(row), f.Same(f.In(row), f.Of(entry)), entry, f.Same(f.In(row), entry+"."+f.Stored()))
}

// Parts names the parent's columns that the keys are compared with.
func (l Lookup) Parts() []string { return each(l.Keys, func(f Field) string { return f.Part }) }

// Alias stands for the parent row.
func (l Lookup) Alias() string { return fmt.Sprintf("parent_%d", l.Number) }

// MemoAlias stands for the memo's row.
func (l Lookup) MemoAlias() string { return fmt.Sprintf("memo_%d", l.Number) }

// Found is what the lookup gives after Join: NULL for a key that no parent has, or more than one.
func (l Lookup) Found() string { return cast(l.Alias()+"."+sqltext.Ident(l.Take), l.Value.Type) }

// Finds is true where a row of the parent has the keys of row.
func (l Lookup) Finds(parent, row string) string {
	return allOf(each(l.Keys, func(f Field) string { return parent + "." + sqltext.Ident(f.Part) + " = " + f.Of(row) }))
}

// Join joins the parent to a row that has the keys.
func (l Lookup) Join(row string) string {
	return "LEFT JOIN " + l.Parents() + " ON " + l.Finds(l.Alias(), row)
}

// Parents is the parent's rows, less those whose key is ambiguous.
func (l Lookup) Parents() string {
	parent := l.Parent.SQL()
	if !l.Unique {
		parts := sqltext.Idents(l.Parts())
		list := parts
		if take := sqltext.Ident(l.Take); !slices.Contains(l.Parts(), l.Take) {
			list += ", (array_agg(" + take + "))[1] AS " + take
		}
		parent = "(SELECT " + list + " FROM " + parent + " GROUP BY " + parts + " HAVING count(*) = 1)"
	}
	return parent + " " + l.Alias()
}

// Unresolved is true where a row has a whole key, and value is NULL all the same.
func (l Lookup) Unresolved(keys, value string) string {
	return fmt.Sprintf("(%s IS NULL AND num_nulls(%s) = 0)", l.Value.Of(value), columns(keys, l.Keys))
}

// Pending is true for a planned row that needs a parent which is still to be written.
func (s *Spec) Pending(row string) string {
	return anyOf(each(s.SelfLookups(), func(l Lookup) string { return l.Unresolved(row, row) }))
}

// ThisTurn is true for the planned rows p that one call of apply writes.
func (s *Spec) ThisTurn() string {
	const inRange = "(run.low IS NULL OR p.ctid >= run.low AND p.ctid < run.high)"
	if len(s.SelfLookups()) > 0 {
		return "p.turn = run.turn AND " + inRange
	}
	return inRange
}

// anyVerdict is true where one of the fields of a planned row has the verdict.
func anyVerdict(verdict, row string, fields []Field) string {
	if len(fields) == 0 {
		return "false"
	}
	list := each(fields, func(f Field) string { return row + "." + f.Verdict() })
	return "'" + verdict + "' IN (" + strings.Join(list, ", ") + ")"
}
