package engine

import (
	"context"
	"errors"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge"
	"github.com/couplet-db/couplet/types"
)

// sampleSize is how many changes of each kind a merge lists for the history.
const sampleSize = 10

func newMergeOptions(req Request) merge.Options {
	opts, plan := req.Options, req.Command == CommandPlan
	o := merge.Options{Preview: plan, DryRun: plan, Full: opts.Full, AllowDeletes: opts.AllowDeletes, Force: opts.Force, Rehandle: opts.Rehandle}
	if opts.RefreshOnly || len(opts.Couples) > 0 {
		o.Couples = append([]string{}, opts.Couples...)
	}
	return o
}

// mergeOptions adds to the run's options what its tables have loaded.
func (r *run) mergeOptions() merge.Options {
	opts := r.merging
	if opts.IsRelease || opts.Undo != 0 {
		return opts
	}
	for _, t := range r.tables {
		table := merge.Table{ID: t.installed.State.ID, MayBeEmpty: takesIncrementFiles(t.config.Loading), Retain: merge.Interval(t.config.Retain)}
		if d := t.delivery; d != nil {
			table.Refreshed, table.Added, table.Removed, table.FileStarts = true, d.loaded.Added > 0, d.loaded.Removed > 0, t.fileStarts()
			if t.config.Source.Kind != config.Directory && (table.Added || table.Removed) { // A batch gives its files' own hashes.
				opts.Deliveries = append(opts.Deliveries, t.describeDelivery(d.layout.Name, d.loaded.Digest))
			}
		}
		opts.Tables = append(opts.Tables, table)
	}
	return opts
}

func (t *table) describeDelivery(name, digest string) merge.Delivery {
	partial := t.config.Load != config.Snapshot || len(t.config.Scope) > 0
	return merge.Delivery{Name: name, Digest: digest, Increment: partial && t.increment == nil}
}

// beginJournal starts to record what a load and its merge change, unless they will be rolled back.
func (r *run) beginJournal(ctx context.Context) (err error) {
	if !r.merging.DryRun {
		_, err = r.tx.Exec(ctx, "SELECT couplet.begin_journal($1)", r.config.Name)
	}
	return err
}

// merge runs the couples, through the same function as a caller from SQL.
func (r *run) merge(ctx context.Context) (err error) {
	r.progress(types.Progress{Phase: "coupling"})
	opts := r.mergeOptions()
	if opts.Approved, err = r.approvedGuards(ctx, opts); err != nil {
		return err
	}
	// A flow of small files takes a sample as often as it searches for local deletes.
	if opts.IsRelease {
		opts.SampleSize, r.sampled = maxListed, true
	} else if !r.sampled && !opts.SkipLocalDeletes {
		opts.SampleSize, r.sampled = sampleSize, true
	}
	r.report.Couples, err = merge.Run(ctx, r.tx, r.config.Name, opts)
	if stopped, ok := errors.AsType[*merge.Stopped](err); ok {
		return r.stoppedByGuard(ctx, stopped, opts)
	} else if refused, ok := errors.AsType[*merge.Refused](err); ok {
		return r.refusalError(ctx, refused)
	} else if err != nil {
		return err
	}
	if err := r.locateRefusedRows(ctx); err != nil {
		return err
	}
	return r.readRefusedRows(ctx)
}
