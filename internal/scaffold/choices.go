package scaffold

import (
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/load/values"
	"github.com/couplet-db/couplet/internal/pg/catalog"
)

// formatChoices lists, as YAML, the settings under which an ambiguous value can be read.
func formatChoices(builtin, example string) string {
	if builtin != "date" && !strings.HasPrefix(builtin, "timestamp") {
		return `{decimal: ","} or {thousands: ","}`
	}
	gap := " "
	if i := strings.IndexAny(example, "/-. "); i >= 0 {
		gap = example[i : i+1]
	}
	formats := each(strings.Fields("DD/MM/YYYY MM/DD/YYYY DD/MM/YY MM/DD/YY YY/MM/DD DD/Mon/YY YY/Mon/DD Mon/DD/YY"),
		func(layout string) string { return strings.ReplaceAll(layout, "/", gap) })
	formats = slices.DeleteFunc(formats, func(format string) bool {
		codec, err := values.New(catalog.Type{Builtin: builtin, Modifier: -1}, values.Settings{Format: format})
		if err == nil {
			_, _, err = codec.Append(nil, []byte(example), values.Text)
		}
		return err != nil
	})
	if len(formats) == 0 {
		return "a format"
	}
	return strings.Join(each(formats, func(format string) string { return "{format: " + config.Quote(format) + "}" }), " or ")
}
