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
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// probeConditions asks the server about a couple's target_where, and the where of its lookups.
func (s *Stream) probeConditions(ctx context.Context, m *member, facts *sqlgen.Facts) error {
	cfg := m.input.Config
	var err error
	facts.TargetWhere, err = s.describeCondition(ctx, m.input.Target, cfg.TargetWhere)
	failures := []error{sqlProblem(cfg, cfg.Line, "target_where", err)}
	facts.LookupWhere = map[string]sqlgen.Condition{}
	for _, mapping := range lookups(cfg) {
		facts.LookupWhere[mapping.Column], err = s.describeCondition(ctx, m.input.Parents[mapping.Lookup.Table], mapping.Lookup.Where)
		failures = append(failures, sqlProblem(cfg, mapping.Line, "the where of column "+mapping.Column, err))
	}
	return errors.Join(failures...)
}

// describeCondition has the server qualify a condition's columns, so that it means the same among other tables.
// The server qualifies them in a view that has more than one table.
func (s *Stream) describeCondition(ctx context.Context, table *catalog.Table, sql string) (condition sqlgen.Condition, err error) {
	if sql == "" {
		return condition, nil
	}
	err = session.Try(ctx, s.tx, true, func() error {
		if _, err := s.tx.Exec(ctx, fmt.Sprintf("CREATE TEMP VIEW couplet_condition AS SELECT FROM %s target, (SELECT) other WHERE (%s)", table.SQL(), sql)); err != nil {
			return err
		}
		var afterTables string
		err := s.tx.QueryRow(ctx, `SELECT substring(pg_get_viewdef(rule.ev_class) FROM '\) other\s+WHERE .*'), ARRAY(
				SELECT attname::text FROM pg_depend JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
				WHERE classid = 'pg_rewrite'::regclass AND objid = rule.oid AND refobjid = $1::oid)
			FROM pg_rewrite rule WHERE rule.ev_class = 'pg_temp.couplet_condition'::regclass`, table.OID).Scan(&afterTables, &condition.Reads)
		_, condition.SQL, _ = strings.Cut(strings.TrimSuffix(afterTables, ";"), "WHERE ")
		return err
	})
	return condition, err
}

// insertsHiddenRows reports whether the configuration and the defaults show that an inserted row would not meet target_where.
func (s *Stream) insertsHiddenRows(ctx context.Context, m *member) (bool, error) {
	cfg, target := m.input.Config, m.input.Target
	if !cfg.Insert || target.Triggers || m.layout == nil || m.layout.TargetWhere == "" {
		return false, nil
	}
	synced, _ := sqlgen.Mappings(&m.input, m.layout)
	given := map[string]string{}
	for _, mapping := range slices.Concat(synced, cfg.OnWrite, cfg.OnInsert) {
		switch {
		case mapping.From != "" || mapping.SQL != "" || mapping.Lookup != nil:
			given[mapping.Column] = ""
		case mapping.Value != nil:
			given[mapping.Column] = sqltext.Literal(*mapping.Value)
		default:
			given[mapping.Column] = "NULL"
		}
	}
	return target.NewRowFails(ctx, s.tx, m.layout.TargetWhere, given)
}
