package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// What brings a base table in line with a migration of the target's types.

// ColumnName is Name as the catalog has it.
func (f Field) ColumnName() string { return f.unquoted(string(f.Role)) }

// FollowTypes returns the layout with today's names for the types of its base table, which may have been renamed or moved.
// It leaves out the fields whose columns were dropped with their type.
func (l *Layout) FollowTypes(base *catalog.Table) *Layout {
	followed := *l
	followed.Fields = nil
	for _, f := range l.Fields {
		column := base.Column(f.ColumnName())
		if column == nil {
			followed.Basis = ""
			followed.Reads = slices.DeleteFunc(slices.Clone(followed.Reads), func(name string) bool { return name == f.From })
			continue
		}
		if old, now := f.Type.Plain, column.Type.Plain; f.Type.Builtin == "" && old != now {
			if expr, rest, found := strings.CutLast(f.Expr, "::"+old); found {
				f.Expr = expr + "::" + now + rest
			}
			f.Type.Sized, f.Type.Plain = now+strings.TrimPrefix(f.Type.Sized, old), now
		}
		followed.Fields = append(followed.Fields, f)
	}
	return &followed
}

// A Conversion takes a field's values to the type or the labels that its column has today.
type Conversion struct {
	From, To Field
	// Renamed gives the new name of each label that was renamed.
	Renamed map[string]string
	// Lossy is set if some values do not convert. They become NULL.
	Lossy bool
}

// Conversions lists those that a followed layout needs. The spec is nil for a couple that no longer fits the database.
func (l *Layout) Conversions(target *catalog.Table, spec *Spec) (all []Conversion) {
	for _, f := range l.Fields {
		c := Conversion{From: f, To: f}
		if column := target.Column(f.current()); f.Role != RoleKey && column != nil {
			c.To = f.withType(column.Type)
		} else if spec != nil {
			for _, key := range spec.fields(func(key Field) bool { return key.Role == RoleKey && key.Column == f.current() && key.Part == f.Part }) {
				c.To.Type, c.To.Enum = key.Type, key.Enum
			}
		}
		if f.Enum != nil && c.To.Enum != nil && target.OID == l.TargetOID {
			c.Renamed = renamedLabels(f.Enum.Labels, c.To.Enum.Labels)
		}
		if c.To.Retyped = true; len(c.Renamed) > 0 || f.Type.Sized != c.To.Type.Sized {
			all = append(all, c)
		}
	}
	return all
}

// Converted returns the layout once the conversions are made.
func (l *Layout) Converted(conversions []Conversion) *Layout {
	converted := *l
	converted.Fields = slices.Clone(l.Fields)
	for _, c := range conversions {
		converted.Fields[slices.IndexFunc(l.Fields, func(f Field) bool { return f.Name() == c.From.Name() })] = c.To
	}
	return &converted
}

// renamedLabels goes by the oids, unless every label is still there: a restore gives the labels other oids.
func renamedLabels(old, now map[string]uint32) map[string]string {
	names, renamed, anyGone := map[uint32]string{}, map[string]string{}, false
	for name, oid := range now {
		names[oid] = name
	}
	for name, oid := range old {
		if next, ok := names[oid]; ok && next != name {
			renamed[name] = next
		}
		anyGone = anyGone || now[name] == 0
	}
	if !anyGone && len(old) == len(now) {
		return nil
	}
	return renamed
}

// relabel renames the labels in a text or an array of text. It takes two steps, since a label may take another's name.
func relabel(value string, array bool, renamed map[string]string) string {
	if len(renamed) == 0 {
		return value
	}
	if !array {
		return "(" + relabel("ARRAY["+value+"]", true, renamed) + ")[1]"
	}
	for old, now := range renamed {
		value = fmt.Sprintf("array_replace(%s, %s, chr(1) || %s)", value, sqltext.Literal(old), sqltext.Literal(now))
	}
	for _, now := range renamed {
		value = fmt.Sprintf("array_replace(%s, chr(1) || %s, %[2]s)", value, sqltext.Literal(now))
	}
	return value
}

// Of converts a value. Only text is sure to have a cast from and to any type.
func (c Conversion) Of(value string) string {
	value = relabel(value, c.From.Type.Builtin == "_text", c.Renamed)
	switch {
	case c.Lossy:
		value = fmt.Sprintf("couplet.try_cast(%s, %s)", value, sqltext.Literal(c.To.Type.Sized))
	case c.From.Type.Builtin == "" || c.To.Type.Builtin == "":
		value += "::text"
	}
	return "(" + value + ")::" + c.To.Type.Sized
}

// Relabelled is the source column that the field copies, with its labels renamed.
func (c Conversion) Relabelled() string {
	return relabel(sqltext.Ident(c.From.From), c.From.Type.Builtin == "_text", c.Renamed)
}

// Columns lists the base table's columns for the field.
func (c Conversion) Columns() []string {
	if f := c.From; f.Role == RoleValue && !f.InHandle || f.Role == RoleRestore {
		return []string{f.Name(), f.Stored()}
	}
	return []string{c.From.Name()}
}

// InIdentity reports whether the field helps to tell rows apart.
func (c Conversion) InIdentity() bool { return c.From.inIdentity() }

// Convert returns the statements that make the conversions in the base table, which must hold every entry.
// A cell whose base does not convert has none afterwards.
func (l *Layout) Convert(conversions []Conversion) string {
	var sql strings.Builder
	var changes []string
	handle := each(l.Locator(), Field.Name)
	for _, c := range conversions {
		if f := c.From; c.Lossy && f.Role == RoleValue && !f.InHandle {
			fmt.Fprintf(&sql, "UPDATE %s SET unset = unset || ARRAY[%s, %s] WHERE num_nonnulls(%s) > num_nonnulls(%s);\n", l.Base(), f.Label(), f.lost(), f.Name(), c.Of(f.Name()))
		}
		if i := slices.Index(handle, c.From.Name()); i >= 0 {
			handle[i] = c.Of(handle[i])
		}
		for _, name := range c.Columns() {
			changes = append(changes, fmt.Sprintf("ALTER %s TYPE %s USING %s", name, c.To.Definition(), c.Of(name)))
		}
	}
	if !slices.Equal(handle, each(l.Locator(), Field.Name)) {
		fmt.Fprintf(&sql, "SELECT couplet.rekey_written_cells(%d, '%s', %s, %s);\n", l.ID, l.Base(),
			sqltext.Literal(rowKey(each(l.Locator(), Field.Name))), sqltext.Literal(rowKey(handle)))
	}
	sql.WriteString(l.convertConflicts(conversions))
	fmt.Fprintf(&sql, "DELETE FROM couplet.waiting_updates WHERE couple_id = %d;\n", l.ID)
	fmt.Fprintf(&sql, "ALTER TABLE %s %s", l.Base(), strings.Join(changes, ", "))
	return sql.String()
}

// rowKey is couplet.row_key for any values.
func rowKey(handle []string) string {
	return "couplet.cell_digest('', ROW(" + strings.Join(handle, ", ") + "))"
}

// Unidentified returns a query for the ctid of each entry that has no identity of its own. Of duplicates, it spares one that upstream has.
func (l *Layout) Unidentified() string {
	return fmt.Sprintf(`SELECT entry FROM (
		SELECT ctid AS entry, num_nulls(%[1]s) > 0 OR row_number() OVER (PARTITION BY %[1]s ORDER BY state = 'gone', state <> 'synced') > 1 AS lost
		FROM %s) entries WHERE lost`, columns("", l.Identity()), l.Base())
}

// A TargetColumn is a column as it was when a couple was last generated.
type TargetColumn struct {
	Name   string            `json:"name"`
	Number int               `json:"number"`
	Type   string            `json:"type"`
	Labels map[string]uint32 `json:"labels,omitempty"`
}

func targetColumns(target *catalog.Table) []TargetColumn {
	all := make([]TargetColumn, len(target.Columns))
	for i, c := range target.Columns {
		all[i] = TargetColumn{Name: c.Name, Number: c.Number, Type: c.Type.Storage().Sized, Labels: c.Type.Labels}
	}
	return all
}

// A ColumnChange is one that alters the digests of a column's cells.
type ColumnChange struct {
	From, To string
	// Former is the value that the cell of the row target had before, or empty if only the name has changed.
	Former string
}

// ColumnChanges lists the target's columns that were renamed or retyped since the layout was made.
func (l *Layout) ColumnChanges(target *catalog.Table) (all []ColumnChange) {
	for _, old := range l.Columns {
		now := l.successor(target, old.Name, old.Number)
		if now == nil {
			continue
		}
		change, storage := ColumnChange{From: old.Name, To: now.Name}, now.Type.Storage()
		cell := "target." + sqltext.Ident(now.Name)
		if renamed := renamedLabels(now.Type.Labels, old.Labels); len(renamed) > 0 && target.OID == l.TargetOID {
			change.Former = relabel(cell+"::"+storage.Plain, !now.Type.Enum, renamed)
		} else if storage.Sized != old.Type && l.synced(now.Name) == nil {
			change.Former = fmt.Sprintf("couplet.cast_back(%s, %s)", cell, sqltext.Literal(old.Type))
		}
		if change.From != change.To || change.Former != "" {
			all = append(all, change)
		}
	}
	return all
}
