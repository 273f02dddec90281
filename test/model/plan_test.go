package model_test

import (
	"maps"
	"slices"

	"github.com/couplet-db/couplet"
)

// checkPlan makes a plan's changes to the model's rows, which must then be as the model says that the run leaves them.
// Of a lookup it compares only whether there is a result, since the ids of new rows are not known yet.
func (r *playback) checkPlan(changes []couplet.Change, after *mergeModel) {
	withoutIDs := func(rows map[rowKey]modelRow) map[string]cellValues {
		cells := map[string]cellValues{}
		for at, row := range rows {
			if row.cells[colParent] != "" {
				row.cells[colParent] = "some id"
			}
			cells[at.String()] = row.cells
		}
		return cells
	}
	rows, before := maps.Clone(r.rows), withoutIDs(r.rows)
	for _, change := range changes {
		at := keyOf(r.coupleNamed(change.Couple).target, change.Handle)
		row, exists := rows[at]
		switch change.Action {
		case "delete":
			delete(rows, at)
		case "insert", "update":
			if !after.written[at] || exists != (change.Action == "update") {
				r.fail("the plan has a change that the run does not make: %s %v", change.Action, at)
			}
			if !exists {
				row.cells = columnDefaults
			}
			for _, cell := range change.Cells {
				col := slices.Index(columnNames[:], cell.Column)
				if col < 0 {
					continue
				}
				if exists && col != colParent && text(cell.Before) != row.cells[col] {
					r.fail("the plan says that %s of %v was %q, and it was %q", cell.Column, at, text(cell.Before), before[at.String()][col])
				}
				row.cells[col] = r.store(at, col, text(cell.After))
			}
			rows[at] = row
		}
	}
	r.same("targets after the plan's changes", withoutIDs(after.rows), withoutIDs(rows))
}

func text(value *string) string {
	if value == nil {
		return ""
	}
	return *value
}
