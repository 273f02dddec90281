// Package sqlgen turns a couple's configuration and the catalog into the SQL functions that merge it.
// It does no I/O. The templates are the only implementation of the merge; docs/architecture.md is the tour.
package sqlgen

import (
	"fmt"
	"slices"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// RowColumn numbers the rows of a stream table that Couplet made.
const RowColumn = catalog.RowColumn

// MaxColumns is how many columns a couple may write. Its tables hold two for each, and PostgreSQL allows 1,600.
const MaxColumns = 700

// Input is everything that a couple's functions are generated from.
type Input struct {
	ID     int32
	Config *config.Couple
	Stream Stream
	Source Source
	Target *catalog.Table
	// Parents holds the tables of the lookups, by the names that the configuration gives them.
	Parents map[string]*catalog.Table
	// Group lists the couples on the target, this one too, the winner of a shared column first.
	Group []int32
}

// Stream is what a couple needs to know of its stream.
type Stream struct {
	ID         int32
	Name       string
	Snapshot   bool
	Scope, Key []string
	SearchPath string
	Timezone   string
}

// Source is a couple source.
type Source struct {
	// SQL can stand after FROM, and Alias after that.
	SQL, Alias string
	Columns    []string
	// Absent lists those that the delivery in hand lacks.
	Absent []string `json:"-"`
	// Text lists the columns that hold strings, and Booleans those that hold booleans.
	Text, Booleans []string
	// StreamTable is set for the stream table, and Managed if Couplet made it.
	StreamTable, Managed bool
	// Addressable is set if rows have a ctid.
	Addressable bool
}

// Facts are what only the server can say about a couple's expressions.
type Facts struct {
	// Deterministic is set if the same source row always gives the same result.
	Deterministic bool
	// Reads names the source columns that the expressions use.
	Reads []string
	// Closed lists the on_insert and on_write expressions that use no source column.
	Closed []string
}

// Spec is a couple with every name resolved. The templates read it.
type Spec struct {
	Layout
	Config  *config.Couple
	Stream  Stream
	Source  Source
	Table   *catalog.Table
	Lookups []Lookup
	// OnInsert has all that a new row gets besides the synced columns. OnWrite is part of it.
	OnInsert, OnWrite, Set []Write
	// Delta is set if the rows that a refresh added and removed are all that can have changed.
	Delta bool
	// SelfContained is set if nothing that other couples write can change what the source gives.
	SelfContained bool
	// Indexed is set if the stream table has an index on the identity, and KeyServes if that is the unique one on an upsert's key.
	Indexed, KeyServes bool
	// Peers are the other couples on the target, in order of precedence.
	Peers []*Layout
}

// Lookup is a resolved lookup.
type Lookup struct {
	Number int
	Value  Field
	Keys   []Field
	Parent *catalog.Table
	Take   string
	Wait   bool
	// Unique is set if an index rules out an ambiguous key, and Self if the parent is the target.
	Unique, Self bool
}

// Write is an assignment that is never compared.
type Write struct {
	Field
	// SQL gives the value, unless the field carries it from the source.
	SQL string
}

// Value is what to assign, given the row that carries the extras.
func (w Write) Value(row string) string {
	if w.SQL != "" {
		return w.SQL
	}
	return w.Of(row)
}

// Arrived is the working table of the source rows to merge.
func (s *Spec) Arrived() string { return fmt.Sprintf("pg_temp.couplet_arrived_%d", s.ID) }

// Plan is the working table of what to do with each of them.
func (s *Spec) Plan() string { return fmt.Sprintf("pg_temp.couplet_plan_%d", s.ID) }

// Removed holds the rows that this transaction's refresh took out of the stream table.
func (s *Spec) Removed() string { return fmt.Sprintf("pg_temp.couplet_removed_%d", s.Stream.ID) }

// Memo is the table of what a lookup gave for each key, from which a derived base takes its value.
func (s *Spec) Memo(l Lookup) string { return fmt.Sprintf("couplet.base_%d_lookup_%d", s.ID, l.Number) }

// Scoped reports whether the source's rows fall into slices.
func (s *Spec) Scoped() bool { return len(s.Scope) > 0 }

// Sliced reports whether a run can confine itself to the slices that were delivered.
func (s *Spec) Sliced() bool { return s.Scoped() && s.Delta }

// Observed reports whether the target may store something other than what is written.
func (s *Spec) Observed() bool {
	return s.Table.Triggers || slices.ContainsFunc(s.Cells(), func(f Field) bool { return sizedOnWrite(f.Type) })
}

// UniqueHandle reports whether an index keeps the handle unique in the target.
func (s *Spec) UniqueHandle() bool { return s.Table.UniqueOn(s.Handle()) }

// Fillable reports whether a first load into an empty target can go straight from the source.
func (s *Spec) Fillable() bool {
	return s.Derived && s.Inserts && s.UniqueHandle() && !s.Scoped() && !s.Observed() && len(s.Lookups) == 0 && s.Config.MaxInsert == nil
}

// NullableHandle reports whether the target would take a NULL in the handle.
func (s *Spec) NullableHandle() bool {
	return slices.ContainsFunc(s.Handle(), func(name string) bool { return !s.Table.Column(name).NotNull })
}

// Overwritten are the cells in which local edits do not last.
func (s *Spec) Overwritten() []Field {
	return slices.DeleteFunc(s.Cells(), func(f Field) bool { return f.LocalEdits != config.Overwrite })
}

// PutsRight reports whether each run must look for edits to Overwritten in rows that did not arrive.
func (s *Spec) PutsRight() bool {
	return len(s.Overwritten()) > 0 && (s.Stream.Snapshot || !s.Source.StreamTable)
}

// SelfLookups are those whose parent may be a row that the same run inserts.
func (s *Spec) SelfLookups() []Lookup {
	return slices.DeleteFunc(slices.Clone(s.Lookups), func(l Lookup) bool { return !l.Self })
}

// HandleLookups are those that are part of the handle.
func (s *Spec) HandleLookups() []Lookup {
	return slices.DeleteFunc(slices.Clone(s.Lookups), func(l Lookup) bool { return !l.Value.InHandle })
}

// LookupOf returns the lookup that gives a field, or nil.
func (s *Spec) LookupOf(f Field) *Lookup {
	for i, l := range s.Lookups {
		if l.Value.Name() == f.Name() {
			return &s.Lookups[i]
		}
	}
	return nil
}

// Title names the couple in messages, as a literal.
func (s *Spec) Title() string { return sqltext.Literal(s.Stream.Name + "." + s.Config.Name) }
