package config

import (
	"slices"

	"github.com/couplet-db/couplet/internal/names"
)

// Ignored returns those of some columns' names that ignore lists, in any case and spacing.
// A name that is spelled exactly as a column is stands for that column alone.
func (s *Loading) Ignored(columns []string) []string {
	return slices.DeleteFunc(slices.Clone(columns), func(column string) bool {
		return !slices.ContainsFunc(s.Ignore, func(name string) bool {
			if s.Columns[name].From == column {
				return true
			}
			_, alike := names.Match(name, []string{column})
			return name == column || alike && !slices.Contains(columns, name)
		})
	})
}

// checkIgnore refuses to ignore a column that the stream names elsewhere.
func checkIgnore(d *decoder, n node, s *Stream) {
	refuse := func(column, user string) {
		if slices.Contains(s.Ignore, column) {
			d.problems.Addf(n.lineOf("ignore"), "ignore: %s uses %q; remove it from one of them", user, column)
		}
	}
	for _, column := range s.Key {
		refuse(column, "key")
	}
	for _, column := range s.Scope {
		if column.Constant == nil {
			refuse(column.Name, "scope")
		}
	}
	for _, c := range s.Couples {
		for _, mapping := range slices.Concat(c.Columns, c.OnInsert, c.OnWrite) {
			if c.From.IsStreamTable() {
				refuse(mapping.From, "the couple "+c.Name)
			}
		}
	}
}
