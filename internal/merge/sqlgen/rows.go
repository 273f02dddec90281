package sqlgen

import (
	"fmt"
	"strings"

	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// This file has the parts of the queries on the couple source.

// Rows picks source rows for the template source_rows. The zero choice is the whole source.
type Rows struct {
	*Spec
	OfRemoved, OfDelivered, OfSample bool
}

// Rows is the whole source.
func (s *Spec) Rows() Rows { return Rows{Spec: s} }

// Removed is the rows that this transaction's refresh removed.
func (r Rows) Removed() Rows { r.OfRemoved = true; return r }

// Delivered is the rows of the slices that the run is about.
func (r Rows) Delivered() Rows { r.OfDelivered = true; return r }

// Sampled is a random share of Delivered.
func (r Rows) Sampled() Rows { r.OfDelivered, r.OfSample = true, true; return r }

// Filters are the conditions on the source's own columns.
func (r Rows) Filters() (filters []string) {
	switch where := r.Config.Where; {
	case where == "":
	case r.Source.Managed:
		// The planner takes this to pass half the rows. If it expected one, it would join them in nested loops.
		filters = append(filters, "coalesce(("+where+"), false)")
	default:
		filters = append(filters, "("+where+")")
	}
	if r.OfDelivered && r.Sliced() {
		filters = append(filters, fmt.Sprintf("(%[1]s) IN (SELECT %[1]s FROM %s)", sqltext.Idents(r.Scope), r.SlicesTable()))
	}
	if r.OfSample {
		filters = append(filters, "random() < run.row_share")
	}
	return filters
}

// Query selects what upstream says, without the generated functions.
func (s *Spec) Query() (string, error) { return execute(templates(), "source_rows", s.Rows()) }

// RowType is the type of a row of what upstream says.
func (s *Spec) RowType() string { return s.Function("row") }

func (s *Spec) rowColumns() string {
	return definitions(s.Inputs()) + ", slice text, source_row " + s.sourceRowType()
}

// SourceRow refers to a row of the source, so that an error can name its line.
func (s *Spec) SourceRow() string {
	switch {
	case s.Source.Managed:
		return RowColumn
	case s.Source.Addressable:
		return "ctid"
	}
	return "NULL::bigint"
}

func (s *Spec) sourceRowType() string {
	if s.Source.Addressable && !s.Source.Managed {
		return "tid"
	}
	return "bigint"
}

// SliceOfSource names the slice of a source row.
func (s *Spec) SliceOfSource() string {
	if !s.Scoped() {
		return "'{}'::text"
	}
	pairs := each(s.Scope, func(c string) string { return sqltext.Literal(c) + ", " + sqltext.Ident(c) })
	return "jsonb_build_object(" + strings.Join(pairs, ", ") + ")::text"
}

// DistinctList and GroupBy make equal rows of upstream count once, if the couple asks for that.
func (s *Spec) DistinctList() string {
	if !s.Config.Distinct {
		return "*"
	}
	return list(each(s.Inputs(), func(f Field) string {
		if f.Role == RoleExtra || f.groupedAsText() {
			return fmt.Sprintf("min(%[1]s::text)::%s AS %[1]s", f.Name(), f.Type.Plain)
		}
		return f.Name()
	})) + ", min(slice) AS slice, min(source_row) AS source_row"
}

// GroupBy ends a query that selects DistinctList.
func (s *Spec) GroupBy() string {
	if !s.Config.Distinct {
		return ""
	}
	return " GROUP BY " + list(each(s.fields(func(f Field) bool { return f.Expr != "" && f.Role != RoleExtra }), func(f Field) string {
		if f.groupedAsText() {
			return f.Comparable(f.Name())
		}
		return f.Name()
	}))
}

func (f Field) groupedAsText() bool { return !f.inIdentity() && !exact(f.Type) }

// WantedIdentities selects the identities that find_rows is given, as one array of text for each part.
func (s *Spec) WantedIdentities() string {
	var values, arrays []string
	for i, f := range s.Identity() {
		if s.Delta {
			i++
		}
		values, arrays = append(values, fmt.Sprintf("%[1]s::%s AS %[1]s", f.Name(), f.Type.Plain)), append(arrays, fmt.Sprint("$", i+1))
	}
	return fmt.Sprintf("SELECT %s FROM unnest(%s) wanted (%s)", list(values), list(arrays), columns("", s.Identity()))
}

// Seen is the number up to which the couple has merged the stream table's rows.
func (s *Spec) Seen() string {
	return fmt.Sprintf("(SELECT seen_row FROM couplet.couple_state WHERE id = %d)", s.ID)
}

// LastRow is the stream table's highest row number.
func (s *Spec) LastRow() string {
	return fmt.Sprintf("(SELECT last_row FROM couplet.table_state WHERE id = %d)", s.Stream.TableID)
}

// RemovedTable holds the rows that this transaction's refresh removed from the stream table.
func (s *Spec) RemovedTable() string {
	return fmt.Sprintf("pg_temp.couplet_removed_%d", s.Stream.TableID)
}

// SlicesTable holds the slices that the run is about.
func (s *Spec) SlicesTable() string {
	return fmt.Sprintf("pg_temp.couplet_slices_%d", s.Stream.TableID)
}
