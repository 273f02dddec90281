package model_test

import (
	"strconv"

	"pgregory.net/rapid"
)

// cellChoices has two values that the trigger makes equal, the default of column b, and NULL.
var cellChoices = []string{"p", "q", "Q", ""}

func drawOne[V any](t *rapid.T, choices ...V) V { return rapid.SampledFrom(choices).Draw(t, "choice") }

func drawStream(t *rapid.T, a arrangement) string { return drawOne(t, a.streams()...) }

func drawItem(t *rapid.T, a arrangement) rowKey { return drawRow(t, a, itemTable) }

func drawAnyRow(t *rapid.T, a arrangement) rowKey {
	return drawRow(t, a, drawOne(t, a.couples...).target)
}

// drawRow favours the first few rows, so that several things happen to one row even in a large table.
func drawRow(t *rapid.T, a arrangement, table string) rowKey {
	all := a.handles(table)
	if drawOne(t, true, true, false) {
		all = all[:min(len(all), 5)]
	}
	return drawOne(t, all...)
}

// drawItems is a run of neighbouring rows, of any length.
func drawItems(t *rapid.T, a arrangement) []rowKey {
	all := a.handles(itemTable)
	all = all[rapid.IntRange(0, len(all)-1).Draw(t, "first"):]
	return all[:len(all)-rapid.IntRange(0, len(all)-1).Draw(t, "left out")]
}

func drawField(t *rapid.T, a arrangement, field int) string {
	switch {
	case field == fieldParent:
		return drawOne(t, "0", "1", "2", "")
	case field == fieldValue:
		return drawOne(t, a.valueType.spellings...).feed
	case field != fieldUnique:
		return drawOne(t, cellChoices...)
	case a.unique == "" || rapid.IntRange(0, 5).Draw(t, "null") == 5:
		return ""
	}
	return "u" + strconv.Itoa(rapid.IntRange(0, len(a.handles(itemTable))).Draw(t, "unique"))
}
