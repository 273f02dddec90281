package scaffold

import (
	"context"
	_ "embed"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/catalog"
)

//go:embed triggers.sql
var triggersSQL string

const newField = `\bnew\s*\.\s*("(?:[^"]|"")+"|[\pL_][\pL\pN_$]*)`

var (
	// settersOfArgument are the trigger functions, shipped with PostgreSQL, that set the column that their first argument names.
	settersOfArgument = []string{"moddatetime", "insert_username", "tsvector_update_trigger", "tsvector_update_trigger_column"}

	commentOrString = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?\*/|'[^']*'`)
	fieldOfNew      = regexp.MustCompile(`(?i)` + newField)
	assignment      = regexp.MustCompile(`(?i)(?:;|\b(?:begin|then|else))\s*` + newField + `\s*:?=`)
	condition       = regexp.MustCompile(`(?is)\b(?:if|elsif|case)\b[^;]*?\bthen\b`)
)

// trigger is a row of triggers.sql.
type trigger struct {
	OnInsert                       bool
	Function, Body, Argument, When string
}

// replaces lists the columns that the trigger sets without regard to the values that they were given.
// A column that it only tidies, or sets for some rows, is left out, since upstream's value still matters there.
func (t trigger) replaces() []string {
	if slices.Contains(settersOfArgument, t.Function) {
		return []string{t.Argument}
	}
	body := commentOrString.ReplaceAllString(t.Body, " ")
	if slices.ContainsFunc(append(condition.FindAllString(body, -1), t.When), fieldOfNew.MatchString) {
		return nil
	}
	read := fields(fieldOfNew, assignment.ReplaceAllString(body, " "))
	return slices.DeleteFunc(fields(assignment, body), func(name string) bool { return slices.Contains(read, name) })
}

// fields returns the names that a pattern's group captures, as PostgreSQL reads them.
func fields(pattern *regexp.Regexp, body string) []string {
	return each(pattern.FindAllStringSubmatch(body, -1), func(match []string) string {
		if name := match[1]; name[0] == '"' {
			return strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
		}
		return strings.ToLower(match[1])
	})
}

// leaveToTriggers stops syncing the columns that the table's triggers set, where each local edit would look like an override.
func (d *drafter) leaveToTriggers(ctx context.Context) error {
	if !d.Table.Triggers {
		return nil
	}
	result, _ := d.tx.Query(ctx, triggersSQL, d.Table.OID) // CollectRows returns the error.
	triggers, err := pgx.CollectRows(result, pgx.RowToStructByPos[trigger])
	if err != nil {
		return err
	}
	d.setOnInsert = map[string]bool{}
	var set []string
	for _, t := range triggers {
		for _, name := range t.replaces() {
			set = append(set, name)
			d.setOnInsert[name] = d.setOnInsert[name] || t.OnInsert
		}
	}
	d.mappings = slices.DeleteFunc(d.mappings, func(m *mapping) bool {
		name := m.to.Name
		_, inHandle := names.Match(name, d.Handle)
		if !slices.Contains(set, name) || inHandle || m.lookup != nil ||
			slices.ContainsFunc(d.Table.Indexes, func(i catalog.Index) bool { return i.Primary && slices.Contains(i.Columns, name) }) {
			return false
		}
		if m.insertOnly = !d.setOnInsert[name] && m.to.Default == ""; m.insertOnly {
			d.notef("a trigger sets %q at each update, so only new rows take it from the source", name)
		} else {
			d.notef("a trigger sets %q, so it is not synced", name)
		}
		return !m.insertOnly
	})
	return nil
}
