package acceptance_test

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// A historyStep is drawn without regard to the state, so that any step can be dropped from a failing history.
// One that does not apply does nothing.
type historyStep func(*playback)

type stepDrawer func(*rapid.T, arrangement) historyStep

// cellChoices has two values that the trigger makes equal, the default of column b, and NULL.
var cellChoices = []string{"p", "q", "Q", ""}

func drawOne[V any](t *rapid.T, choices ...V) V { return rapid.SampledFrom(choices).Draw(t, "choice") }

func drawStream(t *rapid.T, a arrangement) string { return drawOne(t, a.streams()...) }

func drawItem(t *rapid.T, a arrangement) place { return drawOne(t, a.places(itemTable)...) }

func drawPlace(t *rapid.T, a arrangement) place {
	return drawOne(t, a.places(drawOne(t, a.couples...).target)...)
}

func drawField(t *rapid.T, field int) string {
	if field == fieldParent {
		return drawOne(t, "0", "1", "2", "")
	}
	return drawOne(t, cellChoices...)
}

func recordOf(at place) func(feedRecord) bool { return func(r feedRecord) bool { return r.at == at } }

func upstreamPuts(t *rapid.T, a arrangement) historyStep {
	return drawPut(t, a, drawStream(t, a), drawItem(t, a))
}

// drawPut gives a handle new values, in several records if every couple counts equal rows once.
func drawPut(t *rapid.T, a arrangement, stream string, at place) historyStep {
	record := feedRecord{at: at}
	for field := range fieldCount {
		record.fields[field] = drawField(t, field)
	}
	records := []feedRecord{record}
	if !slices.ContainsFunc(a.couples, func(c modelCouple) bool { return !c.distinct }) {
		for _, record.noise = range rapid.SliceOfN(rapid.IntRange(0, 1), 0, 2).Draw(t, "copies") {
			records = append(records, record)
		}
	}
	return func(r *playback) {
		r.files[stream] = append(slices.DeleteFunc(r.files[stream], recordOf(at)), records...)
	}
}

func upstreamChanges(t *rapid.T, a arrangement) historyStep {
	stream, at, field := drawStream(t, a), drawItem(t, a), drawOne(t, fieldX, fieldY, fieldTag)
	if a.hasLookup() {
		field = drawOne(t, fieldParent, field)
	}
	value := drawField(t, field)
	return func(r *playback) {
		for i, record := range r.files[stream] {
			if record.at == at {
				r.files[stream][i].fields[field] = value
			}
		}
	}
}

// upstreamDropsOrRestores takes one record out of the file, or puts back the last one taken if there is none.
func upstreamDropsOrRestores(t *rapid.T, a arrangement) historyStep {
	stream, at := drawStream(t, a), drawItem(t, a)
	return func(r *playback) {
		file := r.files[stream]
		if i := slices.IndexFunc(file, recordOf(at)); i >= 0 {
			r.dropped[at] = file[i]
			r.files[stream] = slices.Delete(file, i, i+1)
		} else if record, ok := r.dropped[at]; ok {
			r.files[stream] = slices.Insert(file, 0, record)
		}
	}
}

func upstreamReorders(t *rapid.T, a arrangement) historyStep {
	stream := drawStream(t, a)
	return func(r *playback) { slices.Reverse(r.files[stream]) }
}

func (p place) condition() string { return fmt.Sprintf("part = %d AND k = %d", p.part, p.k) }

func quotedOrNull(value string) string {
	if value == "" {
		return "NULL"
	}
	return "'" + value + "'"
}

func userEdits(t *rapid.T, a arrangement) historyStep {
	at, value := drawPlace(t, a), drawOne(t, cellChoices...)
	col := drawOne(t, colA, colB, colC, colA, colNote, colSeen, colActive)
	if col == colActive {
		value = drawOne(t, "no", "yes", "maybe")
	}
	return func(r *playback) { r.edit(at, col, value) }
}

// userReverts undoes all local work on a row, which is how overrides end and held rows become free.
func userReverts(t *rapid.T, a arrangement) historyStep {
	at := drawPlace(t, a)
	return func(r *playback) {
		for _, col := range []int{colA, colB, colC, colNote} {
			if base := r.bases[at][col]; base.known || col != colB {
				r.edit(at, col, base.stored)
			}
		}
	}
}

func (r *playback) edit(at place, col int, value string) {
	if r.exists(at) && r.rows[at].cells[col] != value {
		r.setCell(at, col, value)
		r.exec("UPDATE %s SET %s = %s WHERE %s", at.table, columnNames[col], quotedOrNull(value), at.condition())
	}
}

func userInserts(t *rapid.T, a arrangement) historyStep {
	at := drawPlace(t, a)
	values := rapid.SliceOfN(rapid.SampledFrom(cellChoices), colNote, colNote).Draw(t, "cells")
	return func(r *playback) {
		if r.exists(at) {
			return
		}
		r.addRow(at)
		var literals []string
		for col, value := range values {
			r.setCell(at, col, value)
			literals = append(literals, quotedOrNull(value))
		}
		r.exec("INSERT INTO %s (part, k, a, b, c) VALUES (%d, %d, %s)", at.table, at.part, at.k, strings.Join(literals, ", "))
	}
}

func userDeletes(t *rapid.T, a arrangement) historyStep {
	at := drawPlace(t, a)
	return func(r *playback) {
		if r.exists(at) && (at.table == itemTable || !r.referredTo(at)) {
			delete(r.rows, at)
			r.exec("DELETE FROM %s WHERE %s", at.table, at.condition())
		}
	}
}

func userEditsHandle(t *rapid.T, a arrangement) historyStep {
	from := drawPlace(t, a)
	to := drawOne(t, a.places(from.table)...)
	return func(r *playback) {
		if r.exists(from) && !r.exists(to) {
			r.rows[to] = r.rows[from]
			delete(r.rows, from)
			r.exec("UPDATE %s SET part = %d, k = %d WHERE %s", from.table, to.part, to.k, from.condition())
		}
	}
}

func userRefersOrLetsGo(t *rapid.T, a arrangement) historyStep {
	at := drawItem(t, a)
	return func(r *playback) {
		row, ok := r.rows[at]
		if !ok {
			return
		}
		row.referred = !row.referred
		r.rows[at] = row
		if row.referred {
			r.exec("INSERT INTO child SELECT id FROM item WHERE %s", at.condition())
		} else {
			r.exec("DELETE FROM child USING item WHERE id = item_id AND %s", at.condition())
		}
	}
}

func userMovesToParent(t *rapid.T, a arrangement) historyStep {
	at, parent := drawItem(t, a), drawOne(t, a.places(parentTable)...)
	return func(r *playback) {
		if r.exists(at) {
			r.setCell(at, colParent, r.idOf(parent))
			r.exec("UPDATE item SET parent_id = (SELECT id FROM parent WHERE k = %d) WHERE %s", parent.k, at.condition())
		}
	}
}

// userChangesWhatCouplesRead changes a couple source behind Couplet's back.
func userChangesWhatCouplesRead(t *rapid.T, a arrangement) historyStep {
	if a.source == "managed" || rapid.Bool().Draw(t, "labels") {
		return func(r *playback) {
			r.labels = 1 - r.labels
			r.exec("%s", fillLabels(r.labels))
		}
	}
	stream, at := drawStream(t, a), drawItem(t, a)
	return func(r *playback) {
		r.streamTables[stream] = slices.DeleteFunc(r.streamTables[stream], recordOf(at))
		r.exec("DELETE FROM %s WHERE %s", stream, at.condition())
	}
}

// userReconfigures adds, drops or remaps a column of a couple, or changes its where.
func userReconfigures(t *rapid.T, a arrangement) historyStep {
	i, col := rapid.IntRange(0, len(a.couples)-1).Draw(t, "couple"), drawOne(t, colA, colB, colC)
	filter, where, expression := drawOne(t, false, false, true), drawWhere(t), drawOne(t, drawExpression(t), "")
	return func(r *playback) {
		if filter {
			r.couples[i].where = where
		} else {
			r.couples[i].columns[col].expression = expression
		}
		r.configure(r.couples[i])
	}
}
