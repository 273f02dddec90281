package model_test

import (
	"fmt"
	"slices"
)

// differences is what Overrides should list.
func (m *mergeModel) differences() []string {
	var lines []string
	for _, c := range m.couples {
		for _, at := range m.handles(c.target) {
			for _, line := range m.differencesAt(c, at) {
				lines = append(lines, fmt.Sprintf("%s %v %s", c.name, m.handleOf(at), line))
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func (m *mergeModel) differencesAt(c modelCouple, at rowKey) (lines []string) {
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
		if m.exists(at) && m.controls(c, at, col) && m.overridden(c, at, col) {
			lines = append(lines, describeOverride(columnNames[col], m.rows[at].cells[col], m.saidNow(c, at, col)))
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
