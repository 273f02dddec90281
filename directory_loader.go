package couplet

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/read/inbox"
	"github.com/couplet-db/couplet/internal/store"
)

// loader takes the files of a directory through as many transactions as they need.
type loader struct {
	client  *Client
	command string
	stream  *config.Stream
	opts    RunOptions
	dir     *inbox.Dir
	pace

	// queue is what remains of the last listing. sifted is set once the ledger has been asked about all of it.
	queue  []inbox.File
	sifted bool
	intake store.Intake
	// done has the stamps of the loaded files that stay in the directory.
	done map[string]string
	// holdup says why the rest of the queue waits for another scan.
	holdup string
	// sound, if it is not 0, is how many files the next batch may load, since the one after them failed.
	sound int
	// singly is how many files must go one at a time, to find the one that made a commit fail.
	singly int
	// readings has the files that are read ahead, by name. apart is how many must be loaded the ordinary way, since a group failed.
	readings map[string]*reading
	apart    int
	// reached is set once the database has answered. retries counts the failures in a row that were no file's fault.
	reached bool
	retries int
	// halted is the last event that stopped, paused or delayed the loading, until it resumes.
	halted           Event
	started, expired time.Time
	kept             *fitting
}

func (c *Client) newLoader(command, stream string, opts RunOptions) *loader {
	cfg := c.file.Stream(stream)
	l := &loader{client: c, command: command, stream: cfg, opts: opts, dir: inboxOf(cfg.Source), done: map[string]string{}, started: time.Now()}
	if opts.Approve != 0 { // An approval is for one file.
		l.singly, l.apart = 1, 1
	}
	return l
}

// forced reports whether the user named the file, so that neither the ledger nor a pause keeps it back.
func (l *loader) forced() bool { return l.opts.File != "" }

func (l *loader) watching() bool { return l.command == "watch" }

func (l *loader) list() (err error) {
	l.sifted, l.holdup, l.sound = false, "", 0
	if !l.forced() {
		l.queue, err = l.dir.List(l.done)
		return err
	}
	f, err := l.dir.Stat(filepath.Base(l.opts.File))
	l.queue = []inbox.File{f}
	return err
}

// drain loads the queue, until it is empty or something holds it up. A watcher does not wait here for a file to settle.
func (l *loader) drain(ctx context.Context) error {
	for len(l.queue) > 0 && l.holdup == "" {
		unsettled := time.Until(l.queue[0].Settled)
		if unsettled > 0 && l.watching() {
			return nil
		}
		if err := sleep(ctx, max(unsettled, l.delay())); err != nil {
			return err
		}
		b, err := l.transact(ctx)
		if err == nil {
			err = l.conclude(b)
		} else {
			err = l.recover(ctx, b, err)
		}
		if err != nil || l.intake.Paused && !l.forced() {
			return err
		}
	}
	return nil
}

// transact loads one batch.
func (l *loader) transact(ctx context.Context) (*batch, error) {
	r, err := l.client.newRun(l.command, l.stream.Name, l.opts)
	if err != nil {
		return &batch{}, err
	}
	b := &batch{loader: l, run: r}
	if r.partial = true; l.kept != nil {
		l.readAhead(ctx, l.kept.deployed.Tables[0].ExpectedColumns(), l.kept.delivery)
	}
	_, err = r.execute(ctx, true, b.work)
	return b, err
}

// consult reads the controls, and the ledger for the head of the queue, whose length it returns.
// The first time it reads it for the whole queue, so that files loaded long ago do not pass for a backlog.
func (l *loader) consult(ctx context.Context, tx *session.Tx) (covered int, err error) {
	if covered = len(l.queue); l.sifted {
		covered = min(covered, l.reach())
	}
	in, err := store.ReadIntake(ctx, tx, l.stream.Name, keys(l.queue[:covered]))
	if err != nil {
		return 0, err
	}
	if in.CancelledAgo != nil && *in.CancelledAgo < time.Since(l.started).Seconds() && !l.watching() {
		return 0, errCancelled
	}
	if l.intake, l.reached = in, true; l.sifted {
		return covered, nil
	}
	l.sifted = true
	var loaded []inbox.File
	l.queue = slices.DeleteFunc(l.queue, func(f inbox.File) bool {
		if l.has(f) {
			loaded = append(loaded, f)
		}
		return l.has(f)
	})
	if l.command == "plan" {
		return len(l.queue), nil
	}
	return len(l.queue), l.shelve(loaded)
}

// has reports whether the ledger has this very version of a file.
func (l *loader) has(f inbox.File) bool {
	return !l.forced() && l.intake.Ledger[f.Key()].Stamp == f.Stamp
}

// conclude follows a commit.
func (l *loader) conclude(b *batch) error {
	l.queue, l.retries, l.apart = l.queue[b.taken:], 0, max(0, l.apart-b.taken)
	err := l.shelve(b.finished)
	if l.intake.Paused && !l.forced() {
		l.halt(Event{Kind: EventPaused, Message: "the stream is paused; couplet resume lets it load again"})
	} else if err == nil {
		l.resume()
	}
	if len(b.skipped) > 0 {
		l.emit(Event{Kind: EventSkipped, Files: b.skipped, Message: "the same content was last loaded under that name"})
	}
	if len(b.loaded) > 0 {
		l.sound, l.singly, l.opts.Approve = 0, max(0, l.singly-1), 0
		b.keep()
		l.spent(b.run.report)
		l.emit(Event{Kind: EventLoaded, Files: keys(b.loaded), Report: b.run.report})
	}
	return err
}

// shelve takes files that the ledger has out of the way.
func (l *loader) shelve(files []inbox.File) error {
	for _, f := range files {
		if l.stream.Source.Archive == "" {
			l.done[f.Name] = f.Stamp
		} else if _, err := l.dir.Move(f, l.stream.Source.Archive); err != nil {
			return fmt.Errorf("%w; it is loaded, and will not be loaded again", err)
		}
	}
	return nil
}

// recover follows a rollback. It returns nil if loading can go on.
func (l *loader) recover(ctx context.Context, b *batch, err error) error {
	l.holdup, l.kept = "", nil
	switch {
	case ctx.Err() != nil || l.forced() || errors.Is(err, errCancelled) || errors.Is(err, errNotApproved):
		return err
	case Transient(err):
		return l.retry(ctx, err)
	case b.group.used:
		l.apart = b.taken + 1
		return nil
	case errors.Is(err, errUnsteady) || b.current != nil && unsteady(b.current.Confirm()):
		return nil // The next batch ends before that file, or passes over it.
	case b.current != nil && len(b.loaded) > 0:
		l.sound = len(b.loaded)
		return nil
	case b.reused:
		return nil
	case len(b.loaded) > 1:
		l.singly = len(b.loaded)
		return nil
	case len(b.loaded) == 1:
		b.current = &b.loaded[0]
	case b.current == nil:
		return err
	}
	f, bad := *b.current, l.stream.Source.Failed != "" && b.atFault(ctx, err)
	if err = inFile(f, err); !bad {
		return &stoppage{file: f, error: err}
	}
	moved, moveErr := l.dir.Condemn(f, l.stream.Source.Failed, err.Error())
	if moved {
		failure, _ := b.run.failure(ctx, err)
		l.client.recordFailure(ctx, failure, err)
		l.resume()
		l.emit(Event{Kind: EventFailed, Files: []string{f.Key()}, Message: err.Error()})
	}
	if moveErr != nil {
		return &stoppage{file: f, error: fmt.Errorf("%w\n%w", err, moveErr)}
	}
	return nil
}

// runRetries is how often a batch scan tries again. A watcher never gives up.
const runRetries = 6

func (l *loader) retry(ctx context.Context, err error) error {
	if !l.watching() && (!l.reached || l.retries == runRetries) {
		return err
	}
	l.halt(Event{Kind: EventRetrying, Message: err.Error()})
	l.retries++
	return sleep(ctx, backoff(l.retries))
}

// halt reports why nothing is being loaded, unless it just has. It returns whether it did.
func (l *loader) halt(e Event) bool {
	news := e.Kind != l.halted.Kind || e.Message != l.halted.Message
	if l.halted = e; news {
		l.emit(e)
	}
	return news
}

func (l *loader) resume() {
	if l.halted.Kind != "" && l.holdup == "" {
		l.halted = Event{}
		l.emit(Event{Kind: EventResumed})
	}
}

func (l *loader) emit(e Event) {
	if e.Time, e.Stream = time.Now(), l.stream.Name; l.opts.OnEvent != nil {
		l.opts.OnEvent(e)
	}
}
