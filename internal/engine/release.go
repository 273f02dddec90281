package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge"
	"github.com/couplet-db/couplet/internal/merge/install"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/types"
)

// maxListed is how many of a release's changes the history keeps, and how many items its report lists unless it has more picks.
const maxListed = 1000

// Release hands cells, and with Exclusions rows, back to upstream, at once. It applies what upstream
// said at the couple's last run. A held row that is released whole is deleted, unless something refers to it.
func (e *Engine) Release(ctx context.Context, opts types.ReleaseOptions) (*types.Report, error) {
	return e.withItems(ctx, CommandRelease, opts, "", func(ctx context.Context, r *run, most int) (err error) {
		if err = r.merge(ctx); err != nil {
			return err
		}
		r.report.Release, err = merge.EndRelease(ctx, r.tx, opts.Stream, r.merging, most)
		return err
	})
}

// withItems is a run that finds the differences which the options select, and then calls act, whose report is to list up to most of them.
func (e *Engine) withItems(
	ctx context.Context, command string, opts types.ReleaseOptions, note string, act func(ctx context.Context, r *run, most int) error,
) (*types.Report, error) {
	if opts.Stream == "" || opts.Couple == "" {
		return nil, config.Errorf(0, "name the couple, as in couplet %s STREAM.COUPLE", command)
	}
	if _, err := e.selected(opts.Selection); err != nil {
		return nil, e.explain(err)
	}
	req, err := e.NewRequest(command, opts.Stream, types.RunOptions{Couples: []string{opts.Couple}, RequestedBy: opts.RequestedBy})
	if err != nil {
		return nil, err
	}
	r := e.newRun(req)
	picks, err := picksOf(opts, r.config.Couple(opts.Couple).Handle)
	if err != nil {
		return nil, err
	}
	r.report.Note, r.merging.DryRun = note, opts.DryRun
	r.merging.Release = merge.Release{
		IsRelease: true, MustExist: len(opts.Handle) > 0, Column: opts.Column, Scope: opts.Scope,
		Exclusions: opts.Exclusions || slices.ContainsFunc(picks, func(p types.Pick) bool { return p.Exclusion }),
	}
	return r.execute(ctx, !opts.DryRun, func(ctx context.Context) (err error) {
		if err = r.checkRelease(ctx, opts); err != nil {
			return err
		}
		if err = r.beginJournal(ctx); err != nil {
			return err
		}
		if r.merging.Release, err = merge.BeginRelease(ctx, r.tx, opts.Stream, r.merging, picks); err != nil {
			return err
		}
		return act(ctx, r, max(maxListed, len(picks)))
	})
}

// picksOf checks the options of a release, and returns its picks, or nil if it is of all rows.
func picksOf(opts types.ReleaseOptions, handle []string) ([]types.Pick, error) {
	switch picked := len(opts.Picks) > 0; {
	case picked && (opts.All || len(opts.Handle) > 0 || opts.Column != "" || opts.Exclusions):
		return nil, config.Errorf(0, "picks say by themselves what is selected, and go with no handle, all, column or exclusions")
	case picked:
	case opts.All == (len(opts.Handle) > 0):
		return nil, config.Errorf(0, "give either --handle or --all")
	case opts.Exclusions && opts.Column != "":
		return nil, config.Errorf(0, "--exclusions brings back whole rows, so it does not go with --column")
	case opts.All:
		return nil, nil
	case len(opts.Handle) != len(handle):
		return nil, config.Errorf(0, "the handle is [%s], so give --handle %d times, in that order", strings.Join(handle, ", "), len(handle))
	default:
		return []types.Pick{{Handle: opts.Handle, Column: opts.Column, Exclusion: opts.Exclusions}}, nil
	}
	for _, p := range opts.Picks {
		switch {
		case len(p.Handle) != len(handle):
			return nil, config.Errorf(0, "the handle is [%s], so each pick needs %d values, in that order", strings.Join(handle, ", "), len(handle))
		case p.Exclusion && p.Column != "":
			return nil, config.Errorf(0, "an exclusion is a whole row, so its pick has no column")
		}
	}
	return opts.Picks, nil
}

func (r *run) checkRelease(ctx context.Context, opts types.ReleaseOptions) error {
	var stored sqlgen.Runtime
	err := r.tx.QueryRow(ctx, `SELECT c.runtime FROM couplet.couple_state c JOIN couplet.stream_state s ON s.id = c.stream_id WHERE s.name = $1 AND c.name = $2`,
		opts.Stream, opts.Couple).Scan(&stored)
	if errors.Is(err, pgx.ErrNoRows) {
		return errors.New("the couple has never run, so there is nothing to " + r.report.Command)
	} else if err != nil {
		return err
	}
	for _, p := range append([]types.Pick{{Column: opts.Column}}, opts.Picks...) {
		if p.Column != "" {
			if err := stored.CheckColumn(p.Column); err != nil {
				return err
			}
		}
	}
	return r.followTargets(ctx, install.Options{Rebuilt: opts.All && opts.Exclusions})
}
