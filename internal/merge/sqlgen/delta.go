package sqlgen

import (
	"fmt"
	"slices"
)

// DeltaTable is the working table of the rows that need a decision.
func (s *Spec) DeltaTable() string { return fmt.Sprintf("pg_temp.couplet_delta_%d", s.ID) }

// deltaColumns are those of what upstream says, and then of the base where that was derived from a removed row.
func (s *Spec) deltaColumns() string {
	columns := []string{s.rowColumns(), "base_slice text"}
	if s.Derived {
		columns = append(columns, each(s.BaseValues(), func(f Field) string { return f.Old() + " " + f.Definition() })...)
	}
	return list(columns)
}

// Old is the delta's column for the field's base.
func (f Field) Old() string { return f.named("base_" + string(f.Role)) }

// BaseValues are the fields that upstream decides, less the identity.
func (l *Layout) BaseValues() []Field { return slices.DeleteFunc(l.Given(), Field.inIdentity) }

// PairedInputs lists the inputs of a row upstream that is joined to its base, either of which may be missing.
func (s *Spec) PairedInputs() string {
	return list(each(s.Inputs(), func(f Field) string {
		if f.inIdentity() {
			return fmt.Sprintf("coalesce(%s, %s)", f.Of("upstream"), f.Of("base"))
		}
		return f.Of("upstream")
	}))
}

// InDelta is true where the delta has upstream's values for an entry.
func (s *Spec) InDelta(entry string) string {
	return fmt.Sprintf("EXISTS (SELECT FROM %s delta WHERE %s AND delta.slice IS NOT NULL)", s.DeltaTable(), s.Matches("delta", entry))
}

// BaseInDelta lists the base that a row of the delta has, in the order of Given.
func (s *Spec) BaseInDelta(row string) string { return baseInDelta(s.Given(), row) }

// LocatorInDelta is BaseInDelta for the locator.
func (s *Spec) LocatorInDelta(row string) string { return baseInDelta(s.Locator(), row) }

func baseInDelta(fields []Field, row string) string {
	return list(each(fields, func(f Field) string {
		if f.inIdentity() {
			return f.Of(row)
		}
		return row + "." + f.Old()
	}))
}

// EntryInDelta lists the columns of the entry that the row delta stands for.
func (s *Spec) EntryInDelta() string {
	return s.BaseInDelta("delta") + nextItem + s.restOfEntry("delta.base_slice", "false")
}

// DerivedEntry lists the columns of the entry that the row upstream stands for, with a value for revisit.
func (s *Spec) DerivedEntry(revisit string) string {
	return list(each(s.Given(), func(f Field) string {
		switch l := s.LookupOf(f); {
		case l == nil:
			return f.Of("upstream")
		case s.Derived:
			return f.Of(l.MemoAlias())
		}
		return "NULL::" + f.Type.Plain
	})) + nextItem + s.restOfEntry("upstream.slice", revisit)
}

// restOfEntry has the columns that follow Given, for an entry that is not stored.
func (s *Spec) restOfEntry(slice, revisit string) string {
	rest := slice + ", 'synced'::text AS state, " + revisit + " AS revisit, false AS leaving, false AS rewritten, false AS undo, NULL::text, NULL::text[]"
	return list(append([]string{rest}, each(slices.Concat(s.Restorable(), s.Written()), func(f Field) string { return "NULL::" + f.Type.Plain })...))
}

// DeliveredBase names the function that gives the base of the slices that a run is about.
func (s *Spec) DeliveredBase() string {
	if s.Sliced() {
		return "delivered"
	}
	return "base"
}

// ReadAllFirst orders rows as no index does, so that all are read before the first is inserted. See couplet.revisit.
func (s *Spec) ReadAllFirst(row string) string {
	return fmt.Sprintf("ORDER BY num_nulls(%[1]s), %[1]s", columns(row, s.Identity()))
}
