package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// Layout says what the columns of a couple's base table mean. It is stored with the couple, so that
// a later configuration can carry the base over, and other couples on the target can read it.
type Layout struct {
	ID        int32        `json:"id"`
	Target    catalog.Name `json:"target"`
	TargetOID uint32       `json:"target_oid"`
	// TargetWhere is the couple's target_where as a condition on the row target, or empty.
	TargetWhere string `json:"target_where,omitempty"`
	// TargetWhereReads names the columns that it uses.
	TargetWhereReads []string `json:"target_where_reads,omitempty"`
	// Fields start with those of the handle, in its order.
	Fields  []Field `json:"fields"`
	Inserts bool    `json:"inserts"`
	// GeneratedID names a handle column that the application draws from a sequence, if the couple inserts and does not state adopt.
	GeneratedID string `json:"generated_id,omitempty"`
	// Derived is set if the base table holds only exceptions, and the stream table gives the rest.
	Derived bool `json:"derived"`
	// Rewrites is set once the target has been able to store something other than what was written.
	Rewrites bool `json:"rewrites,omitempty"`
	// Basis is a digest of all that decides which rows the couple source gives.
	Basis string `json:"basis"`
	// Hidden has what variables gave.
	Hidden Hidden `json:"hidden,omitzero"`
	// Matched fixes the columns of a couple that lists none.
	Matched []config.Mapping `json:"matched,omitempty"`
	// Scope names the source columns that a slice is made of.
	Scope []string `json:"scope,omitempty"`
	// Reads names the source columns that the couple needs.
	Reads []string `json:"reads"`
	// Columns are all those of the target, by which to tell later which were renamed or retyped.
	Columns []TargetColumn `json:"columns,omitempty"`
	// After lists the couples on the same target that win over this one.
	After []int32 `json:"after,omitempty"`
}

// Role says what a field holds.
type Role string

// The roles.
const (
	// RoleHandle is a handle column that comes straight from the source.
	RoleHandle Role = "handle"
	// RoleValue is what upstream last said of a column.
	RoleValue Role = "value"
	// RoleKey is one part of the natural key of a lookup.
	RoleKey Role = "key"
	// RoleExtra is a source value for on_insert or on_write, carried but never compared.
	RoleExtra Role = "extra"
	// RoleRestore is what a column that is not synced held before missing.set changed it. It is stored as "undo".
	RoleRestore Role = "undo"
)

// Field is one data column of a base table.
type Field struct {
	Role Role `json:"role"`
	// Column and Number are those of the target column.
	Column string `json:"column"`
	Number int    `json:"number"`
	// Part is the parent's column, for a key.
	Part string `json:"part,omitempty"`
	// Type is the storage of the column's type. Enum is the column's type if that is another.
	Type catalog.Type  `json:"type"`
	Enum *catalog.Type `json:"enum,omitempty"`
	// Retyped is set once the column's type has changed, after which a cell may have lost its base.
	Retyped bool `json:"retyped,omitempty"`
	// InHandle marks the value and the keys of a lookup that is part of the handle.
	InHandle bool `json:"in_handle,omitempty"`
	// Expr computes the field from a source row. It is empty for a lookup's value and for RoleRestore.
	Expr string `json:"expr,omitempty"`
	// From is the source column, if the field is a copy of one.
	From       string            `json:"from,omitempty"`
	LocalEdits config.LocalEdits `json:"local_edits,omitempty"`
	Adopt      config.Adopt      `json:"adopt,omitempty"`
	Merge      config.Merge      `json:"merge,omitempty"`
	// Default is the target column's constant default.
	Default string `json:"default,omitempty"`

	// Spelled marks a type that stores equal values in several ways: 1.00 for 1.0 is a change when upstream makes it, but no local edit.
	Spelled bool `json:"-"`
	// given is the value before its conversion, for messages.
	given string
	// renamed is the target column's name today, in a layout that was followed.
	renamed string
}

func (f Field) named(prefix string) string { return sqltext.Ident(f.unquoted(prefix)) }

func (f Field) unquoted(prefix string) string {
	return sqltext.Fit(strings.TrimSuffix(prefix+":"+f.Column+":"+f.Part, ":"))
}

// Name is the field's column in the base table and the working tables.
func (f Field) Name() string { return f.named(string(f.Role)) }

// Stored is the base table's column for what Couplet left in the cell, where that is not Name's value.
func (f Field) Stored() string { return f.named("stored") }

// StoredIn is Stored in an entry.
func (f Field) StoredIn(entry string) string { return entry + "." + f.Stored() }

// Verdict is the plan's column for what to do with the cell.
func (f Field) Verdict() string { return f.named("verdict") }

func (f Field) current() string {
	if f.renamed != "" {
		return f.renamed
	}
	return f.Column
}

// ColumnIn is the cell in a row of the target, in the column's type.
func (f Field) ColumnIn(row string) string { return row + "." + sqltext.Ident(f.current()) }

// In is the cell in a row of the target, in the field's type.
func (f Field) In(row string) string { return f.ColumnIn(row) + f.toField() }

// Of is the field in a row of the base table or of a working table.
func (f Field) Of(row string) string { return qualify(row, f.Name()) }

// Label is the target column's name as a literal.
func (f Field) Label() string { return sqltext.Literal(f.Column) }

func (l *Layout) fields(keep func(Field) bool) []Field {
	return slices.DeleteFunc(slices.Clone(l.Fields), func(f Field) bool { return !keep(f) })
}

// Identity is what tells one upstream row from another: the handle, with each lookup's keys for its value.
func (l *Layout) Identity() []Field { return l.fields(Field.inIdentity) }

func (f Field) inIdentity() bool { return f.Role == RoleHandle || f.Role == RoleKey && f.InHandle }

// Locator is what finds the row in the target: a field for each handle column.
func (l *Layout) Locator() []Field {
	return l.fields(func(f Field) bool { return f.Role == RoleHandle || f.Role == RoleValue && f.InHandle })
}

// Cells are the values that are merged three ways.
func (l *Layout) Cells() []Field {
	return l.fields(func(f Field) bool { return f.Role == RoleValue && !f.InHandle })
}

// Inputs are the fields that a source row gives.
func (l *Layout) Inputs() []Field { return l.fields(func(f Field) bool { return f.Expr != "" }) }

// Compared are the inputs in which a change counts as a change of the row.
func (l *Layout) Compared() []Field {
	return l.fields(func(f Field) bool {
		return f.Expr != "" && !f.InHandle && (f.Role == RoleValue || f.Role == RoleKey)
	})
}

// Given are the fields that upstream decides: the inputs, and what the lookups make of them.
func (l *Layout) Given() []Field {
	return l.fields(func(f Field) bool { return f.Role != RoleRestore })
}

// Restorable are the columns that missing.set writes and the couple does not sync.
func (l *Layout) Restorable() []Field {
	return l.fields(func(f Field) bool { return f.Role == RoleRestore })
}

// Written are the fields that get a verdict.
func (l *Layout) Written() []Field { return slices.Concat(l.Cells(), l.Restorable()) }

// Synced has one field for each target column that the couple syncs.
func (l *Layout) Synced() []Field {
	return l.fields(func(f Field) bool {
		return f.Role == RoleValue || f.Role == RoleHandle && l.find(RoleValue, f.current()) == nil
	})
}

// Handle names the handle columns.
func (l *Layout) Handle() []string { return each(l.Locator(), Field.current) }

func (l *Layout) find(role Role, column string) *Field {
	for i, f := range l.Fields {
		if f.Role == role && f.current() == column {
			return &l.Fields[i]
		}
	}
	return nil
}

// synced returns the field that holds upstream's value for a target column, or nil.
func (l *Layout) synced(column string) *Field {
	if f := l.find(RoleValue, column); f != nil {
		return f
	}
	return l.find(RoleHandle, column)
}

// Cell returns the cell for a target column, or nil.
func (l *Layout) Cell(column string) *Field {
	if f := l.find(RoleValue, column); f != nil && !f.InHandle {
		return f
	}
	return nil
}

// Base is the base table.
func (l *Layout) Base() string { return fmt.Sprintf("couplet.base_%d", l.ID) }

// Function is one of the couple's generated functions.
func (l *Layout) Function(name string) string { return fmt.Sprintf("couplet.couple_%d_%s", l.ID, name) }

// Follow returns the layout as it applies to the target today, whose columns may have been renamed or dropped.
func (l *Layout) Follow(target *catalog.Table) *Layout {
	followed := *l
	followed.Target, followed.Fields = target.Name, nil
	for _, f := range l.Fields {
		if column := l.successor(target, f.Column, f.Number); column != nil {
			f.renamed = column.Name
		} else if f.Role != RoleHandle && !f.InHandle {
			continue
		}
		followed.Fields = append(followed.Fields, f)
	}
	return &followed
}

// successor finds a column in today's target, or returns nil if it was dropped.
func (l *Layout) successor(target *catalog.Table, name string, number int) *catalog.Column {
	// Column numbers mean nothing in a table that was restored or made anew.
	i := slices.IndexFunc(target.Columns, func(c catalog.Column) bool { return c.Number == number })
	if column := target.Column(name); column != nil || i < 0 || target.OID != l.TargetOID {
		return column
	}
	return &target.Columns[i]
}

// Fits reports whether the target still has the columns by which a followed layout finds its rows.
func (l *Layout) Fits(target *catalog.Table) bool {
	return !slices.ContainsFunc(slices.Concat(l.Handle(), l.TargetWhereReads), func(name string) bool { return target.Column(name) == nil })
}

func each[T any](items []T, render func(T) string) []string {
	out := make([]string, len(items))
	for i, item := range items {
		out[i] = render(item)
	}
	return out
}
