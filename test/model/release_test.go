package model_test

// release hands rows, or only one column of them, back to upstream. Like a run it deletes, writes, and deletes again.
// It reports false if some cell cannot be released.
func (m *mergeModel) release(c modelCouple, rows []rowKey, column string, exclusions bool) bool {
	m.rebaseReplaced(c)
	for _, at := range rows {
		for col, name := range columnNames {
			if (column == "" || column == name) && !m.catchUp(c, at, col) {
				return false
			}
		}
		if mem := m.memories[claim{c.name, at}]; mem.gone && !mem.excluded && !mem.ceded && c.missing == "delete" && !m.exists(at) {
			m.forget(c, at) // It was held, and has been deleted locally.
		}
		if (column == "" || column == columnNames[colParent]) && m.exists(at) && m.controls(c, at, colParent) && m.overridden(c, at, colParent) {
			if base, id := m.bases[at][colParent], m.parentNow(c, at); id != base.said {
				m.setBase(at, colParent, baseCell{true, id, id})
			}
		}
	}
	if column == "" {
		m.deleteHeld(c, rows)
		defer m.deleteHeld(c, rows)
	}
	for _, at := range rows {
		m.releaseRow(c, at, column, exclusions)
	}
	return true
}

func (m *mergeModel) deleteHeld(c modelCouple, rows []rowKey) {
	free := map[rowKey]bool{}
	for _, at := range rows {
		free[at] = m.held(c, at) && !m.claimedByOther(c, at) && !m.hasOverride(at, m.others(c, at)...)
	}
	m.keepReferredTo(free)
	for _, at := range rows {
		if free[at] {
			m.remove(c, at)
		}
	}
}

func (m *mergeModel) releaseRow(c modelCouple, at rowKey, column string, exclusions bool) {
	mem := m.memories[claim{c.name, at}]
	if len(m.differencesAt(c, at)) > 0 && !m.incremental() {
		// The next run looks at the row again, as if it had been delivered.
		m.arrived[claim{c.name, at}] = true
	}
	switch {
	case exclusions && mem.excluded:
		m.forget(c, at)
	case m.excluded(c, at) && exclusions && c.insert:
		mem.waiting, mem.pending = false, nil // The next run finds out whether it still waits.
		m.memories[claim{c.name, at}] = mem
		m.insert(c, at, m.lastSaid(c, at))
		delete(m.foundMissing, claim{c.name, at})
	case m.excluded(c, at) && exclusions:
		m.forget(c, at)
		m.memories[claim{c.name, at}] = memory{}
	case !m.exists(at) || !mem.applied || mem.excluded:
	default:
		for col, name := range columnNames {
			if (column == "" || column == name) && m.controls(c, at, col) && m.overridden(c, at, col) && !m.parentGone(col, m.bases[at][col].said) {
				m.put(at, col, m.bases[at][col].said)
			}
		}
	}
}

// lastSaid is the row that upstream last gave, with the result of its lookup.
func (m *mergeModel) lastSaid(c modelCouple, at rowKey) cellValues {
	values := m.memories[claim{c.name, at}].values
	if key := values[colParent]; key != "" && m.parentKey(key) == at {
		m.promised[at] = m.lastID + 1 // The row is its own parent.
		values[colParent] = m.idOf(at)
	} else {
		values[colParent] = m.parentNow(c, at)
	}
	return values
}

// parentNow is what a row's lookup last gave or, if that parent was deleted and is back, its new id.
func (m *mergeModel) parentNow(c modelCouple, at rowKey) string {
	said, key := m.bases[at][colParent].said, m.memories[claim{c.name, at}].values[colParent]
	if key != "" && m.parentGone(colParent, said) && m.exists(m.parentKey(key)) {
		return m.idOf(m.parentKey(key))
	}
	return said
}

// parentGone reports whether a cell's value is the id of a parent that is no longer there.
func (m *mergeModel) parentGone(col int, id string) bool {
	for at := range m.rows {
		if at.table == m.parents() && m.idOf(at) == id {
			return false
		}
	}
	return col == colParent && id != ""
}
