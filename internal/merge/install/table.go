package install

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/load"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/source"
)

// TableName is a stream's table as it is configured.
func TableName(cfg *config.Stream) catalog.Name {
	if cfg.Table != "" {
		return catalog.ParseName(cfg.Table)
	}
	return catalog.Name{Schema: config.DataSchema, Name: cfg.Name}
}

// Tables lists a stream's table, its targets, and the tables of its lookups.
func Tables(cfg *config.Stream) []catalog.Name {
	tables := []catalog.Name{TableName(cfg)}
	for _, c := range cfg.Couples {
		tables = append(tables, catalog.ParseName(c.Target))
		for _, m := range lookups(c) {
			tables = append(tables, catalog.ParseName(m.Lookup.Table))
		}
	}
	return tables
}

// findTable reads the stream table, and with it the others that the configuration names.
func (s *Stream) findTable(ctx context.Context) (err error) {
	s.tableName = TableName(s.config)
	if s.tables, err = catalog.DescribeAll(ctx, s.tx, Tables(s.config)); err != nil {
		return err
	}
	s.table = s.tables[s.tableName]
	delete(s.tables, s.tableName) // The delivery may alter it.
	switch {
	case s.table == nil:
		if s.managed = !s.config.Source.None; s.tableName.Schema == "" {
			s.tableName.Schema = s.tx.Schema
		}
		return nil
	case s.table.Column(load.RowColumn) == nil:
	case s.State.Managed && s.State.Table() == s.table.Name:
		s.managed = true
	default: // It may have been renamed.
		err = s.tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_rewrite r JOIN pg_depend d ON d.objid = r.oid AND d.classid = 'pg_rewrite'::regclass
			WHERE r.ev_class = to_regclass(format('couplet.stream_%s_guard', $1::integer)) AND d.refobjid = $2::oid)`, s.State.ID, s.table.OID).Scan(&s.managed)
		if err == nil && !s.managed && !s.config.Source.None {
			err = config.Errorf(s.config.Line, "%s is, or was, another stream's table; if that stream was renamed, say so with couplet rename, "+
				"and otherwise drop the table or choose another", s.table.Name)
		}
	}
	s.tableName = s.table.Name
	return err
}

// ExpectedColumns lists names that the source's header is likely to have.
func (s *Stream) ExpectedColumns() []string { return ExpectedColumns(s.config, s.table, s.tables) }

// ExpectedColumns is [Stream.ExpectedColumns] for a stream whose table and targets may be missing.
func ExpectedColumns(cfg *config.Stream, table *catalog.Table, targets map[catalog.Name]*catalog.Table) []string {
	expected := slices.Collect(maps.Keys(cfg.Columns))
	if table != nil {
		expected = append(expected, table.ColumnNames()...)
	}
	for _, c := range cfg.Couples {
		if !c.From.IsStreamTable() {
			continue
		}
		for _, mapping := range c.Columns {
			expected = append(expected, mapping.From)
		}
		if target := targets[catalog.ParseName(c.Target)]; target != nil && c.Columns == nil {
			expected = append(expected, target.ColumnNames()...)
		}
	}
	slices.Sort(expected)
	return slices.DeleteFunc(slices.Compact(expected), func(name string) bool { return name == "" || name == load.RowColumn })
}

// Delivery is a stream table that is ready to load.
type Delivery struct {
	*load.Table
	// NotNull has the columns that are copied to a column that refuses NULL.
	NotNull map[string]bool
	// Limits has the target columns that every row of a column is copied to.
	Limits map[string][]catalog.Column
}

// Prepare fits the stream table to a source and to the columns that the couples copy it to.
func (s *Stream) Prepare(ctx context.Context, layout source.Layout, opts Options) (*Delivery, error) {
	stream := load.Stream{ID: s.State.ID, Config: s.config, Name: s.tableName, Existing: s.table, Managed: s.managed, LastRow: s.State.LastRow}
	columns, err := load.Columns(stream, layout)
	if err != nil {
		return nil, err
	}
	if err := s.requireWrites(ctx); err != nil {
		return nil, err
	}
	d := &Delivery{NotNull: map[string]bool{}, Limits: map[string][]catalog.Column{}}
	wanted := map[string][]catalog.Type{}
	for _, m := range s.own {
		if in := m.input; s.readsStreamTable(in.Config) {
			in.Source.Columns = columns
			synced, _ := sqlgen.Mappings(&in, m.layout)
			sqlgen.Copies(&in, synced, func(from string, to *catalog.Column, key bool) {
				wanted[from] = append(wanted[from], to.Type)
				d.NotNull[from] = d.NotNull[from] || to.NotNull && !key
				if limit := *to; !key && in.Config.Where == "" {
					limit.NotNull = to.NotNull && in.Config.Insert && !in.Target.Triggers || slices.Contains(in.Config.Handle, to.Name)
					d.Limits[from] = append(d.Limits[from], limit)
				}
			})
		}
	}
	if d.Table, err = load.Design(ctx, s.tx, stream, layout, wanted); err != nil {
		return nil, err
	}
	s.absent = d.Absent()
	if d.Retypes() || s.table == nil || s.State.Managed && !s.managed {
		if err := s.leaveTable(ctx, opts); err != nil {
			return nil, err
		}
	}
	var notices []string
	if s.table, notices, err = d.Apply(ctx, s.tx); err != nil {
		return nil, err
	}
	s.Notices = append(s.Notices, notices...)
	return d, nil
}

// requireWrites names the grants that a refresh of the user's own table lacks.
func (s *Stream) requireWrites(ctx context.Context) error {
	if s.managed {
		return nil
	}
	needed := []string{"SELECT", "INSERT", "UPDATE", "DELETE"}
	if s.config.Load == config.Append {
		needed = needed[:2]
	}
	var missing, role string
	err := s.tx.QueryRow(ctx, `SELECT coalesce(string_agg(p, ', '), ''), quote_ident(current_user)
		FROM unnest($2::text[]) p WHERE NOT has_table_privilege($1::oid, p)`, s.table.OID, needed).Scan(&missing, &role)
	if err == nil && missing != "" {
		err = fmt.Errorf("the role %s lacks privileges that the run needs\nhave the owner run: GRANT %s ON %s TO %[1]s;", role, missing, s.table.SQL())
	}
	return err
}

func (s *Stream) readsStreamTable(cfg *config.Couple) bool {
	name := catalog.ParseName(cfg.From.Relation)
	return cfg.From.IsStreamTable() || name == s.tableName || s.config.Table != "" && cfg.From.Relation == s.config.Table
}

// leaveTable frees the couples' bases from the stream table as it is now.
func (s *Stream) leaveTable(ctx context.Context, opts Options) error {
	for _, m := range s.own {
		if err := s.pin(ctx, m, opts); err != nil {
			return err
		}
	}
	return nil
}

// CheckAbsent refuses a delivery that lacks a column which something reads. It comes after Couples.
func (s *Stream) CheckAbsent(ctx context.Context, layout source.Layout, opts Options) error {
	var have []string
	for _, column := range layout.Columns {
		have = append(have, names.Snake(column.Name))
	}
	for _, column := range s.absent {
		for _, m := range s.own {
			if m.input.Source.StreamTable && slices.Contains(m.layout.Reads, column) {
				unread := slices.DeleteFunc(have, func(name string) bool { return slices.Contains(m.layout.Reads, name) })
				return &sqlgen.MissingColumnError{Couple: m.input.Config.Name, Column: column, Have: unread}
			}
		}
		var reader *string
		if err := s.tx.QueryRow(ctx, readerSQL, s.State.ID, s.table.OID, column).Scan(&reader); err != nil {
			return err
		}
		if reader != nil && !opts.Force {
			return fmt.Errorf("%s has no column %q, which %s may read%s\nput it back or, if nothing needs it, run again with --force",
				layout.Name, column, *reader, names.DidYouMean(column, have))
		}
		s.Notices = append(s.Notices, fmt.Sprintf("%s has no column %q; no couple reads it", layout.Name, column))
	}
	return nil
}

// HasTable reports whether the stream table exists.
func (s *Stream) HasTable() bool { return s.table != nil }
