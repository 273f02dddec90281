package model_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/strategy"
)

// drawEpisode draws a few rounds of changes and a command, all on one stream.
func drawEpisode(t *rapid.T, a arrangement, changes ...stepDrawer) (steps []historyStep) {
	a.couples = a.couplesOf(drawStream(t, a))
	changes = append(changes, upstreamDropsOrRestores, upstreamChanges, upstreamPuts, upstreamChangesMany, upstreamDropsOrRestoresMany)
	if a.unique != "" {
		changes = append(changes, upstreamMovesUniqueValue, upstreamMovesUniqueValue)
	}
	for range rapid.IntRange(1, 3).Draw(t, "rounds") {
		for range rapid.IntRange(1, 5).Draw(t, "changes") {
			steps = append(steps, drawOne(t, changes...)(t, a))
		}
		steps = append(steps, drawOne[stepDrawer](t, coupletRuns, coupletRuns, coupletRuns, coupletReleases)(t, a))
	}
	return steps
}

// undoAfter reverses the runs that have committed since one, and returns nil if there are none.
func (r *playback) undoAfter(run string) *couplet.Report {
	var first int64
	_, _ = fmt.Sscan(r.site.Value("SELECT coalesce(min(id), 0) FROM couplet.runs WHERE status = 'done' AND id > "+run), &first) // It is a number.
	if first == 0 {
		return nil
	}
	r.note("couplet undo %d", first)
	report, err := r.client.Undo(strategy.WithObserver(context.Background(), r.observer), couplet.UndoOptions{Run: first})
	if err != nil {
		r.fail("undo: %v", err)
	}
	r.note("left: %+v", report.Undo.Items)
	return report
}

const (
	latestRun = "SELECT max(id) FROM couplet.runs"
	// everyRow includes the soft-deleted ones.
	everyRow = "SELECT 'item', t::text FROM item t UNION ALL SELECT 'parent', t::text FROM parent t UNION ALL SELECT 'child', t::text FROM child t ORDER BY 1, 2"
)

// coupletUndoes plays some runs and undoes them. The targets must be exactly as before, and the model goes on as if they had never been.
func coupletUndoes(t *rapid.T, a arrangement) historyStep {
	steps := drawEpisode(t, a)
	return func(r *playback) {
		if len(r.unapplied) > 0 {
			return
		}
		before, rows, run := r.begin(), r.site.Rows(everyRow), r.site.Value(latestRun)
		for _, step := range steps {
			step(r)
		}
		report := r.undoAfter(run)
		if report == nil {
			return
		}
		r.same("rows left", int64(0), report.Undo.Left)
		r.same("rows after the undo", rows, r.site.Rows(everyRow))
		if before.lastID = r.lastID; !r.managed() {
			before.streamTables = r.streamTables
		}
		r.mergeModel = *before
		r.checkDifferences()
		r.exec("DELETE FROM couplet.undone_deliveries") // The model has no such guard.
	}
}

// cellAt is a cell of the row with an id.
type cellAt struct{ table, id, column string }

func (rows storedRows) byID() map[cellAt]string {
	cells := map[cellAt]string{}
	for at, row := range rows {
		for column, value := range row.cells {
			cells[cellAt{at.table, row.cells["id"], column}] = value
		}
	}
	return cells
}

// coupletUndoesAroundEdits plays runs with local edits between and after them, and undoes the runs. No edit may be lost,
// and every other cell must be as before or be listed. The model cannot follow, so this ends a history.
func coupletUndoesAroundEdits(t *rapid.T, a arrangement) historyStep {
	edits := []stepDrawer{userEdits, userEdits, userEdits, userDeletes, userInserts, userRefersOrLetsGo}
	if a.unique != "" {
		edits = append(edits, userTakesUniqueValue)
	}
	steps := drawEpisode(t, a, edits...)
	for range 6 {
		steps = append(steps, drawOne(t, edits...)(t, a))
	}
	return func(r *playback) {
		if len(r.unapplied) > 0 {
			return
		}
		before, run := r.readTargets().byID(), r.site.Value(latestRun)
		// edited has "" for the id of a deleted row.
		edited, written := map[cellAt]string{}, map[cellAt][]string{}
		now := before
		for _, step := range steps {
			earlier, runs := now, r.site.Value(latestRun)
			step(r)
			now = r.readTargets().byID()
			for cell := range merged(earlier, now) {
				_, had := earlier[cell]
				if value, has := now[cell]; has == had && value == earlier[cell] {
					continue
				} else if runs != r.site.Value(latestRun) {
					written[cell] = append(written[cell], value)
				} else {
					edited[cell] = value
				}
			}
		}
		if report := r.undoAfter(run); report != nil {
			r.checkEditsKept(before, now, edited, written, report.Undo)
		}
	}
}

func merged(a, b map[cellAt]string) map[cellAt]string {
	all := maps.Clone(a)
	maps.Copy(all, b)
	return all
}

func (r *playback) checkEditsKept(before, now, edited map[cellAt]string, written map[cellAt][]string, undo *couplet.UndoReport) {
	after := r.readTargets().byID()
	want := merged(before, edited)
	all := merged(want, after)
	for _, cell := range slices.SortedFunc(maps.Keys(all), func(a, b cellAt) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) }) {
		id := cellAt{cell.table, cell.id, "id"}
		value, isEdit := edited[cell]
		_, known := want[id]
		listed := slices.ContainsFunc(undo.Items, func(item couplet.Change) bool {
			return item.Handle[len(item.Handle)-1] == all[cellAt{cell.table, cell.id, "k"}]
		})
		switch {
		case known && want[id] == "":
			r.same(fmt.Sprint("the deleted row ", id), "", after[id])
		case isEdit && slices.Contains(written[cell], value): // Nothing tells it from the run's own value.
		case !known && after[id] == "": // An undone run inserted the row.
			if isEdit && r.holds(cell.column, value) {
				r.fail("%v was deleted with its edit %q", cell, value)
			}
		case isEdit && (now[cell] == value || !listed): // One that a run overwrote may be past restoring, and is then listed.
			r.same(fmt.Sprint("the edit of ", cell), value, after[cell])
		case !listed:
			r.same(fmt.Sprint(cell, ", which nobody edited"), want[cell], after[cell])
		}
	}
}

// holds reports whether an edit keeps a row from being deleted, whatever the couples' policies.
func (r *playback) holds(column, value string) bool {
	col := slices.Index(columnNames[:], column)
	mayYield := slices.ContainsFunc(r.couples, func(c modelCouple) bool {
		return c.defaults.localEdits == "overwrite" || c.columns[col].localEdits == "overwrite"
	})
	return col != colSeen && value != "" && value != columnDefaults[col] && !mayYield
}
