package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/install"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/types"
)

// DirectoryCheck validates a directory source, and returns the file whose header stands for it, or "" if it has none.
type DirectoryCheck func(ctx context.Context, tx pgx.Tx, cfg *config.Stream) (file string, err error)

// Check validates the configuration against the database and the sources, and changes nothing.
func (e *Engine) Check(ctx context.Context, checkDirectory DirectoryCheck) ([]types.Finding, error) {
	tx, err := e.begin(ctx, false)
	if err != nil {
		return nil, e.explain(err)
	}
	defer tx.End(ctx)
	var findings []types.Finding
	// The streams share the transaction, so that each sees the tables that the earlier ones would make.
	for _, s := range e.file.Streams {
		r := &run{engine: e, file: e.file, config: s, tx: tx, tables: newTables(s, "")}
		var warnings, notes []config.Problem
		failed := session.Try(ctx, tx, false, func() (err error) {
			if warnings, err = r.check(ctx, checkDirectory); err == nil && !slices.ContainsFunc(r.tables, (*table).columnsUnknown) {
				notes, err = r.installed.Notes(ctx)
			}
			if err == nil {
				_, err = tx.Exec(ctx, "SELECT couplet.protect_subscribers()")
			}
			return err
		})
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		findings = append(findings, e.findings(s, failed, warnings)...)
		for _, p := range notes {
			findings = append(findings, types.Finding{Severity: "note", Stream: s.Name, Line: p.Line, Message: p.Message})
		}
	}
	var warning *string
	if err = tx.QueryRow(ctx, "SELECT couplet.publication_warning()").Scan(&warning); warning != nil {
		findings = append(findings, types.Finding{Severity: "warning", Message: *warning})
	}
	return findings, e.explain(err)
}

// CheckTables is the part of [Engine.Check] that opens no source and takes no lock.
func (e *Engine) CheckTables(ctx context.Context) (findings []types.Finding, err error) {
	err = e.Read(ctx, func(tx *session.Tx) error {
		for _, s := range e.file.Streams {
			if s.Unset != nil {
				continue
			}
			err := install.Survey(ctx, tx, e.file, s)
			if _, misconfigured := errors.AsType[*config.Error](err); err != nil && !misconfigured {
				return err
			}
			findings = append(findings, e.findings(s, err, nil)...)
		}
		return nil
	})
	return findings, err
}

// findings lists a stream's errors and warnings by line.
func (e *Engine) findings(s *config.Stream, failed error, warnings []config.Problem) (found []types.Finding) {
	for _, err := range joinedErrors(failed) {
		for _, p := range e.problemsOf(err, s) {
			found = append(found, types.Finding{Severity: "error", Stream: s.Name, Line: p.Line, Message: e.file.Mask(p.Message)})
		}
	}
	for _, p := range warnings {
		found = append(found, types.Finding{Severity: "warning", Stream: s.Name, Line: p.Line, Message: e.file.Mask(p.Message)})
	}
	slices.SortStableFunc(found, func(a, b types.Finding) int { return a.Line - b.Line })
	return slices.Compact(found)
}

func (e *Engine) problemsOf(err error, s *config.Stream) []config.Problem {
	if found, ok := errors.AsType[*config.Error](err); ok {
		return found.Problems
	}
	line := s.Line
	if missing, ok := errors.AsType[*sqlgen.MissingColumnError](err); ok && missing.Line > 0 {
		line = missing.Line
	}
	return []config.Problem{{Line: line, Message: e.explain(err).Error()}}
}
