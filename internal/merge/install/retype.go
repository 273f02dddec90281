package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/session"
)

// followTypes returns a couple's layout as its base table has it today. Only a type outside pg_catalog can have been renamed or dropped.
func followTypes(ctx context.Context, tx *session.Tx, layout *sqlgen.Layout) (*sqlgen.Layout, error) {
	if !hasOwnTypes(layout) {
		return layout, nil
	}
	base, err := catalog.Describe(ctx, tx, catalog.ParseName(layout.Base()))
	if err != nil || base == nil {
		return layout, err
	}
	return layout.FollowTypes(base), nil
}

func hasOwnTypes(layout *sqlgen.Layout) bool {
	return slices.ContainsFunc(layout.Fields, func(f sqlgen.Field) bool { return f.Type.Builtin == "" })
}

// convertBases gives the base tables the types and the labels that the target has today, so that they can be compared with it.
func (s *Stream) convertBases(ctx context.Context, group []*member, target *catalog.Table, opts Options) error {
	conversions := map[*member][]sqlgen.Conversion{}
	for _, m := range group {
		if m.layout == nil {
			continue
		}
		if err := s.followTargetWhere(ctx, m, group, target); err != nil {
			return err
		}
		if conversions[m] = m.layout.Conversions(target, m.spec); conversions[m] != nil {
			if err := s.materialiseBase(ctx, m, opts); err != nil {
				return err
			}
		}
	}
	// The couples' old functions must still work for this.
	for _, m := range group {
		if err := s.relabelStreamTable(ctx, m, conversions[m]); err != nil {
			return err
		}
	}
	for _, m := range group {
		if err := s.convertBase(ctx, m, conversions[m], opts); err != nil {
			return err
		}
	}
	return nil
}

// followTargetWhere replaces a former target_where that names a column, a type or a label which is gone.
// A couple of another stream gets its new one only when that runs, and until then goes by that of a couple which has one.
func (s *Stream) followTargetWhere(ctx context.Context, m *member, group []*member, target *catalog.Table) error {
	spec := m.spec
	if i := slices.IndexFunc(group, func(other *member) bool { return other.spec != nil }); spec == nil && i >= 0 {
		spec = group[i].spec
	}
	if spec == nil || spec.TargetWhere == m.layout.TargetWhere {
		return nil
	}
	_, err := s.prepare(ctx, "SELECT FROM "+target.SQL()+" target WHERE "+m.layout.Counts())
	if !isFaultOfSQL(err) {
		return err
	}
	m.layout.TargetWhere, m.layout.TargetWhereReads = spec.TargetWhere, spec.TargetWhereReads
	return nil
}

// relabelStreamTable renames labels in the rows that no delivery may replace, as PostgreSQL did in the target.
func (s *Stream) relabelStreamTable(ctx context.Context, m *member, conversions []sqlgen.Conversion) error {
	for _, c := range conversions {
		from := c.From.From
		if len(c.Renamed) == 0 || !m.input.Source.Managed || m.input.Source.Types[from] != c.From.Type.Builtin {
			continue
		}
		if _, err := s.tx.Exec(ctx, "SELECT couplet.rewrite_stream_column($1, $2, $3)", m.table.State.ID, from, c.Relabelled()); err != nil {
			return fmt.Errorf("renaming the labels in column %q of %s: %w", from, m.table.State.Relation(), err)
		}
	}
	return nil
}

func (s *Stream) convertBase(ctx context.Context, m *member, conversions []sqlgen.Conversion, opts Options) error {
	if conversions == nil {
		return nil
	}
	base := m.layout.Base()
	for i, c := range conversions {
		var counts []string
		for _, name := range c.Columns() {
			counts = append(counts, "count("+c.Of(name)+")")
		}
		err := session.Try(ctx, s.tx, false, func() error {
			_, err := s.tx.Exec(ctx, "SELECT "+strings.Join(counts, ", ")+" FROM "+base)
			return err
		})
		if conversions[i].Lossy = isFaultOfSQL(err); err != nil && !conversions[i].Lossy {
			return err
		}
	}
	rekeyed := slices.ContainsFunc(conversions, sqlgen.Conversion.InIdentity)
	sql := fmt.Sprintf("SELECT couplet.drop_primary_key('%s') WHERE %t;\n%s", base, rekeyed, m.layout.Convert(conversions))
	if _, err := s.tx.Exec(ctx, sql); err != nil {
		return fmt.Errorf("converting what upstream last said to %s: %w", m.title(), err)
	}
	m.layout = m.layout.Converted(conversions)
	if rekeyed && (m.spec == nil || m.spec.SameHandle(m.layout)) {
		return s.dropUnidentified(ctx, m, opts)
	}
	return nil
}

// isFaultOfSQL reports whether the server refused a value or an expression, and would do so again.
func isFaultOfSQL(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains([]string{"22", "23", "42", "3F"}, pgErr.Code[:2]) && pgErr.Code != "42501"
}

// dropUnidentified deals with the entries whose handle did not convert. Those that upstream no longer has cannot come back under it.
func (s *Stream) dropUnidentified(ctx context.Context, m *member, opts Options) error {
	var lost int64
	err := s.tx.QueryRow(ctx, fmt.Sprintf("WITH lost AS (DELETE FROM %s WHERE ctid = ANY (ARRAY(%s)) RETURNING state) SELECT count(*) FROM lost WHERE state <> 'gone'",
		m.layout.Base(), m.layout.Unidentified())).Scan(&lost)
	if err == nil && lost > 0 && !opts.Force {
		return fmt.Errorf("couple %s: the type of the handle [%s] has changed, and the old values of %d rows do not convert\n"+
			"to keep their overrides and exclusions, run once with other synced columns as the handle and --rehandle, and then change it back in the same way; "+
			"or run again with --force to adopt those rows afresh, which inserts the excluded ones again", m.title(), strings.Join(m.layout.Handle(), ", "), lost)
	}
	if err == nil {
		_, err = s.tx.Exec(ctx, m.layout.PrimaryKey())
	}
	return err
}

// followColumns keeps what is stored by a column's name, or by the text of its values. It comes once the couple has its new handle.
func (s *Stream) followColumns(ctx context.Context, m *member, target *catalog.Table) error {
	if m.stored == nil || m.spec == nil {
		return nil
	}
	for _, change := range m.stored.Layout.ColumnChanges(target) {
		if _, err := s.tx.Exec(ctx, "SELECT couplet.follow_column($1, $2, $3, $4)", m.input.ID, change.From, change.To, change.Former); err != nil {
			return fmt.Errorf("following column %q of %s: %w", change.To, target.Name, err)
		}
	}
	return nil
}
