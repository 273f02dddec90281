package model_test

import (
	"errors"
	"slices"
)

// flaw is what makes a record a bad row.
type flaw int

const (
	noFlaw flaw = iota
	badValue
	badKey
	extraCell
)

var errBadRows = errors.New("there are too many bad rows, or no good one")

// refresh loads a delivery. slice is the value of a constant scope.
func (m *mergeModel) refresh(stream string, delivery []feedRecord, slice int) error {
	good := slices.DeleteFunc(slices.Clone(delivery), func(r feedRecord) bool { return r.flaw != noFlaw })
	bad := slices.DeleteFunc(slices.Clone(delivery), func(r feedRecord) bool { return r.flaw == noFlaw })
	if len(bad) > m.maxRejects || len(bad) > 0 && len(good) == 0 {
		return errBadRows
	}
	if len(delivery) == 0 && m.guarded && m.load == "snapshot" {
		return errEmptyDelivery
	}
	covered := func(at rowKey) bool {
		return slices.ContainsFunc(good, func(r feedRecord) bool {
			return r.at == at || m.load == "scope" && r.at.part == at.part
		}) || m.load == "snapshot" || m.load == "constant scope" && at.part == slice
	}
	table := slices.Clone(m.streamTables[stream])
	switch m.load {
	case "append":
		table = append(table, good...)
	case "upsert":
		for i, r := range good {
			if !slices.ContainsFunc(good[i+1:], recordOf(r.at)) {
				table = m.upsert(table, r)
			}
		}
	default:
		m.rejects[stream] = nil
		table = slices.DeleteFunc(table, func(r feedRecord) bool {
			// A table of the user's keeps the row that a rejected record may stand for.
			return covered(r.at) && (m.managed() || slices.ContainsFunc(good, recordOf(r.at)) || !mayStandFor(bad, r.at))
		})
		table = append(table, good...)
	}
	m.streamTables[stream], m.rejects[stream] = table, slices.Concat(m.rejects[stream], bad)
	for _, c := range m.couplesOf(stream) {
		for _, at := range m.handles(c.target) {
			m.arrived[claim{c.name, at}] = covered(at) || m.incremental() && m.arrived[claim{c.name, at}]
		}
	}
	return nil
}

// upsert does not write a record that equals the stored row, which therefore keeps its age.
func (m *mergeModel) upsert(table []feedRecord, r feedRecord) []feedRecord {
	equal := func(old feedRecord) bool {
		// Unless the target rounds them, spellings that it stores alike are equal in the stream table too.
		if v := m.valueType; v.source == v.target && v.stored(old.fields[fieldValue]) == v.stored(r.fields[fieldValue]) {
			old.fields[fieldValue] = r.fields[fieldValue]
		}
		return old.sameAs(r)
	}
	if !r.deleted && slices.ContainsFunc(table, equal) {
		return table
	}
	if table = slices.DeleteFunc(table, recordOf(r.at)); r.deleted {
		return table
	}
	return append(table, r)
}

// mayStandFor reports whether one of some bad records has a handle, or has none that can be read.
func mayStandFor(bad []feedRecord, at rowKey) bool {
	return slices.ContainsFunc(bad, func(r feedRecord) bool { return r.flaw != badValue || r.at == at })
}

// rejected reports whether a handle may be absent from the couple source only because its record was rejected.
// Behind a view or a query, no record's handle can be told.
func (m *mergeModel) rejected(c modelCouple, at rowKey) bool {
	rejects := m.rejects[c.stream]
	return !m.incremental() && (mayStandFor(rejects, at) || len(rejects) > 0 && m.hasFrom())
}

// expire forgets the rows that are older than retain. How soon it does so while a couple is behind is left open.
func (m *mergeModel) expire(stream string, merged bool) error {
	table := slices.DeleteFunc(slices.Clone(m.streamTables[stream]), func(r feedRecord) bool { return r.old })
	if !merged && len(table) < len(m.streamTables[stream]) {
		return errUnspecified
	}
	for _, r := range m.streamTables[stream] {
		for _, c := range m.couplesOf(stream) {
			key := claim{c.name, r.at}
			switch mem := m.memories[key]; {
			case slices.ContainsFunc(table, recordOf(r.at)) || mem.gone:
			case m.excluded(c, r.at):
				mem.gone, mem.excluded = true, true
				m.memories[key] = mem
			default:
				m.forget(c, r.at)
			}
		}
	}
	m.streamTables[stream] = table
	return nil
}
