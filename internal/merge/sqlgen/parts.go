package sqlgen

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// A cell with the setting merge is first decided whole, as if local edits always lasted.
// If it has one, couplet.merge_cell then decides each of its parts: its keys, or its elements.

// checkMerge refuses the setting merge where a column cannot have it.
func (r *resolver) checkMerge(m config.Mapping, synced []config.Mapping) {
	column := r.Table.Column(m.Column)
	if m.Merge == "" || column == nil {
		return
	}
	t := column.Type
	alike := slices.IndexFunc(synced, func(other config.Mapping) bool { return pathIn(m.Column, other.Column) != "" })
	switch {
	case slices.Contains(r.Config.Handle, m.Column):
		r.problemf(m.Line, "%q is in the handle, which is matched whole; take merge out", m.Column)
	case m.Merge == config.MergeKeys && mergeFor(t) != m.Merge:
		r.problemf(m.Line, "merge: keys needs a jsonb column, and %q is %s; take merge out, or use merge: set for an array", m.Column, t.Declared)
	case mergeFor(t) != m.Merge:
		r.problemf(m.Line, "merge: set needs an array column other than box[], and %q is %s; take merge out, or use merge: keys for jsonb", m.Column, t.Declared)
	case alike >= 0:
		r.problemf(m.Line, "the column %q is spelled like a part of %q; rename it, or take merge out", synced[alike].Column, m.Column)
	}
}

// mergeFor is the value of merge that a type can have, if any. Only a box[] does not separate its elements with commas.
func mergeFor(t catalog.Type) config.Merge {
	switch {
	case t.Builtin == "jsonb":
		return config.MergeKeys
	case strings.HasSuffix(t.Plain, "[]") && t.Builtin != "_box":
		return config.MergeSet
	}
	return ""
}

// pathIn is what a path has after the name of a column, or empty if it is no path into that column.
func pathIn(column, path string) string {
	if rest, ok := strings.CutPrefix(path, column); ok && strings.IndexAny(rest, ".[") == 0 {
		return rest
	}
	return ""
}

// IsWithin reports whether a path is another or leads through it, as couplet.is_within does.
func IsWithin(path, outer string) bool { return path == outer || pathIn(outer, path) != "" }

// quotedPart matches what couplet.quote_part gives.
const quotedPart = `([-\w\x{80}-\x{10ffff}]+|"([^"\\]|\\.)*")`

var paths = map[config.Merge]*regexp.Regexp{
	config.MergeKeys: regexp.MustCompile(`^(\.` + quotedPart + `)+$`),
	config.MergeSet:  regexp.MustCompile(`^\[` + quotedPart + `\]$`),
}

// CheckColumn refuses a name that is neither a synced column's nor spelled as the path of a part of one.
func (r *Runtime) CheckColumn(name string) error {
	if slices.Contains(r.Synced, name) {
		return nil
	}
	for _, f := range r.Cells {
		switch path := pathIn(f.Column, name); {
		case path == "" || f.Merge == "":
		case paths[f.Merge].MatchString(path):
			return nil
		default:
			return config.Errorf(0, "%q is not the path of a part of %q; spell it as couplet overrides does", name, f.Column)
		}
	}
	return config.Errorf(0, "the couple syncs no column %q%s", name, names.DidYouMean(name, r.Synced))
}

// MergedInParts are the cells with the setting merge.
func (l *Layout) MergedInParts() []Field {
	return l.fields(func(f Field) bool { return f.Merge != "" })
}

// Parts is the plan's column for what becomes of the parts of the cell. It is empty for a cell that is one value.
func (f Field) Parts() string {
	if f.Merge == "" {
		return ""
	}
	return f.named("parts")
}

// PartsIn is Parts in a planned row, ready for the name of one of its attributes.
func (f Field) PartsIn(row string) string { return "(" + qualify(row, f.Parts()) + ")" }

// AsCell is a value of the field as the functions on parts take it.
func (f Field) AsCell(value string) string { return asText("("+value+")", f) }

// Planned is what a planned row writes to the cell.
func (f Field) Planned(row string) string {
	if f.Merge == "" {
		return f.Of(row)
	}
	return fmt.Sprintf("CASE WHEN %[1]s.verdict IS NULL THEN %[2]s ELSE %[1]s.value::%[3]s END", f.PartsIn(row), f.Of(row), f.Type.Plain)
}

// VerdictOnEdit is the verdict of a planned row's cell, but is blocked or override if any part has that, even though others are written.
func (f Field) VerdictOnEdit(row string) string {
	if f.Merge == "" {
		return qualify(row, f.Verdict())
	}
	return fmt.Sprintf("CASE WHEN %[1]s.blocked IS NOT NULL THEN 'blocked' WHEN %[1]s.overridden THEN 'override' ELSE %[2]s END", f.PartsIn(row), qualify(row, f.Verdict()))
}

// hasEditedParts is true where the cell of the row target differs from an entry's in more than order, or than what a trigger made of it.
func (f Field) hasEditedParts(entry string) string {
	return fmt.Sprintf("couplet.has_edited_parts('%s', %s, %s, %s)", f.Merge, f.AsCell(f.Of(entry)), f.TextIn("target"), f.AsCell(f.Left(entry)))
}

// MergeCell is the plan's call of couplet.merge_cell.
func (s *Spec) MergeCell(f Field) string {
	stored := fmt.Sprintf("CASE WHEN entry.rewritten THEN %s ELSE %s END", f.StoredIn("entry"), f.Of("base"))
	arguments := []string{
		sqltext.Literal(string(f.Merge)), f.Label(), f.AsCell(f.Of("base")), f.AsCell(f.Of("upstream")), f.TextIn("target"), f.AsCell(stored),
		"adopting => " + f.adopting(), "released => " + s.ReleasedPaths(f, "entry"),
	}
	if f.Retyped {
		arguments = append(arguments, "may_fill => "+f.hasNotLostBase("entry"))
	}
	if f.LocalEdits != config.Keep {
		arguments = append(arguments, "until_changed => true")
	}
	if f.LocalEdits == config.Overwrite {
		arguments = append(arguments, "overwrite => NOT run.options.release AND ("+s.arrived()+")")
	}
	return "couplet.merge_cell(" + list(arguments) + ")"
}

// ReleasedPaths lists the paths that this run releases in a cell of a selected entry. It is NULL if the run is no release.
func (s *Spec) ReleasedPaths(f Field, entry string) string {
	return fmt.Sprintf("couplet.released_paths(run.options, %s, %s)", s.HandleText(entry), f.Label())
}
