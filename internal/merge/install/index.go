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
	if m.spec.Indexed || !m.spec.Delta || m.spec.Stream.Snapshot && !m.spec.Scoped() {
		_, err := s.tx.Exec(ctx, "SELECT couplet.drop_stream_index($1)", m.input.ID)
		return err
	}
	// It fails for a handle that PostgreSQL cannot index, and the table is then read instead.
	m.spec.Indexed = session.Try(ctx, s.tx, false, func() error {
		_, err := s.tx.Exec(ctx, m.spec.StreamIndex())
		return err
	}) == nil
	return ctx.Err()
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
