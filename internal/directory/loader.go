package directory

import (
	"context"
	"path/filepath"
	"time"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/engine"
	"github.com/couplet-db/couplet/internal/read/inbox"
	"github.com/couplet-db/couplet/internal/store"
	"github.com/couplet-db/couplet/types"
)

// loader takes the files of a directory through as many batches as they need.
type loader struct {
	engine  Engine
	request engine.Request
	stream  *config.Stream
	dir     *inbox.Dir
	started time.Time
	pace
	recovery

	// queue is what remains of the last listing. filtered is set once the files that the ledger has are out of it.
	queue    []inbox.File
	filtered bool
	// waitReason says why the rest of the queue waits for another scan.
	waitReason string
	// awaitingWriter is set if the first file of the queue is open for writing.
	awaitingWriter bool
	// intake holds the stream's controls and part of its ledger, as the last batch read them.
	intake store.Intake
	// done has the stamps of the loaded files that stay in the directory.
	done map[string]string
	// expired is when old entries were last removed from the ledger.
	expired time.Time
	// halted is the last event that stopped, paused or delayed the loading, until it resumes.
	halted types.Event
	// badRows and rejects add up those of the batches that committed, and of the files that failed.
	badRows int64
	rejects []types.Reject

	// prepared and prefetcher come from the last batch that loaded files, and may be nil.
	prepared   *engine.PreparedStream
	prefetcher *engine.Prefetcher
	// prefetches has the files that are read ahead, by name.
	prefetches map[string]*prefetchTask
}

func newLoader(e Engine, req engine.Request) *loader {
	l := &loader{engine: e, request: req, stream: req.Stream, dir: inboxOf(req.Stream.Source), done: map[string]string{}, started: time.Now()}
	if req.Options.Approve != 0 { // An approval is for one file.
		l.oneByOne, l.noPrefetch = 1, 1
	}
	return l
}

// fileNamed reports whether the user named the file, so that neither the ledger nor a pause holds it back.
func (l *loader) fileNamed() bool { return l.request.Options.File != "" }

func (l *loader) watching() bool { return l.request.Command == engine.CommandWatch }

func (l *loader) planning() bool { return l.request.Command == engine.CommandPlan }

func (l *loader) list() (err error) {
	l.filtered, l.waitReason, l.awaitingWriter, l.goodFiles = false, "", false, 0
	if !l.fileNamed() {
		l.queue, err = l.dir.List(l.done)
		return err
	}
	f, err := l.dir.Stat(filepath.Base(l.request.Options.File))
	l.queue = []inbox.File{f}
	return err
}

// drain loads the queue, until it is empty or something holds it up. A watcher does not wait here for a file to be complete.
func (l *loader) drain(ctx context.Context) error {
	for len(l.queue) > 0 && l.waitReason == "" {
		if l.awaitingWriter = l.queue[0].Writing(); l.awaitingWriter {
			if l.watching() {
				l.waitReason = l.queue[0].Name + " is open for writing, so it and any later files wait"
			} else if err := l.dir.AwaitWriter(ctx, l.queue, 0); err != nil {
				return err
			}
			continue
		}
		unsettled := time.Until(l.queue[0].Settled)
		if unsettled > 0 && l.watching() {
			return nil
		}
		if err := sleep(ctx, max(unsettled, l.delay())); err != nil {
			return err
		}
		l.startPrefetches(ctx, l.prefetcher)
		b := &batch{loader: l, began: time.Now()}
		var err error
		b.report, err = l.engine.RunBatch(ctx, l.request, l.prepared, b.work)
		if err == nil {
			err = l.afterCommit(b)
		} else if err = l.afterRollback(ctx, b, err); err != nil {
			l.addBadRows(b.report)
		}
		if err != nil || l.intake.Paused && !l.fileNamed() {
			return err
		}
	}
	return nil
}

// afterCommit moves the batch's files out of the queue and the directory, and reports them.
func (l *loader) afterCommit(b *batch) error {
	l.queue, l.retries, l.noPrefetch = l.queue[b.taken:], 0, max(0, l.noPrefetch-b.taken)
	l.addBadRows(b.report)
	err := l.archive(b.finished)
	if l.intake.Paused && !l.fileNamed() {
		l.halt(types.Event{Kind: types.EventPaused, Message: "the stream is paused; couplet resume lets it load again"})
	} else if err == nil {
		l.resume()
	}
	if len(b.skipped) > 0 {
		l.emit(types.Event{Kind: types.EventSkipped, Files: b.skipped, Message: "the same content was last loaded under that name"})
	}
	if len(b.loaded) > 0 {
		l.goodFiles, l.oneByOne, l.request.Options.Approve = 0, max(0, l.oneByOne-1), 0
		l.prepared, l.prefetcher = b.run.Prepared(), b.run.Prefetcher()
		l.noteBatch(b.report)
		l.emit(types.Event{Kind: types.EventLoaded, Files: keys(b.loaded), Report: b.report})
	}
	return err
}

// addBadRows takes the report of a batch that will not be repeated. It is nil if the batch never began.
func (l *loader) addBadRows(report *types.Report) {
	if report != nil {
		l.badRows, l.rejects = l.badRows+report.BadRows, append(l.rejects, report.Rejects...)
	}
}
