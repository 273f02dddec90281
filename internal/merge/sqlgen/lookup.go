package sqlgen

import (
	"fmt"
	"slices"

	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// Lookup is a resolved lookup.
type Lookup struct {
	Number int
	Value  Field
	Keys   []Field
	Parent *catalog.Table
	Take   string
	// Where is a condition on the parent's rows, or empty.
	Where string
	Wait  bool
	// Unique is set if an index rules out an ambiguous key, and Self if the parent is the target.
	Unique, Self bool
}

// Memo is the table of what a lookup gave for each key, from which a derived base takes its value.
func (s *Spec) Memo(l Lookup) string { return s.MemoNumber(l.Number) }

// MemoNumber is Memo for the lookup with that number.
func (l *Layout) MemoNumber(n int) string { return fmt.Sprintf("couplet.base_%d_lookup_%d", l.ID, n) }

// LookupOf returns the lookup that gives a field, or nil.
func (s *Spec) LookupOf(f Field) *Lookup {
	if i := slices.IndexFunc(s.Lookups, func(l Lookup) bool { return l.Value.Name() == f.Name() }); i >= 0 {
		return &s.Lookups[i]
	}
	return nil
}

// SelfLookups are those whose parent may be a row that the same run inserts.
func (s *Spec) SelfLookups() []Lookup {
	return slices.DeleteFunc(slices.Clone(s.Lookups), func(l Lookup) bool { return !l.Self })
}

// KeyStays is a further condition for the Join of a lookup into the target itself. It passes over a parent whose key the delta changes,
// so that its children are resolved only once the new keys are written.
func (s *Spec) KeyStays(l Lookup) string {
	parts := func(row string) string {
		return list(each(l.Parts(), func(part string) string { return row + "." + sqltext.Ident(part) }))
	}
	keys := slices.DeleteFunc(s.cellsAmong(l.Parts()), func(f Field) bool { return f.Expr == "" })
	if !l.Self || len(keys) == 0 || len(s.HandleLookups()) > 0 {
		return ""
	}
	return fmt.Sprintf("%sAND (%s) NOT IN (SELECT %s FROM %s next JOIN %s target ON %s%[1]sWHERE next.slice IS NOT NULL AND num_nulls(%[3]s) = 0 AND %[7]s)",
		lineBreak, parts(l.Alias()), parts("target"), s.DeltaTable(), s.Target.SQL(), s.Locates("target", "next"),
		anyOf(each(keys, func(f Field) string { return f.Differs(f.Of("next"), f.In("target")) })))
}

// HandleLookups are those that are part of the handle.
func (s *Spec) HandleLookups() []Lookup {
	return slices.DeleteFunc(slices.Clone(s.Lookups), func(l Lookup) bool { return !l.Value.InHandle })
}

// Parts names the parent's columns that the keys are compared with.
func (l Lookup) Parts() []string { return each(l.Keys, func(f Field) string { return f.Part }) }

// Alias stands for the parent row.
func (l Lookup) Alias() string { return fmt.Sprintf("parent_%d", l.Number) }

// MemoAlias stands for the memo's row.
func (l Lookup) MemoAlias() string { return fmt.Sprintf("memo_%d", l.Number) }

// Found is what the lookup gives after Join: NULL for a key that no parent has, or more than one.
func (l Lookup) Found() string { return cast(l.Alias()+"."+sqltext.Ident(l.Take), l.Value.Type) }

// Finds is true where a row of the parent has the keys of row.
func (l Lookup) Finds(parent, row string) string {
	return allOf(each(l.Keys, func(f Field) string { return f.Equals(parent+"."+sqltext.Ident(f.Part), f.Of(row)) }))
}

// Join joins the parent to a row that has the keys.
func (l Lookup) Join(row string) string {
	return "LEFT JOIN " + l.Parents() + " ON " + l.Finds(l.Alias(), row)
}

// Candidates is the parent's rows that meet the lookup's where. It needs an alias.
func (l Lookup) Candidates() string {
	if l.Where == "" {
		return l.Parent.SQL()
	}
	return fmt.Sprintf("(SELECT * FROM %s target WHERE (%s))", l.Parent.SQL(), l.Where)
}

// Parents is Candidates, less those whose key is ambiguous.
func (l Lookup) Parents() string {
	parent := l.Candidates()
	if !l.Unique {
		parts := sqltext.Idents(l.Parts())
		list := parts
		if take := sqltext.Ident(l.Take); !slices.Contains(l.Parts(), l.Take) {
			list += ", (array_agg(" + take + "))[1] AS " + take
		}
		parent = "(SELECT " + list + " FROM " + parent + " parent GROUP BY " + parts + " HAVING count(*) = 1)"
	}
	return parent + " " + l.Alias()
}

// Unresolved is true where a row has a whole key, and value is NULL all the same.
func (l Lookup) Unresolved(keys, value string) string {
	return fmt.Sprintf("(%s IS NULL AND num_nulls(%s) = 0)", l.Value.Of(value), columns(keys, l.Keys))
}

// GivesAnotherValue is true where the lookup gives another value than the entry base has.
func (l Lookup) GivesAnotherValue() string {
	return fmt.Sprintf("EXISTS (SELECT FROM %s WHERE %s AND %s)", l.Parents(), l.Finds(l.Alias(), "base"), l.Value.Differs(l.Found(), l.Value.Of("base")))
}
