// Package directory loads the files that arrive in a directory, in order and each once.
//
// A scan lists the directory, and takes the files through as many transactions as they need. The files of one
// transaction are a batch, and the ledger, which commits with them, says which files are loaded.
// [Run] scans once, [Watch] keeps scanning, and [Plan] takes every waiting file through one batch that is rolled back.
package directory

import (
	"context"
	"os"
	"path/filepath"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/engine"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/read/inbox"
	"github.com/couplet-db/couplet/types"
)

// Engine is what this package needs of an [engine.Engine].
type Engine interface {
	// RunBatch calls fill in a transaction that holds the stream's lock. It does not record a failure.
	RunBatch(ctx context.Context, req engine.Request, previous *engine.PreparedStream, fill func(context.Context, *engine.Batch) error) (*types.Report, error)
	// FailureReport turns an error into a report, and RecordFailure adds that to the history.
	FailureReport(ctx context.Context, started *types.Report, err error) (*types.Report, error)
	RecordFailure(ctx context.Context, report *types.Report, cause error)
	// Read calls fn in a transaction that is rolled back, unless Couplet has never run on the database.
	Read(ctx context.Context, fn func(*session.Tx) error) error
}

// Scans reports whether a request takes its files from the stream's directory.
// That includes a file there that the request names: it must go in the ledger, or the next scan would load it again.
func Scans(req engine.Request) bool {
	src, opts := req.Stream.Source, req.Options
	if src.Kind != config.Directory || opts.CoupleOnly {
		return false
	}
	if opts.File == "" {
		return true
	}
	named, err := os.Stat(opts.File)
	parent, _ := os.Stat(filepath.Dir(opts.File))
	directory, _ := os.Stat(src.Directory)
	return err == nil && named.Mode().IsRegular() && os.SameFile(parent, directory)
}

func inboxOf(src config.Source) *inbox.Dir {
	return &inbox.Dir{Path: src.Directory, Pattern: src.Pattern, Marker: src.DoneMarker, Settle: src.Settle, ByTime: src.Order == "mtime"}
}

func keys(files []inbox.File) []string {
	list := make([]string, len(files))
	for i, f := range files {
		list[i] = f.Key()
	}
	return list
}
