package sqlgen

import (
	"slices"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/catalog"
)

// Mappings returns the columns that a couple syncs. For a couple that lists none they are those that
// matched by name at its first run, and later holds the ones that match only now.
func Mappings(in *Input, previous *Layout) (synced []config.Mapping, later []string) {
	cfg, target := in.Config, in.Target
	source := slices.DeleteFunc(slices.Clone(in.Source.Columns), func(c string) bool { return slices.Contains(in.Source.Absent, c) })
	if cfg.Columns != nil {
		return cfg.Columns, nil
	}
	otherwise := slices.Concat(cfg.OnInsert, cfg.OnWrite)
	first := previous == nil || previous.Matched == nil
	if !first {
		followed := previous.Follow(target)
		for _, m := range previous.Matched {
			i := slices.IndexFunc(followed.Fields, func(f Field) bool { return f.Column == m.Column })
			// A field is also missing if DROP TYPE ... CASCADE took it from the base.
			if i < 0 && target.Column(m.Column) == nil || maps(otherwise, m.Column) {
				continue
			}
			if m.Line = cfg.Line; i >= 0 {
				m.Column = followed.Fields[i].current()
			}
			if from, found := names.Match(m.Column, source); found && !slices.Contains(source, m.From) {
				m.From = from // The column was renamed on both sides.
			}
			synced = append(synced, m)
		}
	}
	for _, column := range target.Columns {
		from, found := names.Match(column.Name, source)
		// Of "Name" and name, only the one that is spelled like the source column matches it.
		if closest, _ := names.Match(from, target.ColumnNames()); closest != column.Name {
			found = false
		}
		switch {
		case maps(synced, column.Name) || maps(otherwise, column.Name) || column.Generated:
		case slices.Contains(cfg.Handle, column.Name) && !found:
			synced = append(synced, config.Mapping{Column: column.Name, From: column.Name, Line: cfg.Line})
		case found && (first || slices.Contains(cfg.Handle, column.Name)):
			synced = append(synced, config.Mapping{Column: column.Name, From: from, Line: cfg.Line})
		case found:
			later = append(later, column.Name)
		}
	}
	return synced, later
}

func maps(mappings []config.Mapping, column string) bool {
	return slices.ContainsFunc(mappings, func(m config.Mapping) bool { return m.Column == column })
}

// Copies calls visit for each source column that the couple copies as it is, with the column that it goes to.
func Copies(in *Input, synced []config.Mapping, visit func(from string, to *catalog.Column, key bool)) {
	copies := func(m config.Mapping, table *catalog.Table, key bool) {
		if from, ok := names.Match(m.From, in.Source.Columns); ok && table != nil && table.Column(m.Column) != nil {
			visit(from, table.Column(m.Column), key)
		}
	}
	for _, m := range slices.Concat(synced, in.Config.OnInsert, in.Config.OnWrite) {
		copies(m, in.Target, false)
		if m.Lookup != nil {
			for _, by := range m.Lookup.By {
				copies(by, in.Parents[m.Lookup.Table], true)
			}
		}
	}
}

// Expression is a piece of SQL from the configuration that is evaluated on source rows.
type Expression struct {
	SQL string
	// Place says where the configuration has it.
	Place string
	Line  int
	// Compared is false for on_insert and on_write.
	Compared bool
}

// Expressions lists the SQL that a couple evaluates on source rows.
func Expressions(cfg *config.Couple) []Expression {
	var all []Expression
	if cfg.Where != "" {
		all = append(all, Expression{SQL: cfg.Where, Place: "where", Line: cfg.Line, Compared: true})
	}
	for i, m := range slices.Concat(cfg.Columns, cfg.OnInsert, cfg.OnWrite) {
		parts := []config.Mapping{m}
		if m.Lookup != nil {
			parts = m.Lookup.By
		}
		for _, part := range parts {
			if part.SQL != "" {
				all = append(all, Expression{SQL: part.SQL, Place: "column " + m.Column, Line: m.Line, Compared: i < len(cfg.Columns)})
			}
		}
	}
	return all
}
