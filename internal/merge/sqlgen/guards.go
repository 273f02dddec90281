package sqlgen

import (
	"cmp"
	"slices"

	"github.com/couplet-db/couplet/internal/config"
)

// guardFunctions give the guards the rows that they count and show.
func (s *Spec) guardFunctions() []function {
	hasCells, keepsEdits := len(s.Cells()) > 0, len(s.LastingOverrides()) > 0
	return []function{
		{"respelled", "", "TABLE (handle text[], leaving text, arriving text)", inlined, slices.ContainsFunc(s.Identity(), Field.hasSpelling)},
		{"emptied_cells", "", "TABLE (slice text, handle text[], name text, before text, after text)", inlined, hasCells},
		{"kept_cells", "text", "TABLE (slice text)", inlined, hasCells},
		step("detect_emptied_target", true),
		step("update_accepted", keepsEdits),
		{"count_overrides", "double precision, boolean", "TABLE (slice text, name text, edited bigint, total bigint)", procedure, keepsEdits},
	}
}

// mayBeString also holds for an extension's type, such as citext.
func (f Field) mayBeString() bool {
	return slices.Contains([]string{"text", "varchar", "bpchar", "name", ""}, f.Type.Builtin) && f.Enum == nil
}

// TextOf is the field in a row of Couplet's tables, as text.
func (f Field) TextOf(row string) string { return asText(f.Of(row), f) }

// Filled is true where the field is neither NULL nor the empty string, and otherwise false.
func (f Field) Filled(row string) string {
	if f.mayBeString() {
		return "coalesce(" + f.TextOf(row) + " <> '', false)"
	}
	return f.Of(row) + " IS NOT NULL"
}

// delivered is true where the row delta has a value for the cell, or a whole key for its lookup.
func (s *Spec) delivered(f Field) string {
	if l := s.LookupOf(f); l != nil {
		return allOf(each(l.Keys, func(key Field) string { return key.Filled("delta") }))
	}
	return f.Filled("delta")
}

// Emptied is true where the row base has a value for the cell, and the row delta has none.
func (s *Spec) Emptied(f Field) string { return f.Filled("base") + " AND NOT " + s.delivered(f) }

// Kept is true where both have one.
func (s *Spec) Kept(f Field) string { return f.Filled("base") + " AND " + s.delivered(f) }

// AnyEmptied is true where Emptied is for any cell.
func (s *Spec) AnyEmptied() string { return anyOf(each(s.Cells(), s.Emptied)) }

// AdoptingAnyValue are the cells in which adoption replaces a local value.
func (s *Spec) AdoptingAnyValue() []Field {
	return slices.DeleteFunc(s.Cells(), func(f Field) bool { return !f.adoptsAnyValue() })
}

// AdoptedAsLocal are the cells for which the configuration states that adoption keeps a local value.
func (s *Spec) AdoptedAsLocal() []Field {
	return slices.DeleteFunc(s.Cells(), func(f Field) bool { return f.Adopt != config.AdoptLocal })
}

// LastingOverrides is Overrides without the cells that upstream overwrites.
func (s *Spec) LastingOverrides() []Override {
	return slices.DeleteFunc(s.Overrides(), func(o Override) bool { return o.LocalEdits == config.Overwrite })
}

// hasSpelling leaves out a lookup's key: the row follows its parent, whose own couple guards the spelling.
func (f Field) hasSpelling() bool { return f.Role == RoleHandle && f.mayBeString() }

// FoldedIdentity lists the identity of a row, regardless of case and surrounding space.
func (s *Spec) FoldedIdentity(row string) string {
	return list(each(s.Identity(), func(f Field) string {
		if f.hasSpelling() {
			return "couplet.fold_spelling(" + f.TextOf(row) + ")"
		}
		return f.Of(row)
	}))
}

// IdentityText is the identity of a row as an array.
func (s *Spec) IdentityText(row string) string {
	return textArray(each(s.Identity(), func(f Field) string { return f.TextOf(row) }))
}

// IdentityNames is an array of the names by which a person knows the parts of the identity.
func (s *Spec) IdentityNames() string {
	return labels(each(s.Identity(), func(f Field) string { return cmp.Or(f.Part, f.Column) }))
}
