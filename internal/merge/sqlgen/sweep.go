package sqlgen

import (
	"fmt"
)

// What the shortcuts of sweep.sql.tmpl need.

// Sweeps reports whether a changed row that nobody has edited can be updated without a plan, and before its turn.
// With another unique index it cannot: a clash with that row is judged by its place in the plan.
func (s *Spec) Sweeps() bool {
	return s.Derived && s.UniqueHandle() && !s.Rewrites && len(s.Cells()) > 0 && len(s.Lookups)+len(s.Uniques()) == 0 && s.Config.MaxUpdate == nil
}

// SweepsAway reports whether a row that left and that nobody has edited can be deleted without an entry.
func (s *Spec) SweepsAway() bool {
	return s.Derived && s.UniqueHandle() && s.Deletes() && len(s.HandleLookups()) == 0 && s.Table.Kind == "r"
}

// CountsTwins reports whether the search for a new handle's twins reads the whole stream table, for values that can be hashed.
func (s *Spec) CountsTwins() bool {
	identity := s.Identity()
	return !s.Indexed && !s.Config.Distinct && len(identity) == 1 && exact(identity[0].Type)
}

// Predecessors holds the removed rows that the merge has still to deal with.
func (s *Spec) Predecessors() string {
	if s.Sweeps() {
		return fmt.Sprintf("pg_temp.couplet_unswept_%d", s.ID)
	}
	return s.Removed()
}

// Bound are the cells in foreign keys. A change to one may have to wait for a parent.
func (s *Spec) Bound() []Field {
	var names []string
	for _, key := range s.Table.ForeignKeys {
		names = append(names, key.Columns...)
	}
	return s.cellsAmong(names)
}

// Unedited is true where each cell of a row of the target is just what the entry gave it.
func (s *Spec) Unedited(row, entry string) string {
	return allOf(each(s.Cells(), func(f Field) string { return f.identical(f.In(row), f.Of(entry)) }))
}

// unswept is true for a row s of the stream table whose number is not in one of the function's sorted lists.
// It is a binary search. The subqueries flatten the list once, where the variable would be flattened for each row.
func unswept(list string) string {
	return fmt.Sprintf("(run.%[1]s IS NULL OR (SELECT run.%[1]s)[width_bucket(s.%[2]s, (SELECT run.%[1]s))] IS DISTINCT FROM s.%[2]s)", list, RowColumn)
}

// DeleteUnedited starts a statement that deletes the rows of the predecessors b that pass a condition. $1 is run.seen.
func (s *Spec) DeleteUnedited(when string) string {
	return fmt.Sprintf(`
            WITH swept AS (
                DELETE FROM %s t USING (%s) b
                WHERE %s AND %s
                  AND NOT EXISTS (SELECT FROM %s e WHERE %s)
                  AND coalesce(%s, false) AND `,
		s.Target.SQL(), s.Entries(s.Rows(s.Predecessors()+" s", "s."+RowColumn+" <= $1"), "a.source_row"),
		s.Locates("t", "b"), when, s.Base(), s.Matches("e", "b"), s.Unedited("t", "b"))
}
