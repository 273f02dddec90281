package sqlgen

import (
	"fmt"
	"slices"
	"strings"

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

// withType gives the field the type of a column.
func (f Field) withType(t catalog.Type) Field {
	if f.Type, f.Enum = t.Storage(), nil; t.Labels != nil {
		f.Enum = &t
	}
	if f.Merge != mergeFor(t) { // The other couples on a migrated target still read this one's layout.
		f.Merge = ""
	}
	return f
}

// toField is the cast, if one is needed, that gives a value of the column the field's type.
// An array of a domain has no equality with one of its base type.
func (f Field) toField() string {
	if f.Enum != nil || strings.HasSuffix(f.Type.Declared, "[]") && f.Type.Declared != f.Type.Sized {
		return "::" + f.Type.Plain
	}
	return ""
}

// toColumn is the opposite of toField. It fails for a text that is not a label.
func (f Field) toColumn() string {
	if f.Enum == nil {
		return ""
	}
	return "::" + f.Enum.Plain
}

// Assigned is a value of the field as it is written to the column.
func (f Field) Assigned(value string) string { return value + f.toColumn() }

// asColumn is Assigned for comparisons. It is NULL for a text that is not a label, such as the base of a row that has a former one.
func (f Field) asColumn(value string) string {
	if f.Enum == nil {
		return value
	}
	labels := "(SELECT enum_range(NULL::" + strings.TrimSuffix(f.Enum.Plain, "[]") + "))::text[]"
	test := value + " = ANY (" + labels + ")"
	if !f.Enum.Enum {
		test = "array_remove(" + value + ", NULL) <@ " + labels
	}
	return "CASE WHEN " + test + " THEN " + f.Assigned(value) + " END"
}

// Equals joins a column to a value of the field. An enum is compared in both types, so that an index of either side can serve.
func (f Field) Equals(column, value string) string {
	equal := column + f.toField() + " = " + value
	if f.Enum == nil {
		return equal
	}
	return equal + " AND " + f.Assigned(column) + " = " + f.asColumn(value)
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
