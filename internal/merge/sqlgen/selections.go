package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// Conditions that pick the entries b which need a second look although upstream did not change them.

// Drifted is true where a column that upstream overwrites was edited.
func (s *Spec) Drifted() string {
	edited := each(s.Overwritten(), func(f Field) string {
		return "(" + s.Yields(f) + ") IS NOT TRUE AND " + f.Edited("t", "b")
	})
	return "EXISTS (SELECT FROM " + s.Target.SQL() + " t" + s.JoinPeers("t") + " WHERE " + s.Locates("t", "b") + " AND " + anyOf(edited) + ")"
}

// Repointed is true where the lookup gives another value than it last did.
func (l Lookup) Repointed() string {
	return fmt.Sprintf("EXISTS (SELECT FROM %s WHERE %s AND NOT %s)", l.Parents(), l.Finds(l.Alias(), "b"), l.Value.Same(l.Found(), l.Value.Of("b")))
}

// Departs is true where the row is absent or has an edited cell.
func (s *Spec) Departs() string {
	edited := each(s.Cells(), func(f Field) string { return f.Edited("t", "b") })
	return "NOT EXISTS (SELECT FROM " + s.Target.SQL() + " t WHERE " + s.Locates("t", "b") + " AND NOT " + anyOf(edited) + ")"
}

// Selected is true where the options of a release pick the entry.
func (s *Spec) Selected(entry string) string {
	var one, listed []string
	for i, f := range s.Locator() {
		one = append(one, fmt.Sprintf("%s = (run.options #>> '{release,handle,%d}')::%s", f.Of(entry), i, f.Type.Plain))
		listed = append(listed, fmt.Sprintf("(h.cells ->> %d)::%s", i, f.Type.Plain))
	}
	return fmt.Sprintf(`(run.options #> '{release,handle}' IS NULL OR %s)
          AND (run.options #> '{release,handles}' IS NULL OR (%s) IN (SELECT %s FROM jsonb_array_elements(run.options #> '{release,handles}') h (cells)))
          AND (NOT run.options ? 'scope' OR couplet.in_scope(%s.slice::jsonb, run.options -> 'scope'))`,
		allOf(one), columns(entry, s.Locator()), strings.Join(listed, ", "), entry)
}

// Contrast lists each cell's name, its value in a row of the target, and its value in an entry. Either of those may be empty, for none.
func (s *Spec) Contrast(row, entry string) string {
	return "ARRAY[" + strings.Join(each(s.Cells(), func(f Field) string {
		before, after := "NULL", "NULL"
		if row != "" {
			before = f.In(row)
		}
		if entry != "" {
			after = f.Of(entry)
		}
		return fmt.Sprintf("[%s, %s::text, %s::text]", f.Label(), before, after)
	}), ", ") + "]::text[]"
}

// Changed is Contrast for the cells in which two entries differ.
func (s *Spec) Changed(old, entry string) string {
	return strings.Join(each(s.Cells(), func(f Field) string {
		return fmt.Sprintf("CASE WHEN NOT %s THEN ARRAY[[%s, %s::text, %s::text]] END", f.Same(f.Of(old), f.Of(entry)), f.Label(), f.Of(old), f.Of(entry))
	}), " || ")
}

// LocalSlice is the slice of a local row, as far as the target has the scope's columns.
func (s *Spec) LocalSlice(row string) string {
	var pairs []string
	for _, f := range s.Synced() {
		if slices.Contains(s.Scope, f.From) {
			pairs = append(pairs, sqltext.Literal(f.From), f.In(row))
		}
	}
	return "jsonb_build_object(" + strings.Join(pairs, ", ") + ")"
}

// Shown are the fields that describe an upstream row to a person.
func (s *Spec) Shown() []Field {
	return slices.Concat(s.Synced(), s.fields(func(f Field) bool { return f.Role == RoleKey }))
}

// Caption names a field among Shown.
func (f Field) Caption() string {
	return sqltext.Ident(sqltext.Fit(strings.TrimSuffix(f.Column+"."+f.Part, ".")))
}
