package model_test

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

func (p rowKey) hasHandle() string { return fmt.Sprintf("part = %d AND k = %d", p.part, p.k) }

func (p rowKey) condition() string { return p.hasHandle() + " AND deleted IS NULL" }

func quotedOrNull(value string) string {
	if value == "" {
		return "NULL"
	}
	return "'" + value + "'"
}

func userEdits(t *rapid.T, a arrangement) historyStep {
	at, value := drawAnyRow(t, a), drawOne(t, cellChoices...)
	col := drawOne(t, colA, colB, colValue, colC, colA, colNote, colSeen, colActive)
	switch col {
	case colActive:
		value = drawOne(t, "no", "yes", "maybe")
	case colValue:
		value = drawOne(t, a.valueType.spellings...).stored
	}
	return func(r *playback) { r.edit(at, col, value) }
}

func userTakesUniqueValue(t *rapid.T, a arrangement) historyStep {
	at, value := drawItem(t, a), drawField(t, a, fieldUnique)
	return func(r *playback) { r.edit(at, colUnique, value) }
}

func userNotes(t *rapid.T, a arrangement) historyStep {
	rows := drawItems(t, a)
	return func(r *playback) {
		for _, at := range rows {
			r.edit(at, colNote, "p")
		}
	}
}

// userReverts undoes all local work on a row, which is how overrides end and held rows become free.
func userReverts(t *rapid.T, a arrangement) historyStep {
	at := drawAnyRow(t, a)
	return func(r *playback) {
		for _, col := range []int{colA, colB, colC, colValue, colUnique, colNote, colActive} {
			if base := r.bases[at][col]; base.known {
				r.edit(at, col, base.stored)
			} else {
				r.edit(at, col, columnDefaults[col])
			}
		}
	}
}

func (r *playback) edit(at rowKey, col int, value string) {
	edited := r.rows[at].cells
	edited[col] = r.store(at, col, value)
	if r.exists(at) && r.rows[at].cells[col] != value && !r.failsCheck(edited) && (col != colUnique || !r.valueUsed(value, at)) {
		r.setCell(at, col, value)
		r.exec("UPDATE %s SET %s = %s WHERE %s", at.table, columnNames[col], quotedOrNull(value), at.condition())
	}
}

func userInserts(t *rapid.T, a arrangement) historyStep {
	at := drawAnyRow(t, a)
	values := rapid.SliceOfN(rapid.SampledFrom(cellChoices), colNote, colNote).Draw(t, "cells")
	return func(r *playback) {
		if r.exists(at) || r.awaitsAnExclusion(at) {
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

// awaitsAnExclusion reports whether one couple waits for a row that another has as an exclusion.
// If it is inserted, the contract leaves open whether its overrides are listed before the waiting couple has run.
func (r *playback) awaitsAnExclusion(at rowKey) bool {
	return slices.ContainsFunc(r.couples, func(c modelCouple) bool { return !c.insert && r.memories[claim{c.name, at}].waiting }) &&
		slices.ContainsFunc(r.couples, func(c modelCouple) bool { return r.excluded(c, at) })
}

func userDeletes(t *rapid.T, a arrangement) historyStep {
	at := drawAnyRow(t, a)
	return func(r *playback) { r.delete(at) }
}

func userDeletesMany(t *rapid.T, a arrangement) historyStep {
	rows := drawItems(t, a)
	return func(r *playback) {
		for _, at := range rows {
			r.delete(at)
		}
	}
}

func (r *playback) delete(at rowKey) {
	if r.exists(at) && !r.hasChildren(at, nil) {
		delete(r.rows, at)
		if r.softDeletes {
			r.exec("UPDATE item SET deleted = true WHERE %s", at.condition())
		} else {
			r.exec("DELETE FROM %s WHERE %s", at.table, at.condition())
		}
	}
}

func userEditsHandle(t *rapid.T, a arrangement) historyStep {
	from := drawAnyRow(t, a)
	to := drawOne(t, a.handles(from.table)...)
	return func(r *playback) {
		// If a run then inserts the old key, a full run repeats its children's lookups too early to find it. The model does not have that delay.
		isParent := r.selfLookup && slices.ContainsFunc(r.handles(itemTable), func(at rowKey) bool {
			return r.exists(at) && r.rows[at].cells[colParent] == r.idOf(from)
		})
		if r.exists(from) && !r.exists(to) && !isParent {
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
	at, parent := drawItem(t, a), drawRow(t, a, a.parents())
	return func(r *playback) {
		if r.exists(at) {
			r.setCell(at, colParent, r.idOf(parent))
			r.exec("UPDATE item SET parent_id = (SELECT id FROM %s WHERE k = %d) WHERE %s", parent.table, parent.k, at.condition())
		}
	}
}

// userChangesWhatCouplesRead changes a couple source behind Couplet's back.
func userChangesWhatCouplesRead(t *rapid.T, a arrangement) historyStep {
	if a.managed() || rapid.Bool().Draw(t, "labels") {
		return func(r *playback) {
			r.labels = 1 - r.labels
			r.exec("%s", fillLabels(r.labels))
		}
	}
	stream, at := drawStream(t, a), drawItem(t, a)
	return func(r *playback) {
		r.streamTables[stream] = slices.DeleteFunc(r.streamTables[stream], recordOf(at))
		r.exec("DELETE FROM %s WHERE %s", stream, at.hasHandle())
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

// timePasses makes every row of the stream tables older than retain.
func timePasses(*rapid.T, arrangement) historyStep {
	return func(r *playback) {
		for stream, table := range r.streamTables {
			r.streamTables[stream] = slices.Clone(table)
			for i := range table {
				r.streamTables[stream][i].old = true
			}
		}
		if len(r.started) > 0 {
			// Shifting each period by a different amount keeps them apart.
			r.exec("UPDATE couplet.row_ages SET noted_at = noted_at - interval '2 days', period = period - (now() - period) - interval '2 days'")
		}
	}
}
