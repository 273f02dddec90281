package couplet

import (
	"context"
	"errors"
	"time"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/install"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/source"
)

// Run refreshes a stream and runs its couples, in one transaction.
//
// A run that fails or is cancelled changes nothing, is recorded in the history,
// and returns its report with the error. The report is nil only if the run never began.
//
// A directory stream is listed once, and its files are loaded in as many transactions as its protocol takes.
// The report is their sum. After a failure it counts the files before the one at fault, which stay loaded.
func (c *Client) Run(ctx context.Context, stream string, opts RunOptions) (*Report, error) {
	r, err := c.newRun("run", stream, opts)
	if err != nil {
		return nil, err
	}
	if r.scans() {
		return c.runDirectory(ctx, r)
	}
	return r.execute(ctx, true, r.sync)
}

// Plan does what Run does, passes each change to each, and rolls back.
// A guard that trips is listed in the report, and does not end the plan.
func (c *Client) Plan(ctx context.Context, stream string, opts RunOptions, each func(Change) error) (*Report, error) {
	opts.Approve = 0
	r, err := c.newRun("plan", stream, opts)
	if err != nil {
		return nil, err
	}
	r.merging["plan"] = true
	work := r.sync
	if r.scans() {
		work = func(ctx context.Context) error { return c.planDirectory(ctx, r) }
	}
	return r.execute(ctx, false, func(ctx context.Context) error {
		if err := work(ctx); err != nil {
			return err
		}
		return r.listChanges(ctx, each)
	})
}

// run is one transaction on one stream.
type run struct {
	*Client
	config *config.Stream
	opts   RunOptions
	// merging holds the options of couplet.merge.
	merging map[string]any
	report  *Report

	tx       *session.Tx
	deployed *install.Stream
	delivery *delivery
	// previous is the delivery before, where a transaction loads several files.
	previous *delivery
	// read stands in for the file in hand, if that was read ahead.
	read source.DataSet
	// partial marks one batch of a scan. It goes in the history only if it loads a file; its failure is the scan's to record.
	partial bool
	// sampled is set once a merge has listed some of its changes for the history.
	sampled bool
	// attendant is nil outside execute.
	attendant *attendant
}

func (c *Client) newRun(command, stream string, opts RunOptions) (*run, error) {
	cfg, err := c.stream(stream, opts.Couples...)
	switch {
	case err != nil:
	case command != "release" && (cfg.UnsetBesidesFile != nil || cfg.Unset != nil && opts.File == ""):
		err = cfg.Unset
	case opts.RefreshOnly && (opts.CoupleOnly || len(opts.Couples) > 0):
		err = config.Errorf(0, "--refresh-only runs no couple, so it goes with neither --couple-only nor --couple")
	case opts.File != "" && (opts.CoupleOnly || cfg.Source.None):
		err = config.Errorf(0, "--file needs a refresh, which neither --couple-only nor source: none has")
	}
	if err != nil {
		return nil, c.explain(err)
	}
	r := &run{Client: c, config: cfg, opts: opts, merging: map[string]any{}}
	r.report = &Report{Stream: stream, Command: command, Started: time.Now(), Version: cfg.Version, RequestedBy: opts.RequestedBy, Approves: opts.Approve}
	for name, set := range map[string]bool{"full": opts.Full, "allow_deletes": opts.AllowDeletes, "force": opts.Force, "rehandle": opts.Rehandle} {
		if set {
			r.merging[name] = true
		}
	}
	if opts.RefreshOnly || len(opts.Couples) > 0 {
		r.merging["couples"] = append([]string{}, opts.Couples...)
	}
	if cfg.Retain > 0 && command != "release" {
		r.merging["retain"] = cfg.Retain.Seconds()
	}
	if cfg.Source.Kind == config.Directory && cfg.Load != config.Snapshot {
		r.allowQuiet()
	}
	return r, nil
}

// execute calls work under the stream's locks. If the run is a lasting one, it commits and goes in the history.
func (r *run) execute(ctx context.Context, lasting bool, work func(context.Context) error) (*Report, error) {
	var err error
	if r.tx, err = r.begin(ctx, lasting); err != nil {
		return nil, r.explain(unanswered(err))
	}
	err = r.attend(ctx, lasting, func(ctx context.Context) error {
		r.progress(Progress{Phase: "waiting"})
		if err := install.Lock(ctx, r.tx, r.config, lasting); err != nil {
			return err
		}
		r.progress(Progress{Phase: "reading"})
		return work(ctx)
	})
	if err != nil && r.tx.Conn().IsClosed() && !errors.Is(err, errCancelled) {
		err = lostError{err}
	}
	if r.deployed != nil && r.report.Files == 0 {
		r.report.Notices = r.deployed.Notices
	}
	r.report.Status, r.report.Finished = Done, time.Now()
	if err == nil && r.partial && r.report.Files == 0 {
		err = unanswered(r.tx.Commit(ctx))
	} else if err == nil && lasting {
		err = unanswered(r.commit(ctx))
	}
	r.tx.End(ctx)
	if err == nil {
		return r.report, nil
	}
	r.report, err = r.failure(ctx, err)
	if lasting && !r.partial && !errors.Is(err, ErrOutcomeUnknown) {
		r.recordFailure(ctx, r.report, err)
	}
	return r.report, err
}

func (r *run) commit(ctx context.Context) error {
	trace, err := record(ctx, r.tx, r.report, details{sampled: r.sampled})
	if err != nil {
		return err
	}
	asked, err := r.tx.CommitKnown(ctx, trace)
	if asked && err == nil {
		r.report.Notices = append(r.report.Notices, "the connection was lost during the commit, and the server confirms that it committed")
	}
	return err
}

// failure returns the report of a run that ended in err, and err as the caller should see it.
func (r *run) failure(ctx context.Context, err error) (*Report, error) {
	report := &Report{
		Stream: r.report.Stream, Command: r.report.Command, Started: r.report.Started, Version: r.report.Version,
		RequestedBy: r.report.RequestedBy, Approves: r.report.Approves, Status: Failed, Finished: time.Now(),
	}
	if err = r.explain(err); errors.Is(err, errCancelled) {
		report.Status = Cancelled
	} else if ctx.Err() != nil && !errors.Is(err, ErrOutcomeUnknown) {
		report.Status, err = Cancelled, &serverError{text: "cancelled", cause: ctx.Err()}
	} else if stop, ok := errors.AsType[*guardStop](err); ok {
		report.Guards = []string{stop.message}
	}
	report.Error = err.Error()
	return report, err
}

// sync takes a row from the source to the targets.
func (r *run) sync(ctx context.Context) (err error) {
	if r.deployed, err = install.Open(ctx, r.tx, r.file, r.config); err != nil {
		return err
	}
	if r.opts.CoupleOnly || r.config.Source.None {
		err = r.deployed.Couples(ctx, r.consent())
	} else {
		err = r.refresh(ctx)
	}
	if err != nil {
		return err
	}
	return r.merge(ctx)
}

func (r *run) consent() install.Options {
	return install.Options{Force: r.opts.Force, Rehandle: r.opts.Rehandle, Rebuilt: r.opts.Rebuilt, RefreshOnly: r.opts.RefreshOnly}
}

func (r *run) progress(p Progress) {
	if r.attendant != nil {
		r.attendant.progress.Store(&p)
	}
	if r.opts.Progress != nil {
		r.opts.Progress(p)
	}
}
