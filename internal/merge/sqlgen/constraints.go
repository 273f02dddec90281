package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// The constraints of the target that can make a planned row wait.

// MayWait reports whether the plan itself, or its checks, can make a row wait. A lock or a refused write can make any row wait.
func (s *Spec) MayWait() bool { return !s.Inserts || len(s.Orphans())+len(s.Uniques()) > 0 }

// WrittenAmong lists the fields that get a verdict, of those columns.
func (s *Spec) WrittenAmong(names []string) []Field {
	return slices.DeleteFunc(s.Written(), func(f Field) bool { return !slices.Contains(names, f.Column) })
}

func (s *Spec) cellsAmong(names []string) []Field {
	return slices.DeleteFunc(s.Cells(), func(f Field) bool { return !slices.Contains(names, f.Column) })
}

// Proposed is what a column will hold once the row plan is written over the row target.
func (s *Spec) Proposed(column string) string {
	now := "target." + sqltext.Ident(column)
	for _, f := range s.WrittenAmong([]string{column}) {
		return f.asColumn(f.proposed())
	}
	if f := s.synced(column); f != nil {
		return f.asColumn(f.proposed())
	}
	c := s.Table.Column(column)
	if c.Generated {
		inputs := each(c.Uses, func(name string) string { return s.Proposed(name) + " AS " + sqltext.Ident(name) })
		return fmt.Sprintf("(SELECT %s FROM (SELECT %s) inputs)", cast(c.Default, c.Type), list(inputs))
	}
	if c.ConstantDefault {
		return fmt.Sprintf("CASE WHEN plan.action = 'insert' THEN %s ELSE %s END", cast(c.Default, c.Type), now)
	}
	return now
}

// proposed is Proposed in the field's type.
func (f Field) proposed() string {
	if f.Role == RoleHandle || f.InHandle {
		return f.Of("plan")
	}
	return fmt.Sprintf("CASE WHEN plan.action = 'insert' OR plan.%s = 'write' THEN %s ELSE %s END", f.Verdict(), f.Planned("plan"), f.In("target"))
}

// Unique is a unique index or an exclusion constraint that rows with different handles can collide in.
type Unique struct {
	*Spec
	Index catalog.Index
	// Reads names the columns that it depends on, also through generated ones, and KeyCells are the synced cells among them.
	Reads    []string
	KeyCells []Field
}

// Uniques lists the indexes in which what the couple writes can collide.
func (s *Spec) Uniques() []Unique {
	var uniques []Unique
	for _, index := range s.Table.Indexes {
		reads := slices.Clone(index.Uses)
		for _, name := range index.Uses {
			reads = append(reads, s.Table.Column(name).Uses...)
		}
		if (index.Unique || index.Operators != nil) && !s.tellsHandlesApart(index) && slices.ContainsFunc(reads, func(c string) bool { return s.synced(c) != nil }) {
			uniques = append(uniques, Unique{Spec: s, Index: index, Reads: reads, KeyCells: s.cellsAmong(reads)})
		}
	}
	return uniques
}

// tellsHandlesApart reports whether only rows with the same handle can collide in the index, and the couple sees all of those.
func (s *Spec) tellsHandlesApart(index catalog.Index) bool {
	return (s.TargetWhere == "" || index.Predicate == unqualified(s.TargetWhere)) && !slices.ContainsFunc(s.Handle(), func(name string) bool {
		i := slices.Index(index.Columns, name)
		return i < 0 || index.Operators != nil && !strings.HasSuffix(index.Operators[i], ".=)")
	})
}

// LockStrength is the row lock that the couple's updates may take.
func (s *Spec) LockStrength() string {
	if slices.ContainsFunc(s.Table.Indexes, func(index catalog.Index) bool { return index.Unique && len(s.WrittenAmong(index.Columns)) > 0 }) {
		return "UPDATE"
	}
	return "NO KEY UPDATE"
}

// HasOverride is true where a planned row keeps a local value in one of the index's cells.
func (u Unique) HasOverride(row string) string {
	return anyOf([]string{anyVerdict("override", row, u.KeyCells), anyVerdict("blocked", row, u.KeyCells)})
}

// KeyList selects the index's keys, as key_1 and so on, from a row of the target.
func (u Unique) KeyList() string {
	keys := u.keys("")
	for i, key := range u.Index.Keys {
		keys[i] = key + " AS " + keys[i]
	}
	return list(keys)
}

// IndexKeys lists the keys of a row of KeyList.
func (u Unique) IndexKeys(row string) string { return strings.Join(u.keys(row), ", ") }

func (u Unique) keys(row string) []string {
	keys := make([]string, len(u.Index.Keys))
	for i := range keys {
		keys[i] = qualify(row, fmt.Sprint("key_", i+1))
	}
	return keys
}

// Collide is true where two rows of KeyList cannot both be in the index.
func (u Unique) Collide(a, b string) string {
	if u.Index.Operators != nil {
		conditions := u.keys("")
		for i, key := range conditions {
			conditions[i] = fmt.Sprintf("%s.%s %s %s.%[2]s", a, key, u.Index.Operators[i], b)
		}
		return allOf(conditions)
	}
	if u.Index.NullsNotDistinct {
		// Arrays, unlike IS NOT DISTINCT FROM, can be joined by hashing.
		return allOf(each(u.keys(""), func(key string) string { return fmt.Sprintf("ARRAY[%s.%s] = ARRAY[%s.%[2]s]", a, key, b) }))
	}
	return "(" + u.IndexKeys(a) + ") = (" + u.IndexKeys(b) + ")"
}

// Applies is true for a row of the target that is in the index.
func (u Unique) Applies() string {
	if u.Index.Predicate == "" {
		return "true"
	}
	return "(" + u.Index.Predicate + ")"
}

// Orphans describes the search for planned rows whose parent is missing.
type Orphans struct {
	*Spec
	Parent catalog.Name
	// Parts are the parent's columns, and Values what the row plan, over the row target, has for them.
	Parts, Values []string
	Self          bool
	// Lookup is nil for a foreign key.
	Lookup *Lookup
	// KeyCells are the synced cells that refer to the parent. There are none if the handle does.
	KeyCells []Field
	// Column is the target column to name in messages.
	Column string
	// keys names the columns of a foreign key.
	keys []string
}

// Orphans has an element for each lookup, and for each foreign key whose columns the couple copies from upstream.
func (s *Spec) Orphans() []Orphans {
	var all []Orphans
	for i, l := range s.Lookups {
		all = append(all, Orphans{
			Spec: s, Parent: l.Parent.Name, Parts: l.Parts(), Self: l.Self, Lookup: &s.Lookups[i], Column: l.Value.Column,
			Values: each(l.Keys, func(f Field) string { return f.Of("plan") }), KeyCells: s.cellsAmong([]string{l.Value.Column}),
		})
	}
	for _, key := range s.Table.ForeignKeys {
		if !slices.ContainsFunc(key.Columns, func(c string) bool { f := s.synced(c); return f == nil || f.Expr == "" }) {
			all = append(all, Orphans{
				Spec: s, Parent: key.Parent, Parts: key.ParentColumns, Self: key.ParentOID == s.Table.OID, Column: key.Columns[len(key.Columns)-1],
				Values: each(key.Columns, func(c string) string { return s.synced(c).proposed() }),
				keys:   key.Columns, KeyCells: s.cellsAmong(key.Columns),
			})
		}
	}
	return all
}

// Attaches is true where the row plan gives the parent a child: by an insert, by a write of the key or, if the key is in the handle, by adoption.
func (o Orphans) Attaches() string {
	if len(o.KeyCells) == 0 {
		return "(plan.action = 'insert' OR plan.action IN ('update', 'none') AND coalesce(plan.was, 'new') = 'new')"
	}
	return "(plan.action = 'insert' OR plan.action = 'update' AND " + anyVerdict("write", "plan", o.KeyCells) + ")"
}

// IsParent is true where the row parent has the Values of a foreign key.
func (o Orphans) IsParent() string {
	conditions := make([]string, len(o.Parts))
	for i, part := range o.Parts {
		conditions[i] = o.synced(o.keys[i]).Equals("parent."+sqltext.Ident(part), o.Values[i])
	}
	return allOf(conditions)
}

// Candidates is the rows that can be a parent. It needs an alias.
func (o Orphans) Candidates() string {
	if o.Lookup != nil {
		return o.Lookup.Candidates()
	}
	return o.Parent.SQL()
}

// PlannedParent lists the fields by which a planned row of the same table can be the parent. It is nil if none can.
func (o Orphans) PlannedParent() (fields []Field) {
	for _, part := range o.Parts {
		f := o.synced(part)
		if f == nil || !o.Self {
			return nil
		}
		fields = append(fields, *f)
	}
	return fields
}

// RefersToItself reports whether an updated row may need one that the same run inserts.
func (s *Spec) RefersToItself() bool {
	return s.Inserts && slices.ContainsFunc(s.Orphans(), func(o Orphans) bool { return o.Self && o.Lookup == nil })
}
