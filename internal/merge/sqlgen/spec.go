// Package sqlgen turns a couple's configuration and the catalog into the SQL functions that merge it.
// It does no I/O. The functions of package routines call them; docs/architecture.md is the tour.
package sqlgen

import (
	"slices"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// RowColumn numbers the rows of a stream table that Couplet made.
const RowColumn = catalog.RowColumn

// MaxColumns is how many columns a couple may write. Its tables hold two for each, and PostgreSQL allows 1,600.
const MaxColumns = 700

// maxDerivedColumns keeps a row of the delta within a page. With a derived base it has two values for each column,
// and PostgreSQL leaves values of up to 24 bytes in the row.
const maxDerivedColumns = 160

// Input is everything that a couple's functions are generated from.
type Input struct {
	ID     int32
	Config *config.Couple
	Stream Stream
	Source Source
	Target *catalog.Table
	// Parents holds the tables of the lookups, by the names that the configuration gives them.
	Parents map[string]*catalog.Table
	// ReferencedBy is the couple's referenced_by, resolved.
	ReferencedBy []Reference `json:",omitempty"`
	// Group lists the couples on the target, this one too, the winner of a shared column first.
	Group []int32
}

// Stream is what a couple needs to know of its stream, and of the stream table that it belongs to.
type Stream struct {
	TableID    int32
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
	// Types gives each column's [catalog.Type.Builtin].
	Types map[string]string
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
	// Uses names what the source and its where refer to.
	Uses Uses
	// TargetWhere is the couple's target_where, and LookupWhere has the where of each lookup, by target column.
	TargetWhere Condition
	LookupWhere map[string]Condition
}

// Condition is a condition on a table, as the server spells it when it calls the table target.
type Condition struct {
	SQL string
	// Reads names the table's columns that it uses.
	Reads []string
}

// Uses names relations and functions, as regclass and regprocedure read them.
type Uses struct {
	Relations []string `json:"relations,omitempty"`
	Functions []string `json:"functions,omitempty"`
}

// Spec is a couple with every name resolved. The templates read it.
type Spec struct {
	Layout
	Config  *config.Couple
	Stream  Stream
	Source  Source
	Table   *catalog.Table
	Lookups []Lookup
	Uses    Uses
	// ReferencedBy is that of the input.
	ReferencedBy []Reference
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

// FromLayout is as much of a spec as a couple's stored state gives, which is enough for [Spec.BaseFunctions] and [Spec.BaseRuntime].
// It keeps the base within reach where the couple no longer fits the database.
func FromLayout(layout Layout, cfg *config.Couple, stream Stream, source Source) *Spec {
	s := &Spec{Layout: layout, Config: cfg, Stream: stream, Source: source}
	for _, f := range s.fields(func(f Field) bool { return f.Role == RoleValue && f.Expr == "" }) {
		s.Lookups = append(s.Lookups, Lookup{Number: len(s.Lookups) + 1, Value: f, Keys: s.KeysOf(f)})
	}
	return s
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
		return w.Assigned(w.SQL)
	}
	return w.Assigned(w.Of(row))
}

// Scoped reports whether the source's rows fall into slices.
func (s *Spec) Scoped() bool { return len(s.Scope) > 0 }

// Sliced reports whether a run can confine itself to the slices that were delivered.
func (s *Spec) Sliced() bool { return s.Scoped() && s.Delta }

// Observed reports whether the target may store something other than what is written.
func (s *Spec) Observed() bool {
	return s.Table.Triggers || slices.ContainsFunc(s.Cells(), func(f Field) bool { return sizedOnWrite(f.Type) })
}

// UniqueHandle reports whether an index keeps the handle unique in the target.
func (s *Spec) UniqueHandle() bool {
	return s.Table.UniqueAmong(s.Handle(), unqualified(s.TargetWhere))
}

// IndexedHandle reports whether an index finds the target's rows by their handle.
func (s *Spec) IndexedHandle() bool {
	if s.HidesDeparted() { // A partial index lacks the rows that missing.set has hidden.
		return s.Table.IndexedOn(s.Handle())
	}
	return s.Table.IndexedAmong(s.Handle(), unqualified(s.TargetWhere))
}

// ObservedCells are those for which an entry can hold what the target stored in place of upstream's value.
func (s *Spec) ObservedCells() []Field {
	if !s.Rewrites {
		return nil
	}
	return s.Cells()
}

// IndexFindsDuplicates reports whether inserting every source row is sure to fail if two have the same handle.
// A first load then needs no copy of the stream table as its delta.
func (s *Spec) IndexFindsDuplicates() bool {
	return s.Derived && s.UniqueHandle() && !s.MayWait() && !s.Observed() && s.TargetWhere == ""
}

// Deletes reports whether rows that leave upstream are deleted.
func (s *Spec) Deletes() bool {
	return s.Config.Missing == config.MissingDelete || s.Config.Missing == config.MissingForce
}

// NullableHandle reports whether the target would take a NULL in the handle.
func (s *Spec) NullableHandle() bool {
	return slices.ContainsFunc(s.Handle(), func(name string) bool { return !s.Table.Column(name).NotNull })
}

// Overwritten are the cells in which local edits do not last.
func (s *Spec) Overwritten() []Field {
	return slices.DeleteFunc(s.Cells(), func(f Field) bool { return f.LocalEdits != config.Overwrite })
}

// RevertsLocalEdits reports whether each run must look for edits to Overwritten in rows that did not arrive.
func (s *Spec) RevertsLocalEdits() bool {
	return len(s.Overwritten()) > 0 && (s.Stream.Snapshot || !s.Source.StreamTable)
}

// Title names the couple in messages, as a literal.
func (s *Spec) Title() string { return sqltext.Literal(s.Stream.Name + "." + s.Config.Name) }
