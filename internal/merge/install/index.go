package install

import (
	"context"
	"slices"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/session"
)

// indexStreamTable lets a run that brings a small part of the stream table find handles without reading the rest.
// A snapshot of it all is better off without: the index would cost a random write for each changed row.
func (s *Stream) indexStreamTable(ctx context.Context, m *member) error {
	m.spec.KeyServes = m.spec.Delta && m.keyServes()
	m.spec.Indexed = m.spec.KeyServes
	fields := s.indexableFields(ctx, m.spec)
	if m.spec.Indexed || len(fields) == 0 || !m.spec.Delta || m.spec.Stream.Snapshot && !m.spec.Scoped() {
		_, err := s.tx.Exec(ctx, "SELECT couplet.drop_stream_index($1)", m.input.ID)
		return err
	}
	if len(fields) < len(m.spec.Identity()) {
		if err := s.dropIndexWithVariables(ctx, m.input.ID); err != nil {
			return err
		}
	}
	// It fails for a handle that PostgreSQL cannot index, and the table is then read instead.
	m.spec.Indexed = session.Try(ctx, s.tx, false, func() error {
		_, err := s.tx.Exec(ctx, m.spec.StreamIndex(fields))
		return err
	}) == nil
	return ctx.Err()
}

// indexableFields leaves out a field that a variable gives, since every role can read an index's definition.
// If such a field also depends on the row, the others would not find one row, and there are none.
func (s *Stream) indexableFields(ctx context.Context, spec *sqlgen.Spec) (fields []sqlgen.Field) {
	for _, f := range spec.Identity() {
		if !spec.Hidden.Hides(f.Expr) {
			fields = append(fields, f)
		} else if _, err := s.prepare(ctx, "SELECT "+f.Expr); err != nil {
			return nil
		}
	}
	return fields
}

// dropIndexWithVariables drops a couple's index if it has every field of the stored identity, as it does from before a variable gave one.
func (s *Stream) dropIndexWithVariables(ctx context.Context, couple int32) error {
	_, err := s.tx.Exec(ctx, `SELECT couplet.drop_stream_index(c.id) FROM couplet.couple_state c WHERE c.id = $1 AND EXISTS (
		SELECT FROM pg_class WHERE relname = 'couplet_handle_' || c.id AND relnatts = jsonb_array_length(c.runtime -> 'identity'))`, couple)
	return err
}

// keyServes reports whether the index on an upsert's key finds the couple's handle too.
func (m *member) keyServes() bool {
	if m.table.State.Load != config.Upsert {
		return false
	}
	return !slices.ContainsFunc(slices.Concat(m.table.State.Key, m.table.State.Scope), func(name string) bool {
		name, _ = names.Match(name, m.table.relation.ColumnNames())
		return !slices.ContainsFunc(m.spec.Identity(), func(f sqlgen.Field) bool {
			column := m.table.relation.Column(name)
			return column != nil && f.From == name && f.Type.Sized == column.Type.Plain && f.Type.Collation == column.Type.Collation
		})
	})
}
