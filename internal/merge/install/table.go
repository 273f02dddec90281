package install

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/load"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/store"
	"github.com/couplet-db/couplet/source"
)

// Table is one of a stream's tables.
type Table struct {
	// handles has the columns that Prepare found to be copied to a handle.
	handles map[string]bool

	stream *Stream
	// Config is nil for a table of another stream.
	Config *config.Table
	// State is the table's stored row.
	State *store.Table

	name catalog.Name
	// relation is nil while the stream table does not exist.
	relation *catalog.Table
	managed  bool
	// absent lists the stream table's columns that the delivery lacks.
	absent []string
}

// TableName is a stream table's name as it is configured.
func TableName(cfg *config.Table) catalog.Name {
	if cfg.Table != "" {
		return catalog.ParseName(cfg.Table)
	}
	return catalog.Name{Schema: config.DataSchema, Name: cfg.Name}
}

// Relations lists a stream's tables, its targets, and the tables of its lookups and referenced_by.
func Relations(cfg *config.Stream) (list []catalog.Name) {
	for _, table := range cfg.Tables() {
		list = append(list, TableName(table))
	}
	for _, c := range cfg.Couples {
		list = append(list, catalog.ParseName(c.Target))
		for _, m := range lookups(c) {
			list = append(list, catalog.ParseName(m.Lookup.Table))
		}
		for _, name := range c.ReferencedBy {
			if table, _, _ := strings.CutLast(name, "."); table != "" {
				list = append(list, catalog.ParseName(table))
			}
		}
	}
	return list
}

// findTables registers the stream's tables, and describes them with the others that the configuration names.
func (s *Stream) findTables(ctx context.Context) error {
	stored, err := store.FindTables(ctx, s.tx, s.State.ID)
	if err != nil {
		return err
	}
	if s.relations, err = catalog.DescribeAll(ctx, s.tx, Relations(s.config)); err != nil {
		return err
	}
	for i, cfg := range s.config.Tables() {
		t := &Table{stream: s, Config: cfg, name: TableName(cfg)}
		if i < len(stored) {
			t.State = stored[i]
		}
		settings := store.TableSettings{
			StreamID: s.State.ID, Position: i, Source: s.file.Mask(cfg.Source.String()), Load: cfg.Load, Scope: []string{}, Key: append([]string{}, cfg.Key...),
			MaxRejects: cfg.MaxRejects,
		}
		for _, column := range cfg.Scope {
			settings.Scope = append(settings.Scope, column.Name)
		}
		if t.State, err = store.SaveTable(ctx, s.tx, t.State, settings); err != nil {
			return err
		}
		if err := t.find(ctx); err != nil {
			return err
		}
		s.Tables = append(s.Tables, t)
	}
	return nil
}

// find works out whether the stream table exists, and whether Couplet made it.
func (t *Table) find(ctx context.Context) (err error) {
	s := t.stream
	t.relation = s.relations[t.name]
	delete(s.relations, t.name) // The delivery may alter it.
	switch {
	case t.relation == nil:
		if t.managed = !t.Config.Source.None; t.name.Schema == "" {
			t.name.Schema = s.tx.Schema
		}
		return nil
	case t.relation.Column(load.RowColumn) == nil:
	case t.State.Managed && t.State.Relation() == t.relation.Name:
		t.managed = true
	default: // It may have been renamed, or restored without data. An empty one that no stream protects is free to take.
		err = s.tx.QueryRow(ctx, `SELECT coalesce(bool_or(r.ev_class = to_regclass(format('couplet.stream_%s_guard', $1::integer))), $3 AND pg_relation_size($2::oid) = 0)
			FROM pg_rewrite r JOIN pg_depend d ON d.objid = r.oid AND d.classid = 'pg_rewrite'::regclass JOIN pg_class v ON v.oid = r.ev_class
			WHERE v.relnamespace = 'couplet'::regnamespace AND d.refobjid = $2::oid`,
			t.State.ID, t.relation.OID, t.State.LastRow == 0 && !t.Config.Source.None).Scan(&t.managed)
		if err == nil && !t.managed && !t.Config.Source.None {
			err = config.Errorf(t.Config.Line, "%s is, or was, another stream's table; if that stream was renamed, say so with couplet rename, "+
				"and otherwise drop the table or choose another", t.relation.Name)
		}
	}
	t.name = t.relation.Name
	return err
}

// couples lists the stream's couples that belong to the table.
func (t *Table) couples() []*member {
	return slices.DeleteFunc(slices.Clone(t.stream.own), func(m *member) bool { return m.table != t })
}

// ExpectedColumns lists names that the source's header is likely to have.
func (t *Table) ExpectedColumns() []string {
	return ExpectedColumns(t.Config, t.relation, t.stream.relations)
}

// ExpectedColumns is [Table.ExpectedColumns] where the stream table and the targets may be missing.
func ExpectedColumns(cfg *config.Table, table *catalog.Table, targets map[catalog.Name]*catalog.Table) []string {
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
	*load.Loader
	// NotNull has the columns that are copied to a column that refuses NULL.
	NotNull map[string]bool
	// Limits has the target columns that every row of a column is copied to.
	Limits map[string][]catalog.Column
}

// Prepare fits the stream table to a source and to the columns that the couples copy it to.
func (t *Table) Prepare(ctx context.Context, layout source.Layout, opts Options) (*Delivery, error) {
	stream := load.StreamTable{ID: t.State.ID, Config: t.Config, Name: t.name, Existing: t.relation, Managed: t.managed, LastRow: t.State.LastRow}
	columns, err := load.Columns(stream, layout)
	if err != nil {
		return nil, err
	}
	if err := t.requireWrites(ctx); err != nil {
		return nil, err
	}
	d := &Delivery{NotNull: map[string]bool{}, Limits: map[string][]catalog.Column{}}
	wanted := map[string][]catalog.Type{}
	t.handles = map[string]bool{}
	for _, m := range t.couples() {
		if in := m.input; t.readBy(in.Config) {
			in.Source.Columns = columns
			synced, _ := sqlgen.Mappings(&in, m.layout)
			sqlgen.Copies(&in, synced, func(from string, to *catalog.Column, key bool) {
				typ := to.Type
				if typ.Labels != nil && t.needsEnum(from, typ.Labels) {
					typ.Labels = nil // The column then takes the enum itself.
				}
				wanted[from] = append(wanted[from], typ)
				t.handles[from] = t.handles[from] || !key && slices.Contains(in.Config.Handle, to.Name)
				d.NotNull[from] = d.NotNull[from] || to.NotNull && !key
				if limit := *to; !key && in.Config.Where == "" {
					limit.NotNull = to.NotNull && in.Config.Insert && !in.Target.Triggers || slices.Contains(in.Config.Handle, to.Name)
					d.Limits[from] = append(d.Limits[from], limit)
				}
			})
		}
	}
	if d.Loader, err = load.NewLoader(ctx, t.stream.tx, stream, layout, wanted); err != nil {
		return nil, err
	}
	t.absent = d.Absent()
	if err := t.checkDroppedColumns(ctx, opts); err != nil {
		return nil, err
	}
	if d.Retypes() || len(d.Drops()) > 0 || t.relation == nil || t.State.Managed && !t.managed {
		if err := t.leaveTable(ctx, opts); err != nil {
			return nil, err
		}
	}
	var notices []string
	if t.relation, notices, err = d.SetUp(ctx, t.stream.tx); err != nil {
		return nil, err
	}
	t.stream.Notices = append(t.stream.Notices, notices...)
	return d, nil
}

// requireWrites names the grants that a refresh of the user's own table lacks.
func (t *Table) requireWrites(ctx context.Context) error {
	if t.managed {
		return nil
	}
	needed := []string{"SELECT", "INSERT", "UPDATE", "DELETE"}
	if t.Config.Load == config.Append {
		needed = needed[:2]
	}
	var missing, role string
	err := t.stream.tx.QueryRow(ctx, `SELECT coalesce(string_agg(p, ', '), ''), quote_ident(current_user)
		FROM unnest($2::text[]) p WHERE NOT has_table_privilege($1::oid, p)`, t.relation.OID, needed).Scan(&missing, &role)
	if err == nil && missing != "" {
		err = fmt.Errorf("the role %s lacks privileges that the run needs\nhave the owner run: GRANT %s ON %s TO %[1]s;", role, missing, t.relation.SQL())
	}
	return err
}

func (t *Table) readBy(cfg *config.Couple) bool {
	name := catalog.ParseName(cfg.From.Relation)
	return cfg.From.IsStreamTable() || name == t.name || t.Config.Table != "" && cfg.From.Relation == t.Config.Table
}

// leaveTable frees the couples' bases from the stream table as it is now.
func (t *Table) leaveTable(ctx context.Context, opts Options) error {
	if _, err := t.stream.tx.Exec(ctx, "SELECT couplet.limit_undo($1, 'the stream table was replaced, lost a column or had one retyped')", t.stream.State.ID); err != nil {
		return err
	}
	for _, m := range t.couples() {
		if err := t.stream.materialiseBase(ctx, m, opts); err != nil {
			return err
		}
	}
	return nil
}

// checkDroppedColumns keeps a column that was dropped by CASCADE from being added again, with NULL as every row's base.
func (t *Table) checkDroppedColumns(ctx context.Context, opts Options) error {
	dropped := func(name string) bool { return t.relation.Column(name) == nil }
	for _, m := range t.couples() {
		if !t.managed || t.relation == nil || m.layout == nil || !m.layout.Derived || !slices.ContainsFunc(m.layout.Reads, dropped) {
			continue
		}
		layout, err := followTypes(ctx, t.stream.tx, m.layout)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(layout.Reads, dropped); i >= 0 && !opts.Force {
			return fmt.Errorf("the column %q of %s was dropped, and with it what upstream last said to couple %s\nrestore it from a backup, %s",
				layout.Reads[i], t.relation.Name, m.input.Config.Name, adoptAfresh)
		} else if i >= 0 {
			m.stale = true
		}
	}
	return nil
}

// CheckAbsent refuses a delivery that lacks a column which something reads. It comes after Couples.
func (t *Table) CheckAbsent(ctx context.Context, layout source.Layout, opts Options) error {
	var have []string
	for _, column := range layout.Columns {
		have = append(have, names.Snake(column.Name))
	}
	for _, column := range t.absent {
		for _, m := range t.couples() {
			if m.input.Source.StreamTable && slices.Contains(m.layout.Reads, column) {
				unread := slices.DeleteFunc(have, func(name string) bool { return slices.Contains(m.layout.Reads, name) })
				return &sqlgen.MissingColumnError{Couple: m.input.Config.Name, Column: column, Have: unread}
			}
		}
		var reader *string
		if err := t.stream.tx.QueryRow(ctx, readerSQL, t.stream.State.ID, t.relation.OID, column).Scan(&reader); err != nil {
			return err
		}
		if reader != nil && !opts.Force {
			return &failure.DataError{Code: failure.BadHeader, Source: layout.Name, Column: column, Err: fmt.Errorf(
				"%s has no column %q, which %s may read%s\nput it back or, if nothing needs it, run again with --force",
				layout.Name, column, *reader, names.DidYouMean(column, have))}
		}
		t.stream.Notices = append(t.stream.Notices, fmt.Sprintf("%s has no column %q; no couple reads it", layout.Name, column))
	}
	return nil
}

// Exists reports whether the stream table exists.
func (t *Table) Exists() bool { return t.relation != nil }
