package engine

import (
	"context"
	"errors"
	"io/fs"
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
			if err := r.open(ctx, t); src.Kind == config.FromFile && errors.Is(err, fs.ErrNotExist) {
				warnings = append(warnings, config.Problem{Line: r.config.Line, Message: "a run would fail until its file is delivered: " + err.Error()})
			} else {
				failures = append(failures, err)
			}
		}
	}
	if slices.ContainsFunc(r.tables, (*table).columnsUnknown) {
		return append(warnings, config.Problem{Line: r.config.Line, Message: "the couples' columns were not checked, since the source's are not known yet"}), errors.Join(failures...)
	}
	err = r.prepare(ctx)
	warnings = append(warnings, r.installed.Warnings()...)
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
