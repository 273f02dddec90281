package acceptance_test

import (
	"fmt"
	"slices"
)

// differences is what Overrides should list.
func (m *mergeModel) differences() []string {
	var lines []string
	for _, c := range m.couples {
		for _, at := range m.places(c.target) {
			for _, line := range m.differencesAt(c, at) {
				lines = append(lines, fmt.Sprintf("%s %v %s", c.name, m.handleOf(at), line))
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func (m *mergeModel) differencesAt(c modelCouple, at place) (lines []string) {
	mem, known := m.memories[claim{c.name, at}]
	switch {
	case m.excluded(c, at):
		return []string{"exclusion"}
	case m.exists(at) && (!known || mem.excluded):
		if !c.insert || slices.ContainsFunc(m.others(c, at), func(o modelCouple) bool { return !m.memories[claim{o.name, at}].excluded }) {
			return nil
		}
		return []string{"local"}
	case mem.waiting:
		lines = []string{"waiting"}
	case m.held(c, at):
		lines = []string{"held"}
	}
	for col := range colCount {
		if mem.applied && m.exists(at) && m.controls(c, at, col) && m.overridden(c, at, col) {
			lines = append(lines, describeOverride(columnNames[col], m.rows[at].cells[col], m.bases[at][col].said))
		}
	}
	return lines
}

// describeOverride leaves out ids, which are not the same in the model and the database.
func describeOverride(column, local, upstream string) string {
	if column == columnNames[colParent] {
		return "override " + column
	}
	return fmt.Sprintf("override %s: local %q, upstream %q", column, local, upstream)
}

// release hands a row, or only one column of it, back to upstream.
func (m *mergeModel) release(c modelCouple, at place, column string, exclusions bool) {
	mem := m.memories[claim{c.name, at}]
	if len(m.differencesAt(c, at)) > 0 && m.load != "append" {
		// The next run looks at the row again, as if it had been delivered.
		m.arrived[claim{c.name, at}] = true
	}
	switch {
	case exclusions && mem.excluded:
		m.forget(c, at)
	case m.excluded(c, at) && exclusions && c.insert:
		m.insert(c, at, m.lastSaid(c, at))
	case m.excluded(c, at) && exclusions:
		m.forget(c, at)
		m.memories[claim{c.name, at}] = memory{}
	case !m.exists(at) || !mem.applied || mem.excluded:
	case m.held(c, at) && column == "" && !m.referredTo(at) && !m.claimedByOther(c, at):
		m.remove(c, at)
	default:
		for col, name := range columnNames {
			if (column == "" || column == name) && m.controls(c, at, col) && m.overridden(c, at, col) && !m.parentGone(col, m.bases[at][col].said) {
				m.put(at, col, m.bases[at][col].said)
			}
		}
	}
}

// lastSaid is the row that upstream last gave, with what its lookup last gave.
func (m *mergeModel) lastSaid(c modelCouple, at place) cellValues {
	values := m.memories[claim{c.name, at}].values
	values[colParent] = m.bases[at][colParent].said
	return values
}

// parentGone reports whether a cell's value is the id of a parent that is no longer there.
func (m *mergeModel) parentGone(col int, id string) bool {
	for at := range m.rows {
		if at.table == parentTable && m.idOf(at) == id {
			return false
		}
	}
	return col == colParent && id != ""
}
