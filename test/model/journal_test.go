package model_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/couplet-db/couplet"
)

// journalEntry is all that the journal says of one action of one couple on one row.
type journalEntry struct {
	couple, action string
	at             rowKey
	before, after  namedCells
}

// checkJournal makes a run's journalled changes to the rows as they were, which must then be as they are now.
func (r *playback) checkJournal(report *couplet.Report, before, now storedRows) {
	entries := r.readJournal(report)
	r.checkUnappliedChanges(report, entries, now)
	pending := slices.DeleteFunc(entries, func(e journalEntry) bool { return e.action == "override" || e.action == "exclusion" })

	rows := map[rowKey]namedCells{}
	for at, row := range before {
		rows[at] = maps.Clone(row.cells)
	}
	inserted := map[rowKey]bool{}
	// Two couples can write one row, and the journal does not say in which order.
	for len(pending) > 0 {
		i := slices.IndexFunc(pending, func(e journalEntry) bool { return e.fits(rows[e.at]) })
		if i < 0 {
			r.fail("the journal's %+v does not start from the row %v", pending[0], rows[pending[0].at])
		}
		switch e := pending[i]; e.action {
		case "insert":
			r.checkInsertedCells(e, report)
			rows[e.at], inserted[e.at] = maps.Clone(e.after), true
		case "update":
			for column, value := range e.after {
				// Only the trigger can turn a new value back into the old one.
				if value == e.before[column] && (!r.trigger || column != columnNames[colA]) {
					r.fail("the journal has a cell that did not change: %s in %+v", column, e)
				}
			}
			maps.Copy(rows[e.at], e.after)
		case "delete":
			r.same("columns of a deleted row", slices.Sorted(slices.Values(allColumns)), slices.Sorted(maps.Keys(e.before)))
			delete(rows, e.at)
		default:
			r.fail("the journal has the action %q", e.action)
		}
		pending = slices.Delete(pending, i, i+1)
	}

	want, got := map[string]namedCells{}, map[string]namedCells{}
	for at, cells := range rows {
		got[at.String()] = cells
	}
	for at, row := range now {
		cells := maps.Clone(row.cells)
		maps.DeleteFunc(cells, func(column, _ string) bool {
			_, journalled := rows[at][column]
			return inserted[at] && !journalled
		})
		want[at.String()] = cells
	}
	r.same("targets after the journal's changes", want, got)
}

// fits reports whether an entry can be the next for a row. Of an inserted row, only the journalled cells are known.
func (e journalEntry) fits(row namedCells) bool {
	for column, value := range e.before {
		if current, known := row[column]; known && current != value {
			return false
		}
	}
	return (row == nil) == (e.action == "insert")
}

// checkInsertedCells allows an insert to be journalled by its handle alone only above the threshold.
func (r *playback) checkInsertedCells(e journalEntry, report *couplet.Report) {
	size, lowered := r.observer.Sizes["journal_inserts_by_handle"]
	if len(e.after) == 0 && lowered && slices.ContainsFunc(report.Couples, func(c couplet.CoupleReport) bool {
		return c.Name == e.couple && c.Inserted > size
	}) {
		return
	}
	for col, name := range columnNames {
		if _, journalled := e.after[name]; journalled != r.coupleNamed(e.couple).maps(col) {
			r.fail("the journal's insert should have just the synced cells: %+v", e)
		}
	}
}

// checkUnappliedChanges compares the upstream changes that were kept out with the report, the targets and the model's base.
func (r *playback) checkUnappliedChanges(report *couplet.Report, entries []journalEntry, now storedRows) {
	for _, c := range report.Couples {
		counts := map[string]int64{}
		for _, e := range entries {
			if e.couple == c.Name {
				counts[e.action]++
			}
		}
		r.same("overrides and exclusions in the journal", []int64{c.Overridden, c.Excluded}, []int64{counts["override"], counts["exclusion"]})
	}
	for _, e := range entries {
		if _, exists := now[e.at]; e.action == "exclusion" && (exists || len(e.after) > 0) {
			r.fail("the journal's exclusion has cells, or its row is there: %+v", e)
		}
		for col, name := range columnNames {
			upstream, blocked := e.after[name]
			if e.action == "override" && blocked &&
				(e.before[name] != now[e.at].cells[name] || col != colParent && r.bases[e.at][col].known && upstream != r.bases[e.at][col].said) {
				r.fail("the journal's override is not the local value and upstream's: %+v", e)
			}
		}
	}
}

func (r *playback) readJournal(report *couplet.Report) (entries []journalEntry) {
	for _, line := range r.site.Rows(`
		SELECT couple_name, action, array_to_string(handle, ','), coalesce("column", ''), coalesce(before, ''), coalesce(after, '')
		FROM couplet.changes($1) WHERE run_id = $2 ORDER BY 1, 2, 3, 4`, report.Stream, fmt.Sprint(report.ID)) {
		fields := strings.Split(line, "|")
		e := journalEntry{couple: fields[0], action: fields[1], before: namedCells{}, after: namedCells{}}
		e.at = keyOf(r.coupleNamed(e.couple).target, strings.Split(fields[2], ","))
		column := fields[3]
		if last := len(entries) - 1; last >= 0 && entries[last].couple == e.couple && entries[last].action == e.action && entries[last].at == e.at {
			if _, repeated := entries[last].after[column]; repeated || column == "" {
				r.fail("the journal has a change twice: %s", line)
			}
			e = entries[last]
		} else {
			entries = append(entries, e)
		}
		if column != "" {
			e.before[column], e.after[column] = fields[4], fields[5]
		}
	}
	return entries
}
