package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// This file builds the two relations that every step reads: what upstream says, and what it last said.

const nextItem = ",\n            "

// Column is one column of a generated table, with its value in a row that is derived from the source row a.
type Column struct{ Name, Type, Derived string }

// Columns lists the base table's columns.
func (s *Spec) Columns() []Column {
	var columns []Column
	for _, f := range s.Given() {
		value := f.Of("a")
		if l := s.LookupOf(f); l != nil {
			if value = "NULL::" + f.Type.Plain; s.Derived {
				value = f.Of(l.MemoAlias())
			}
		}
		columns = append(columns, Column{f.Name(), f.Definition(), value})
	}
	columns = append(columns,
		Column{"slice", "text", "a.slice"},
		Column{"state", "text", "'synced'::text"},
		Column{"revisit", "boolean DEFAULT false", "false"},
		Column{"leaving", "boolean DEFAULT false", "false"},
		Column{"rewritten", "boolean DEFAULT false", "false"},
		Column{"undo", "boolean DEFAULT false", "false"},
		Column{"reason", "text", "NULL::text"},
		Column{"unset", "text[]", "NULL::text[]"})
	for _, f := range s.Undone() {
		columns = append(columns, Column{f.Name(), f.Definition(), "NULL::" + f.Type.Plain})
	}
	for _, f := range s.Written() {
		columns = append(columns, Column{f.Stored(), f.Definition(), "NULL::" + f.Type.Plain})
	}
	return columns
}

// EntryWith lists the columns of the entry b, with another value for one.
func (s *Spec) EntryWith(name, value string) string {
	return strings.Join(each(s.Columns(), func(c Column) string {
		if c.Name == name {
			return value
		}
		return "b." + c.Name
	}), ", ")
}

// Written are the fields that get a verdict.
func (l *Layout) Written() []Field { return slices.Concat(l.Cells(), l.Undone()) }

// IdentitySources lists the stream table's columns whose statistics the joins on the identity need.
func (s *Spec) IdentitySources() string {
	names := []string{RowColumn}
	for _, f := range s.Identity() {
		if f.From != "" && !slices.Contains(names, f.From) {
			names = append(names, f.From)
		}
	}
	return sqltext.Idents(names)
}

// RowType is the type of a reference to a source row.
func (s *Spec) RowType() string {
	if s.Source.Addressable && !s.Source.Managed {
		return "tid"
	}
	return "bigint"
}

func (s *Spec) rowReference() string {
	switch {
	case s.Source.Managed:
		return RowColumn
	case s.Source.Addressable:
		return "ctid"
	}
	return "NULL::bigint"
}

// slice names the slice of the row in scope.
func (s *Spec) slice() string {
	if !s.Scoped() {
		return "'{}'::text"
	}
	pairs := each(s.Scope, func(c string) string { return sqltext.Literal(c) + ", " + sqltext.Ident(c) })
	return "jsonb_build_object(" + strings.Join(pairs, ", ") + ")::text"
}

// Rows selects the inputs, slice and source_row of the rows s of a relation that pass the filter, if there is one.
func (s *Spec) Rows(relation, filter string) string {
	if filter != "" {
		relation = "(SELECT * FROM " + relation + " WHERE " + filter + ")"
	}
	list := each(s.Inputs(), func(f Field) string { return f.Expr + " AS " + f.Name() })
	list = append(list, s.slice()+" AS slice", s.rowReference()+" AS source_row")
	sql := "SELECT " + strings.Join(list, nextItem) + "\n        FROM " + relation + " AS " + s.Source.Alias
	switch {
	case s.Config.Where == "":
	case s.Source.Managed:
		// The planner takes this to pass half the rows. If it expected one, it would join them in nested loops.
		sql += "\n        WHERE coalesce((" + s.Config.Where + "), false)"
	default:
		sql += "\n        WHERE (" + s.Config.Where + ")"
	}
	return sql
}

// Once makes equal rows count once, if the couple asks for that.
func (s *Spec) Once(rows string) string {
	if !s.Config.Distinct {
		return rows
	}
	var list, groups []string
	for _, f := range s.Inputs() {
		value := f.Name()
		switch {
		case f.Role == RoleExtra:
			value = "min(" + value + "::text)::" + f.Type.Plain
		case f.Role == RoleHandle || f.InHandle || exact(f.Type):
			groups = append(groups, value)
		default:
			groups = append(groups, f.Comparable(value))
			value = "(" + f.Comparable(value) + ")::" + f.Type.Plain
		}
		list = append(list, value+" AS "+f.Name())
	}
	return fmt.Sprintf("SELECT %s, min(slice) AS slice, min(source_row) AS source_row\n        FROM (%s) a\n        GROUP BY %s",
		strings.Join(list, ", "), rows, strings.Join(groups, ", "))
}

// Coupled is Rows for those of a relation's rows that the couple has merged before.
func (s *Spec) Coupled(relation string, filters ...string) string {
	return s.Rows(relation, strings.Join(append([]string{"s." + RowColumn + " <= run.seen"}, filters...), " AND "))
}

// Entries turns source rows a into the base entries that they stand for, with any extra columns.
func (s *Spec) Entries(rows string, extra ...string) string {
	list := append(each(s.Columns(), func(c Column) string { return c.Derived + " AS " + c.Name }), extra...)
	sql := "SELECT " + strings.Join(list, nextItem) + "\n        FROM (" + rows + ") a"
	for _, l := range s.Lookups {
		if s.Derived {
			sql += "\n        LEFT JOIN " + s.Memo(l) + " " + l.MemoAlias() + " ON " + equal(l.Keys, l.MemoAlias(), "a")
		}
	}
	return sql
}

// Known is the whole base, but for rows that this transaction removed from the stream table.
// With "delivered" it keeps to the slices of this run, and with "sampled" to a random share of the rows.
func (s *Spec) Known(options ...string) string {
	var sample string
	var ofBase, ofStream []string
	if s.Sliced() && slices.Contains(options, "delivered") {
		delivered := fmt.Sprintf(" FROM pg_temp.couplet_slices_%d)", s.Stream.ID)
		scope := sqltext.Idents(s.Scope)
		ofBase = append(ofBase, "b.slice IN (SELECT "+s.slice()+delivered)
		ofStream = append(ofStream, "("+scope+") IN (SELECT "+scope+delivered)
	}
	if slices.Contains(options, "sampled") {
		ofBase, ofStream = append(ofBase, "random() < run.row_share"), append(ofStream, "random() < run.row_share")
		if !s.Sliced() {
			sample = " TABLESAMPLE SYSTEM (100 * run.page_share)"
		}
	}
	sql := "SELECT * FROM " + s.Base() + " b" + sample
	if ofBase != nil {
		sql += " WHERE " + strings.Join(ofBase, " AND ")
	}
	if s.Derived {
		sql += "\n        UNION ALL\n        " + s.Entries(s.Coupled(s.Source.SQL+" s"+sample, ofStream...)) +
			"\n        WHERE NOT EXISTS (SELECT FROM " + s.Base() + " b WHERE " + s.Matches("b", "a") + ")"
	}
	return sql
}

// rejected selects, for each of the stream's rejected rows, its identity, whether that can be told, and its slice if that can.
func (s *Spec) rejected() string {
	exprs := strings.ToLower(strings.Join(each(s.Identity(), func(f Field) string { return f.given }), " "))
	needed := slices.DeleteFunc(slices.Clone(s.Reads), func(c string) bool {
		copied := slices.ContainsFunc(s.Identity(), func(f Field) bool { return f.From == c })
		computed := slices.ContainsFunc(s.Identity(), func(f Field) bool { return f.From == "" })
		return !copied && (!computed || !strings.Contains(exprs, strings.ToLower(c)))
	})
	identity := each(s.Identity(), func(f Field) string { return f.Expr + " AS " + f.Name() })
	return fmt.Sprintf(`SELECT r.*, coalesce(j.cells ?& %[1]s AND num_nulls(%[2]s) = 0, false) AS told, CASE WHEN j.slice ?& %[3]s THEN r.whole END AS slice
		FROM couplet.rejected_rows j, LATERAL (
			SELECT %[4]s, %[5]s AS whole
			FROM jsonb_populate_record(NULL::%[6]s, (SELECT jsonb_object_agg(key, value) FROM jsonb_each(coalesce(j.cells, '{}') || j.slice) WHERE key = ANY (%[1]s || %[3]s))) AS %[7]s) r
		WHERE j.table_id = %[8]d`,
		labels(needed), columns("r", s.Identity()), labels(s.Scope), strings.Join(identity, ", "), s.slice(), s.Source.SQL, s.Source.Alias, s.Stream.ID)
}
