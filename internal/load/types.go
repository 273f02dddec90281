package load

import (
	"fmt"
	"slices"

	"github.com/couplet-db/couplet/internal/load/values"
	"github.com/couplet-db/couplet/internal/pg/catalog"
)

var (
	// exactKinds and floatKinds ascend by width.
	exactKinds = []string{"int2", "int4", "int8", "numeric"}
	floatKinds = []string{"float4", "float8"}

	textType    = unsized(catalog.Type{Plain: "text", Builtin: "text"})
	numericType = unsized(catalog.Type{Plain: "numeric", Builtin: "numeric"})
)

// typeNames lists the types that the server must look up.
func (l *Loader) typeNames() []string {
	var typeNames []string
	for _, c := range l.sentColumns() {
		typeNames = append(typeNames, c.settings.Type, c.sourceType)
	}
	slices.Sort(typeNames)
	return slices.DeleteFunc(slices.Compact(typeNames), func(name string) bool { return name == "" })
}

func (l *Loader) chooseType(c *column, wanted []catalog.Type) (catalog.Type, error) {
	configured, own, existing := l.state.Types[c.settings.Type], l.state.Types[c.sourceType], l.existing(c)
	chosen := textType
	switch {
	case c.settings.Type != "" && configured == nil:
		return chosen, fmt.Errorf("this database has no type %q", c.settings.Type)
	case !l.table.Managed && !slices.Contains(l.unstored, c):
		if configured != nil && configured.Plain != existing.Type.Plain {
			return chosen, fmt.Errorf("its type in %s is %s, and Couplet does not alter a table that it did not make; alter the table, or remove the type under columns",
				l.table.Name, existing.Type.Declared)
		}
		return existing.Type, nil
	case configured != nil:
		chosen = *configured
	case own != nil && (own.Builtin == "json" || own.Builtin == "jsonb") && len(wanted) > 0 && values.IsArray(wanted[0]):
		// No cast makes an array of JSON, so the load must.
		chosen = l.chooseWanted(c, wanted)
	case existing != nil && (len(l.layout.Columns) == 0 || c.lacking() && len(wanted) == 0 || own != nil && own.Declared == existing.Type.Declared):
		return existing.Type, nil
	case own != nil:
		chosen = unsized(*own) // the source keeps to its length or precision, and may change them
	case len(wanted) > 0:
		chosen = l.chooseWanted(c, wanted)
	case existing != nil:
		return existing.Type, nil
	}
	if existing != nil && existing.Type.Declared == chosen.Declared {
		return existing.Type, nil
	}
	return chosen, nil
}

// chooseWanted returns a type for the values of all the columns that c is copied to.
func (l *Loader) chooseWanted(c *column, wanted []catalog.Type) catalog.Type {
	chosen := unsized(wanted[0])
	for _, other := range wanted[1:] {
		chosen = common(chosen, unsized(other))
	}
	// PostgreSQL does not alter a column under a user's view.
	if existing := l.existing(c); existing != nil && existing.Type.Plain == chosen.Plain && slices.Contains(l.state.Viewed, c.name) {
		return existing.Type
	}
	if chosen.Labels != nil {
		c.enum, chosen = new(chosen), chosen.Storage()
	}
	return chosen
}

func unsized(t catalog.Type) catalog.Type {
	return catalog.Type{Declared: t.Plain, Sized: t.Plain, Plain: t.Plain, Builtin: t.Builtin, Enum: t.Enum, Labels: t.Labels, Modifier: -1}
}

// common returns a type that holds the values of both.
func common(a, b catalog.Type) catalog.Type {
	if a.Plain == b.Plain {
		return a
	}
	for _, kinds := range [][]string{exactKinds, floatKinds} {
		if i, j := slices.Index(kinds, a.Builtin), slices.Index(kinds, b.Builtin); i > j && j >= 0 {
			return a
		} else if j > i && i >= 0 {
			return b
		}
	}
	if numbers := slices.Concat(exactKinds, floatKinds); slices.Contains(numbers, a.Builtin) && slices.Contains(numbers, b.Builtin) {
		return numericType
	}
	return textType
}
