package scaffold

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// designTable proposes a table for a target that does not exist, with a column for each of the source's.
func (d *drafter) designTable(ctx context.Context) error {
	d.Table = &catalog.Table{Name: catalog.ParseName(d.Target), Columns: make([]catalog.Column, len(d.columns))}
	for i, c := range d.columns {
		declared := cmp.Or(c.sourceType, c.guess.Type)
		builtin, _, _ := strings.Cut(declared, "(")
		if slices.Contains([]string{"real", "double precision"}, builtin) {
			builtin = "float8"
		}
		d.Table.Columns[i] = catalog.Column{Name: c.name, Type: catalog.Type{Declared: declared, Builtin: builtin}}
		c.match = &d.Table.Columns[i]
	}
	advice, err := catalog.Suggest(ctx, d.tx, d.Target)
	if advice != "" {
		d.notef("there is no table %s%s", d.Target, advice)
	}
	if schema := d.Table.Schema; err == nil && schema != "" {
		err = d.tx.QueryRow(ctx, "SELECT to_regnamespace($1) IS NULL", sqltext.Ident(schema)).Scan(&d.noSchema)
	}
	return err
}

func (d *drafter) createTable() string {
	var sql strings.Builder
	table := ident(d.Table.Name.Name)
	if d.Table.Schema != "" {
		table = ident(d.Table.Schema) + "." + table
	}
	if d.noSchema {
		fmt.Fprintf(&sql, "CREATE SCHEMA %s;\n", ident(d.Table.Schema))
	}
	fmt.Fprintf(&sql, "CREATE TABLE %s (\n", table)
	for _, c := range d.Table.Columns {
		fmt.Fprintf(&sql, "    %s %s,\n", ident(c.Name), c.Type.Declared)
	}
	fmt.Fprintf(&sql, "    PRIMARY KEY (%s)\n);\n", strings.Join(each(d.handle, func(m *mapping) string { return ident(m.to.Name) }), ", "))
	return sql.String()
}

// ident quotes a name such that it survives being printed and pasted.
func ident(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return sqltext.Ident(name)
	}
	var escaped strings.Builder
	for _, r := range name {
		if unicode.IsPrint(r) && r != '\\' {
			escaped.WriteRune(r)
		} else {
			fmt.Fprintf(&escaped, `\+%06X`, r)
		}
	}
	return "U&" + sqltext.Ident(escaped.String())
}
