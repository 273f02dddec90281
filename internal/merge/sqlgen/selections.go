package sqlgen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// Conditions that pick entries base, and what describes a row to a person.

// OverwrittenCellEdited is true where a column that upstream overwrites was edited.
func (s *Spec) OverwrittenCellEdited() string {
	edited := each(s.Overwritten(), func(f Field) string { return "(" + s.Yields(f) + ") IS NOT TRUE AND " + f.Edited("base") })
	return fmt.Sprintf("EXISTS (SELECT FROM %s target%s WHERE %s AND %s)", s.Target.SQL(), s.JoinPeers(), s.Locates("target", "base"), anyOf(edited))
}

// PickedHandle lists, in the handle's types, the parts of the JSON array pick.handle.
func (s *Spec) PickedHandle() string {
	return s.picked(func(_ Field, part string) string { return part })
}

func (s *Spec) picked(convert func(Field, string) string) string {
	var parts []string
	for i, f := range s.Locator() {
		parts = append(parts, convert(f, fmt.Sprintf("(pick.handle ->> %d)::%s", i, f.Type.Plain)))
	}
	return list(parts)
}

func (s *Spec) among(handle, picked, handles string) string {
	return fmt.Sprintf("(%s) IN (SELECT %s FROM jsonb_array_elements(%s) pick (handle))", handle, picked, handles)
}

// Among is true where a JSON array of handles has the entry's.
func (s *Spec) Among(handles string) string {
	return s.among(columns("base", s.Locator()), s.PickedHandle(), handles)
}

// TargetAmong is Among for the row target.
func (s *Spec) TargetAmong(handles string) string {
	cells := each(s.Locator(), func(f Field) string { return f.ColumnIn("target") + cmp.Or(f.toColumn(), f.toField()) })
	return s.among(list(cells), s.picked(Field.asColumn), handles)
}

// Selected is true where the options of a release pick the entry.
func (s *Spec) Selected() string {
	return "((run.options).handles IS NULL OR " + s.Among("(run.options).handles") + ")" +
		" AND ((run.options).scope IS NULL OR couplet.in_scope(base.slice::jsonb, (run.options).scope))"
}

// Released is true where this run is a release of a cell of a selected entry.
func (s *Spec) Released(f Field, entry string) string {
	if f.Merge != "" {
		return s.ReleasedPaths(f, entry) + " <> '{}'"
	}
	return fmt.Sprintf("couplet.releases(run.options, %s, %s)", s.HandleText(entry), f.Label())
}

// ReleasesRow is true where this run is a release of the whole of a selected entry.
func (s *Spec) ReleasesRow() string {
	return fmt.Sprintf("couplet.releases_row(run.options, %s)", s.HandleText("base"))
}

// ReleasesExclusion is true for a selected entry, unless its picks are only of other things.
func (s *Spec) ReleasesExclusion() string {
	return fmt.Sprintf("(run.options.picks -> %s::text -> 'exclusion')::boolean IS NOT FALSE", s.HandleText("base"))
}

// SelectedAndEdited is Selected for a row that is absent or has an edited cell.
func (s *Spec) SelectedAndEdited() string {
	return fmt.Sprintf("%s%sAND NOT EXISTS (SELECT FROM %s target WHERE %s AND NOT %s)", s.Selected(), lineBreak,
		s.Target.SQL(), s.Locates("target", "base"), anyOf(each(s.Cells(), func(f Field) string { return f.Edited("base") })))
}

// JustLeft is true where the planned departures say that upstream no longer has the row.
func (s *Spec) JustLeft() string {
	return fmt.Sprintf("base.ctid = ANY (ARRAY(SELECT entry FROM pg_temp.couplet_departures departure WHERE couple_id = %d AND was <> 'held' AND state IS DISTINCT FROM was)) AND %s",
		s.ID, live("base"))
}

// HeldByAll is true where the row has left the upstream of every couple on the target.
func (s *Spec) HeldByAll() string {
	return "base.state = 'held' AND (" + anyLive(s.Peers) + ") IS NOT TRUE"
}

// Expiring is true where retain is about to take the row out of the stream table.
func (s *Spec) Expiring() string {
	return fmt.Sprintf("%s AND EXISTS (SELECT FROM %s(run.expired) upstream WHERE %s)", live("base"), s.Function("expiring"), s.Matches("upstream", "base"))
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
