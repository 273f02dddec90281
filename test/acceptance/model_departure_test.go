package acceptance_test

import "slices"

// leave notes that upstream does not have a handle.
func (m *mergeModel) leave(c modelCouple, at place, n *rowCounts) {
	key := claim{c.name, at}
	mem := m.memories[key]
	if !mem.applied || mem.gone && mem.excluded == m.exists(at) {
		m.forget(c, at)
		return
	}
	justLeft := !mem.gone
	mem.gone, mem.excluded, mem.waiting = true, !m.exists(at), false
	mem.ceded = mem.ceded || c.insert && m.exists(at) && m.claimedByOther(c, at)
	m.memories[key] = mem
	if justLeft && m.exists(at) && m.setMissing(c, at) {
		n.Updated++
	}
}

// setMissing applies missing.set, and reports whether it wrote the row.
func (m *mergeModel) setMissing(c modelCouple, at place) bool {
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

// depart deletes a row that has left upstream, unless something holds it.
func (m *mergeModel) depart(c modelCouple, at place, n *rowCounts) {
	if mem := m.memories[claim{c.name, at}]; !mem.gone || mem.excluded || mem.ceded {
		return
	}
	if c.missing == "force" || c.missing == "delete" && !m.referredTo(at) && !m.hasLocalWork(c, at) {
		m.remove(c, at)
		n.Deleted++
	}
}

func (m *mergeModel) remove(c modelCouple, at place) {
	m.resetOthers(c, at)
	delete(m.rows, at)
	m.forget(c, at)
}

func (m *mergeModel) held(c modelCouple, at place) bool {
	mem := m.memories[claim{c.name, at}]
	return mem.gone && !mem.excluded && !mem.ceded && c.missing == "delete" && m.exists(at)
}

func (m *mergeModel) claimedByOther(c modelCouple, at place) bool {
	return slices.ContainsFunc(m.others(c, at), func(o modelCouple) bool {
		return o.insert && !m.memories[claim{o.name, at}].gone
	})
}

// hasLocalWork reports whether a row has an override or local data.
func (m *mergeModel) hasLocalWork(c modelCouple, at place) bool {
	for col, cell := range m.rows[at].cells {
		for _, o := range append(m.others(c, at), c) {
			if m.overridden(o, at, col) && o.policy(col).localEdits != "overwrite" {
				return true
			}
		}
		mapped := slices.ContainsFunc(m.couples, func(o modelCouple) bool {
			return m.started[o.stream] && o.target == at.table && o.maps(col)
		})
		// Mapping a column does not make upstream the owner of what a departing row already had in it.
		unsynced := !mapped || c.maps(col) && !m.bases[at][col].known
		if unsynced && cell != "" && columnDefaults[col] == "" && col != colSeen {
			return true
		}
	}
	return false
}
