package directory

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/couplet-db/couplet/internal/engine"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/read/inbox"
	"github.com/couplet-db/couplet/internal/store"
)

// readLedger reads the controls, and the ledger for the head of the queue, whose length it returns.
// The first time it reads it for the whole queue, so that files loaded long ago do not pass for a backlog.
func (l *loader) readLedger(ctx context.Context, tx *session.Tx) (candidates int, err error) {
	if candidates = len(l.queue); l.filtered {
		candidates = min(candidates, l.lookahead())
	}
	in, err := store.ReadIntake(ctx, tx, l.stream.Name, keys(l.queue[:candidates]))
	if err != nil {
		return 0, err
	}
	if in.CancelledAgo != nil && *in.CancelledAgo < time.Since(l.started).Seconds() && !l.watching() {
		return 0, engine.ErrCancelled
	}
	if l.intake, l.connected = in, true; l.filtered {
		return candidates, nil
	}
	l.filtered = true
	var loaded []inbox.File
	l.queue = slices.DeleteFunc(l.queue, func(f inbox.File) bool {
		if l.inLedger(f) {
			loaded = append(loaded, f)
		}
		return l.inLedger(f)
	})
	if l.planning() {
		return len(l.queue), nil
	}
	return len(l.queue), l.archive(loaded)
}

// inLedger reports whether the ledger has this very version of a file.
func (l *loader) inLedger(f inbox.File) bool {
	return !l.fileNamed() && l.intake.Ledger[f.Key()].Stamp == f.Stamp
}

// archive moves files that the ledger has to the archive or, without one, leaves them out of later listings.
func (l *loader) archive(files []inbox.File) error {
	for _, f := range files {
		if l.stream.Source.Archive == "" {
			l.done[f.Name] = f.Stamp
		} else if _, err := l.dir.Move(f, l.stream.Source.Archive); err != nil {
			return fmt.Errorf("%w; it is loaded, and will not be loaded again", err)
		}
	}
	return nil
}

// expireLedger applies the stream's retain to its ledger, at most once a minute for a long retention.
func (l *loader) expireLedger(ctx context.Context, tx *session.Tx) error {
	retain := l.stream.Retain
	if retain == 0 || time.Since(l.expired) <= min(retain/10, time.Minute) {
		return nil
	}
	l.expired = time.Now()
	stored, err := store.FindStream(ctx, tx, l.stream.Name)
	if err != nil {
		return err
	}
	return store.Expire(ctx, tx, stored, retain, l.dir.Lacks)
}
