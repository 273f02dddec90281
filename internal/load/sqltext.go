package load

import (
	"fmt"
	"strings"

	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

func each[T, U any](items []T, f func(T) U) []U {
	out := make([]U, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

// formatList writes each quoted name into a pattern, and joins the results.
func formatList(names []string, pattern, separator string) string {
	return strings.Join(each(names, func(name string) string { return fmt.Sprintf(pattern, sqltext.Ident(name)) }), separator)
}

// equalToStored is the condition that a row, given by its alias, agrees with the row stored in some columns.
func equalToStored(columns []string, row string) string {
	return formatList(columns, "stored.%[1]s = "+row+".%[1]s", " AND ")
}

// collated is the collation clause of a type, if it needs one.
func collated(t catalog.Type) string {
	if t.Collation == "" {
		return ""
	}
	return " COLLATE " + t.Collation
}

// define writes a column as CREATE TABLE does.
func define(name string, t catalog.Type) string {
	return sqltext.Ident(name) + " " + t.Declared + collated(t)
}

func (c *column) definition() string { return define(c.name, c.typ) }

func definitions(columns []*column) string {
	return strings.Join(each(columns, (*column).definition), ", ")
}

// cast turns an SQL expression for a text into the column's value.
func (c *column) cast(text string) string { return text + "::" + c.typ.Declared + collated(c.typ) }

// Each stream table has these in the couplet schema.
func (s StreamTable) protectionView() string { return fmt.Sprintf("couplet.stream_%d_guard", s.ID) }
func (s StreamTable) sliceTable() string     { return fmt.Sprintf("couplet.stream_%d_slices", s.ID) }

// tempTable names one of the stream table's temporary tables.
func (s StreamTable) tempTable(purpose string) string {
	return fmt.Sprintf("pg_temp.couplet_%s_%d", purpose, s.ID)
}
