package model_test

import "slices"

// leave notes that upstream does not have a handle.
func (m *mergeModel) leave(c modelCouple, at rowKey, n *tally) {
	key := claim{c.name, at}
	mem := m.memories[key]
	if !mem.applied || mem.gone && mem.excluded == m.exists(at) {
		m.forget(c, at)
		return
	}
	if !mem.gone && m.rejected(c, at) {
		mem.waiting = true
		m.memories[key] = mem
		return
	}
	justLeft := !mem.gone
	mem.gone, mem.excluded, mem.waiting = true, !m.exists(at), false
	mem.ceded = mem.ceded || c.insert && m.exists(at) && m.claimedByOther(c, at)
	m.memories[key] = mem
	if justLeft && !m.exists(at) {
		m.restoreOthersBases(c, at)
	}
	if justLeft && m.exists(at) && !mem.ceded {
		n.left++
	}
	if justLeft && m.exists(at) && m.setMissing(c, at) {
		n.Updated++
		n.set++
	}
}

// restoreOthersBases gives the cells of an exclusion to the couples that still have it, as those last had them.
func (m *mergeModel) restoreOthersBases(c modelCouple, at rowKey) {
	for _, o := range m.others(c, at) {
		mem := m.memories[claim{o.name, at}]
		for col, value := range mem.values {
			if mem.applied && !mem.gone && c.maps(col) && m.controls(o, at, col) {
				m.setBase(at, col, baseCell{true, value, value})
			}
		}
	}
}

// setMissing applies missing.set, and reports whether it wrote the row.
func (m *mergeModel) setMissing(c modelCouple, at rowKey) bool {
	switch c.missing {
	case setUnsynced:
		mem := m.memories[claim{c.name, at}]
		mem.wasActive = m.rows[at].cells[colActive]
		m.memories[claim{c.name, at}] = mem
		return m.write(at, colActive, "no")
	case setSynced:
		if m.overridden(c, at, colA) && c.policy(colA).localEdits != "overwrite" {
			return false
		}
		return m.put(at, colA, "r")
	}
	return false
}

// depart deletes the rows that have left upstream, unless something holds them. Rows that refer only to each other go together.
func (m *mergeModel) depart(couples []modelCouple, counts map[string]*tally) {
	for _, c := range slices.Backward(couples) {
		free := map[rowKey]bool{}
		for _, at := range m.handles(c.target) {
			mem := m.memories[claim{c.name, at}]
			free[at] = mem.gone && !mem.excluded && !mem.ceded && c.missing == "force" || m.held(c, at) && !m.hasLocalWork(c, at)
		}
		if c.missing != "force" {
			m.keepReferredTo(free)
		}
		for _, at := range m.handles(c.target) {
			if free[at] {
				m.remove(c, at)
				counts[c.name].Deleted++
			}
		}
	}
}

// keepReferredTo takes out of a set of rows each one to which a row outside it refers.
func (m *mergeModel) keepReferredTo(free map[rowKey]bool) {
	for again := true; again; {
		again = false
		for at := range free {
			if free[at] && (m.rows[at].referred || m.hasChildren(at, free)) {
				free[at], again = false, true
			}
		}
	}
}

func (m *mergeModel) remove(c modelCouple, at rowKey) {
	m.resetOthers(c, at)
	delete(m.rows, at)
	m.forget(c, at)
}

func (m *mergeModel) held(c modelCouple, at rowKey) bool {
	mem := m.memories[claim{c.name, at}]
	return mem.gone && !mem.excluded && !mem.ceded && c.missing == "delete" && m.exists(at)
}

func (m *mergeModel) claimedByOther(c modelCouple, at rowKey) bool {
	return slices.ContainsFunc(m.others(c, at), func(o modelCouple) bool {
		return o.insert && !m.memories[claim{o.name, at}].gone
	})
}

// hasOverride reports whether one of some couples has an override that holds a row.
func (m *mergeModel) hasOverride(at rowKey, couples ...modelCouple) bool {
	for col := range colCount {
		for _, c := range couples {
			if m.overridden(c, at, col) && c.policy(col).localEdits != "overwrite" {
				return true
			}
		}
	}
	return false
}

// hasLocalWork reports whether a row has an override or local data.
func (m *mergeModel) hasLocalWork(c modelCouple, at rowKey) bool {
	for col, cell := range m.rows[at].cells {
		// A cell has a base only while a couple that maps it has been applied to the row.
		if !m.bases[at][col].known && cell != "" && cell != columnDefaults[col] && col != colSeen {
			return true
		}
	}
	return m.hasOverride(at, append(m.others(c, at), c)...)
}
