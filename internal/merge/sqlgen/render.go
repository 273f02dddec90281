package sqlgen

import (
	"embed"
	"fmt"
	"io/fs"
	"strings"
	"sync"
	"text/template"

	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

//go:embed templates/*.tmpl
var templateFiles embed.FS

// Generation must rise with any change to the Go code that alters the generated SQL.
const Generation = 3

// Version differs between builds that would generate different SQL.
var Version = sync.OnceValue(func() string {
	parts := []any{Generation}
	paths, _ := fs.Glob(templateFiles, "templates/*.tmpl")
	for _, path := range paths {
		text, _ := templateFiles.ReadFile(path)
		parts = append(parts, text)
	}
	return Digest(parts...)
})

// call is the argument of a template that needs more than the spec.
type call struct {
	*Spec
	When, Among string
	Field       Field
	Unique      Unique
}

// Most runs generate nothing, so the templates are parsed on demand.
var templates = sync.OnceValue(func() *template.Template {
	spec := func(arg any) *Spec {
		if c, ok := arg.(call); ok {
			return c.Spec
		}
		s, _ := arg.(*Spec)
		return s
	}
	return template.Must(template.New("").Funcs(template.FuncMap{
		"when":   func(s any, when string) call { return call{Spec: spec(s), When: when} },
		"among":  func(among string, c call) call { c.Among = among; return c },
		"cell":   func(s *Spec, f Field) call { return call{Spec: s, Field: f} },
		"unique": func(s *Spec, u Unique) call { return call{Spec: s, Unique: u} },

		"ident": sqltext.Ident, "literal": sqltext.Literal, "body": sqltext.Body,
		"columns": columns, "cells": cells, "definitions": definitions, "labels": labels, "show": show,
		"equal": equal, "same": same, "live": live, "anyVerdict": anyVerdict, "unswept": unswept,
		"only": func(f Field) []Field { return []Field{f} },
	}).ParseFS(templateFiles, "templates/*.tmpl"))
})

// functions lists what is generated for each couple. Each is the template of its name.
var functions = []struct{ name, parameters, result string }{
	{"source", "", "SETOF %s"},
	{"fill", "options jsonb", "boolean"},
	{"stage", "options jsonb", "boolean"},
	{"depart", "options jsonb", "void"},
	{"examine", "options jsonb, locking boolean", "void"},
	{"forget", "", "boolean"},
	{"disown", "options jsonb, row_homes oid[], row_places tid[], row_cells text[]", "void"},
	{"write", "options jsonb, staged boolean", "void"},
	{"apply", "options jsonb, this_turn integer, updates bigint, inserts bigint, from_place tid, to_place tid", "void"},
	{"show", "which text, how_many bigint", "void"},
	{"audit", "options jsonb", "void"},
	{"pin", "options jsonb", "void"},
	{"expire", "last_expired bigint", "void"},
	{"differences", "options jsonb", "SETOF couplet.difference STABLE"},
	{"release", "options jsonb", "boolean"},
}

// Functions returns the statements that create the couple's functions. Its tables must exist.
func (s *Spec) Functions() (string, error) {
	var sql strings.Builder
	for _, f := range functions {
		body, err := render(f.name, s)
		if err != nil {
			return "", err
		}
		// Without an index, a loop over rows that the planner takes to be few would read the whole target for each.
		joins := ""
		if !s.Table.IndexedOn(s.Handle()) && f.name != "apply" {
			joins = " SET enable_nestloop = off"
		}
		// The settings are fixed so that the same row gives the same values to every caller.
		fmt.Fprintf(&sql, "CREATE FUNCTION %s(%s) RETURNS %s\nLANGUAGE plpgsql SET search_path = %s SET timezone = %s%s AS %s;\n",
			s.Function(f.name), f.parameters, strings.ReplaceAll(f.result, "%s", s.Base()),
			s.Stream.SearchPath, sqltext.Literal(s.Stream.Timezone), joins, sqltext.Body(body))
		fmt.Fprintf(&sql, "COMMENT ON FUNCTION %s IS %s;\n", s.Function(f.name), s.Title())
	}
	return sql.String(), nil
}

// HandOver returns the statement that gives the peers the base of every cell that a couple controls.
// It comes before any change that can move control.
func HandOver(from *Layout, peers []*Layout) (string, error) {
	return render("hand_over", call{Spec: &Spec{Layout: *from, Peers: peers}, When: live("b")})
}

func render(name string, data any) (string, error) {
	var out strings.Builder
	err := templates().ExecuteTemplate(&out, name, data)
	return out.String(), err
}
