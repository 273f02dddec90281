package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// The constraints of the target that can make a planned row wait.

// Unique is a unique index that rows with different handles can collide in.
type Unique struct {
	catalog.Index
	// Cells are the synced cells that it reads.
	Cells []Field
}

// Uniques lists the indexes in which what the couple writes can collide.
func (s *Spec) Uniques() []Unique {
	var uniques []Unique
	for _, index := range s.Table.Indexes {
		coversHandle := !slices.ContainsFunc(s.Handle(), func(c string) bool { return !slices.Contains(index.Columns, c) })
		if index.Unique && !coversHandle && slices.ContainsFunc(index.Uses, func(c string) bool { return s.synced(c) != nil }) {
			uniques = append(uniques, Unique{Index: index, Cells: s.cellsAmong(index.Uses)})
		}
	}
	return uniques
}

// WrittenAmong lists the fields that get a verdict, of those columns.
func (s *Spec) WrittenAmong(names []string) []Field {
	return slices.DeleteFunc(s.Written(), func(f Field) bool { return !slices.Contains(names, f.Column) })
}

// MayWait reports whether anything can make a row wait.
func (s *Spec) MayWait() bool { return !s.Inserts || len(s.Orphans())+len(s.Uniques()) > 0 }

// MayDefer reports whether a row can be written before the parents that it has in the same table.
func (s *Spec) MayDefer() bool {
	return !slices.ContainsFunc(s.SelfLookups(), func(l Lookup) bool { return s.Table.Column(l.Value.Column).NotNull })
}

func (s *Spec) cellsAmong(names []string) []Field {
	return slices.DeleteFunc(s.WrittenAmong(names), func(f Field) bool { return f.Role == RoleUndo })
}

// KeyList selects the index's keys, as key_1 and so on, from a row of the target.
func (u Unique) KeyList() string {
	list := make([]string, len(u.Keys))
	for i, key := range u.Keys {
		list[i] = fmt.Sprintf("%s AS key_%d", key, i+1)
	}
	return strings.Join(list, ", ")
}

// KeysOf lists the keys of a row of KeyList.
func (u Unique) KeysOf(row string) string {
	list := make([]string, len(u.Keys))
	for i := range u.Keys {
		list[i] = fmt.Sprintf("%s.key_%d", row, i+1)
	}
	return strings.Join(list, ", ")
}

// Collide is true where two rows of KeyList cannot both be in the index.
func (u Unique) Collide(a, b string) string {
	if u.NullsNotDistinct {
		// Arrays, unlike IS NOT DISTINCT FROM, can be joined by hashing.
		return allOf(each(strings.Split(u.KeysOf(""), ", "), func(key string) string {
			return "ARRAY[" + a + key + "] = ARRAY[" + b + key + "]"
		}))
	}
	return "(" + u.KeysOf(a) + ") = (" + u.KeysOf(b) + ")"
}

// Applies is true for a row of the target that is in the index.
func (u Unique) Applies() string {
	if u.Predicate == "" {
		return "true"
	}
	return "(" + u.Predicate + ")"
}

// Proposed is what a column will hold once the planned row p is written over the row t.
func (s *Spec) Proposed(column string) string {
	now := "t." + sqltext.Ident(column)
	for _, f := range s.WrittenAmong([]string{column}) {
		return fmt.Sprintf("CASE WHEN p.action = 'insert' OR p.%s = 'w' THEN %s ELSE %s END", f.Verdict(), f.Of("p"), now)
	}
	if f := s.synced(column); f != nil {
		return f.Of("p")
	}
	if c := s.Table.Column(column); c.ConstantDefault && !c.Generated {
		return fmt.Sprintf("CASE WHEN p.action = 'insert' THEN %s ELSE %s END", cast(c.Default, c.Type), now)
	}
	return now
}

// Reference is a foreign key whose columns the couple copies from upstream.
type Reference struct {
	catalog.ForeignKey
	Cells []Field
	Self  bool
}

// References lists the foreign keys that upstream's own values must satisfy.
func (s *Spec) References() []Reference {
	var references []Reference
	for _, key := range s.Table.ForeignKeys {
		copied := func(c string) bool { f := s.synced(c); return f != nil && f.Expr != "" }
		if !slices.ContainsFunc(key.Columns, func(c string) bool { return !copied(c) }) {
			references = append(references, Reference{ForeignKey: key, Cells: s.cellsAmong(key.Columns), Self: key.ParentOID == s.Table.OID})
		}
	}
	return references
}

// RefersToItself reports whether an updated row may need one that the same run inserts.
func (s *Spec) RefersToItself() bool {
	return slices.ContainsFunc(s.References(), func(r Reference) bool { return r.Self })
}

// Orphans describes the search for planned rows whose parent is missing.
type Orphans struct {
	*Spec
	Parent catalog.Name
	// Parts are the parent's columns, and Values what the row p, over the row t, has for them.
	Parts, Values []string
	// When picks the rows to examine.
	When   string
	Self   bool
	Lookup *Lookup
	// Column is the target column to name in messages.
	Column string
}

// Orphans has an element for each lookup and each reference.
func (s *Spec) Orphans() []Orphans {
	var all []Orphans
	for i, l := range s.Lookups {
		all = append(all, Orphans{
			Spec: s, Parent: l.Parent.Name, Parts: l.Parts(), Self: l.Self, Lookup: &s.Lookups[i], Column: l.Value.Column,
			Values: each(l.Keys, func(f Field) string { return f.Of("p") }),
			When:   "p.action IN ('insert', 'update', 'none') AND " + l.Unresolved("p", "p"),
		})
	}
	for _, r := range s.References() {
		all = append(all, Orphans{
			Spec: s, Parent: r.Parent, Parts: r.ParentColumns, Self: r.Self, Column: r.Columns[len(r.Columns)-1],
			Values: each(r.Columns, s.Proposed),
			When:   "(p.action = 'insert' OR p.action = 'update' AND " + anyVerdict("w", "p", r.Cells) + ")",
		})
	}
	return all
}

// Query selects the planned rows whose parent is neither there nor planned, with the keys that they lack.
func (o Orphans) Query() string {
	values := "(" + strings.Join(o.Values, ", ") + ")"
	conditions := []string{o.When, "num_nulls" + values + " = 0"}
	if o.Lookup == nil {
		parts := each(o.Parts, func(c string) string { return "r." + sqltext.Ident(c) })
		conditions = append(conditions, fmt.Sprintf("NOT EXISTS (SELECT FROM %s r WHERE (%s) = %s)", o.Parent.SQL(), strings.Join(parts, ", "), values))
	}
	if o.Self && !slices.ContainsFunc(o.Parts, func(c string) bool { return o.synced(c) == nil }) {
		parts := each(o.Parts, func(c string) string { return o.synced(c).Of("r") })
		conditions = append(conditions, fmt.Sprintf("NOT EXISTS (SELECT FROM %s r WHERE r.action IN ('insert', 'update') AND (%s) = %s)",
			o.Plan(), strings.Join(parts, ", "), values))
	}
	keys := make([]string, len(o.Values))
	for i, value := range o.Values {
		keys[i] = fmt.Sprintf("%s AS key_%d", value, i+1)
	}
	sql := "SELECT p.ctid AS place, p.source_row, p.waited AND NOT p.changed AS waited, " + strings.Join(keys, ", ") + " FROM " + o.Plan() + " p"
	if o.Lookup == nil {
		sql += " LEFT JOIN " + o.Target.SQL() + " t ON p.action = 'update' AND " + o.Locates("t", "p")
	}
	return sql + "\n            WHERE " + allOf(conditions)
}
