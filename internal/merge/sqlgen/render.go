package sqlgen

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

//go:embed templates/*.tmpl
var templateFiles embed.FS

// Generation must rise with any change to the Go code that alters the generated SQL.
const Generation = 8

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

// Most runs generate nothing, so the templates are parsed on demand.
var templates = sync.OnceValue(func() *template.Template {
	t := template.New("")
	return template.Must(t.Funcs(template.FuncMap{
		"include": func(name string, data any) (string, error) { return execute(t, name, data) },
		"inc":     func(i int) int { return i + 1 }, "join": strings.Join,
		"ident": sqltext.Ident, "literal": sqltext.Literal, "body": sqltext.Body,
		"columns": columns, "cells": cells, "labels": labels, "show": show,
		"equal": equal, "same": same, "live": live, "anyVerdict": anyVerdict,
	}).ParseFS(templateFiles, "templates/*.tmpl"))
})

func execute(t *template.Template, name string, data any) (string, error) {
	var out strings.Builder
	err := t.ExecuteTemplate(&out, name, data)
	return out.String(), err
}

// function is a generated function. Its body is the template of its name.
type function struct {
	name, parameters, returns string
	language                  language
	needed                    bool
}

type language string

const (
	// inlined is a query, which PostgreSQL plans as part of the statement that calls it.
	inlined   language = "sql STABLE PARALLEL SAFE"
	statement language = "sql"
	procedure language = "plpgsql"
)

const options = "options couplet.merge_options"

func step(name string, needed bool) function {
	return function{name: name, parameters: options, returns: "void", language: procedure, needed: needed}
}

// baseFunctions need nothing but the layout and the source.
func (s *Spec) baseFunctions() []function {
	return []function{
		{"upstream", "", "SETOF " + s.RowType(), inlined, true},
		{"base", "revisit boolean DEFAULT false", "SETOF " + s.Base(), inlined, true},
	}
}

// functions lists those that the couple needs, in the order in which a run calls them.
func (s *Spec) functions() []function {
	entries, shared := "SETOF "+s.Base(), len(s.Peers) > 0
	wanted := strings.Repeat(", text[]", len(s.Identity()))[2:]
	if s.Delta {
		wanted = "bigint, " + wanted
	}
	changes := fmt.Sprintf("TABLE (action couplet.action, blocked boolean, changed boolean, reason text, %s, handle text[], cells text[])",
		strings.Join(each(s.Identity(), func(f Field) string { return f.Name() + " " + f.Type.Plain }), ", "))
	expires := s.Source.Managed && !s.Stream.Snapshot
	all := append(s.baseFunctions(), []function{
		{"delivered", "revisit boolean DEFAULT false", entries, inlined, s.Sliced()},
		{"removed", "revisit boolean DEFAULT false", entries, inlined, s.Delta},
		{"find_rows", wanted, "SETOF " + s.RowType(), procedure, s.Delta || shared},
		step("delta", true),
		{"lock_picks", "jsonb, jsonb", "TABLE (number bigint, handle text[], state text, present boolean, locked boolean)", procedure, true},
		step("release", true),
		{"plan_departures", options + ", with_delta boolean", "boolean", procedure, true},
		step("hand_over", shared),
		step("set_missing", len(s.Set) > 0),
		step("take_handed_over", shared),
		step("plan", true),
		step("check_plan", len(s.Orphans())+len(s.Uniques()) > 0),
		{"apply", options + ", turn integer, updates bigint, inserts bigint, low tid, high tid", "bigint", procedure, true},
		step("apply_in_turns", len(s.SelfLookups()) > 0),
		{"changes", "verdict couplet.verdict, stored boolean, first_load boolean", changes, inlined, true},
		step("update_conflicts", len(s.Cells()) > 0),
		step("update_base", true),
		{"add_entries", "delta_rows tid[], states text[], reasons text[]", "void", statement, s.Derived},
		step("detect_local_deletes", true),
		{"expiring", "bigint", "SETOF " + s.RowType(), inlined, expires},
		{"expire", "last_expired bigint", "void", procedure, expires},
		{"differences", "jsonb, jsonb", "SETOF couplet.difference", inlined, true},
		{"conflicting_rows", "jsonb, jsonb", "SETOF couplet.difference", inlined, true},
	}...)
	all = append(all, s.guardFunctions()...)
	return slices.DeleteFunc(all, func(f function) bool { return !f.needed })
}

// Functions returns the statements that create the couple's functions. Its tables must exist.
func (s *Spec) Functions() (string, error) { return s.create(s.functions()) }

// BaseFunctions is Functions for those that give the couple's base, which are all that a spec from [FromLayout] can have.
func (s *Spec) BaseFunctions() (string, error) { return s.create(s.baseFunctions()) }

func (s *Spec) create(functions []function) (string, error) {
	var sql strings.Builder
	fmt.Fprintf(&sql, "SET LOCAL check_function_bodies = off; -- They read temporary tables that a run makes.\nCREATE TYPE %s AS (%s);\n", s.RowType(), s.rowColumns())
	public := s.publicText()
	for _, f := range functions {
		body, err := execute(templates(), f.name, s)
		if err != nil {
			return "", err
		}
		var settings string
		if f.language == procedure {
			// A user's expression may name a column that is spelled like a variable.
			body = " #variable_conflict use_column" + body
			// Without an index, a loop over rows that the planner takes to be few would read the whole target for each.
			if !s.IndexedHandle() && f.name != "apply" {
				settings = " SET enable_nestloop = off"
			}
			// Fetching rows by ctid, in order, is faster than hashing the target, however many they are.
			// It also keeps the order in which unique values pass from row to row.
			if f.name == "apply" && (s.Table.Kind != "p" || len(s.Uniques()) > 0 && s.IndexedHandle()) {
				settings = " SET enable_hashjoin = off SET enable_mergejoin = off"
			}
		}
		fmt.Fprintf(&sql, "CREATE FUNCTION %s(%s) RETURNS %s LANGUAGE %s%s AS %s;\n", s.Function(f.name), f.parameters, f.returns, f.language, settings, sqltext.Body(public.Replace(body)))
	}
	return sql.String(), nil
}

// HandOver returns the statement that gives the peers the base of every cell that a couple controls.
// It comes before any change that can move control.
func HandOver(from *Layout, peers []*Layout) (string, error) {
	return execute(templates(), "hand_over_to_peers", (&Spec{Layout: *from, Peers: peers}).Where(live("base")))
}
