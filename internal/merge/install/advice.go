package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/internal/pg/session"
)

// Warnings lists what will run, but perhaps not as the user means it to. It comes after Couples.
func (s *Stream) Warnings() []config.Problem {
	var warnings config.Error
	for _, group := range s.groups() {
		for i, m := range group {
			cfg, target := m.input.Config, m.input.Target
			if !s.owns(m) || m.layout == nil {
				continue
			}
			handle := strings.Join(cfg.Handle, ", ")
			if spec := (sqlgen.Spec{Layout: *m.layout, Table: target}); !spec.IndexedHandle() {
				warnings.Addf(cfg.Line, "couple %s: %s has no index on the handle (%s), so every run reads the whole table; add a unique one", cfg.Name, target.Name, handle)
			} else if !spec.UniqueHandle() {
				warnings.Addf(cfg.Line, "couple %s: %s has no unique index on the handle (%s), so every run reads the whole table in search of duplicates", cfg.Name, target.Name, handle)
			}
			for j, other := range group {
				if shared := sharedColumns(m, other); shared != "" && (j < i || j > i && !s.owns(other) && s.file.Stream(other.stream.Name) == nil) {
					winner, loser := group[min(i, j)].title(), group[max(i, j)].title()
					warnings.Addf(cfg.Line, "%s and %s both sync %s of %s; in a row that both have, %[1]s wins", winner, loser, shared, target.Name)
				}
			}
		}
	}
	return warnings.Problems
}

// Notes says, for each couple that deletes, which columns can hold its rows. It comes after Couples.
func (s *Stream) Notes(ctx context.Context) ([]config.Problem, error) {
	var notes config.Error
	for _, m := range s.own {
		cfg := m.input.Config
		if cfg.Missing != config.MissingDelete {
			continue
		}
		var columns *string
		var triggers bool
		err := s.tx.QueryRow(ctx, `SELECT (SELECT string_agg(to_json(name)::text, ', ') FROM couplet.local_columns(c)), couplet.has_triggers(target)
			FROM couplet.couple_state c WHERE id = $1`, m.input.ID).Scan(&columns, &triggers)
		if err != nil {
			return nil, err
		}
		if columns == nil {
			continue
		}
		var exception string
		if triggers {
			exception = " (what a trigger sets when Couplet writes does not count)"
		}
		notes.Addf(cfg.Line, "couple %s: a row that leaves upstream is held while it has local data in %s%s; list under disposable the columns that should not hold rows",
			cfg.Name, *columns, exception)
	}
	return notes.Problems, nil
}

func sharedColumns(a, b *member) string {
	var shared []string
	for _, f := range a.layout.Cells() {
		if b.layout != nil && b.layout.Cell(f.Column) != nil {
			shared = append(shared, fmt.Sprintf("%q", f.Column))
		}
	}
	return strings.Join(shared, ", ")
}

// unfilled names a column that an insert must give and the couple does not, unless a trigger might.
func (m *member) unfilled() string {
	cfg, target := m.input.Config, m.input.Target
	synced, _ := sqlgen.Mappings(&m.input, m.layout)
	for _, column := range target.Columns {
		given := slices.ContainsFunc(slices.Concat(synced, cfg.OnInsert, cfg.OnWrite), func(g config.Mapping) bool { return g.Column == column.Name })
		if cfg.Insert && !target.Triggers && !given && column.NotNull && column.Default == "" && column.Identity == "" {
			return fmt.Sprintf("%q", column.Name)
		}
	}
	return ""
}

// Verify checks what only a run would otherwise try: the privileges, the writes that cannot succeed, and the assertions.
func (s *Stream) Verify(ctx context.Context) error {
	var problems config.Error
	for _, m := range s.own {
		var missing []string
		var insteadOfDelete *string
		err := s.tx.QueryRow(ctx, `SELECT couplet.missing_grants(couplet.needed_privileges(ARRAY[$1::integer])),
			(SELECT min(rulename::text) FROM pg_rewrite WHERE ev_class = $2 AND ev_type = '4' AND is_instead AND ev_enabled <> 'D')`,
			m.input.ID, m.input.Target.OID).Scan(&missing, &insteadOfDelete)
		if err != nil {
			return err
		}
		if cfg := m.input.Config; insteadOfDelete != nil && (cfg.Missing == config.MissingDelete || cfg.Missing == config.MissingForce) {
			problems.Addf(cfg.Line, "couple %s: deletes would fail, since the rule %s on %s does something instead; use missing: keep or missing: {set: ...}",
				cfg.Name, *insteadOfDelete, m.input.Target.Name)
		}
		if unfilled := m.unfilled(); unfilled != "" {
			problems.Addf(m.input.Config.Line, "couple %s: inserts would fail, since %s of %s cannot be NULL and has no default; sync it, or give it a value under on_insert",
				m.input.Config.Name, unfilled, m.input.Target.Name)
		}
		if hidden, err := s.insertsHiddenRows(ctx, m); err != nil {
			return err
		} else if hidden {
			problems.Addf(m.input.Config.Line, "couple %s: an inserted row would not meet target_where, and so would count as deleted locally; "+
				"give new rows the values that it asks for under on_insert, or change target_where", m.input.Config.Name)
		}
		if len(missing) > 0 {
			problems.Addf(m.input.Config.Line, "couple %s: the role lacks privileges; have the owner run: %s", m.input.Config.Name, strings.Join(missing, " "))
		}
	}
	for _, assertion := range s.config.Assert {
		if _, err := s.prepare(ctx, "SELECT ("+assertion+") IS TRUE"); err != nil {
			pgErr, ok := errors.AsType[*pgconn.PgError](err)
			if !ok {
				return err
			}
			problems.Addf(s.config.Line, "assert: %s", pgErr.Message)
		}
	}
	return cmp.Or(problems.OrNil(), s.verifyPolicies(ctx))
}

// verifyPolicies reports row-level security that can hide rows of a couple's tables, or of any that the transaction has read.
func (s *Stream) verifyPolicies(ctx context.Context) error {
	err := session.Try(ctx, s.tx, false, func() error {
		_, err := s.tx.Exec(ctx, "SELECT couplet.require_all_rows(couplet.needed_privileges(ARRAY(SELECT id FROM couplet.couple_state WHERE stream_id = $1)))", s.State.ID)
		return err
	})
	if err != nil {
		return fmt.Errorf("a run would fail: %w", err)
	}
	return nil
}
