// Package writers tells whether a file is still being written, and waits until it is not.
package writers

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/couplet-db/couplet/source"
)

const (
	// Settle is how long a file must be left alone where nothing else says that it is complete.
	Settle = 2 * time.Second
	// MaxWait is how long Await waits.
	MaxWait = time.Minute
	// Poll is how often to look again, since nothing portable says when a file is closed.
	Poll = 100 * time.Millisecond
)

// ErrWriting ends a wait of MaxWait.
var ErrWriting = source.Unavailable(errors.New(
	"it is still being written, or held open for writing, after a wait of one minute; run again once its writer has closed it"))

// Has reports whether a process is known to have the file open for writing.
func Has(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	writing, _ := Probe(f)
	return writing
}

// Await calls complete until it returns true or fails, for at most MaxWait.
func Await(ctx context.Context, complete func() (bool, error)) error {
	for deadline := time.Now().Add(MaxWait); ; {
		if ok, err := complete(); ok || err != nil {
			return err
		}
		if time.Now().After(deadline) {
			return ErrWriting
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(Poll):
		}
	}
}

// Watch follows one file from look to look, where nothing tells whether it has a writer.
type Watch struct {
	last    fs.FileInfo
	written time.Time
}

// Settled takes another look, and reports whether the file has been unchanged for Settle.
func (w *Watch) Settled(info fs.FileInfo) bool {
	if w.last == nil || !SameVersion(w.last, info) {
		// The file may be dated by a clock that is ahead of ours, or behind it.
		if w.written = time.Now(); w.last == nil && info.ModTime().Before(w.written) {
			w.written = info.ModTime()
		}
	}
	w.last = info
	return time.Since(w.written) >= Settle
}

// SameVersion reports whether a file shows no change between two looks.
func SameVersion(a, b fs.FileInfo) bool {
	return a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
