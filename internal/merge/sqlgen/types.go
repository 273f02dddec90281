package sqlgen

import (
	"fmt"
	"slices"

	"github.com/couplet-db/couplet/internal/pg/catalog"
)

// exactTypes have an equality that holds only for values that mean the same.
var exactTypes = []string{
	"bool", "int2", "int4", "int8", "numeric", "float4", "float8", "text", "varchar", "bpchar", "bytea",
	"date", "time", "timestamp", "timestamptz", "uuid", "jsonb", "inet", "cidr",
}

func exact(t catalog.Type) bool {
	return t.Enum || slices.Contains(exactTypes, t.Builtin) && !t.Nondeterministic
}

// Comparable is value in a form that can be compared. Other types are compared as text,
// because json has no equality, and citext, interval and box call different values equal.
func (f Field) Comparable(value string) string {
	if exact(f.Type) {
		return value
	}
	return "(" + value + `)::text COLLATE "C"`
}

// Same is true where two values of the field do not differ.
func (f Field) Same(a, b string) string {
	return f.Comparable(a) + " IS NOT DISTINCT FROM " + f.Comparable(b)
}

// Differs is the opposite of Same.
func (f Field) Differs(a, b string) string {
	return f.Comparable(a) + " IS DISTINCT FROM " + f.Comparable(b)
}

// Definition is the field's type in Couplet's tables: free of the target's limits, which cast applies.
func (f Field) Definition() string { return f.Type.Plain + f.collate() }

// collate gives what is joined to other tables their idea of equality.
func (f Field) collate() string {
	if f.Type.Collation == "" || f.Role != RoleHandle && f.Role != RoleKey {
		return ""
	}
	return " COLLATE " + f.Type.Collation
}

// cast converts as an assignment to a column of the type would: it rounds, but it does not truncate.
func cast(expr string, t catalog.Type) string {
	switch {
	case t.Modifier >= 0 && slices.Contains([]string{"varchar", "bpchar", "bit", "varbit"}, t.Builtin):
		return fmt.Sprintf(`pg_catalog."%s"((%s)::%s, %d, false)`, t.Builtin, expr, t.Plain, t.Modifier)
	case sizedOnWrite(t):
		return "(" + expr + ")::" + t.Plain
	}
	return "(" + expr + ")::" + t.Sized
}

// sizedOnWrite reports whether only the write itself can apply the type's length without truncating.
func sizedOnWrite(t catalog.Type) bool {
	return t.Modifier >= 0 && slices.Contains([]string{"_varchar", "_bpchar", "_bit", "_varbit"}, t.Builtin)
}
