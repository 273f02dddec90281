package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/install"
)

// check goes through a run up to the load, and continues past each problem where it can.
func (r *run) check(ctx context.Context, checkDirectory DirectoryCheck) (warnings []config.Problem, err error) {
	if r.config.Unset != nil {
		return nil, r.config.Unset
	}
	if err := install.Lock(ctx, r.tx, r.config, false); err != nil {
		return nil, err
	}
	if err = r.install(ctx); r.installed == nil {
		return nil, err
	}
	defer r.closeSources()
	failures := []error{err}
	for _, t := range r.tables {
		src := t.config.Source
		if src.Kind == config.Directory {
			t.file, err = checkDirectory(ctx, r.tx, r.config)
			failures = append(failures, err)
		}
		if !src.None && src.File != "-" && (src.Kind != config.Directory || t.file != "") {
			failures = append(failures, r.open(ctx, t))
		}
	}
	if slices.ContainsFunc(r.tables, (*table).columnsUnknown) {
		return []config.Problem{{Line: r.config.Line, Message: "the couples' columns were not checked, since the source's are not known yet"}}, errors.Join(failures...)
	}
	err = r.prepare(ctx)
	warnings = r.installed.Warnings()
	for _, notice := range r.installed.Notices {
		warnings = append(warnings, config.Problem{Line: r.config.Line, Message: notice})
	}
	if err == nil {
		var sequences []config.Problem
		sequences, err = r.installed.SequenceWarnings(ctx)
		warnings = append(warnings, sequences...)
	}
	if err == nil {
		err = r.installed.Verify(ctx)
	}
	if err == nil {
		err = r.installed.TryStatements(ctx)
	}
	return warnings, errors.Join(append(failures, err)...)
}

func (t *table) columnsUnknown() bool {
	return t.delivery == nil && !t.config.Source.None && !t.installed.Exists()
}
