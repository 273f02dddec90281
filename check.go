package couplet

import (
	"context"
	"errors"
	"slices"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/install"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/internal/pg/session"
)

// Check holds the configuration against the database and the sources, and changes nothing.
// It connects to each source, and reads only its head. The error is for a check that could not be made.
func (c *Client) Check(ctx context.Context) ([]Finding, error) {
	tx, err := c.begin(ctx, false)
	if err != nil {
		return nil, c.explain(err)
	}
	defer tx.End(ctx)
	var findings []Finding
	// The streams share the transaction, so that each sees the tables that the earlier ones would make.
	for _, s := range c.file.Streams {
		r := &run{Client: c, config: s, tx: tx}
		var warnings []config.Problem
		failure := session.Try(ctx, tx, false, func() (err error) {
			warnings, err = r.check(ctx)
			return err
		})
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		var found []Finding
		for _, err := range leaves(failure) {
			for _, p := range c.problemsOf(err, s) {
				found = append(found, Finding{Severity: "error", Stream: s.Name, Line: p.Line, Message: p.Message})
			}
		}
		for _, p := range warnings {
			found = append(found, Finding{Severity: "warning", Stream: s.Name, Line: p.Line, Message: p.Message})
		}
		slices.SortStableFunc(found, func(a, b Finding) int { return a.Line - b.Line })
		findings = append(findings, slices.Compact(found)...)
	}
	return findings, nil
}

// Verify is the part of [Client.Check] that opens no source and waits for no run: it returns a [ConfigError]
// if a couple names a table that is not there, or no longer matches what is stored for it.
func (c *Client) Verify(ctx context.Context) error {
	return c.read(ctx, func(tx *session.Tx) error {
		var failures []error
		for _, s := range c.file.Streams {
			if s.Unset == nil {
				failures = append(failures, install.Survey(ctx, tx, c.file, s))
			}
		}
		return errors.Join(failures...)
	})
}

func (c *Client) problemsOf(err error, s *config.Stream) []config.Problem {
	if found, ok := errors.AsType[*ConfigError](err); ok {
		return found.Problems
	}
	line := s.Line
	if missing, ok := errors.AsType[*sqlgen.MissingColumnError](err); ok && missing.Line > 0 {
		line = missing.Line
	}
	return []config.Problem{{Line: line, Message: c.explain(err).Error()}}
}

// check goes through a run up to the load, and on past each problem that lets it.
func (r *run) check(ctx context.Context) (warnings []config.Problem, err error) {
	if r.config.Unset != nil {
		return nil, r.config.Unset
	}
	if err := install.Lock(ctx, r.tx, r.config, false); err != nil {
		return nil, err
	}
	if r.deployed, err = install.Open(ctx, r.tx, r.file, r.config); r.deployed == nil {
		return nil, err
	}
	failures := []error{err}
	src := r.config.Source
	if src.Kind == config.Directory {
		failures = append(failures, r.checkDirectories(ctx))
	}
	if !src.None && src.File != "-" && (src.Kind != config.Directory || r.opts.File != "") {
		failures = append(failures, r.open(ctx, nil))
	}
	switch {
	case r.delivery != nil:
		err = r.prepare(ctx)
		r.delivery.close()
	case r.config.Source.None || r.deployed.Tables[0].Exists():
		err = r.deployed.Couples(ctx, r.consent())
	default:
		return []config.Problem{{Line: r.config.Line, Message: "the couples' columns were not checked, since the source's are not known yet"}}, errors.Join(failures...)
	}
	warnings = r.deployed.Warnings()
	for _, notice := range r.deployed.Notices {
		warnings = append(warnings, config.Problem{Line: r.config.Line, Message: notice})
	}
	if err == nil {
		err = r.deployed.Verify(ctx)
	}
	return warnings, errors.Join(append(failures, err)...)
}
