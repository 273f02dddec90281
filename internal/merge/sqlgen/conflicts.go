package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// What keeps and reads couplet.conflicting_cells, which has handles and values as text. A row of it is called conflict.

// EntriesAndRows joins the entries base to the rows target that the function differences compares, less the join's condition.
func (s *Spec) EntriesAndRows() string {
	return fmt.Sprintf("%s() base\n    FULL JOIN %s target", s.Function("base"), s.Target.SQL())
}

// Conflicting is a spec whose differences are only those of the rows that have a conflict.
type Conflicting struct{ *Spec }

// Conflicting narrows the spec to those rows.
func (s *Spec) Conflicting() Conflicting { return Conflicting{s} }

// EntriesAndRows fetches each entry by the index, whatever the planner's estimates.
func (c Conflicting) EntriesAndRows() string {
	return fmt.Sprintf("(SELECT DISTINCT handle FROM couplet.conflicting_cells WHERE couple_id = %d) conflict\n"+
		"    CROSS JOIN LATERAL (SELECT * FROM %s base WHERE %s OFFSET 0) base\n    JOIN %s target", c.ID, c.Base(), c.HasConflict("base"), c.Target.SQL())
}

// HasConflict is true where the row conflict is about an entry.
func (l *Layout) HasConflict(entry string) string {
	return fmt.Sprintf("(%s) = (%s)", columns(entry, l.Locator()), list(l.conflictHandle()))
}

// conflictHandle lists the parts of the handle of the row conflict, in their types.
func (l *Layout) conflictHandle() (parts []string) {
	for i, f := range l.Locator() {
		parts = append(parts, fmt.Sprintf("conflict.handle[%d]::%s", i+1, f.Type.Plain))
	}
	return parts
}

// HasOverride is true where a planned row has a cell that keeps a local edit.
func (s *Spec) HasOverride(row string) string {
	return fmt.Sprintf("(%s.blocked OR %s)", row, anyVerdict("override", row, s.Cells()))
}

// LocalAfter is, as text, what an overridden cell of the row plan has once that is applied. A trigger may have changed it.
func (s *Spec) LocalAfter(f Field) string {
	before := fmt.Sprintf("plan.before[%d]", s.Position(f))
	if !s.Observed() {
		return before
	}
	return fmt.Sprintf("CASE WHEN target.xmin IS NULL THEN %s ELSE %s END", before, f.TextIn("target"))
}

// DiffersAsText is [Field.Differs] for two texts of the cell that "column" names.
func (s *Spec) DiffersAsText(a, b string) string {
	return byColumn(slices.DeleteFunc(s.Cells(), func(f Field) bool { return !f.Spelled }), a+" IS DISTINCT FROM "+b, func(f Field) string {
		return f.Differs(a+"::"+f.Type.Plain, b+"::"+f.Type.Plain)
	})
}

// byColumn chooses an expression by the cell that "column" names.
func byColumn(cells []Field, otherwise string, then func(Field) string) string {
	if len(cells) == 0 {
		return otherwise
	}
	cases := each(cells, func(f Field) string { return "WHEN " + f.Label() + " THEN " + then(f) })
	return `CASE "column" ` + strings.Join(cases, lineBreak) + " ELSE " + otherwise + " END"
}

// CarryConflicts returns the statement that gives the conflicts of previous the spec's handle, column names and time zone.
// It reads the base table of previous, which must be followed to today's target and its types.
func (s *Spec) CarryConflicts(previous *Layout) string {
	var cells []Field
	for _, f := range previous.Cells() {
		if s.Cell(f.current()) != nil {
			cells = append(cells, f)
		}
	}
	handle := each(s.Locator(), func(f Field) string {
		if old := previous.predecessor(f); old != nil {
			return old.Of("base")
		}
		return "NULL"
	})
	paths := "NULL"
	for _, f := range cells {
		if f.Merge != "" {
			paths = fmt.Sprintf(`CASE WHEN couplet.is_within("column", %[1]s) THEN %[2]s || substr("column", length(%[1]s) + 1) ELSE %[3]s END`,
				f.Label(), sqltext.Literal(f.current()), paths)
		}
	}
	name := byColumn(cells, paths, func(f Field) string { return sqltext.Literal(f.current()) })
	from := fmt.Sprintf("conflict JOIN %s base ON %s WHERE %s IS NOT NULL", previous.Base(), previous.HasConflict("base"), name)
	return previous.rewriteConflicts(handle, name, cells, func(_ Field, value string) string { return value }, from)
}

// convertConflicts returns the statement that makes the conversions in the conflicts.
func (l *Layout) convertConflicts(conversions []Conversion) string {
	convert := func(f Field, value string) string {
		if i := slices.IndexFunc(conversions, func(c Conversion) bool { return c.From.Name() == f.Name() }); i >= 0 {
			// The values are not all in the base, so any of them may fail to convert.
			c := conversions[i]
			c.Lossy = true
			return c.Of(value)
		}
		return value
	}
	handle := l.conflictHandle()
	for i, f := range l.Locator() {
		handle[i] = convert(f, handle[i])
	}
	return l.rewriteConflicts(handle, `"column"`, l.Cells(), convert, "conflict")
}

// rewriteConflicts calls couplet.rewrite_conflicts with a query on from. Convert is given each value of the cells, in its type.
func (l *Layout) rewriteConflicts(handle []string, name string, cells []Field, convert func(Field, string) string, from string) string {
	text := func(value string) string { return "(" + value + `)::text COLLATE "default"` }
	values := each([]string{"conflict.local", "conflict.earlier"}, func(value string) string {
		return byColumn(cells, value, func(f Field) string { return text(convert(f, value+"::"+f.Type.Plain)) })
	})
	query := fmt.Sprintf("SELECT %s, %s, %s, changed_at, run_id FROM %s", textArray(each(handle, text)), name, list(values), from)
	return fmt.Sprintf("SELECT couplet.rewrite_conflicts(%d, %s);\n", l.ID, sqltext.Literal(query))
}
