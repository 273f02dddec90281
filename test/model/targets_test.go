package model_test

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
)

// storedRow is a row as the database has it.
type storedRow struct {
	version  string
	referred bool
	cells    namedCells
}

// namedCells holds the text of each column of a row, with "" for NULL.
type namedCells map[string]string

type storedRows map[rowKey]storedRow

var allColumns = append([]string{"id", "part", "k", "stamp", "deleted"}, columnNames[:]...)

func (r *playback) readTargets() storedRows {
	rows := storedRows{}
	for _, line := range r.site.Rows(`
		SELECT tableoid::regclass, xmin, tableoid = 'item'::regclass AND id IN (TABLE child),
			coalesce(` + strings.Join(allColumns, "::text, ''), coalesce(") + `::text, '')
		FROM (SELECT tableoid, xmin, * FROM item UNION ALL SELECT tableoid, xmin, * FROM parent) target WHERE deleted IS NULL`) {
		fields := strings.Split(line, "|")
		row := storedRow{version: fields[1], referred: fields[2] == "t", cells: namedCells{}}
		for i, name := range allColumns {
			row.cells[name] = fields[3+i]
		}
		rows[keyOf(fields[0], []string{row.cells["part"], row.cells["k"]})] = row
	}
	return rows
}

// keyOf reads a handle of one column or of two.
func keyOf(table string, handle []string) rowKey {
	at := rowKey{table: table}
	at.k, _ = strconv.Atoi(handle[len(handle)-1])
	if len(handle) > 1 {
		at.part, _ = strconv.Atoi(handle[0])
	}
	return at
}

// asStored gives the model's rows the form of the database's.
func (m *mergeModel) asStored() storedRows {
	rows := storedRows{}
	for at, row := range m.rows {
		cells := namedCells{"id": strconv.Itoa(row.id)}
		for col, value := range row.cells {
			cells[columnNames[col]] = value
		}
		rows[at] = storedRow{referred: row.referred, cells: cells}
	}
	return rows
}

// describe spells each row. It names a parent by its handle, as ids are not the same in the model and the database.
func (rows storedRows) describe(parents string) map[string]string {
	described := map[string]string{}
	for at, row := range rows {
		cells := maps.Clone(row.cells)
		for other, parent := range rows {
			if other.table == parents && parent.cells["id"] == row.cells["parent_id"] {
				cells["parent_id"] = "of " + other.String()
			}
		}
		for _, name := range columnNames {
			described[at.String()] += name + "=" + cells[name] + " "
		}
		described[at.String()] += fmt.Sprint("referred=", row.referred)
	}
	return described
}
