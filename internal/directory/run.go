package directory

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/couplet-db/couplet/internal/engine"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/read/inbox"
	"github.com/couplet-db/couplet/types"
)

// Run scans the directory once. The report is the sum of the batches that committed, even after a failure.
func Run(ctx context.Context, e Engine, req engine.Request) (*types.Report, error) {
	total, onEvent := req.NewReport(), req.Options.OnEvent
	req.Options.OnEvent = func(event types.Event) {
		switch event.Kind {
		case types.EventLoaded:
			engine.AddReport(total, event.Report)
		case types.EventFailed:
			total.FailedFiles = append(total.FailedFiles, event.Files...)
		case types.EventPaused:
			total.Notices = append(total.Notices, event.Message)
		}
		if onEvent != nil {
			onEvent(event)
		}
	}
	l := newLoader(e, req)
	err := l.list()
	if err == nil {
		err = l.drain(ctx)
	}
	total.Status, total.Finished, total.BadRows, total.Rejects = types.Done, time.Now(), l.badRows, l.rejects
	if l.waitReason != "" {
		total.Notices = append(total.Notices, l.waitReason)
	}
	if err == nil {
		return total, nil
	}
	failed, err := e.FailureReport(ctx, total, err)
	if !errors.Is(err, session.ErrOutcomeUnknown) {
		e.RecordFailure(ctx, failed, err)
	}
	total.ID, total.Status, total.Error, total.Guards = failed.ID, failed.Status, failed.Error, failed.Guards
	return total, err
}

// Plan takes every waiting file through one batch, which is rolled back.
func Plan(ctx context.Context, e Engine, req engine.Request) (*types.Report, error) {
	l := newLoader(e, req)
	report, err := e.RunBatch(ctx, req, nil, func(ctx context.Context, run *engine.Batch) error {
		if err := l.list(); err != nil {
			return err
		}
		for i := slices.IndexFunc(l.queue, inbox.File.Writing); i >= 0; i = slices.IndexFunc(l.queue, inbox.File.Writing) {
			if err := l.dir.AwaitWriter(ctx, l.queue, i); err != nil {
				return err
			}
		}
		for _, f := range l.queue {
			if err := sleep(ctx, time.Until(f.Settled)); err != nil {
				return err
			}
		}
		candidates, err := l.readLedger(ctx, run.Tx())
		if err != nil {
			return err
		}
		return (&batch{loader: l, run: run, limit: candidates, candidates: candidates}).fill(ctx)
	})
	if err == nil && l.waitReason != "" {
		report.Notices = append(report.Notices, l.waitReason)
	}
	return report, err
}
