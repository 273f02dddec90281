package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/pg/catalog"
)

var (
	textTypes    = []string{"text", "varchar", "bpchar"}
	integerTypes = []string{"int2", "int4", "int8"}
	floatTypes   = []string{"float4", "float8"}
	// heldByFloat gives the other types whose every value a float holds.
	heldByFloat = map[string][]string{"float4": {"int2"}, "float8": {"int2", "int4", "float4"}}
)

// castColumn is cast for a source column, whose type is from. It refuses what the load refuses in a text file.
func castColumn(expr, from string, t catalog.Type) string {
	to := t.Builtin
	switch text := "(" + expr + ")::text"; {
	case slices.Contains(textTypes, from):
		return castText(expr, t)
	case from == to:
	case slices.Contains(integerTypes, to) && (from == "numeric" || slices.Contains(floatTypes, from)):
		expr = "couplet.whole_number(" + expr + ")"
	case slices.Contains(integerTypes, to) && from == "jsonb":
		expr = "couplet.whole_number((" + expr + ")::numeric)"
	case to == "date" && (from == "timestamp" || from == "timestamptz"):
		expr = "couplet.whole_day((" + expr + ")::timestamp)"
	case to == "time" || to == "timetz" || slices.Contains(floatTypes, to) && from != "jsonb" && !slices.Contains(heldByFloat[to], from):
		return castText(text, t)
	case castsLoosely(from, to):
		expr = text
	}
	return cast(expr, t)
}

// castsLoosely reports whether a direct cast changes values that the type's input function keeps or refuses.
func castsLoosely(from, to string) bool {
	switch to {
	case "bool": // Text takes 0 and 1 of any type, and no other number.
		return true
	case "numeric": // The cast keeps 6 or 15 digits.
		return slices.Contains(floatTypes, from)
	case "cidr", "bit":
		return from == "inet" || slices.Contains(integerTypes, from)
	}
	return strings.HasPrefix(from, "_") && slices.Contains([]string{"_int2", "_int4", "_int8", "_numeric"}, to)
}

// castText is cast for text, of which PostgreSQL would guess at a date, or ignore a part.
func castText(expr string, t catalog.Type) string {
	switch to := t.Builtin; to {
	case "date":
		expr = "couplet.whole_day(couplet.unambiguous(" + expr + ")::timestamp)"
	case "timestamp":
		expr = "couplet.whole_time(couplet.unambiguous(" + expr + "), 'timestamp')"
	case "timestamptz":
		expr = "couplet.unambiguous(" + expr + ")"
	case "time", "timetz":
		expr = fmt.Sprintf("couplet.whole_time(%s, '%s')", expr, to)
	case "float4", "float8":
		expr = fmt.Sprintf("couplet.whole_digits(%s, '%s')", expr, to)
	}
	return cast(expr, t)
}
