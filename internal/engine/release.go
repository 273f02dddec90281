package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge"
	"github.com/couplet-db/couplet/internal/merge/install"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/types"
)

// maxPicks is how many cells and rows one release may list, and how many of its changes the history keeps.
const maxPicks = 1000

// Release hands cells, and with Exclusions rows, back to upstream, at once. It applies what upstream
// said at the couple's last run. A held row that is released whole is deleted, unless something refers to it.
func (e *Engine) Release(ctx context.Context, opts types.ReleaseOptions) (*types.Report, error) {
	if opts.Stream == "" || opts.Couple == "" {
		return nil, config.Errorf(0, "name the couple to release, as STREAM.COUPLE")
	}
	if _, err := e.selected(opts.Selection); err != nil {
		return nil, e.explain(err)
	}
	req, err := e.NewRequest(CommandRelease, opts.Stream, types.RunOptions{Couples: []string{opts.Couple}, RequestedBy: opts.RequestedBy})
	if err != nil {
		return nil, err
	}
	r := e.newRun(req)
	steps, err := releaseSteps(opts, r.config.Couple(opts.Couple).Handle)
	if err != nil {
		return nil, err
	}
	r.merging.DryRun = opts.DryRun
	return r.execute(ctx, !opts.DryRun, func(ctx context.Context) error {
		if err := r.checkRelease(ctx, opts, steps); err != nil {
			return err
		}
		var total types.Report
		for _, step := range steps {
			step.IsRelease, step.Scope = true, opts.Scope
			r.merging.Release = step
			if err := r.merge(ctx); err != nil {
				return err
			}
			addCouples(&total, r.report.Couples)
		}
		r.report.Couples = total.Couples
		return nil
	})
}

// releaseSteps takes one merge for each column that is picked, one for whole rows, and one for exclusions.
func releaseSteps(opts types.ReleaseOptions, handle []string) ([]merge.Release, error) {
	switch picked := len(opts.Picks) > 0; {
	case picked && (opts.All || len(opts.Handle) > 0 || opts.Column != "" || opts.Exclusions):
		return nil, config.Errorf(0, "picks say by themselves what to release, and go with no handle, all, column or exclusions")
	case len(opts.Picks) > maxPicks:
		return nil, config.Errorf(0, "a release may pick %d cells and rows; make several, or release all", maxPicks)
	case picked:
	case opts.All == (len(opts.Handle) > 0):
		return nil, config.Errorf(0, "give either --handle or --all")
	case opts.Exclusions && opts.Column != "":
		return nil, config.Errorf(0, "--exclusions brings back whole rows, so it does not go with --column")
	case !opts.All && len(opts.Handle) != len(handle):
		return nil, config.Errorf(0, "the handle is [%s], so give --handle %d times, in that order", strings.Join(handle, ", "), len(handle))
	case opts.All:
		return []merge.Release{{Column: opts.Column, Exclusions: opts.Exclusions}}, nil
	default:
		return []merge.Release{{Handles: []types.Handle{opts.Handle}, MustExist: true, Column: opts.Column, Exclusions: opts.Exclusions}}, nil
	}
	var exclusions []types.Handle
	byColumn := map[string][]types.Handle{}
	for _, p := range opts.Picks {
		switch {
		case len(p.Handle) != len(handle):
			return nil, config.Errorf(0, "the handle is [%s], so each pick needs %d values, in that order", strings.Join(handle, ", "), len(handle))
		case p.Exclusion && p.Column != "":
			return nil, config.Errorf(0, "an exclusion is a whole row, so its pick has no column")
		case p.Exclusion:
			exclusions = append(exclusions, p.Handle)
		default:
			byColumn[p.Column] = append(byColumn[p.Column], p.Handle)
		}
	}
	var steps []merge.Release
	for _, column := range slices.Sorted(maps.Keys(byColumn)) {
		steps = append(steps, merge.Release{Handles: byColumn[column], Column: column})
	}
	if exclusions != nil {
		steps = append(steps, merge.Release{Handles: exclusions, Exclusions: true})
	}
	return steps, nil
}

func (r *run) checkRelease(ctx context.Context, opts types.ReleaseOptions, steps []merge.Release) error {
	var stored sqlgen.Runtime
	var stale bool
	err := r.tx.QueryRow(ctx, `SELECT c.runtime, c.shape <> couplet.target_fingerprint(c.target, c.runtime -> 'written')
		FROM couplet.couple_state c JOIN couplet.stream_state s ON s.id = c.stream_id WHERE s.name = $1 AND c.name = $2`,
		opts.Stream, opts.Couple).Scan(&stored, &stale)
	if errors.Is(err, pgx.ErrNoRows) {
		return errors.New("the couple has never run, so there is nothing to release")
	} else if err != nil {
		return err
	}
	for _, step := range steps {
		if step.Column != "" && !slices.Contains(stored.Synced, step.Column) {
			return config.Errorf(0, "the couple syncs no column %q%s", step.Column, names.DidYouMean(step.Column, stored.Synced))
		}
	}
	if !stale {
		return nil
	}
	if r.config.Unset != nil {
		return r.config.Unset
	}
	r.installed, err = r.engine.reinstall(ctx, r.tx, r.config, install.Options{Rebuilt: opts.All && opts.Exclusions})
	return err
}
