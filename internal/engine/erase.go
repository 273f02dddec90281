package engine

import (
	"context"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/install"
	"github.com/couplet-db/couplet/internal/merge/journal"
	"github.com/couplet-db/couplet/types"
)

// Erase removes a row's values from Couplet's own tables. It writes no target.
func (e *Engine) Erase(ctx context.Context, opts types.EraseOptions) (*types.Report, error) {
	if opts.Stream == "" || opts.Couple == "" {
		return nil, config.Errorf(0, "name the couple, as in couplet erase STREAM.COUPLE")
	}
	req, err := e.NewRequest(CommandErase, opts.Stream, types.RunOptions{Couples: []string{opts.Couple}, RequestedBy: opts.RequestedBy})
	if err != nil {
		return nil, err
	}
	r := e.newRun(req)
	return r.execute(ctx, true, func(ctx context.Context) (err error) {
		if err = r.followTargets(ctx, install.Options{}); err == nil {
			r.report.Notices, err = journal.Erase(ctx, r.tx, opts)
		}
		return err
	})
}
