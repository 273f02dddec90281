package load

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/couplet-db/couplet/internal/config"
)

// listed returns the keys under columns, in the order of the file.
func (s StreamTable) listed() []string {
	all := s.Config.Columns
	return slices.SortedFunc(maps.Keys(all), func(a, b string) int { return cmp.Compare(all[a].Position, all[b].Position) })
}

// columnNames is tableNames, but for the headers that a from names. Of equal headers, those are the last.
func (s StreamTable) columnNames(headers, existing []string) []string {
	found, rest := make([]string, len(headers)), slices.Clone(existing)
	for _, key := range slices.Backward(s.listed()) {
		from := s.Config.Columns[key].From
		if from == "" {
			continue
		}
		name := tableName(key, existing)
		for i, header := range slices.Backward(headers) {
			if header == from && found[i] == "" {
				found[i] = name
				break
			}
		}
		rest = slices.DeleteFunc(rest, func(other string) bool { return other == name })
	}
	var unnamed []string
	for i, header := range headers {
		if found[i] == "" {
			unnamed = append(unnamed, header)
		}
	}
	matched := tableNames(unnamed, rest)
	for i := range found {
		if found[i] == "" {
			found[i], matched = matched[0], matched[1:]
		}
	}
	return found
}

// renaming spells the setting that gives one of two columns with the same name another.
func (s StreamTable) renaming(first, second *column, headers []string) string {
	moved := second
	if second.header == second.name || s.Config.Columns[second.name].From == second.header {
		moved = first
	}
	taken := slices.Concat(s.listed(), each(headers, newName))
	for n := 2; ; n++ {
		if name := newName(fmt.Sprintf("%s_%d", moved.name, n)); !slices.Contains(taken, name) {
			return fmt.Sprintf("columns: {%s: {from: %s}}", config.QuoteKey(name), config.Quote(moved.header))
		}
	}
}

// addOptional adds the optional columns that the delivery lacks.
func (s StreamTable) addOptional(columns []*column) []*column {
	for _, key := range s.listed() {
		if !s.Config.Columns[key].Optional {
			continue
		}
		name := tableName(key, slices.Compact(slices.Sorted(slices.Values(append(namesOf(columns), s.writable()...)))))
		if findColumn(columns, name) == nil && (s.Managed || slices.Contains(s.writable(), name)) {
			columns = append(columns, &column{name: name, header: name, cell: -1})
		}
	}
	return columns
}

// lacking reports whether nothing gives the column a value.
func (c *column) lacking() bool { return c.cell < 0 && c.constant == nil }
