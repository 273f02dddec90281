package scaffold

import (
	"strings"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/load/values"
	"github.com/couplet-db/couplet/internal/pg/catalog"
)

// formatChoices lists, as YAML, the settings under which an ambiguous value can be read.
func formatChoices(builtin, example string) string {
	if builtin != "date" && !strings.HasPrefix(builtin, "timestamp") {
		if !strings.Contains(example, ",") {
			return `{decimal: "."} or {thousands: "."}`
		}
		return `{decimal: ","} or {thousands: ","}`
	}
	gap := " "
	if i := strings.IndexAny(example, "/-. "); i >= 0 {
		gap = example[i : i+1]
	}
	formats := each(strings.Fields("DD/MM/YYYY MM/DD/YYYY DD/MM/YY MM/DD/YY YY/MM/DD DD/Mon/YY YY/Mon/DD Mon/DD/YY"),
		func(layout string) string { return strings.ReplaceAll(layout, "/", gap) })
	reads := func(format, years string) bool {
		codec, err := values.New(catalog.Type{Builtin: builtin, Modifier: -1}, values.Settings{Format: format, Years: years})
		if err == nil {
			_, _, err = codec.Append(nil, []byte(example), values.Text)
		}
		return err == nil
	}
	var choices []string
	for _, format := range formats {
		if reads(format, "") {
			choices = append(choices, "{format: "+config.Quote(format)+"}")
			continue
		}
		for _, years := range []string{values.PastYears, values.FutureYears} {
			if reads(format, years) {
				choices = append(choices, "{format: "+config.Quote(format)+", years: "+years+"}")
			}
		}
	}
	if len(choices) == 0 {
		return "a format"
	}
	return strings.Join(choices, " or ")
}
