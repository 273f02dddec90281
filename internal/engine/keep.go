package engine

import (
	"context"

	"github.com/couplet-db/couplet/internal/merge"
	"github.com/couplet-db/couplet/types"
)

// Keep marks conflicts as reviewed. It writes no target.
func (e *Engine) Keep(ctx context.Context, opts types.KeepOptions) (*types.Report, error) {
	selected := types.ReleaseOptions{
		Selection: opts.Selection, Handle: opts.Handle, Picks: opts.Picks, All: opts.All, Column: opts.Column,
		DryRun: opts.DryRun, RequestedBy: opts.RequestedBy,
	}
	return e.withItems(ctx, CommandKeep, selected, opts.Note, func(ctx context.Context, r *run, most int) (err error) {
		r.report.Keep, err = merge.Keep(ctx, r.tx, opts.Stream, r.merging, most)
		return err
	})
}
