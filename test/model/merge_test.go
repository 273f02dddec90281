package model_test

import (
	"errors"
	"slices"
)

// rowCounts is the part of a couple's report that the model predicts.
type rowCounts struct{ Inserted, Updated, Deleted, Held, Waiting int64 }

var (
	errDuplicate  = errors.New("a handle is duplicated")
	errUnresolved = errors.New("a lookup is unresolved")
)

// upstream is the couple source, mapped.
func (m *mergeModel) upstream(c modelCouple) (map[rowKey]cellValues, error) {
	rows := map[rowKey]cellValues{}
	for _, r := range m.streamTables[c.stream] {
		if !feedFilters[c.where](r) {
			continue
		}
		var values cellValues
		for col, mapping := range c.columns {
			if c.maps(col) {
				values[col] = feedExpressions[mapping.expression](r, m)
			}
		}
		at := r.at
		if c.target == parentTable {
			at = m.parentKey(r.fields[fieldParent])
		}
		if other, ok := rows[at]; ok && (!c.distinct || other != values) {
			return nil, errDuplicate
		}
		rows[at] = values
	}
	return rows, nil
}

// couple runs couples of one stream: deletes in reverse, updates and inserts in order, and the remaining deletes.
func (m *mergeModel) couple(couples []modelCouple) (map[string]*tally, error) {
	counts, upstreams := map[string]*tally{}, map[string]map[rowKey]cellValues{}
	for _, c := range couples {
		rows, err := m.upstream(c)
		if err != nil {
			return nil, err
		}
		counts[c.name], upstreams[c.name] = &tally{delivered: int64(len(rows))}, rows
		m.rebaseReplaced(c)
		m.countKnown(c, rows, counts[c.name])
		for at := range rows {
			m.arrive(c, at)
		}
	}
	for _, c := range couples {
		for _, at := range m.handles(c.target) {
			if _, ok := upstreams[c.name][at]; !ok {
				m.leave(c, at, counts[c.name])
			}
		}
	}
	m.depart(couples, counts)
	for _, c := range couples {
		blocked, err := m.blockedRows(c, upstreams[c.name])
		if err == nil {
			err = m.applyAll(c, upstreams[c.name], blocked, counts[c.name])
		}
		if err != nil {
			return nil, err
		}
		clear(m.promised)
	}
	m.depart(couples, counts)
	for _, c := range couples {
		for _, at := range m.handles(c.target) {
			if m.held(c, at) {
				counts[c.name].Held++
			} else if m.memories[claim{c.name, at}].waiting {
				counts[c.name].Waiting++
			}
		}
	}
	return counts, nil
}

// rebaseReplaced forgets what a soft-deleted row had, once a new row has been inserted beside it.
func (m *mergeModel) rebaseReplaced(c modelCouple) {
	for key, mem := range m.memories {
		if key.couple != c.name || !mem.mayBeRestored || mem.gone || !m.exists(key.at) {
			continue
		}
		for col, base := range m.bases[key.at] {
			m.setBase(key.at, col, baseCell{base.known, base.said, base.said})
		}
		mem.mayBeRestored = false
		m.memories[key] = mem
	}
}

// arrive notes that upstream has a handle.
func (m *mergeModel) arrive(c modelCouple, at rowKey) {
	key := claim{c.name, at}
	if mem := m.memories[key]; mem.gone && mem.excluded == m.exists(at) {
		// A held row that was deleted is simply gone, and an exclusion that was inserted again is a local row.
		m.forget(c, at)
	}
	mem := m.memories[key]
	mem.gone, mem.excluded, mem.ceded = false, false, false
	m.memories[key] = mem
}

func (m *mergeModel) applyAll(c modelCouple, upstream map[rowKey]cellValues, blocked map[rowKey]bool, n *tally) error {
	m.promiseIDs(c, upstream, blocked)
	for _, at := range m.handles(c.target) {
		if values, ok := upstream[at]; ok {
			if err := m.apply(c, at, values, blocked[at], n); err != nil {
				return err
			}
		}
		// A row that waits has not been looked at yet.
		if key := (claim{c.name, at}); !blocked[at] {
			delete(m.arrived, key)
		}
	}
	return nil
}

// apply is the rows of the merge table for a handle that upstream has.
func (m *mergeModel) apply(c modelCouple, at rowKey, values cellValues, blocked bool, n *tally) error {
	key := claim{c.name, at}
	mem := m.memories[key]
	excluded := !m.exists(at) && (mem.applied || m.excludedByOther(c, at))
	want, resolved := m.resolve(c, at, values)
	stillWaiting := (mem.waiting || mem.applied) && mem.values == values
	if !resolved && !excluded && !c.wait && !stillWaiting && !m.parentExpected(values[colParent]) {
		return errUnresolved
	}
	if !excluded && (blocked || !resolved || !m.exists(at) && !c.insert) {
		mem.waiting, mem.pending = true, &values
		if !mem.applied {
			mem.values = values
		}
		m.memories[key] = mem
		return nil
	}
	m.memories[key] = memory{values: values, applied: true}
	switch {
	case excluded:
		for col := range colCount {
			if base := m.bases[at][col]; m.controls(c, at, col) && (!base.known || base.said != want[col]) {
				left := want[col]
				if m.softDeletes && base.known {
					left = base.stored
				}
				m.setBase(at, col, baseCell{true, want[col], left})
			}
		}
		m.memories[key] = memory{values: values, applied: true, mayBeRestored: m.softDeletes}
	case !m.exists(at):
		m.insert(c, at, want)
		n.Inserted++
	default:
		wrote := mem.wasActive != "" && m.rows[at].cells[colActive] == "no" && m.write(at, colActive, mem.wasActive)
		for col := range colCount {
			wrote = m.controls(c, at, col) && m.mergeCell(c, at, col, want[col]) || wrote
		}
		if wrote {
			n.Updated++
		}
	}
	return nil
}

// mergeCell compares one cell three ways, and reports whether it wrote it.
func (m *mergeModel) mergeCell(c modelCouple, at rowKey, col int, want string) bool {
	cell, base, policy := m.rows[at].cells[col], m.bases[at][col], c.policy(col)
	changed := !base.known || want != base.said
	take := changed && cell == base.stored
	switch {
	case policy.localEdits == "overwrite":
		take = changed || cell != base.stored && m.revertsLocalEdits(c, at)
	case !base.known:
		take = cell == "" || cell == columnDefaults[col] || policy.adopt == "upstream"
	case policy.localEdits == "until_changed":
		take = changed
	}
	if take {
		return m.put(at, col, want)
	}
	if changed {
		m.setBase(at, col, baseCell{true, want, want})
	}
	return false
}

// revertsLocalEdits reports whether a run undoes an edit to an overwrite column of a row that did not change.
func (m *mergeModel) revertsLocalEdits(c modelCouple, at rowKey) bool {
	return m.load == "snapshot" || m.arrived[claim{c.name, at}]
}

// put hands a cell to upstream, and reports whether that took a write.
func (m *mergeModel) put(at rowKey, col int, want string) bool {
	m.setBase(at, col, baseCell{true, want, m.store(at, col, want)})
	return m.write(at, col, want)
}

func (m *mergeModel) write(at rowKey, col int, value string) bool {
	if m.rows[at].cells[col] == value {
		return false
	}
	m.setCell(at, col, value)
	m.written[at] = true
	return true
}

// resolve replaces a lookup's key with its result.
func (m *mergeModel) resolve(c modelCouple, at rowKey, values cellValues) (want cellValues, resolved bool) {
	if values[colParent] == "" {
		return values, true
	}
	mem, base := m.memories[claim{c.name, at}], m.bases[at][colParent]
	want = values
	want[colParent] = m.idOf(m.parentKey(values[colParent]))
	sameKey := mem.applied && base.said != "" && mem.values[colParent] == values[colParent]
	if sameKey && (want[colParent] == "" || mem.values == values && !m.full) {
		want[colParent] = base.said
	}
	return want, want[colParent] != ""
}

// parentExpected reports whether a parent is absent through no fault of upstream.
func (m *mergeModel) parentExpected(code string) bool {
	parents, _ := m.upstream(m.couples[0])
	_, delivered := parents[m.parentKey(code)]
	return delivered || m.excluded(m.couples[0], m.parentKey(code))
}

func (m *mergeModel) excludedByOther(c modelCouple, at rowKey) bool {
	return c.insert && slices.ContainsFunc(m.others(c, at), func(o modelCouple) bool {
		return o.insert && m.excluded(o, at)
	})
}

func (m *mergeModel) excluded(c modelCouple, at rowKey) bool {
	mem := m.memories[claim{c.name, at}]
	return !m.exists(at) && mem.applied && (!mem.gone || mem.excluded)
}

// insert makes the new row the base for every couple that has it, so that none takes it for a local edit.
func (m *mergeModel) insert(c modelCouple, at rowKey, want cellValues) {
	m.resetOthers(c, at)
	m.addRow(at)
	m.written[at] = true
	mem := m.memories[claim{c.name, at}]
	mem.mayBeRestored = false
	m.memories[claim{c.name, at}] = mem
	for _, o := range m.others(c, at) {
		m.memories[claim{o.name, at}] = memory{values: m.memories[claim{o.name, at}].values, applied: true}
	}
	for col, cell := range columnDefaults {
		if c.maps(col) {
			cell = want[col]
		}
		m.put(at, col, cell)
	}
	m.dropUnmappedBases(at)
}

// resetOthers keeps the other couples from taking c's insert or delete for a local edit.
func (m *mergeModel) resetOthers(c modelCouple, at rowKey) {
	delete(m.bases, at)
	for _, o := range m.others(c, at) {
		if key := (claim{o.name, at}); m.memories[key].gone {
			delete(m.memories, key)
		} else {
			m.memories[key] = memory{values: m.memories[key].values, waiting: true}
		}
	}
}
