package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/store"
)

// Options are the user's consent to changes that are otherwise refused.
type Options struct {
	Force, Rehandle, Rebuilt bool
	// RefreshOnly puts off the couples that have never run and have a from, since that may be a view still to be made.
	RefreshOnly bool
}

// Couples brings the functions and tables of the stream's couples up to date. It comes after Prepare,
// if there is a delivery, and before the load. The error may join several.
func (s *Stream) Couples(ctx context.Context, opts Options) error {
	for _, t := range s.Tables {
		if err := t.record(ctx); err != nil {
			return err
		}
	}
	if opts.RefreshOnly {
		s.own = slices.DeleteFunc(s.own, func(m *member) bool { return m.stored == nil && !m.table.readBy(m.input.Config) })
	}
	s.assignTurns()
	var failures []error
	for _, m := range s.own {
		failures = append(failures, s.findSource(ctx, m))
		if m.input.ID == 0 {
			err := s.tx.QueryRow(ctx, `INSERT INTO couplet.couple_state (stream_id, name, position, target, definition, table_id)
				VALUES ($1, $2, $3, $4::oid, $5, $6) RETURNING id`,
				s.State.ID, m.input.Config.Name, m.position, m.input.Target.OID, store.JSON(m.input.Config), m.table.State.ID).Scan(&m.input.ID)
			if err != nil {
				return errors.Join(append(failures, err)...)
			}
		}
	}
	for _, group := range s.groups() {
		if !slices.ContainsFunc(group, func(m *member) bool { return s.owns(m) && m.input.Source.SQL == "" }) {
			failures = append(failures, s.updateGroup(ctx, group, opts))
		}
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	for _, m := range s.own {
		if _, later := sqlgen.Mappings(&m.input, m.layout); later != nil {
			s.Notices = append(s.Notices, fmt.Sprintf("couple %s does not sync %s, which began to match after its first run; list its columns to change that",
				m.input.Config.Name, strings.Join(later, ", ")))
		}
	}
	return nil
}

func (s *Stream) owns(m *member) bool { return m.stream.ID == s.State.ID }

// record covers the tables that no refresh has seen under their name.
func (t *Table) record(ctx context.Context) error {
	if t.relation == nil || t.State.Relation() == t.relation.Name && t.State.Managed == t.managed {
		return nil
	}
	_, err := t.stream.tx.Exec(ctx, "UPDATE couplet.table_state SET (table_schema, table_name, managed) = ($2, $3, $4) WHERE id = $1",
		t.State.ID, t.relation.Schema, t.relation.Name.Name, t.managed)
	return err
}

// digest covers what the couple's functions are generated from, but for its peers, which are generated with it.
func (m *member) digest() string {
	return sqlgen.Digest(store.RoutinesDigest(), m.input, m.position, m.turn, m.table.State.Load)
}

func (m *member) readsAbsent() bool {
	return slices.ContainsFunc(m.layout.Reads, func(c string) bool { return slices.Contains(m.input.Source.Absent, c) })
}

// setGroup tells the couples on a target of each other.
func setGroup(group []*member) {
	ids := make([]int32, len(group))
	for i, m := range group {
		ids[i], m.input.Group = m.input.ID, ids
	}
}

// updateGroup regenerates all couples on a target if any has changed, since each reads the others' tables.
func (s *Stream) updateGroup(ctx context.Context, group []*member, opts Options) error {
	setGroup(group)
	var target *catalog.Table
	changed := false
	for _, m := range group {
		if s.owns(m) {
			target = m.input.Target
			changed = changed || m.stale || m.stored == nil || m.stored.TargetOID != target.OID || m.stored.Digest != m.digest() || m.readsAbsent()
		}
	}
	if err := refuseRebuilt(group, target, opts); err != nil || !changed {
		return err
	}
	return s.regenerate(ctx, group, target, opts)
}

func (s *Stream) regenerate(ctx context.Context, group []*member, target *catalog.Table, opts Options) error {
	var failures []error
	for _, m := range group {
		if m.layout != nil {
			layout, err := followTypes(ctx, s.tx, m.layout)
			if err != nil {
				return err
			}
			m.layout = layout.Follow(target)
		}
		if s.owns(m) {
			failures = append(failures, s.resolve(ctx, m))
		} else if err := s.resolveOther(ctx, m); err != nil {
			// Its stored definition no longer fits the database. Its own next run brings the new one.
			m.spec = nil
		}
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	if err := s.convertBases(ctx, group, target, opts); err != nil {
		return err
	}
	if slices.ContainsFunc(group, (*member).mayMoveControl) {
		if err := s.limitUndo(ctx, group); err != nil {
			return err
		}
		if err := s.handOver(ctx, group, target); err != nil {
			return err
		}
	}
	for _, m := range group {
		if err := s.migrate(ctx, m, opts); err != nil {
			return err
		}
	}
	for _, m := range group {
		if err := s.install(ctx, m, group); err != nil {
			return err
		}
		if err := s.followColumns(ctx, m, target); err != nil {
			return err
		}
	}
	return nil
}

// mayMoveControl reports whether the couple's new spec can change which couple controls a shared cell.
func (m *member) mayMoveControl() bool {
	return m.stale || m.spec == nil || m.layout == nil || m.spec.Basis != m.layout.Basis || !slices.Equal(m.spec.After, m.layout.After)
}

// refuseRebuilt stops at a table that has taken a target's name. Whatever it lacks, or has otherwise, would pass for local edits.
func refuseRebuilt(group []*member, target *catalog.Table, opts Options) error {
	i := slices.IndexFunc(group, func(m *member) bool { return m.stored != nil && m.stored.TargetOID != target.OID })
	if i < 0 || opts.Rebuilt {
		return nil
	}
	return fmt.Errorf("%s was dropped and re-created since %s last ran\n"+
		"if it has all the rows as they were, run again with --rebuilt; otherwise give it upstream's with: couplet release %[2]s --all --exclusions",
		target.Name, group[i].title())
}

func (s *Stream) resolve(ctx context.Context, m *member) (err error) {
	facts, probeErr := s.probe(ctx, m)
	probeErr = errors.Join(probeErr, s.probeConditions(ctx, m, &facts))
	m.spec, err = sqlgen.Resolve(&m.input, facts, m.layout)
	if err = errors.Join(probeErr, err); err != nil {
		return err
	}
	if m.layout != nil && m.input.Config.Columns == nil {
		for _, old := range m.layout.Matched {
			if m.input.Target.Column(old.Column) == nil && !slices.ContainsFunc(m.layout.Fields, func(f sqlgen.Field) bool { return f.Column == old.Column }) {
				s.Notices = append(s.Notices, fmt.Sprintf("couple %s no longer syncs %s, which its target no longer has", m.input.Config.Name, old.Column))
			}
		}
	}
	return s.verify(ctx, m)
}

// resolveOther resolves another stream's couple from its stored definition, as that stream would.
func (s *Stream) resolveOther(ctx context.Context, m *member) error {
	tables := s.relations
	defer func() { s.relations = tables }()
	s.relations = map[catalog.Name]*catalog.Table{}
	return session.Try(ctx, s.tx, true, func() error {
		if _, err := s.tx.Exec(ctx, "SELECT set_config('search_path', $1, true)", m.stream.SearchPath); err != nil {
			return err
		}
		if err := s.describe(ctx, m); err != nil {
			return err
		}
		if err := s.findSource(ctx, m); err != nil {
			return err
		}
		return s.resolve(ctx, m)
	})
}

func peersOf(m *member, group []*member) (peers []*sqlgen.Layout) {
	for _, other := range group {
		if other != m && other.layout != nil {
			peers = append(peers, other.layout)
		}
	}
	return peers
}

func (s *Stream) install(ctx context.Context, m *member, group []*member) error {
	if m.spec == nil {
		m.layout.Derived, m.layout.Basis = false, ""
		_, err := s.tx.Exec(ctx, `UPDATE couplet.couple_state SET layout = layout || '{"derived": false, "basis": ""}' || jsonb_build_object('fields', $2::jsonb),
			runtime = runtime || jsonb_build_object('locates', $3::text), digest = '', shape = '' WHERE id = $1`,
			m.input.ID, store.JSON(m.layout.Fields), m.layout.Locates("target", "base"))
		return err
	}
	m.spec.Peers = peersOf(m, group)
	if err := s.indexStreamTable(ctx, m); err != nil {
		return err
	}
	functions, err := m.spec.Functions()
	if err != nil {
		return err
	}
	if _, err := s.tx.Exec(ctx, functions); err != nil {
		return fmt.Errorf("creating the functions of %s: %w", m.title(), err)
	}
	_, err = s.tx.Exec(ctx, `UPDATE couplet.couple_state
		SET (position, target, definition, layout, runtime, digest, shape) = ($2, $3::oid, $4, $5, $6, $7, couplet.target_fingerprint($3::oid, $6::jsonb -> 'written'))
		WHERE id = $1`,
		m.input.ID, m.position, m.input.Target.OID, store.JSON(m.input.Config), store.JSON(m.layout), store.JSON(m.spec.Runtime(m.turn)), m.digest())
	return err
}
