package scaffold

import (
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
)

// List writes values as a YAML list on one line.
func List(values []string) string { return "[" + strings.Join(each(values, config.Quote), ", ") + "]" }

// render writes the stream. Every name in it, comments included, is quoted such that it keeps to its line.
func (d *drafter) render() string {
	var out strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	line("source: %s", d.sourceYAML)
	if settings := d.columnSettings(); len(settings) > 0 {
		line("columns:\n  %s", strings.Join(settings, "\n  "))
	}
	if len(d.unused) > 0 {
		line("ignore: %s  # not stored; remove a name in order to map it", List(d.unused))
	}
	line("couples:\n  - name: %s\n    target: %s", config.Quote(d.Name), config.Quote(d.Target))
	handle := List(each(d.handle, func(m *mapping) string { return m.to.Name }))
	line("    handle: %s%s", handle, comment(d.reason))
	if condition := d.targetWhere(); condition != "" {
		line("    target_where: %s  # from the handle's unique index; other rows count as deleted", config.Quote(condition))
	}
	if d.distinct {
		line("    distinct: true  # some rows are repeated")
	}
	line("    columns:  # the table's column: where its value comes from")
	var onInsert []string
	for _, to := range d.Table.Columns {
		if m := d.mappingTo(to.Name); m != nil && m.insertOnly {
			onInsert = append(onInsert, config.QuoteKey(to.Name)+": "+m.origin())
		} else if m != nil {
			line("      %s: %s", config.QuoteKey(to.Name), m.origin())
		}
	}
	for _, remark := range d.remarks {
		line("      # %s", remark)
	}
	if len(onInsert) > 0 {
		line("    on_insert: {%s}", strings.Join(onInsert, ", "))
	}
	return out.String()
}

func comment(text string) string {
	if text == "" {
		return ""
	}
	return "  # " + text
}

func (m *mapping) origin() string {
	from := config.Quote(m.from.name)
	if m.lookup == nil {
		return from
	}
	wait := ""
	if m.lookup.wait {
		wait = ", unresolved: wait"
	}
	return fmt.Sprintf("{lookup: %s, by: {%s: %s}%s}", config.Quote(m.lookup.table), config.QuoteKey(m.lookup.by.Name), from, wait)
}

// columnSettings has a line for each column that needs a setting or a choice. It reports the choices, and the values that cannot be read with any setting.
func (d *drafter) columnSettings() (lines []string) {
	for _, c := range d.columns {
		var settings []string
		var remark string
		// The guess is for the type of the matching target column, so it holds only where the values go there as they are.
		if slices.ContainsFunc(d.mappings, func(m *mapping) bool { return m.from == c && m.to == c.match && m.lookup == nil }) {
			settings, remark = d.settingsOf(c)
		}
		switch name := config.QuoteKey(c.name); {
		case len(settings) > 0:
			lines = append(lines, name+": {"+strings.Join(settings, ", ")+"}")
		case remark != "" || d.NoHeader:
			lines = append(lines, name+": {}"+comment(remark))
		}
	}
	return lines
}

func (d *drafter) settingsOf(c *column) (settings []string, remark string) {
	guess, typ := c.guess, c.match.Type
	switch {
	case guess.Ambiguous:
		choices := formatChoices(typ.Builtin, guess.Example)
		d.todof("%q has values such as %.60q, which can be read in more than one way; under the stream's columns, give it %s", c.header, guess.Example, choices)
		return nil, fmt.Sprintf("TO DO: %.60q needs %s", guess.Example, choices)
	case guess.Example != "" && c.latestRow == d.Rows && d.IsFile && strings.TrimSpace(string(c.latest)) == strings.TrimSpace(guess.Example):
		d.todof("%q has %.60q in the last record, which cannot be read as %s; fix the source, or set nulls or a format, "+
			"or footer if that line is no record", c.header, guess.Example, typ.Declared)
	case guess.Example != "":
		d.todof("%q has values such as %.60q, which cannot be read as %s; fix the source, or set nulls, a format or max_rejects", c.header, guess.Example, typ.Declared)
	}
	for _, setting := range [][2]string{{"format", guess.Format}, {"years", guess.Years}, {"decimal", guess.Decimal}, {"thousands", guess.Thousands}} {
		if setting[1] != "" {
			settings = append(settings, setting[0]+": "+config.Quote(setting[1]))
		}
	}
	return settings, ""
}
