package load

import (
	"fmt"
	"strconv"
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

// spell writes each quoted name into a pattern, and joins the results.
func spell(names []string, pattern, separator string) string {
	return strings.Join(each(names, func(name string) string { return fmt.Sprintf(pattern, sqltext.Ident(name)) }), separator)
}

// equalIn is the condition that two rows, given by their aliases, agree in some columns.
func equalIn(columns []string, a, b string) string {
	return spell(columns, a+".%[1]s = "+b+".%[1]s", " AND ")
}

// collated is the collation clause of a type, if it needs one.
func collated(t catalog.Type) string {
	if t.Collation == "" {
		return ""
	}
	return " COLLATE " + t.Collation
}

// define spells a column as CREATE TABLE does.
func define(name string, t catalog.Type) string {
	return sqltext.Ident(name) + " " + t.Declared + collated(t)
}

func (c *column) definition() string { return define(c.name, c.typ) }

func definitions(columns []*column) string {
	return strings.Join(each(columns, (*column).definition), ", ")
}

// cast turns an SQL expression for a text into the column's value.
func (c *column) cast(text string) string { return text + "::" + c.typ.Declared + collated(c.typ) }

func quoteAll(names []string) string { return strings.Join(each(names, strconv.Quote), ", ") }

// clip shortens a text to about limit bytes for a message.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// Each stream has these in the couplet schema.
func (s Stream) guardView() string  { return fmt.Sprintf("couplet.stream_%d_guard", s.ID) }
func (s Stream) sliceTable() string { return fmt.Sprintf("couplet.stream_%d_slices", s.ID) }

// scratch names one of the stream's temporary tables.
func (s Stream) scratch(purpose string) string {
	return fmt.Sprintf("pg_temp.couplet_%s_%d", purpose, s.ID)
}
