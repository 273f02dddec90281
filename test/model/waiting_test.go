package model_test

import (
	"errors"
	"maps"
)

// errUnspecified is the prediction for a command whose outcome the documentation leaves open. It is not played.
var errUnspecified = errors.New("the outcome is not specified")

// blockedRows finds the rows that must wait for a constraint or for each other. It supposes that all can be written,
// and takes back those that would then break a rule, until none does.
func (m *mergeModel) blockedRows(c modelCouple, upstream map[rowKey]cellValues) (map[rowKey]bool, error) {
	blocked := map[rowKey]bool{}
	for m.unique != "" || m.selfLookup || m.refusal != "" {
		trial := m.begin()
		if err := trial.applyAll(c, upstream, blocked, &tally{}); err != nil {
			return nil, err
		}
		before := len(blocked)
		for at, values := range upstream {
			if trial.written[at] && trial.takesUsedValue(at, m) || trial.refuses(at) || trial.promised[at] != 0 && !trial.resolves(c, at, values) {
				blocked[at] = true
			}
		}
		if len(blocked) > before {
			continue
		}
		if m.unique == "plain" && trial.passesValueOn(m) {
			return nil, errUnspecified
		}
		break
	}
	return blocked, nil
}

// takesUsedValue reports whether a row has been given a unique value that another row has.
func (m *mergeModel) takesUsedValue(at rowKey, before *mergeModel) bool {
	value := m.rows[at].cells[colUnique]
	return value != before.rows[at].cells[colUnique] && m.valueUsed(value, at)
}

func (m *mergeModel) valueUsed(value string, except rowKey) bool {
	for at, row := range m.rows {
		if value != "" && at != except && row.cells[colUnique] == value {
			return true
		}
	}
	return false
}

// passesValueOn reports whether an updated row takes the unique value of another. Only a deferrable constraint is sure to allow that.
func (m *mergeModel) passesValueOn(before *mergeModel) bool {
	for at := range maps.Keys(before.rows) {
		if before.valueUsed(m.rows[at].cells[colUnique], at) {
			return true
		}
	}
	return false
}

// breaksConstraint reports whether the targets are in a state that the database would refuse.
func (m *mergeModel) breaksConstraint() bool {
	for at, row := range m.rows {
		if m.valueUsed(row.cells[colUnique], at) || m.refuses(at) {
			return true
		}
	}
	return false
}

// refuses reports whether a constraint or a trigger would keep out what the latest command wrote to a row.
func (m *mergeModel) refuses(at rowKey) bool {
	cells := m.rows[at].cells
	return m.written[at] && (m.failsCheck(cells) || m.refusal == "skip" && cells[colNote] != "")
}

func (m *mergeModel) failsCheck(cells cellValues) bool {
	return m.refusal == "check" && cells[colA] == "q" && cells[colNote] != ""
}

func (m *mergeModel) resolves(c modelCouple, at rowKey, values cellValues) bool {
	_, resolved := m.resolve(c, at, values)
	return resolved
}

// promiseIDs gives ids to the rows that a couple is about to insert, so that lookups in its own table find them.
func (m *mergeModel) promiseIDs(c modelCouple, upstream map[rowKey]cellValues, blocked map[rowKey]bool) {
	clear(m.promised)
	for _, at := range m.handles(c.target) {
		if _, ok := upstream[at]; ok && m.selfLookup && !blocked[at] && !m.exists(at) && !m.excluded(c, at) {
			m.lastID++
			m.promised[at] = m.lastID
		}
	}
}

// saidNow is what upstream last gave for a cell, even if its row waits. For a lookup in such a row it is the key.
func (m *mergeModel) saidNow(c modelCouple, at rowKey, col int) string {
	if mem := m.memories[claim{c.name, at}]; mem.waiting && mem.pending != nil && !mem.gone {
		return mem.pending[col]
	}
	return m.bases[at][col].said
}

// catchUp makes the value that waits the base of an overridden cell, as a release of that cell does first.
// It reports false if that is a lookup which finds nothing.
func (m *mergeModel) catchUp(c modelCouple, at rowKey, col int) bool {
	key := claim{c.name, at}
	mem := m.memories[key]
	if !mem.waiting || mem.pending == nil || mem.gone || !m.exists(at) || !m.controls(c, at, col) || !m.overridden(c, at, col) {
		return true
	}
	want, resolved := m.resolve(c, at, *mem.pending)
	mem.values[col] = mem.pending[col]
	m.memories[key] = mem
	if want[col] != m.bases[at][col].said {
		m.setBase(at, col, baseCell{true, want[col], want[col]})
	}
	return resolved || col != colParent
}
