package sqlgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// baseColumns defines the base table. restOfEntry follows their order.
func (s *Spec) baseColumns() string {
	columns := []string{
		definitions(s.Given()), "slice text, state text",
		"revisit boolean DEFAULT false, leaving boolean DEFAULT false, rewritten boolean DEFAULT false, undo boolean DEFAULT false",
		"reason text, unset text[]",
	}
	for _, f := range s.Restorable() {
		columns = append(columns, f.Name()+" "+f.Definition())
	}
	return list(append(columns, each(s.Written(), func(f Field) string { return f.Stored() + " " + f.Definition() })...))
}

// Tables returns the statements that create the couple's tables and carry over the entries of
// previous, if that is not nil. Its base table must hold every entry, and it must be followed to today's target and its types.
func (s *Spec) Tables(previous *Layout) string {
	var sql strings.Builder
	write := func(format string, args ...any) { fmt.Fprintf(&sql, format+";\n", args...) }

	write("SELECT couplet.drop_tables('base_%d_')", s.ID)
	// The free space lets an entry be updated within its page, which spares the indexes.
	write("CREATE TABLE %s_next (\n    %s\n) WITH (fillfactor = 90)", s.Base(), s.baseColumns())
	if previous != nil {
		write("%s", s.carryOver(previous))
		write("DROP TABLE %s", s.Base())
	}
	write("ALTER TABLE %s_next RENAME TO base_%d", s.Base(), s.ID)
	write("%s", s.PrimaryKey())
	write("CREATE INDEX ON %s (state) WHERE state <> 'synced'", s.Base())
	write("CREATE INDEX ON %s (leaving) WHERE revisit", s.Base())
	if len(s.HandleLookups()) > 0 {
		write("CREATE INDEX ON %s (%s)", s.Base(), columns("", s.Locator()))
	}
	if s.Sliced() {
		write("CREATE INDEX ON %s (slice)", s.Base())
	}
	write("SELECT couplet.journal_table('%s')", s.Base())
	write("COMMENT ON TABLE %s IS %s", s.Base(), s.Title())
	write("ANALYZE %s (%s, state, revisit, leaving)", s.Base(), columns("", s.Locator()))
	for _, l := range s.Lookups {
		if s.Derived {
			write("CREATE TABLE %s (%s, PRIMARY KEY (%s))", s.Memo(l), definitions(append(slices.Clone(l.Keys), l.Value)), columns("", l.Keys))
			write("SELECT couplet.journal_table('%s')", s.Memo(l))
		}
	}
	return sql.String()
}

// PrimaryKey returns the statement that gives the base table its key.
func (l *Layout) PrimaryKey() string {
	return fmt.Sprintf("ALTER TABLE %s ADD PRIMARY KEY (%s)", l.Base(), columns("", l.Identity()))
}

// carryOver copies the entries. Each is revisited, and a cell that had no base is adopted then.
func (s *Spec) carryOver(previous *Layout) string {
	into := []string{"slice", "state", "revisit", "rewritten", "undo", "reason"}
	from := []string{"base.slice", "base.state", live("base"), "base.rewritten", "base.undo", "base.reason"}
	if !slices.Equal(s.Scope, previous.Scope) {
		from[0] = "'{}'"
	}
	var unset []string
	for _, f := range s.Fields {
		old := previous.predecessor(f)
		isCell := f.Role == RoleValue && !f.InHandle
		if old == nil {
			if isCell {
				unset = append(unset, f.Label())
			}
			continue
		}
		into, from = append(into, f.Name()), append(from, old.Of("base"))
		if isCell {
			unset = append(unset, "CASE WHEN "+old.Unset("base")+" THEN "+f.Label()+" END")
		}
		if isCell && f.Retyped {
			unset = append(unset, "CASE WHEN "+old.lost()+" = ANY (base.unset) THEN "+f.lost()+" END")
		}
		if stored := "base." + old.Stored(); isCell || f.Role == RoleRestore {
			if old.Role == RoleHandle || old.InHandle {
				stored = old.Of("base")
			}
			into, from = append(into, f.Stored()), append(from, stored)
		}
	}
	return fmt.Sprintf("INSERT INTO %s_next (%s, unset)\nSELECT %s, nullif(array_remove(%s::text[], NULL), '{}') FROM %s base",
		s.Base(), strings.Join(into, ", "), strings.Join(from, ", "), textArray(unset), s.Base())
}

// predecessor finds the field that held what f holds now.
func (l *Layout) predecessor(f Field) *Field {
	if f.Role == RoleHandle || f.Role == RoleValue {
		return l.synced(f.Column)
	}
	i := slices.IndexFunc(l.Fields, func(old Field) bool { return old.Role == f.Role && old.current() == f.Column && old.Part == f.Part })
	if i < 0 {
		return nil
	}
	return &l.Fields[i]
}

// SameHandle reports whether the two layouts tell rows apart by the same columns.
func (s *Spec) SameHandle(previous *Layout) bool {
	identity := func(l *Layout) []string {
		return slices.Sorted(slices.Values(each(l.Identity(), func(f Field) string { return f.current() + "\x00" + f.Part })))
	}
	return slices.Equal(identity(&s.Layout), identity(previous))
}

// Remapped reports whether the handle's values are computed in another way than before.
func (s *Spec) Remapped(previous *Layout) bool {
	return slices.ContainsFunc(s.Identity(), func(f Field) bool {
		old := previous.predecessor(f)
		return old == nil || old.Expr != f.Expr
	})
}

// Unknown names the handle columns for which previous has no values.
func (s *Spec) Unknown(previous *Layout) []string {
	return each(slices.DeleteFunc(s.Identity(), func(f Field) bool { return previous.predecessor(f) != nil }),
		func(f Field) string { return f.Column })
}

// RehandleObstacle returns a query for an entry of previous that the new handle would lose: its old handle, and why.
func (s *Spec) RehandleObstacle(previous *Layout) string {
	values := each(s.Identity(), func(f Field) string { return previous.predecessor(f).Of("base") })
	located := "false"
	if previous.Fits(s.Table) {
		located = previous.Locates("target", "base")
	}
	var edited []string
	for _, name := range s.Handle() {
		if cell := previous.Cell(name); cell != nil {
			edited = append(edited, fmt.Sprintf("target.xmin IS NOT NULL AND base.state <> 'new' AND %s", cell.Differs(cell.In("target"), cell.Of("base"))))
		}
	}
	return fmt.Sprintf(`SELECT * FROM (SELECT %s AS handle, CASE
		WHEN num_nulls(%[2]s) > 0 THEN 'it has no value for the new handle'
		WHEN count(*) OVER (PARTITION BY %[2]s) > 1 THEN 'another row has the same value for the new handle'
		WHEN %s THEN 'its value for the new handle was edited locally' END AS why
		FROM %s base LEFT JOIN %s target ON %s) entries WHERE why IS NOT NULL LIMIT 1`,
		show(previous.Identity(), "base"), strings.Join(values, ", "), anyOf(edited), s.Base(), s.Target.SQL(), located)
}

// StreamIndex returns the statement that indexes the stream table by fields of the couple's identity.
func (s *Spec) StreamIndex(fields []Field) string {
	keys := each(fields, func(f Field) string { return "(" + f.Expr + ")" })
	return fmt.Sprintf("CREATE INDEX IF NOT EXISTS %s ON %s (%s)", sqltext.Ident(fmt.Sprintf("couplet_handle_%d", s.ID)), s.Source.SQL, strings.Join(keys, ", "))
}
