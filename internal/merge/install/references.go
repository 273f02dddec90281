package install

import (
	"context"
	"fmt"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// describeReferences resolves a couple's referenced_by, and adds its faults to problems.
func (s *Stream) describeReferences(ctx context.Context, m *member, problems *config.Error) error {
	m.input.ReferencedBy = nil
	if m.input.Target == nil {
		return nil
	}
	for _, name := range m.input.Config.ReferencedBy {
		reference, err := s.describeReference(ctx, m, name)
		if err == nil {
			m.input.ReferencedBy = append(m.input.ReferencedBy, reference)
		} else if !collectProblems(problems, err) {
			return err
		}
	}
	return nil
}

func (s *Stream) describeReference(ctx context.Context, m *member, name string) (sqlgen.Reference, error) {
	cfg, target := m.input.Config, m.input.Target
	problem := func(format string, args ...any) (sqlgen.Reference, error) {
		return sqlgen.Reference{}, config.Errorf(cfg.Line, "couple %s: referenced_by %s: %s", cfg.Name, name, fmt.Sprintf(format, args...))
	}
	table, column, _ := strings.CutLast(name, ".")
	if table == "" || column == "" {
		return problem("write it as TABLE.COLUMN")
	}
	child, err := s.lookUp(ctx, cfg, table, cfg.Line)
	if err != nil {
		return sqlgen.Reference{}, err
	}
	take := referredColumn(target, cfg.Handle)
	switch {
	case child.Kind != "r" && child.Kind != "p":
		return problem("%s is not a table; name the table that holds its rows", child.Name)
	case child.Column(column) == nil:
		return problem("%s has no column %q%s", child.Name, column, names.DidYouMean(column, child.ColumnNames()))
	case take == "":
		return problem("neither the primary key of %s nor the handle is one column, so one column cannot refer to a row; add a foreign key instead", target.Name)
	}
	join := fmt.Sprintf("SELECT FROM %s child JOIN %s parent ON child.%s = parent.%s", child.SQL(), target.SQL(), sqltext.Ident(column), sqltext.Ident(take))
	if _, err := s.prepare(ctx, join); err != nil {
		return sqlgen.Reference{}, sqlProblem(cfg, cfg.Line, fmt.Sprintf("referenced_by %s must hold values of %q of %s", name, take, target.Name), err)
	}
	return sqlgen.Reference{Child: child.SQL(), Column: column, Take: take}, nil
}

// referredColumn is the target's primary key or else the handle, if that is one column.
func referredColumn(target *catalog.Table, handle []string) string {
	for _, index := range target.Indexes {
		if index.Primary && len(index.Columns) == 1 {
			return index.Columns[0]
		}
	}
	if len(handle) == 1 {
		return handle[0]
	}
	return ""
}
