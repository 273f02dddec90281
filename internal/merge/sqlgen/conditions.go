package sqlgen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// The conditions and lists that the templates share. Their arguments are table aliases, and target is always a row of the target.

const (
	lineBreak = "\n            "
	nextItem  = "," + lineBreak
	// lineWidth is about how much of a list goes on one line.
	lineWidth = 160
)

func list(items []string) string { return wrap(items, ",", "") }

// wrap joins items, with before ending a line and after starting the next.
func wrap(items []string, before, after string) string {
	var out strings.Builder
	width := 0
	for i, item := range items {
		switch {
		case i == 0:
		case width+len(item) > lineWidth:
			out.WriteString(before + lineBreak + after)
			width = 0
		default:
			out.WriteString(before + " " + after)
		}
		out.WriteString(item)
		width += len(item) + len(before+after) + 1
	}
	return out.String()
}

func allOf(conditions []string) string { return chain(conditions, "AND ", "true") }
func anyOf(conditions []string) string { return chain(conditions, "OR ", "false") }

func chain(conditions []string, operator, empty string) string {
	if len(conditions) == 0 {
		return empty
	}
	return "(" + wrap(conditions, "", operator) + ")"
}

// equal is for joins. It must not follow NOT.
func equal(fields []Field, a, b string) string {
	return wrap(each(fields, func(f Field) string { return f.Of(a) + " = " + f.Of(b) }), "", "AND ")
}

func same(fields []Field, a, b string) string {
	return allOf(each(fields, func(f Field) string { return f.identical(f.Of(a), f.Of(b)) }))
}

// identical is Same, for which the spelling counts too.
func (f Field) identical(a, b string) string {
	if f.Spelled {
		return f.Same(a, b) + " AND " + f.Same(f.spelling(a), f.spelling(b))
	}
	return f.Same(a, b)
}

// spelling tells apart values of a Spelled field that are equal.
func (f Field) spelling(value string) string {
	switch f.Type.Builtin {
	case "numeric":
		return "scale(" + value + ")"
	case "jsonb":
		return value + "::text"
	}
	return fmt.Sprintf("CASE WHEN %[1]s = 0 THEN %[1]s::text END", value) // A float has two zeros.
}

func qualify(row, column string) string { return strings.TrimPrefix(row+"."+column, ".") }

// columns lists fields, of a row if one is named.
func columns(row string, fields []Field) string {
	return list(each(fields, func(f Field) string { return f.Of(row) }))
}

// cells lists the cells of a row of the target, in the fields' types.
func cells(row string, fields []Field) string {
	return list(each(fields, func(f Field) string { return f.In(row) }))
}

func definitions(fields []Field) string {
	return list(each(fields, func(f Field) string { return f.Name() + " " + f.Definition() }))
}

func textArray(values []string) string {
	if len(values) == 0 {
		return "ARRAY[]::text[]"
	}
	return "ARRAY[" + list(values) + "]"
}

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

// HasHandle is true where a row of the target has the handle of an entry.
func (l *Layout) HasHandle(row, entry string) string {
	return wrap(each(l.Locator(), func(f Field) string { return f.Equals(f.ColumnIn(row), f.Of(entry)) }), "", "AND ")
}

// Locates is true where row, which must be called target, is the one that entry is about.
func (l *Layout) Locates(row, entry string) string {
	handle := l.HasHandle(row, entry)
	switch {
	case l.TargetWhere == "":
		return handle
	case !l.HidesDeparted():
		return handle + " AND " + l.Counts()
	}
	// A row that missing.set has hidden from target_where still counts, until another row takes its handle.
	asLeft := allOf(each(l.hiding(), func(f Field) string { return f.Same(f.In(row), f.StoredIn("hidden")) }))
	return fmt.Sprintf("%[1]s AND (%[2]s OR (couplet.is_own(target.xmin)%[3]sOR EXISTS (SELECT FROM %[4]s hidden WHERE %[5]s AND hidden.undo AND %[6]s))"+
		"%[3]sAND NOT EXISTS (SELECT FROM %[7]s target WHERE %[1]s AND %[2]s))",
		handle, l.Counts(), lineBreak, l.Base(), l.HasHandle(row, "hidden"), asLeft, l.Target.SQL())
}

// Counts is true where the row target meets target_where.
func (l *Layout) Counts() string { return "(" + cmp.Or(l.TargetWhere, "true") + ")" }

// hiding lists the columns by which missing.set can hide a row from target_where.
func (l *Layout) hiding() []Field {
	return slices.DeleteFunc(l.Restorable(), func(f Field) bool { return !slices.Contains(l.TargetWhereReads, f.Column) })
}

// HidesDeparted reports whether there are any such columns.
func (l *Layout) HidesDeparted() bool { return len(l.hiding()) > 0 }

// unqualified spells a condition on the row target as the server spells an index's predicate.
func unqualified(condition string) string { return strings.ReplaceAll(condition, "target.", "") }

// Present is true where the target has the entry's row.
func (l *Layout) Present(entry string) string {
	return "EXISTS (SELECT FROM " + l.Target.SQL() + " target WHERE " + l.Locates("target", entry) + ")"
}

// CellNames is an array of the names of all cells.
func (l *Layout) CellNames() string { return textArray(each(l.Cells(), Field.Label)) }

// HandleText is an entry's handle as an array. A lookup that has given nothing yet shows its key.
func (s *Spec) HandleText(entry string) string {
	return textArray(each(s.Locator(), func(f Field) string {
		if l := s.LookupOf(f); l != nil {
			return fmt.Sprintf("coalesce(%s::text, concat_ws(', ', %s))", f.Of(entry), cmp.Or(columns(entry, s.Public(l.Keys)), "NULL"))
		}
		return asText(f.Of(entry), f)
	}))
}

// TargetHandleText is HandleText for the row target.
func (s *Spec) TargetHandleText() string {
	return textArray(each(s.Locator(), func(f Field) string { return f.TextIn("target") }))
}

// TextIn is the cell in a row of the target, as text.
func (f Field) TextIn(row string) string { return asText(f.ColumnIn(row), f) }

// asText drops a column's collation, since an array of values with different ones has none.
func asText(value string, f Field) string {
	if f.Type.Collation != "" {
		return value + `::text COLLATE "default"`
	}
	return value + "::text"
}

// Unset is true where the entry has no base for the cell yet, and otherwise false or NULL.
func (f Field) Unset(entry string) string { return f.Label() + " = ANY (" + entry + ".unset)" }

// Left is what Couplet left in the cell, or would have but for an override.
func (f Field) Left(entry string) string {
	return fmt.Sprintf("CASE WHEN %s.rewritten THEN %s ELSE %s END", entry, f.StoredIn(entry), f.Of(entry))
}

// Vacant is true where adoption may fill the cell of the row target.
func (f Field) Vacant(entry string) string {
	vacant := f.Blank("target")
	if f.adoptsAnyValue() {
		vacant = "true"
	}
	if f.Retyped && f.LocalEdits != config.Overwrite { // Where the base was lost, even NULL may be a local edit.
		return "(" + vacant + " AND " + f.hasNotLostBase(entry) + ")"
	}
	return vacant
}

func (f Field) hasNotLostBase(entry string) string {
	return "(" + f.lost() + " = ANY (" + entry + ".unset)) IS NOT TRUE"
}

// lost is what an entry's unset has, besides the cell's name, if the base did not convert to the column's new type.
func (f Field) lost() string { return sqltext.Literal("lost:" + f.Column) }

func (f Field) adoptsAnyValue() bool {
	return f.Adopt == config.AdoptUpstream || f.LocalEdits == config.Overwrite
}

// Blank is true where the cell is NULL, or has its column's constant default.
func (f Field) Blank(row string) string {
	if f.Default != "" {
		return "(" + f.In(row) + " IS NULL OR " + f.Same(f.In(row), f.Default) + ")"
	}
	return f.In(row) + " IS NULL"
}

// Edited is true where the cell of the row target has a value of its own: one that differs from its base, or that adoption would keep.
func (f Field) Edited(entry string) string {
	differs := f.differsFromBase(entry, entry)
	if f.Merge != "" {
		differs += " AND " + f.hasEditedParts(entry)
	}
	return fmt.Sprintf("CASE WHEN %s THEN NOT %s ELSE %s END", f.Unset(entry), f.Vacant(entry), differs)
}

// differsFromBase is false for the value that a trigger made of the base, which is in the stored entry.
func (f Field) differsFromBase(base, entry string) string {
	local := f.In("target")
	return fmt.Sprintf("%s AND (%s.rewritten AND %s) IS NOT TRUE", f.Differs(local, f.Of(base)), entry, f.Same(local, f.StoredIn(entry)))
}

// Conditional is the argument of a template that acts on the entries base which meet a condition.
type Conditional struct {
	*Spec
	Condition string
}

// Where pairs the spec with a condition.
func (s *Spec) Where(condition string) Conditional { return Conditional{s, condition} }
