package acceptance_test

import (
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
	colParent        // in the model, the id of a row of parent
	colCount
)

// The fields of a feed, other than the handle.
const (
	fieldX = iota
	fieldY
	fieldTag
	fieldParent
	fieldCount
)

const itemTable, parentTable = "item", "parent"

type cellValues [colCount]string

var (
	columnNames    = cellValues{"a", "b", "c", "note", "seen", "active", "parent_id"}
	columnDefaults = cellValues{colB: "p", colActive: "yes"}
)

// place is a handle in a table. Where the handle has one column, part is 0.
type place struct {
	table   string
	part, k int
}

func (p place) String() string { return fmt.Sprintf("%s %d/%d", p.table, p.part, p.k) }

func parentPlace(code string) place {
	k, _ := strconv.Atoi(code)
	return place{table: parentTable, k: k}
}

type feedRecord struct {
	at     place
	fields [fieldCount]string
	// noise is a field that no couple reads.
	noise int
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
	at     place
}

type memory struct {
	// values is what upstream last gave, with a lookup's key in place of its result.
	values cellValues
	// applied is set once the couple has inserted, adopted or excluded the row.
	applied bool
	waiting bool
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

	streamTables map[string][]feedRecord
	rows         map[place]modelRow
	bases        map[place]rowBase
	memories     map[claim]memory
	// started holds the streams that have run, and so are known to the database.
	started map[string]bool
	// arrived marks the rows that a couple has yet to look at: those of increments, or of the latest slices.
	arrived map[claim]bool
	// written marks the rows that the latest command wrote.
	written map[place]bool
	lastID  int
}

func newMergeModel(a arrangement, full bool) mergeModel {
	a.couples = slices.Clone(a.couples)
	return mergeModel{
		arrangement: a, full: full,
		files: map[string][]feedRecord{}, streamTables: map[string][]feedRecord{},
		rows: map[place]modelRow{}, bases: map[place]rowBase{},
		memories: map[claim]memory{}, arrived: map[claim]bool{}, started: map[string]bool{},
	}
}

// begin returns a copy for a command to work on. Dropping the copy is a rollback.
func (m *mergeModel) begin() *mergeModel {
	tx := *m
	tx.couples = slices.Clone(m.couples)
	tx.streamTables, tx.arrived, tx.started = maps.Clone(m.streamTables), maps.Clone(m.arrived), maps.Clone(m.started)
	tx.rows, tx.bases, tx.memories = maps.Clone(m.rows), maps.Clone(m.bases), maps.Clone(m.memories)
	tx.written = map[place]bool{}
	return &tx
}

// store is what the target makes of a value, whoever writes it.
func (m *mergeModel) store(at place, col int, value string) string {
	if m.trigger && at.table == itemTable && col == colA && value == "Q" {
		return "q"
	}
	return value
}

func (m *mergeModel) setCell(at place, col int, value string) {
	row := m.rows[at]
	row.cells[col] = m.store(at, col, value)
	m.rows[at] = row
}

func (m *mergeModel) addRow(at place) {
	m.lastID++
	m.rows[at] = modelRow{id: m.lastID, cells: columnDefaults}
}

func (m *mergeModel) exists(at place) bool {
	_, ok := m.rows[at]
	return ok
}

// idOf is the value that a lookup gives, or "" if there is no such row.
func (m *mergeModel) idOf(at place) string {
	if !m.exists(at) {
		return ""
	}
	return strconv.Itoa(m.rows[at].id)
}

func (m *mergeModel) referredTo(at place) bool {
	for _, row := range m.rows {
		if row.cells[colParent] == m.idOf(at) {
			return true
		}
	}
	return m.rows[at].referred
}

// others lists the other couples that remember a handle.
func (m *mergeModel) others(c modelCouple, at place) []modelCouple {
	return slices.DeleteFunc(slices.Clone(m.couples), func(o modelCouple) bool {
		_, ok := m.memories[claim{o.name, at}]
		return !ok || o.name == c.name
	})
}

// controls reports whether c maps a cell and yields it to none. Of those whose upstream has the row, the earliest wins.
func (m *mergeModel) controls(c modelCouple, at place, col int) bool {
	for _, o := range m.couples {
		mem, ok := m.memories[claim{o.name, at}]
		if o.maps(col) && ok && !mem.gone {
			return o.name == c.name
		}
	}
	return c.maps(col)
}

// overridden reports whether a cell that c maps differs from its base.
func (m *mergeModel) overridden(c modelCouple, at place, col int) bool {
	base := m.bases[at][col]
	return c.maps(col) && base.known && m.rows[at].cells[col] != base.stored
}

func (m *mergeModel) setBase(at place, col int, cell baseCell) {
	base := m.bases[at]
	base[col] = cell
	m.bases[at] = base
}

// forget makes a handle new to c again.
func (m *mergeModel) forget(c modelCouple, at place) {
	delete(m.memories, claim{c.name, at})
	m.dropUnmappedBases(at)
}

// dropUnmappedBases keeps the base of a cell only while a couple that maps it knows the row.
func (m *mergeModel) dropUnmappedBases(at place) {
	for col := range colCount {
		if !slices.ContainsFunc(m.others(modelCouple{}, at), func(o modelCouple) bool {
			return o.maps(col) && !m.memories[claim{o.name, at}].excluded
		}) {
			m.setBase(at, col, baseCell{})
		}
	}
}
