package sqlgen

import (
	"fmt"
	"slices"
)

// MayBeRestored reports whether a row that counts as deleted locally can come back with the cells that it had.
func (s *Spec) MayBeRestored() bool { return s.TargetWhere != "" && len(s.Cells()) > 0 }

// HandleInUse is true where any row of the target has the entry's handle, whether or not it meets target_where.
func (l *Layout) HandleInUse(entry string) string {
	return "EXISTS (SELECT FROM " + l.Target.SQL() + " target WHERE " + l.HasHandle("target", entry) + ")"
}

// LeftInPlan is what Couplet left in a cell of the row plan, which the target lacks.
func (s *Spec) LeftInPlan(f Field) string {
	position := 1 + slices.IndexFunc(s.Cells(), func(other Field) bool { return other.Name() == f.Name() })
	return fmt.Sprintf("(plan.left_there[%d]::%s%s)", position, f.Type.Plain, f.collate())
}

// Outdated is true where the cell of the row target is as Couplet left it, and the entry base has another value.
func (s *Spec) Outdated(f Field) string {
	return allOf([]string{f.Same(f.In("target"), f.StoredIn("base")), f.Differs(f.StoredIn("base"), f.Of("base"))})
}
