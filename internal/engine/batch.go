package engine

import (
	"context"
	"slices"

	"github.com/couplet-db/couplet/internal/engine/prefetch"
	"github.com/couplet-db/couplet/internal/merge"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/types"
)

// Batch is a run that loads several files of a directory, each as if it were a run of its own.
// The outcome does not depend on how files are divided into batches.
type Batch struct {
	run *run
	// total adds up the reports of the files.
	total types.Report
	// pending holds prefetched files that are still to be loaded.
	pending group
	// previous comes from the batch before, and next is for the one after. reused is set once this one has taken previous.
	previous, next *PreparedStream
	reused         bool
}

// RunBatch calls fill under the stream's lock, and commits unless the request is for a plan.
// previous may be nil. Recording a failure is left to the caller, which may try again with fewer files.
func (e *Engine) RunBatch(ctx context.Context, req Request, previous *PreparedStream, fill func(context.Context, *Batch) error) (*types.Report, error) {
	b := &Batch{run: e.newRun(req), previous: previous}
	b.run.partOfScan = req.Command != CommandPlan
	return b.run.runOrPlan(ctx, req.OnChange, func(ctx context.Context) error { return fill(ctx, b) })
}

// Tx is the batch's transaction.
func (b *Batch) Tx() *session.Tx { return b.run.tx }

// Rows counts the rows of the files so far.
func (b *Batch) Rows() int64 {
	if b.total.Refresh == nil {
		return b.pending.rows
	}
	return b.total.Refresh.Rows + b.pending.rows
}

// File is one file for a batch.
type File struct {
	Path string
	// Name is what the ledger calls it, and Hash is that of its content.
	Name, Hash string
	// Prefetched may be nil. It is ignored unless it was read as the batch would read the file.
	Prefetched *Prefetched
	// Alone says that the batch will have no other file.
	Alone bool
}

// Add loads and merges a file. If it could use f.Prefetched it says so, and may put the work off until [Batch.Flush].
func (b *Batch) Add(ctx context.Context, f File) (usedPrefetched bool, err error) {
	r := b.run
	if r.installed == nil {
		if err := b.install(ctx); err != nil {
			return false, err
		}
	}
	t := r.onlyTable()
	delivery := t.describeDelivery(f.Name, f.Hash)
	if f.Prefetched.suits(t) {
		r.merging.Deliveries = append(r.merging.Deliveries, delivery)
		return true, b.addPrefetched(ctx, t, f)
	}
	if err := b.loadPending(ctx); err != nil {
		return false, err
	}
	r.merging.Deliveries = []merge.Delivery{delivery}
	if err := b.loadAndMerge(ctx, f.Path, nil); err != nil {
		return false, err
	}
	b.countFile(r.report.Refresh.Source)
	return false, nil
}

// Flush loads the files that were put off, and completes the report. It must follow the last [Batch.Add].
func (b *Batch) Flush(ctx context.Context) error {
	if err := b.loadPending(ctx); err != nil {
		return err
	}
	report := b.run.report
	report.Files, report.Refresh, report.Couples, report.Notices = b.total.Files, b.total.Refresh, b.total.Couples, b.total.Notices
	return nil
}

// loadAndMerge takes a file, or a round of prefetched rows, through the same steps as any run.
func (b *Batch) loadAndMerge(ctx context.Context, path string, round *prefetch.Round) error {
	r := b.run
	r.report.Couples = nil
	for _, t := range r.tables {
		t.file, t.round, t.previous, t.delivery = path, round, t.delivery, nil
	}
	if err := r.refreshAndMerge(ctx); err != nil {
		return err
	}
	r.merging.Deliveries = nil
	// With a scope, the search for local deletes covers only the slices of one file.
	r.merging.SkipLocalDeletes = !r.hasScope()
	counts := *r.report.Refresh
	counts.Source = ""
	AddReport(&b.total, &types.Report{Refresh: &counts, Couples: r.report.Couples, Notices: r.installed.Notices})
	return nil
}

// countFile adds to the total the name of a file whose rows it already has.
func (b *Batch) countFile(name string) {
	AddReport(&b.total, &types.Report{Files: 1, Refresh: &types.RefreshReport{Source: name}})
}

func (r *run) hasScope() bool {
	return slices.ContainsFunc(r.tables, func(t *table) bool { return len(t.config.Scope) > 0 })
}
