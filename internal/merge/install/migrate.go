package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
	"github.com/couplet-db/couplet/internal/store"
)

const adoptAfresh = "or run again with --force to adopt the target afresh: every cell that differs from the delivery " +
	"then becomes an override, and rows that have left upstream become local rows"

// materialiseBase has the couple's old functions copy its whole base into its base table, while the stream table still gives it.
func (s *Stream) materialiseBase(ctx context.Context, m *member, opts Options) error {
	if m.stored == nil || m.stale {
		return nil
	}
	m.stale = true
	if !m.stored.Layout.Derived {
		return nil
	}
	var intact bool
	err := s.tx.QueryRow(ctx, "SELECT to_regclass(format('couplet.stream_%s_guard', $1::integer)) IS NOT NULL", m.table.State.ID).Scan(&intact)
	switch {
	case err != nil:
	case intact:
		if err = session.Try(ctx, s.tx, false, func() error { return s.copyDerivedEntries(ctx, m.stored) }); !isFaultOfSQL(err) {
			return err
		}
		// They may name a type or a label that was renamed, and the configuration will then have followed.
		if m.spec != nil && session.Try(ctx, s.tx, false, func() error { return s.copyByNewMappings(ctx, m) }) == nil {
			s.Notices = append(s.Notices, fmt.Sprintf("couple %s: its former mappings no longer work, so the present ones were used to tell what upstream last said; "+
				"if they give other rows or values, couplet overrides lists those", m.input.Config.Name))
			return nil
		}
		if opts.Force {
			return nil
		}
		err = fmt.Errorf("couple %s: its former mappings no longer work, and they give what upstream last said: %w\nput back what they need for one run, %s",
			m.input.Config.Name, err, adoptAfresh)
	case !opts.Force:
		err = fmt.Errorf("the stream table %s was dropped, and with it what upstream last said to couple %s\nrestore it from a backup, %s",
			m.table.State.Relation(), m.input.Config.Name, adoptAfresh)
	}
	return err
}

func (s *Stream) copyDerivedEntries(ctx context.Context, c *store.Couple) error {
	if hasOwnTypes(&c.Layout) { // The old functions may call a type by its former name.
		if err := installBase(ctx, s.tx, c); err != nil {
			return err
		}
	}
	_, err := s.tx.Exec(ctx, "SELECT couplet.revisit($1, 'base', 'true')", c.ID)
	return err
}

// copyByNewMappings is copyDerivedEntries with the couple's present expressions in place of the stored ones.
func (s *Stream) copyByNewMappings(ctx context.Context, m *member) error {
	c, definition := *m.stored, *m.stored.Definition
	definition.Where, definition.Variables = m.input.Config.Where, config.Variables{}
	maps.Copy(definition.Variables, c.Definition.Variables)
	maps.Copy(definition.Variables, m.input.Config.Variables)
	c.Definition, c.Layout.Fields = &definition, slices.Clone(c.Layout.Fields)
	for i, old := range c.Layout.Fields {
		for _, f := range m.spec.Fields {
			if f.Name() == old.Name() && f.Expr != "" && old.Expr != "" {
				c.Layout.Fields[i].Expr = "(" + f.Expr + ")::text::" + old.Type.Sized
			}
		}
	}
	if err := installBase(ctx, s.tx, &c); err != nil {
		return err
	}
	_, err := s.tx.Exec(ctx, "SELECT couplet.revisit($1, 'base', 'true')", c.ID)
	return err
}

// limitUndo keeps an undo from restoring entries that were made for the couples on a target as they were.
func (s *Stream) limitUndo(ctx context.Context, group []*member) error {
	for _, m := range group {
		if m.stored == nil {
			continue
		}
		reason := fmt.Sprintf("the columns or the mappings of %s, or the other couples on its target, changed", m.title())
		if _, err := s.tx.Exec(ctx, "SELECT couplet.limit_undo($1, $2)", m.stream.ID, reason); err != nil {
			return err
		}
	}
	return nil
}

// handOver lets any couple on the target take control of a shared cell after the change.
func (s *Stream) handOver(ctx context.Context, group []*member, target *catalog.Table) error {
	group = slices.DeleteFunc(slices.Clone(group), func(m *member) bool { return m.layout == nil || !m.layout.Fits(target) })
	for _, m := range group {
		sql, err := sqlgen.HandOver(m.layout, peersOf(m, group))
		if err == nil && sql != "" {
			_, err = s.tx.Exec(ctx, sql)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// migrate drops the couple's functions and gives it the tables that its spec needs.
func (s *Stream) migrate(ctx context.Context, m *member, opts Options) error {
	previous := m.layout
	if previous != nil && (m.spec == nil || m.spec.Basis != previous.Basis) {
		if err := s.materialiseBase(ctx, m, opts); err != nil {
			return err
		}
	}
	if m.spec == nil {
		return nil
	}
	m.layout = &m.spec.Layout
	sql := fmt.Sprintf("SELECT couplet.drop_functions(%d);\n", m.input.ID)
	if previous != nil && m.stale {
		if err := s.checkHandle(ctx, m, previous, opts); err != nil {
			return err
		}
		if err := s.rekey(ctx, m, previous); err != nil {
			return err
		}
		// Dropping an index blocks the stream table's readers, so one that still fits stays.
		keep := "NULL"
		if m.spec.Delta && m.spec.SameHandle(previous) && !m.spec.Remapped(previous) {
			keep = sqltext.Literal(m.spec.Source.SQL)
		}
		sql += fmt.Sprintf("SELECT couplet.drop_stream_index(%d, %s);\n", m.input.ID, keep)
	}
	if previous != nil {
		sql += m.spec.CarryConflicts(previous)
	}
	if previous == nil || m.stale {
		sql += m.spec.Tables(previous) + fmt.Sprintf("SELECT couplet.restart_couple(%d, %t)",
			m.input.ID, previous != nil && m.spec.SameHandle(previous) && m.spec.Remapped(previous))
	}
	if _, err := s.tx.Exec(ctx, sql); err != nil {
		return fmt.Errorf("carrying over what upstream last said to %s: %w", m.title(), err)
	}
	return nil
}

// rekey keeps what the couple wrote in unsynced cells, which is stored by the handle's values.
func (s *Stream) rekey(ctx context.Context, m *member, previous *sqlgen.Layout) error {
	old, handle := previous.Handle(), m.input.Config.Handle
	if slices.Equal(old, handle) || slices.ContainsFunc(old, func(name string) bool { return m.input.Target.Column(name) == nil }) {
		return nil
	}
	_, err := s.tx.Exec(ctx, "SELECT couplet.rekey_written_cells($1, $2::oid, couplet.row_key($3::jsonb), couplet.row_key($4::jsonb))", m.input.ID, m.input.Target.OID, store.JSON(old), store.JSON(handle))
	return err
}

// checkHandle lets a handle change only on request, and only if every row can be found by the new one.
func (s *Stream) checkHandle(ctx context.Context, m *member, previous *sqlgen.Layout, opts Options) error {
	cfg := m.input.Config
	if m.spec.SameHandle(previous) {
		return nil
	}
	change := fmt.Sprintf("couple %s: the handle was [%s] and is now [%s]", cfg.Name, strings.Join(previous.Handle(), ", "), strings.Join(cfg.Handle, ", "))
	if unknown := m.spec.Unknown(previous); len(unknown) > 0 {
		return config.Errorf(cfg.Line, "%s; first sync %s in one run with the old handle, then change it and run with --rehandle", change, strings.Join(unknown, ", "))
	}
	if !opts.Rehandle {
		return config.Errorf(cfg.Line, "%s; run once with --rehandle to carry its overrides and exclusions over", change)
	}
	var handle, why string
	err := s.tx.QueryRow(ctx, m.spec.RehandleObstacle(previous)).Scan(&handle, &why)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil
	case err != nil:
		return err
	}
	return fmt.Errorf("%s, which would lose the row with %s: %s\ndeal with that row under the old handle first, for example with couplet release", change, handle, why)
}
