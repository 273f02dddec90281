package engine

import (
	"context"
	"errors"
	"time"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/merge/install"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/types"
)

// execute calls work in a transaction that holds the stream's locks. With commit, it commits and the run goes in the history.
// The report is nil only if the transaction never began.
func (r *run) execute(ctx context.Context, commit bool, work func(context.Context) error) (*types.Report, error) {
	var err error
	if r.tx, err = r.engine.begin(ctx, commit); err != nil {
		return nil, r.engine.explain(markConnectionLost(err))
	}
	err = r.monitored(ctx, commit, func(ctx context.Context) error {
		r.progress(types.Progress{Phase: "waiting"})
		if err := install.Lock(ctx, r.tx, r.config, commit); err != nil {
			return err
		}
		r.progress(types.Progress{Phase: "reading"})
		return work(ctx)
	})
	if err != nil && r.tx.Conn().IsClosed() && !errors.Is(err, ErrCancelled) {
		err = connectionLostError{err}
	}
	if r.installed != nil && r.report.Files == 0 { // A batch has collected the notices of each file.
		r.report.Notices = append(r.report.Notices, r.installed.Notices...)
	}
	r.report.Status, r.report.Finished = types.Done, time.Now()
	maskReport(r.file, r.report)
	if err == nil && commit {
		err = markConnectionLost(r.commit(ctx))
	}
	r.tx.End(ctx)
	if err == nil {
		r.addKeys(ctx)
		return r.report, nil
	}
	r.report, err = r.engine.FailureReport(ctx, r.report, r.markDataError(ctx, err))
	if commit && !r.partOfScan && !errors.Is(err, session.ErrOutcomeUnknown) {
		r.engine.RecordFailure(ctx, r.report, err)
	}
	return r.report, err
}

func (r *run) commit(ctx context.Context) error {
	if r.partOfScan && r.report.Files == 0 {
		return r.tx.Commit(ctx)
	}
	ref, err := r.record(ctx)
	if err != nil {
		return err
	}
	asked, err := r.tx.CommitAndVerify(ctx, ref)
	if asked && err == nil {
		r.report.Notices = append(r.report.Notices, "the connection was lost during the commit, and the server confirms that it committed")
	}
	return err
}

// FailureReport returns the report of a run that began as started says and ended in err, and err as the caller should see it.
func (e *Engine) FailureReport(ctx context.Context, started *types.Report, err error) (*types.Report, error) {
	report := &types.Report{
		Stream: started.Stream, Command: started.Command, Started: started.Started, Version: started.Version,
		RequestedBy: started.RequestedBy, Approves: started.Approves, Status: types.Failed, Finished: time.Now(),
		BadRows: started.BadRows, Rejects: started.Rejects,
	}
	if err = e.explain(err); errors.Is(err, ErrCancelled) {
		report.Status = types.Cancelled
	} else if ctx.Err() != nil && !errors.Is(err, session.ErrOutcomeUnknown) {
		report.Status, err = types.Cancelled, &rewordedError{text: "cancelled", cause: ctx.Err()}
	} else if guard, ok := errors.AsType[*failure.GuardError](err); ok {
		report.Guards = []string{guard.Message}
	}
	report.Error = err.Error()
	maskReport(e.file, report)
	return report, err
}
