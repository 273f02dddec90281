package dbrows

import (
	"slices"
	"strings"

	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/database"
)

// Quote quotes a name for MySQL or SQLite. Either may take a name in double quotes for a string.
func Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// SelectList has the expression of each column that the request needs, and NULL for the others.
func SelectList(columns []source.Column, request source.Request, expression func(column int) string) string {
	list := make([]string, len(columns))
	for i, column := range columns {
		list[i] = "NULL"
		if request.Columns == nil || slices.Contains(request.Columns, column.Name) {
			list[i] = expression(i)
		}
	}
	return strings.Join(list, ", ")
}

// Select is the statement that reads a selection.
func Select(list string, selection database.Selection) string {
	statement := "SELECT " + list + " FROM " + selection.From
	if selection.Where != "" {
		statement += " WHERE " + selection.Where
	}
	return statement
}
