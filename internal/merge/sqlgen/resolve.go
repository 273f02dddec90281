package sqlgen

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// MissingColumnError says that the source lacks a column that a couple needs.
type MissingColumnError struct {
	Couple, Column string
	Line           int
	// Have lists the columns that the source has.
	Have []string
}

func (e *MissingColumnError) Error() string {
	advice := names.DidYouMean(e.Column, e.Have)
	if advice == "" {
		advice = "\nput it back or, if it was renamed or dropped on purpose, change the couple's columns"
	}
	advice += fmt.Sprintf("\nif a delivery may lack it, give the stream columns: {%s: {optional: true}}", config.QuoteKey(e.Column))
	return fmt.Sprintf("couple %s needs the column %q, which its source does not have%s", e.Couple, e.Column, advice)
}

type resolver struct {
	*Spec
	in       *Input
	facts    Facts
	previous *Layout
	problems config.Error
	missing  []error
}

// Resolve checks a couple against the catalog. previous is its layout from the last run, or nil.
// The error joins a *config.Error and any number of *MissingColumnError.
func Resolve(in *Input, facts Facts, previous *Layout) (*Spec, error) {
	cfg := in.Config
	r := &resolver{in: in, facts: facts, previous: cmp.Or(previous, &Layout{}), Spec: &Spec{
		ID: in.ID, Target: in.Target.Name, TargetOID: in.Target.OID, Inserts: cfg.Insert,
		TargetWhere: facts.TargetWhere.SQL, TargetWhereReads: facts.TargetWhere.Reads,
		Reads: slices.Clone(facts.Reads), After: in.Group[:slices.Index(in.Group, in.ID)],
		Config: cfg, Stream: in.Stream, Source: in.Source, Table: in.Target, Uses: facts.Uses, ReferencedBy: in.ReferencedBy,
		Delta:         in.Source.Managed && facts.Deterministic,
		SelfContained: in.Source.StreamTable && facts.Deterministic,
	}}
	if !slices.ContainsFunc(in.Stream.Scope, func(c string) bool { return !slices.Contains(in.Source.Columns, c) }) {
		r.Scope = in.Stream.Scope
	}

	synced, _ := Mappings(in, previous)
	if cfg.Columns == nil {
		r.Matched = synced
	}
	r.addSynced(synced)
	r.addWrites()
	for _, name := range cfg.Disposable {
		r.column(in.Target, name, cfg.Line)
	}
	for _, name := range facts.TargetWhere.Reads {
		if r.Cell(name) != nil {
			r.problemf(cfg.Line, "target_where reads %q, which the couple syncs, so upstream could make a row count as deleted locally; "+
				"leave that column out of columns, and such rows out with where", name)
		}
	}
	for _, limit := range cfg.ColumnLimits {
		if r.column(in.Target, limit.Column, limit.Line) != nil && r.Cell(limit.Column) == nil {
			r.problemf(limit.Line, "max_update is set for %q, which the couple never updates; take it out", limit.Column)
		}
	}
	if len(r.Fields) > MaxColumns {
		r.problemf(cfg.Line, "it writes %d columns, and the limit is %d; divide them among couples with insert: false", len(r.Fields), MaxColumns)
	}
	// A distinct couple keeps its whole base, which is small, and couples on one target read each other's.
	r.Derived = r.Delta && !cfg.Distinct && len(in.Group) == 1 && len(r.Fields) <= maxDerivedColumns
	slices.Sort(r.Reads)
	r.Reads = slices.Compact(r.Reads)
	r.GeneratedID, r.Columns = r.generatedID(), targetColumns(in.Target)
	r.Basis, r.Rewrites = r.basis(), r.Observed() || previous != nil && previous.Rewrites
	return r.Spec, errors.Join(append(r.missing, r.problems.OrNil())...)
}

func (r *resolver) problemf(line int, format string, args ...any) {
	r.problems.Addf(line, "couple %s: %s", r.Config.Name, fmt.Sprintf(format, args...))
}

// column finds a column that the configuration names, or records the problem and returns nil.
func (r *resolver) column(table *catalog.Table, name string, line int) *catalog.Column {
	column := table.Column(name)
	if column == nil {
		r.problemf(line, "%s has no column %q%s", table.Name, name, names.DidYouMean(name, table.ColumnNames()))
	}
	return column
}

func (r *resolver) field(role Role, m config.Mapping) (Field, bool) {
	column := r.column(r.Table, m.Column, m.Line)
	if column == nil {
		return Field{}, false
	}
	if column.Generated {
		r.problemf(m.Line, "%q is a generated column and cannot be written; leave it out", m.Column)
	}
	f := Field{Role: role, Column: column.Name, Number: column.Number}.withType(column.Type)
	if column.ConstantDefault {
		f.Default = cast(column.Default, f.Type)
	}
	if old := r.previous.predecessor(f); old != nil {
		f.Retyped = old.Retyped || old.Type.Sized != f.Type.Sized
	}
	r.checkLabel(f, m)
	return f, true
}

// checkLabel refuses a constant that the column's enum lacks.
func (r *resolver) checkLabel(f Field, m config.Mapping) {
	if f.Enum != nil && f.Enum.Enum && m.Value != nil && f.Enum.Labels[*m.Value] == 0 {
		r.problemf(m.Line, "column %s: %q is not a label of the enum %s", m.Column, *m.Value, f.Enum.Plain)
	}
}

// compute fills in how a source row gives the field.
func (r *resolver) compute(f Field, m config.Mapping) Field {
	f.Expr, f.given = constantOrSQL(m, f.Type), m.SQL
	if m.From != "" {
		from, found := names.Match(m.From, r.Source.Columns)
		if !found {
			r.missing = append(r.missing, &MissingColumnError{Couple: r.Config.Name, Column: m.From, Line: m.Line, Have: r.Source.Columns})
		}
		f.From, f.given, r.Reads = from, sqltext.Ident(from), append(r.Reads, from)
		f.Expr = castColumn(f.given, r.Source.Types[from], f.Type)
	}
	f.Expr += f.collate()
	return f
}

func constantOrSQL(m config.Mapping, t catalog.Type) string {
	switch {
	case m.SQL != "":
		return cast(m.SQL, t)
	case m.Value != nil:
		return castText(sqltext.Literal(*m.Value), t)
	}
	return cast("NULL", t)
}

func (r *resolver) addSynced(synced []config.Mapping) {
	for _, name := range r.Config.Handle {
		i := slices.IndexFunc(synced, func(m config.Mapping) bool { return m.Column == name })
		if i < 0 {
			r.field(RoleHandle, config.Mapping{Column: name, Line: r.Config.Line})
		} else if m := synced[i]; m.Lookup != nil {
			r.addValue(m, true)
		} else if f, ok := r.field(RoleHandle, m); ok {
			r.Fields = append(r.Fields, r.compute(f, m))
		}
	}
	for _, m := range synced {
		r.checkMerge(m, synced)
		column := r.Table.Column(m.Column)
		inHandle := slices.Contains(r.Config.Handle, m.Column)
		switch {
		case inHandle && (column == nil || m.Lookup != nil || exact(column.Type)):
			// A handle whose equality is not exact is also a cell, so that a new spelling arrives.
		case column != nil && column.Identity == "a" && m.Lookup == nil:
			// PostgreSQL lets such a column be given, but never updated.
			r.OnInsert = r.addWrite(r.OnInsert, m)
		default:
			r.addValue(m, false)
		}
	}
}

func (r *resolver) addValue(m config.Mapping, inHandle bool) {
	f, ok := r.field(RoleValue, m)
	if !ok {
		return
	}
	f.InHandle, f.LocalEdits, f.Adopt, f.Merge = inHandle, r.Config.LocalEdits, r.Config.Adopt, m.Merge
	if m.LocalEdits != "" {
		f.LocalEdits = m.LocalEdits
	}
	if m.Adopt != "" {
		f.Adopt = m.Adopt
	}
	if m.Lookup == nil {
		f.Spelled = slices.Contains([]string{"numeric", "jsonb", "float4", "float8"}, f.Type.Builtin) && f.Type.Modifier < 0 && !r.Config.Distinct
		r.Fields = append(r.Fields, r.compute(f, m))
		return
	}
	r.Fields = append(r.Fields, f)
	r.addLookup(f, m)
}

func (r *resolver) addLookup(value Field, m config.Mapping) {
	parent := r.in.Parents[m.Lookup.Table]
	l := Lookup{Number: len(r.Lookups) + 1, Value: value, Parent: parent, Take: m.Lookup.Take, Where: m.Lookup.Where, Wait: m.Lookup.Wait, Self: parent.OID == r.Table.OID}
	for _, by := range m.Lookup.By {
		if by.From == "" && by.SQL == "" && by.Value == nil {
			r.problemf(m.Line, "the lookup for %q would find nothing, since no %q equals NULL; take that out of by, and add where: %s IS NULL",
				value.Column, by.Column, by.Column)
		}
		if column := r.column(parent, by.Column, m.Line); column != nil {
			// A key that is too long for its column is not an error: it finds no parent.
			t := column.Type
			t.Sized, t.Modifier = t.Plain, -1
			key := Field{Role: RoleKey, Column: value.Column, Number: value.Number, Part: by.Column, InHandle: value.InHandle}.withType(t)
			r.checkLabel(key, by)
			l.Keys = append(l.Keys, r.compute(key, by))
		}
	}
	l.Unique = parent.UniqueAmong(l.Parts(), unqualified(r.facts.LookupWhere[m.Column].SQL))
	if l.Take == "" {
		l.Take = defaultTake(r.Table, value.Column, parent)
	}
	if l.Take == "" {
		r.problemf(m.Line, "nothing says which column of %s goes into %q; add take", parent.Name, value.Column)
	} else {
		r.column(parent, l.Take, m.Line)
	}
	r.Fields, r.Lookups = append(r.Fields, l.Keys...), append(r.Lookups, l)
}

func defaultTake(target *catalog.Table, column string, parent *catalog.Table) string {
	for _, key := range target.ForeignKeys {
		if i := slices.Index(key.Columns, column); i >= 0 && key.ParentOID == parent.OID {
			return key.ParentColumns[i]
		}
	}
	for _, index := range parent.Indexes {
		if index.Primary && len(index.Columns) == 1 {
			return index.Columns[0]
		}
	}
	return ""
}

func (r *resolver) addWrites() {
	for _, m := range r.Config.OnInsert {
		r.OnInsert = r.addWrite(r.OnInsert, m)
	}
	for _, m := range r.Config.OnWrite {
		r.OnWrite = r.addWrite(r.OnWrite, m)
	}
	for _, w := range r.OnWrite {
		if !maps(r.Config.OnInsert, w.Column) {
			r.OnInsert = append(r.OnInsert, w)
		}
	}
	for _, m := range r.Config.Set {
		f, ok := r.field(RoleRestore, m)
		switch {
		case !ok:
			continue
		case slices.Contains(r.Config.Handle, m.Column) || maps(r.Config.OnWrite, m.Column):
			r.problemf(m.Line, "missing.set cannot write %q, which is in the handle or under on_write", m.Column)
		case r.Cell(m.Column) != nil:
			f = *r.Cell(m.Column)
		default:
			r.Fields = append(r.Fields, f)
		}
		r.Set = append(r.Set, Write{Field: f, SQL: constantOrSQL(m, f.Type)})
	}
}

// addWrite evaluates an expression only when a row is written, unless it needs the source row.
func (r *resolver) addWrite(writes []Write, m config.Mapping) []Write {
	f, ok := r.field(RoleExtra, m)
	switch {
	case !ok:
		return writes
	case m.From == "" && (m.SQL == "" || slices.Contains(r.facts.Closed, m.SQL)):
		return append(writes, Write{Field: f, SQL: constantOrSQL(m, f.Type)})
	}
	if r.find(RoleExtra, f.Column) != nil {
		f.Part = "on_write"
	}
	f = r.compute(f, m)
	r.Fields = append(r.Fields, f)
	return append(writes, Write{Field: f})
}

func (r *resolver) basis() string {
	source := r.Source.SQL
	if r.Delta {
		source = "" // Renaming the stream table changes none of its rows.
	}
	parts := []any{source, r.Config.Where, r.Config.Distinct, r.Scope, r.Stream.Timezone, r.Delta, r.Derived}
	for _, f := range r.Fields {
		parts = append(parts, f.Name(), f.Definition(), f.Expr, f.InHandle)
	}
	for _, l := range r.Lookups {
		parts = append(parts, l.Parent.Name, l.Take+l.Where)
	}
	return Digest(parts...)
}

// Digest is a short hash of the JSON form of values.
func Digest(values ...any) string {
	sum := sha256.New()
	if err := json.NewEncoder(sum).Encode(values); err != nil {
		panic(err) // The callers pass only plain data.
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}
