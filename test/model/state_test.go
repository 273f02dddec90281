package model_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// The model is the merge table in memory. It shares no code with the engine, and "" stands for NULL throughout.

// The columns of a target, other than its id and handle.
const (
	colA      = iota // a trigger may put it in lower case
	colB             // has a constant default
	colC             // plain
	colNote          // never mapped
	colSeen          // disposable
	colActive        // never mapped, but missing.set writes it
	colValue         // of the arrangement's value type
	colUnique        // has a unique constraint
	colParent        // in the model, the id of a row of parent, or of item
	colCount
)

// The fields of a feed, other than the handle.
const (
	fieldX = iota
	fieldY
	fieldTag
	fieldParent
	fieldValue
	fieldUnique
	fieldCount
)

const itemTable, parentTable = "item", "parent"

type cellValues [colCount]string

var (
	columnNames    = cellValues{"a", "b", "c", "note", "seen", "active", "v", "u", "parent_id"}
	columnDefaults = cellValues{colB: "p", colActive: "yes"}
)

// rowKey is a handle in a table. Where the handle has one column, part is 0.
type rowKey struct {
	table   string
	part, k int
}

func (p rowKey) String() string { return fmt.Sprintf("%s %d/%d", p.table, p.part, p.k) }

type feedRecord struct {
	at     rowKey
	fields [fieldCount]string
	// noise is a field that no couple reads.
	noise int
	flaw  flaw
	// deleted is set where the record meets deleted_when.
	deleted bool
	// old is set in a stream table, once the row is older than retain.
	old bool
}

func recordOf(at rowKey) func(feedRecord) bool { return func(r feedRecord) bool { return r.at == at } }

func (r feedRecord) sameAs(other feedRecord) bool {
	r.old = other.old
	return r == other
}

type modelRow struct {
	id       int
	cells    cellValues
	referred bool
}

// baseCell is what Couplet last put in a cell, or would have put there but for an override.
type baseCell struct {
	known bool
	// stored is said, as the target's trigger left it.
	said, stored string
}

type rowBase [colCount]baseCell

// claim names what one couple remembers of one handle.
type claim struct {
	couple string
	at     rowKey
}

type memory struct {
	// mayBeRestored is set once a run has found the row soft-deleted.
	mayBeRestored bool
	// values is what upstream last gave, with a lookup's key in place of its result.
	values cellValues
	// applied is set once the couple has inserted, adopted or excluded the row.
	applied bool
	waiting bool
	// pending is what upstream gives for a row whose update waits.
	pending *cellValues
	// gone is set once the handle has left upstream, and excluded if it left as an exclusion.
	gone, excluded bool
	// ceded is set where the handle has left upstream, and another couple has the row.
	ceded bool
	// wasActive is the value that missing.set replaced.
	wasActive string
}

type mergeModel struct {
	// The fields down to labels are changed only by people; the rest also by runs.
	arrangement
	full   bool
	files  map[string][]feedRecord
	labels int

	streamTables, rejects map[string][]feedRecord
	rows                  map[rowKey]modelRow
	bases                 map[rowKey]rowBase
	memories              map[claim]memory
	// started holds the streams that have run, and so are known to the database.
	started map[string]bool
	// arrived marks the rows that a couple has yet to look at: those of increments, or of the latest slices.
	arrived map[claim]bool
	// foundMissing marks the exclusions that a run has counted towards max_delete.
	foundMissing map[claim]bool
	// promised holds the ids of the rows that a couple is about to insert.
	promised map[rowKey]int
	// written marks the rows that the latest command wrote.
	written map[rowKey]bool
	lastID  int
}

func newMergeModel(a arrangement, full bool) mergeModel {
	a.couples = slices.Clone(a.couples)
	return mergeModel{
		arrangement: a, full: full,
		files: map[string][]feedRecord{}, streamTables: map[string][]feedRecord{}, rejects: map[string][]feedRecord{},
		rows: map[rowKey]modelRow{}, bases: map[rowKey]rowBase{},
		memories: map[claim]memory{}, arrived: map[claim]bool{}, started: map[string]bool{}, foundMissing: map[claim]bool{},
	}
}

// begin returns a copy for a command to work on. Dropping the copy is a rollback.
func (m *mergeModel) begin() *mergeModel {
	tx := *m
	tx.couples = slices.Clone(m.couples)
	tx.streamTables, tx.arrived, tx.started = maps.Clone(m.streamTables), maps.Clone(m.arrived), maps.Clone(m.started)
	tx.rows, tx.bases, tx.memories = maps.Clone(m.rows), maps.Clone(m.bases), maps.Clone(m.memories)
	tx.rejects, tx.foundMissing = maps.Clone(m.rejects), maps.Clone(m.foundMissing)
	tx.written, tx.promised = map[rowKey]bool{}, map[rowKey]int{}
	return &tx
}

// store is what the target makes of a value, whoever writes it.
func (m *mergeModel) store(at rowKey, col int, value string) string {
	if m.trigger && at.table == itemTable && col == colA && value == "Q" {
		return "q"
	}
	return value
}

func (m *mergeModel) setCell(at rowKey, col int, value string) {
	row := m.rows[at]
	row.cells[col] = m.store(at, col, value)
	m.rows[at] = row
}

func (m *mergeModel) addRow(at rowKey) {
	m.lastID++
	m.rows[at] = modelRow{id: cmp.Or(m.promised[at], m.lastID), cells: columnDefaults}
}

func (m *mergeModel) exists(at rowKey) bool {
	_, ok := m.rows[at]
	return ok
}

// idOf is the value that a lookup gives, or "" if there is no such row.
func (m *mergeModel) idOf(at rowKey) string {
	if id := cmp.Or(m.rows[at].id, m.promised[at]); id != 0 {
		return strconv.Itoa(id)
	}
	return ""
}

// hasChildren reports whether a row has children, leaving itself and some others out of account.
func (m *mergeModel) hasChildren(at rowKey, except map[rowKey]bool) bool {
	for child, row := range m.rows {
		if row.cells[colParent] == m.idOf(at) && child != at && !except[child] {
			return true
		}
	}
	return false
}

// others lists the other couples that remember a handle.
func (m *mergeModel) others(c modelCouple, at rowKey) []modelCouple {
	return slices.DeleteFunc(slices.Clone(m.couples), func(o modelCouple) bool {
		_, ok := m.memories[claim{o.name, at}]
		return !ok || o.name == c.name
	})
}

// controls reports whether c maps a cell and yields it to none. Of those whose upstream has the row, the earliest wins.
func (m *mergeModel) controls(c modelCouple, at rowKey, col int) bool {
	for _, o := range m.couples {
		mem, ok := m.memories[claim{o.name, at}]
		if o.maps(col) && ok && !mem.gone {
			return o.name == c.name
		}
	}
	return c.maps(col)
}

// overridden reports whether a cell that c maps differs from its base.
func (m *mergeModel) overridden(c modelCouple, at rowKey, col int) bool {
	base := m.bases[at][col]
	return c.maps(col) && base.known && m.rows[at].cells[col] != base.stored && m.rows[at].cells[col] != base.said
}

func (m *mergeModel) setBase(at rowKey, col int, cell baseCell) {
	base := m.bases[at]
	base[col] = cell
	m.bases[at] = base
}

// forget makes a handle new to c again.
func (m *mergeModel) forget(c modelCouple, at rowKey) {
	delete(m.memories, claim{c.name, at})
	m.dropUnmappedBases(at)
}

// dropUnmappedBases keeps the base of a cell only while a couple that maps it knows the row.
func (m *mergeModel) dropUnmappedBases(at rowKey) {
	for col := range colCount {
		if !slices.ContainsFunc(m.others(modelCouple{}, at), func(o modelCouple) bool {
			return o.maps(col) && (m.softDeletes || !m.memories[claim{o.name, at}].excluded)
		}) {
			m.setBase(at, col, baseCell{})
		}
	}
}
