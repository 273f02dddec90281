package couplet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/read/inbox"
	"github.com/couplet-db/couplet/internal/store"
)

func inboxOf(src config.Source) *inbox.Dir {
	return &inbox.Dir{Path: src.Directory, Pattern: src.Pattern, Marker: src.DoneMarker, Settle: src.Settle, ByTime: src.Order == "mtime"}
}

// allowQuiet lets a file of increments have no rows. The configuration is shared, so the run takes a copy.
func (r *run) allowQuiet() {
	client, file, stream := *r.Client, *r.file, *r.config
	file.Streams = slices.Clone(file.Streams)
	file.Streams[slices.Index(file.Streams, r.config)] = &stream
	client.file, stream.AllowEmpty = &file, true
	r.Client, r.config, r.merging["quiet"] = &client, &stream, true
}

// scans reports whether a run takes its files from the stream's directory.
// One that is named there goes in the ledger too, or the next scan would load it again.
func (r *run) scans() bool {
	if r.config.Source.Kind != config.Directory || r.opts.CoupleOnly {
		return false
	}
	if r.opts.File == "" {
		return true
	}
	named, err := os.Stat(r.opts.File)
	parent, _ := os.Stat(filepath.Dir(r.opts.File))
	directory, _ := os.Stat(r.config.Source.Directory)
	return err == nil && named.Mode().IsRegular() && os.SameFile(parent, directory)
}

// runDirectory is the batch scan.
func (c *Client) runDirectory(ctx context.Context, r *run) (*Report, error) {
	total := r.report
	l := c.newLoader("run", r.config.Name, r.opts)
	l.opts.OnEvent = func(e Event) {
		switch e.Kind {
		case EventLoaded:
			total.add(e.Report)
		case EventFailed:
			total.FailedFiles = append(total.FailedFiles, e.Files...)
		case EventPaused:
			total.Notices = append(total.Notices, e.Message)
		}
		if r.opts.OnEvent != nil {
			r.opts.OnEvent(e)
		}
	}
	err := l.list()
	if err == nil {
		err = l.drain(ctx)
	}
	total.Status, total.Finished = Done, time.Now()
	if l.holdup != "" {
		total.Notices = append(total.Notices, l.holdup)
	}
	if err == nil {
		return total, nil
	}
	failure, err := r.failure(ctx, err)
	if !errors.Is(err, ErrOutcomeUnknown) {
		c.recordFailure(ctx, failure, err)
	}
	total.ID, total.Status, total.Error, total.Guards = failure.ID, failure.Status, failure.Error, failure.Guards
	return total, err
}

// planDirectory takes every waiting file in one transaction.
func (c *Client) planDirectory(ctx context.Context, r *run) error {
	l := c.newLoader("plan", r.config.Name, r.opts)
	if err := l.list(); err != nil {
		return err
	}
	for _, f := range l.queue {
		if err := sleep(ctx, time.Until(f.Settled)); err != nil {
			return err
		}
	}
	covered, err := l.consult(ctx, r.tx)
	if err != nil {
		return err
	}
	err = (&batch{loader: l, run: r, limit: covered, covered: covered}).fill(ctx)
	if l.holdup != "" {
		r.report.Notices = append(r.report.Notices, l.holdup)
	}
	return err
}

// unloaded lists the files that a scan would load, in order. Without a transaction, it takes none to be loaded.
func unloaded(ctx context.Context, tx pgx.Tx, cfg *config.Stream) ([]inbox.File, error) {
	files, err := inboxOf(cfg.Source).List(nil)
	var in store.Intake
	if err == nil && tx != nil {
		in, err = store.ReadIntake(ctx, tx, cfg.Name, keys(files))
	}
	return slices.DeleteFunc(files, func(f inbox.File) bool { return in.Ledger[f.Key()].Stamp == f.Stamp || f.Unmarked }), err
}

// firstWaiting returns the path of the first of those, or "".
func firstWaiting(ctx context.Context, tx pgx.Tx, cfg *config.Stream) (string, error) {
	files, err := unloaded(ctx, tx, cfg)
	if len(files) == 0 {
		return "", err
	}
	return files[0].Path, err
}

// checkDirectories verifies that files can be listed and moved, and picks the one whose head is checked.
func (r *run) checkDirectories(ctx context.Context) (err error) {
	src := r.config.Source
	if r.opts.File, err = firstWaiting(ctx, r.tx, r.config); err != nil || src.Archive == "" && src.Failed == "" {
		return err
	}
	for _, path := range []string{src.Directory, src.Archive, src.Failed} {
		if path != "" {
			err = errors.Join(err, inbox.Writable(path))
		}
	}
	return err
}

// sample picks the file whose columns stand for a directory's: the first that waits, or else one that was loaded.
func (c *Client) sample(ctx context.Context, cfg *config.Stream) (path string, err error) {
	err = c.read(ctx, func(tx *session.Tx) (err error) {
		path, err = firstWaiting(ctx, tx, cfg)
		return err
	})
	if err == nil && path == "" {
		path, err = firstWaiting(ctx, nil, cfg)
	}
	if err == nil && path == "" {
		err = fmt.Errorf("%s has no file to read; name one with --file", cfg.Source.Directory)
	}
	return path, err
}

func keys(files []inbox.File) []string {
	list := make([]string, len(files))
	for i, f := range files {
		list[i] = f.Key()
	}
	return list
}
