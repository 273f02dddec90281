package couple

import (
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/sqltext"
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
	var parts []string
	for i, f := range s.Locator() {
		parts = append(parts, fmt.Sprintf("%s = (options #>> '{release,handle,%d}')::%s", f.Of(entry), i, f.Type.Plain))
	}
	return fmt.Sprintf("(options #> '{release,handle}' IS NULL OR %s) AND (NOT options ? 'scope' OR couplet.in_scope(%s.slice::jsonb, options -> 'scope'))",
		allOf(parts), entry)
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
