package engine

import (
	"context"
	"slices"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/naturalkey"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/types"
)

// addKeys gives their natural keys to the rows that a release, a keep or an undo lists. It follows the run, so that it holds
// no locks and the history stores no keys. The run's outcome is settled by then, so after an error the ids stand alone.
func (r *run) addKeys(ctx context.Context) {
	hasLookup := func(c *config.Couple) bool {
		return slices.ContainsFunc(c.Columns, func(m config.Mapping) bool { return m.Lookup != nil })
	}
	if r.report.Release == nil && r.report.Keep == nil && r.report.Undo == nil || !slices.ContainsFunc(r.config.Couples, hasLookup) {
		return
	}
	_ = r.engine.Read(ctx, func(tx *session.Tx) error { return addKeysToRun(ctx, tx, r.report, r.opts.Couples, nil) })
}

func addKeysToRun(ctx context.Context, tx *session.Tx, report *types.Report, couples []string, sample []types.Change) error {
	keys, err := naturalkey.Open(ctx, tx, report.Stream)
	if err != nil {
		return err
	}
	if err = keys.AddToReport(ctx, report, couples); err != nil {
		return err
	}
	return keys.AddToChanges(ctx, sample)
}

func addKeysToDifferences(ctx context.Context, tx *session.Tx, stream string, differences []types.Difference) error {
	keys, err := naturalkey.Open(ctx, tx, stream)
	if err != nil {
		return err
	}
	return keys.AddToDifferences(ctx, differences)
}
