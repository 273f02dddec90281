package model_test

import (
	"slices"

	"pgregory.net/rapid"
)

func upstreamPuts(t *rapid.T, a arrangement) historyStep {
	return drawPut(t, a, drawStream(t, a), drawItem(t, a))
}

// drawPut gives a handle new values, in several records if every couple counts equal rows once.
func drawPut(t *rapid.T, a arrangement, stream string, at rowKey) historyStep {
	record := feedRecord{at: at}
	for field := range fieldCount {
		record.fields[field] = drawField(t, a, field)
	}
	records := []feedRecord{record}
	if !a.keyed() && !slices.ContainsFunc(a.couples, func(c modelCouple) bool { return !c.distinct }) {
		for _, record.noise = range rapid.SliceOfN(rapid.IntRange(0, 1), 0, 2).Draw(t, "copies") {
			records = append(records, record)
		}
	}
	return func(r *playback) {
		r.files[stream] = append(slices.DeleteFunc(r.files[stream], recordOf(at)), records...)
		r.takeUniqueValue(stream, record, "")
	}
}

// takeUniqueValue keeps upstream's values unique: a record that had the same one gets another.
func (r *playback) takeUniqueValue(stream string, taker feedRecord, another string) {
	for i, record := range r.files[stream] {
		if value := record.fields[fieldUnique]; value != "" && value == taker.fields[fieldUnique] && record.at != taker.at {
			r.files[stream][i].fields[fieldUnique] = another
		}
	}
}

// change calls edit for each record of some handles.
func (r *playback) change(stream string, rows []rowKey, edit func(*feedRecord)) {
	for i, record := range r.files[stream] {
		if slices.Contains(rows, record.at) {
			edit(&r.files[stream][i])
		}
	}
}

func upstreamChanges(t *rapid.T, a arrangement) historyStep { return drawChange(t, a, drawItem(t, a)) }

func upstreamChangesMany(t *rapid.T, a arrangement) historyStep {
	return drawChange(t, a, drawItems(t, a)...)
}

func drawChange(t *rapid.T, a arrangement, rows ...rowKey) historyStep {
	stream, field := drawStream(t, a), drawOne(t, fieldX, fieldValue, fieldY, fieldTag)
	if a.hasLookup() {
		field = drawOne(t, fieldParent, field)
	}
	value := drawField(t, a, field)
	return func(r *playback) { r.change(stream, rows, func(record *feedRecord) { record.fields[field] = value }) }
}

// upstreamMovesUniqueValue gives a row another unique value. A row that had it is left with the old one, or with none.
func upstreamMovesUniqueValue(t *rapid.T, a arrangement) historyStep {
	stream, at, value, swap := drawStream(t, a), drawItem(t, a), drawField(t, a, fieldUnique), rapid.Bool().Draw(t, "swap")
	return func(r *playback) {
		r.change(stream, []rowKey{at}, func(record *feedRecord) {
			old := record.fields[fieldUnique]
			if record.fields[fieldUnique] = value; !swap {
				old = ""
			}
			r.takeUniqueValue(stream, *record, old)
		})
	}
}

func upstreamSpoils(t *rapid.T, a arrangement) historyStep {
	stream, at, flaw := drawStream(t, a), drawItem(t, a), drawOne(t, badValue, badKey, badValue, extraCell)
	return func(r *playback) { r.change(stream, []rowKey{at}, func(record *feedRecord) { record.flaw = flaw }) }
}

func upstreamMends(t *rapid.T, a arrangement) historyStep {
	stream, rows := drawStream(t, a), drawItems(t, a)
	return func(r *playback) { r.change(stream, rows, func(record *feedRecord) { record.flaw = noFlaw }) }
}

func upstreamDropsOrRestores(t *rapid.T, a arrangement) historyStep {
	return drawDropOrRestore(t, a, drawItem(t, a))
}

func upstreamDropsOrRestoresMany(t *rapid.T, a arrangement) historyStep {
	return drawDropOrRestore(t, a, drawItems(t, a)...)
}

// drawDropOrRestore takes one record of each handle out of the file, or puts back the last one taken if there is none.
func drawDropOrRestore(t *rapid.T, a arrangement, rows ...rowKey) historyStep {
	stream := drawStream(t, a)
	return func(r *playback) {
		for _, at := range rows {
			file := r.files[stream]
			if i := slices.IndexFunc(file, recordOf(at)); i >= 0 {
				r.dropped[at] = file[i]
				r.files[stream] = slices.Delete(file, i, i+1)
			} else if record, ok := r.dropped[at]; ok {
				r.files[stream] = slices.Insert(file, 0, record)
				r.takeUniqueValue(stream, record, "")
			}
		}
	}
}

func upstreamReorders(t *rapid.T, a arrangement) historyStep {
	stream := drawStream(t, a)
	return func(r *playback) { slices.Reverse(r.files[stream]) }
}
