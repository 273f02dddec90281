package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// PlanTable is the working table of what to do with each row of the delta.
func (s *Spec) PlanTable() string { return fmt.Sprintf("pg_temp.couplet_plan_%d", s.ID) }

// PlanColumns defines the plan table, in the order in which the function plan fills it.
func (s *Spec) PlanColumns() string {
	columns := []string{
		"action couplet.action, reason text, blocked boolean",
		"table_oid oid, row_ctid tid, row_xmin xid, was text, has_entry boolean, waited boolean, changed boolean, slice text, base_slice text",
		"source_row " + s.sourceRowType(), "before text[]", definitions(s.Fields),
	}
	columns = append(columns, each(s.Written(), func(f Field) string { return f.Verdict() + " couplet.verdict" })...)
	columns = append(columns, each(s.MergedInParts(), func(f Field) string { return f.Parts() + " couplet.merged_cell" })...)
	if s.MayCollide() {
		columns = append(columns, "has_local_id boolean, peer_collides boolean")
	}
	if s.MayBeRestored() {
		columns = append(columns, "left_there text[]")
	}
	if len(s.Uniques()) > 0 {
		columns = append(columns, "position integer")
	}
	if len(s.SelfLookups()) > 0 {
		columns = append(columns, "turn integer DEFAULT 0, provisional boolean, written boolean DEFAULT false")
	}
	return list(append(columns, "in_conflict boolean DEFAULT false"))
}

// Planned is the plan as a relation. Where the condition says that this is a first load, that has every row of the stream table.
func (s *Spec) Planned(firstLoad string) string {
	if !s.IndexFindsDuplicates() {
		return s.PlanTable()
	}
	read := append([]string{"ctid, action, reason, blocked, changed, before, source_row"}, each(s.Inputs(), Field.Name)...)
	given := append([]string{"'(0,1)', 'insert', NULL, false, true, NULL, source_row"}, read[1:]...)
	for _, name := range slices.Concat(each(s.Restorable(), Field.Name), each(s.Written(), Field.Verdict), each(s.MergedInParts(), Field.Parts)) {
		read, given = append(read, name), append(given, "NULL")
	}
	return fmt.Sprintf("(SELECT %s FROM %s%sUNION ALL SELECT %s%[3]sFROM %[5]s() WHERE %s)",
		list(read), s.PlanTable(), lineBreak, list(given), s.Function("upstream"), firstLoad)
}

// ToWrite selects what an update needs of a planned row. A verdict becomes true if the cell is written, and its value is otherwise NULL.
func (s *Spec) ToWrite() string {
	selected := []string{"table_oid, row_ctid, row_xmin"}
	for _, f := range s.fields(func(f Field) bool {
		return f.Role == RoleHandle || f.Role == RoleExtra || f.Role == RoleValue && f.InHandle
	}) {
		selected = append(selected, f.Name())
	}
	for _, f := range s.Written() {
		selected = append(selected, fmt.Sprintf("%[1]s = 'write' AS %[1]s, CASE %[1]s WHEN 'write' THEN %[2]s END AS %[3]s", f.Verdict(), f.Planned(""), f.Name()))
	}
	return list(selected)
}

// Inserted lists what an insert gives the synced columns.
func (s *Spec) Inserted() string {
	return list(each(s.Synced(), func(f Field) string { return f.Assigned(f.Of("plan")) }))
}

// Noted are the fields whose cells the plan's array before has.
func (s *Spec) Noted() []Field {
	noted := s.Written()
	for _, w := range s.OnWrite {
		noted = append(noted, w.Field)
	}
	return noted
}

// Position is a field's place in the plan's array before.
func (s *Spec) Position(f Field) int {
	return 1 + slices.IndexFunc(s.Noted(), func(other Field) bool { return other.Name() == f.Name() })
}

// BeforeValues is the plan's array before: as text, the cells of the target that a write could change.
func (s *Spec) BeforeValues() string {
	return "CASE WHEN target.xmin IS NOT NULL THEN " + textArray(each(s.Noted(), func(f Field) string {
		if f.Role == RoleExtra || s.Observed() {
			return f.TextIn("target")
		}
		return fmt.Sprintf("CASE WHEN NOT (%s) THEN %s END", f.identical(f.In("target"), f.Of("upstream")), f.TextIn("target"))
	})) + " END"
}

// Before is what the cell held when the row plan was made by missing.set, which notes every cell.
func (s *Spec) Before(f Field) string {
	return fmt.Sprintf("plan.before[%d]::%s", s.Position(f), f.Type.Plain)
}

// JournalReadsTarget reports whether the plan alone cannot say what a write left in the target.
func (s *Spec) JournalReadsTarget() bool { return s.Observed() || len(s.OnInsert) > 0 }

// NewValue is a cell as text: what the row target has, if that was joined, and otherwise what the row plan has.
func (s *Spec) NewValue(f Field) string {
	if !s.Observed() {
		return f.Planned("plan") + "::text"
	}
	return fmt.Sprintf("CASE WHEN target.xmin IS NULL THEN %s::text ELSE %s END", f.Planned("plan"), f.TextIn("target"))
}

// IsPlannedVersion is true where the row target is the one that the row plan was made for, and has not changed since.
func (s *Spec) IsPlannedVersion() string {
	if s.Table.Kind == "p" { // A ctid would be looked up in every partition.
		return s.Locates("target", "plan") + " AND target.xmin = plan.row_xmin"
	}
	return "target.ctid = plan.row_ctid AND target.tableoid = plan.table_oid AND target.xmin = plan.row_xmin"
}

// facts are the arguments of couplet.decide, which is the merge rule. Those that are empty take their defaults.
type facts struct {
	agrees, changed, edited, adopting, vacant, overwrite string
	untilChanged, yields, parentGone, absent, releasing  string
}

func (a facts) String() string {
	var lines []string
	for _, line := range [][]string{
		{"agrees", a.agrees, "changed", a.changed},
		{"edited", a.edited},
		{"adopting", a.adopting, "vacant", a.vacant, "overwrite", a.overwrite, "until_changed", a.untilChanged, "absent", a.absent, "releasing", a.releasing},
		{"yields", a.yields},
		{"parent_gone", a.parentGone},
	} {
		var given []string
		for pair := range slices.Chunk(line, 2) {
			if pair[1] != "" {
				given = append(given, pair[0]+" => "+pair[1])
			}
		}
		if given != nil {
			lines = append(lines, strings.Join(given, ", "))
		}
	}
	return strings.Join(lines, ",\n                    ")
}

// Decide gives the arguments of couplet.decide for a field of a row that upstream has.
func (s *Spec) Decide(f Field) fmt.Stringer {
	local, old, now := f.In("target"), f.Of("base"), f.Of("upstream")
	if f.Role == RoleRestore {
		// Upstream's value is the one from before missing.set, and the base is what that left.
		return facts{
			agrees: f.Same(local, now), changed: "entry.undo AND NOT run.options.release", edited: f.Differs(local, f.StoredIn("entry")),
			absent: "target.xmin IS NULL OR entry.undo IS NOT TRUE",
		}
	}
	a := facts{
		agrees: f.Same(local, now), changed: f.Differs(old, now), edited: f.differsFromBase("base", "entry"),
		adopting: f.adopting(), vacant: f.Vacant("entry"), overwrite: s.Released(f, "entry"),
		absent: "target.xmin IS NULL", releasing: "run.options.release",
	}
	if f.Spelled {
		respelled := fmt.Sprintf("(%[1]s = %[3]s AND %[2]s = %[3]s AND %[6]s NOT IN (%[5]s, %[4]s))",
			local, old, now, f.spelling(local), f.spelling(old), f.spelling(now))
		a.agrees, a.changed = a.agrees+" AND "+respelled+" IS NOT TRUE", a.changed+" OR "+respelled
	}
	if l := s.LookupOf(f); l != nil {
		unresolved := l.Unresolved("upstream", "upstream")
		a.agrees, a.changed = a.agrees+" AND NOT "+unresolved, a.changed+" OR "+unresolved
		a.parentGone = fmt.Sprintf("%s IS NOT NULL AND %s IS NULL AND NOT EXISTS (SELECT FROM %s parent WHERE %s)",
			now, l.Found(), l.Parent.SQL(), f.Equals("parent."+sqltext.Ident(l.Take), now))
	}
	if len(s.Sharing(f)) > 0 {
		// A release also plans rows that have left upstream, in which any other couple comes first.
		a.yields = s.Yields(f) + " OR NOT " + live("base") + " AND " + anyLive(s.Sharing(f))
	}
	switch {
	case f.Merge != "":
		a.overwrite = "" // MergeCell says which local edits end.
	case f.LocalEdits == config.UntilChanged:
		a.untilChanged = "true"
	case f.LocalEdits == config.Overwrite:
		a.untilChanged, a.overwrite = "true", fmt.Sprintf("CASE WHEN run.options.release THEN %s ELSE %s END", a.overwrite, s.arrived())
	}
	return a
}

func (f Field) adopting() string { return "base.state IS NULL OR " + f.Unset("entry") }

// arrived is true where upstream has said a row anew, which reverts local edits in its overwrite columns.
func (s *Spec) arrived() string {
	switch {
	case s.RevertsLocalEdits() && s.Sliced():
		return fmt.Sprintf("delta.slice IN (SELECT %s FROM %s)", s.SliceOfSource(), s.SlicesTable())
	case s.RevertsLocalEdits():
		return "true"
	case s.Delta:
		return "compared.changed OR delta.source_row > run.seen"
	}
	return "compared.changed"
}

// DecideSet is Decide for a row that has left upstream, for which missing.set gives the values.
func (s *Spec) DecideSet(f Field) fmt.Stringer {
	a := facts{agrees: "false", changed: "false", edited: "false"}
	if s.SetOf(f) != nil {
		a.agrees, a.changed = f.Same(f.In("target"), f.Of("upstream")), "true"
	}
	if f.Role != RoleRestore && f.LocalEdits != config.Overwrite {
		a.edited = f.Edited("base")
	}
	if f.Role != RoleRestore && len(s.Sharing(f)) > 0 {
		a.yields = anyLive(s.Sharing(f))
	}
	return a
}

// SetOf returns the assignment that missing.set has for a field, or nil.
func (s *Spec) SetOf(f Field) *Write {
	if i := slices.IndexFunc(s.Set, func(w Write) bool { return w.Name() == f.Name() }); i >= 0 {
		return &s.Set[i]
	}
	return nil
}

// ChangedBySet is true where missing.set, or a trigger that it fired, changed a cell that had no local edit.
func (s *Spec) ChangedBySet(f Field) string {
	return fmt.Sprintf("plan.%s IN ('write', 'keep') AND %s", f.Verdict(), f.Differs(f.In("target"), s.Before(f)))
}

// anyVerdict is true where one of the fields of a planned row has the verdict.
func anyVerdict(verdict, row string, fields []Field) string {
	if len(fields) == 0 {
		return "false"
	}
	return "'" + verdict + "' IN (" + list(each(fields, func(f Field) string {
		if verdict == "write" {
			return qualify(row, f.Verdict())
		}
		return f.VerdictOnEdit(row)
	})) + ")"
}

// AllAgree is true where the target has upstream's value in every cell of a planned row.
func (s *Spec) AllAgree() string {
	return allOf(each(s.Cells(), func(f Field) string { return f.Verdict() + " = 'keep'" }))
}

// AwaitsParent is true for a planned row that needs a parent which is still to be written.
func (s *Spec) AwaitsParent(row string) string {
	return anyOf(each(s.SelfLookups(), func(l Lookup) string { return l.Unresolved(row, row) }))
}

// SelfLookupCells are the cells whose parent may be written after the row itself.
func (s *Spec) SelfLookupCells() []Field {
	return slices.DeleteFunc(s.Cells(), func(f Field) bool { l := s.LookupOf(f); return l == nil || !l.Self })
}

// MayPrecedeParent reports whether a row can be written before the parents that it has in the same table.
func (s *Spec) MayPrecedeParent() bool {
	return !slices.ContainsFunc(s.SelfLookups(), func(l Lookup) bool { return s.Table.Column(l.Value.Column).NotNull })
}

// InsertOrder is the order of the handle. Text is sorted by its bytes, which is much faster and near enough to the index's order.
func (s *Spec) InsertOrder() string {
	return list(each(s.Locator(), func(f Field) string {
		if f.Type.Builtin == "text" || f.Type.Builtin == "varchar" {
			return f.Name() + ` COLLATE "C"`
		}
		return f.Name()
	}))
}

// OrdersByFile reports whether a delta can have the rows of several files.
func (s *Spec) OrdersByFile() bool { return s.Delta && !s.Stream.Snapshot }
