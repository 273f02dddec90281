package install

import (
	"context"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/load"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
)

// Usage says which columns of the stream table are read. It comes after Couples. A column that may be read counts as read.
func (t *Table) Usage() load.Usage {
	usage := load.Usage{Unused: map[string]bool{}, Handles: t.handles}
	all := len(t.couples()) == 0 || t.relation == nil
	statements := append([]string{t.Config.DeletedWhen}, t.stream.config.Assert...)
	var read []string
	for _, m := range t.couples() {
		if all = all || m.layout == nil || !m.input.Config.From.IsStreamTable(); !all {
			read = append(read, m.layout.Reads...)
		}
		for _, e := range sqlgen.Expressions(m.input.Config) {
			statements = append(statements, e.SQL)
			all = all || readsWholeRow(e.SQL, m.input.Source.Alias)
		}
	}
	for _, other := range t.stream.file.Streams {
		all = all || mentions(other.Assert, t.name.Name) && other != t.stream.config ||
			slices.ContainsFunc(other.Couples, func(c *config.Couple) bool { return other != t.stream.config && mayRead(c, t.name.Name) })
	}
	sql := strings.ReplaceAll(strings.ToLower(strings.Join(statements, "\n")), "(*)", "")
	if all || strings.Contains(sql, ".*") || strings.Contains(sql, "select *") {
		return usage
	}
	for _, name := range t.relation.ColumnNames() {
		usage.Unused[name] = !slices.Contains(read, name) && !mentions(statements, name)
	}
	return usage
}

// readsWholeRow reports whether SQL has a table's alias with no column after it, as to_jsonb(hr) does.
func readsWholeRow(sql, alias string) bool {
	return forColumn(`(?i)COLUMN"?\s*($|[^\s."])`, strings.Trim(alias, `"`)).MatchString(sql)
}

// CheckUsage is for a run that merges the stream table without loading it. It comes after Couples.
func (t *Table) CheckUsage(ctx context.Context) error {
	if !t.managed || t.relation == nil {
		return nil
	}
	return load.CheckUsage(ctx, t.stream.tx, load.StreamTable{ID: t.State.ID, Config: t.Config, Name: t.name, Existing: t.relation, Managed: true}, t.Usage())
}
