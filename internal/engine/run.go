package engine

import (
	"context"
	"slices"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge"
	"github.com/couplet-db/couplet/internal/merge/install"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/types"
)

// run is one transaction on one stream.
type run struct {
	engine *Engine
	// file and config may be the run's own copies; see allowEmptyFiles.
	file   *config.File
	config *config.Stream
	opts   types.RunOptions
	// merging lacks what the tables have loaded; see mergeOptions.
	merging merge.Options
	report  *types.Report

	tx *session.Tx
	// installed is the stream's stored state and generated functions. It is nil until install has run.
	installed *install.Stream
	tables    []*table
	// partOfScan marks a batch of a directory scan. It goes in the history only if it loads a file, and the scan records its failure.
	partOfScan bool
	// sampled is set once a merge has listed some of its changes for the history.
	sampled bool
	// monitor is nil outside execute.
	monitor *monitor
}

// Run refreshes a stream and runs its couples. For a plan it then lists the changes, and rolls back.
func (e *Engine) Run(ctx context.Context, req Request) (*types.Report, error) {
	r := e.newRun(req)
	return r.runOrPlan(ctx, req.OnChange, func(ctx context.Context) error {
		if err := r.install(ctx); err != nil {
			return err
		}
		return r.refreshAndMerge(ctx)
	})
}

func (r *run) refreshAndMerge(ctx context.Context) (err error) {
	if err = r.refresh(ctx); err != nil {
		err = r.addMergeRows(ctx, err)
	} else {
		err = r.merge(ctx)
	}
	r.reportBadRows(err)
	for _, t := range r.delivered() {
		if t.delivery.loaded != nil {
			t.delivery.loaded.Close()
		}
	}
	return err
}

func (e *Engine) newRun(req Request) *run {
	r := &run{engine: e, file: e.file, config: req.Stream, opts: req.Options, merging: newMergeOptions(req), report: req.NewReport()}
	if takesIncrementFiles(r.config.Loading) {
		r.allowEmptyFiles()
	}
	r.tables = newTables(r.config, r.opts.File)
	return r
}

func takesIncrementFiles(l config.Loading) bool {
	return l.Source.Kind == config.Directory && l.Load != config.Snapshot
}

// allowEmptyFiles lets a file of increments have no rows. The configuration is shared, so the run takes a copy.
func (r *run) allowEmptyFiles() {
	own, stream := *r.file, *r.config
	own.Streams = slices.Clone(own.Streams)
	own.Streams[slices.Index(own.Streams, r.config)] = &stream
	stream.AllowEmpty = true
	r.file, r.config = &own, &stream
}

// install reads the stream's stored state. After a [config.Error], r.installed still has the couples that are valid.
func (r *run) install(ctx context.Context) (err error) {
	if r.installed, err = install.Open(ctx, r.tx, r.file, r.config); r.installed != nil {
		for i, t := range r.tables {
			t.installed = r.installed.Tables[i]
		}
	}
	return err
}

func (r *run) installOptions() install.Options {
	return install.Options{Force: r.opts.Force, Rehandle: r.opts.Rehandle, Rebuilt: r.opts.Rebuilt, RefreshOnly: r.opts.RefreshOnly}
}

// runOrPlan executes work and commits it or, for a plan, passes its changes to onChange and rolls back.
func (r *run) runOrPlan(ctx context.Context, onChange func(types.Change) error, work func(context.Context) error) (*types.Report, error) {
	if r.report.Command != CommandPlan {
		return r.execute(ctx, true, work)
	}
	return r.execute(ctx, false, func(ctx context.Context) error {
		if err := work(ctx); err != nil {
			return err
		}
		if r.report.Couples == nil {
			return nil
		}
		var err error
		r.report.Guards, err = merge.ForEachListed(ctx, r.tx, r.config.Name, onChange)
		return err
	})
}
