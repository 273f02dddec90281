package directory

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/read/inbox"
	"github.com/couplet-db/couplet/internal/store"
)

// unloaded lists the files that a scan would load, in order. Without a transaction, it assumes an empty ledger.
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

// Check verifies that files can be listed and moved. It returns the first waiting file, whose header stands for the rest, or "".
func Check(ctx context.Context, tx pgx.Tx, cfg *config.Stream) (first string, err error) {
	src := cfg.Source
	if first, err = firstWaiting(ctx, tx, cfg); err != nil || src.Archive == "" && src.Failed == "" {
		return first, err
	}
	for _, path := range []string{src.Directory, src.Archive, src.Failed} {
		if path != "" {
			err = errors.Join(err, inbox.Writable(path))
		}
	}
	return first, err
}

// SampleFile picks the file whose columns stand for a directory's: the first that waits, or else one that was loaded.
func SampleFile(ctx context.Context, e Engine, cfg *config.Stream) (path string, err error) {
	err = e.Read(ctx, func(tx *session.Tx) (err error) {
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

// Backlog counts the complete files that a stream has yet to load. It is 0 unless the source is a directory.
func Backlog(ctx context.Context, e Engine, cfg *config.Stream) (waiting int, err error) {
	if cfg.Source.Kind != config.Directory || cfg.Unset != nil {
		return 0, nil //nolint:nilerr // A stream that lacks a variable has no known directory.
	}
	var files []inbox.File
	var installed bool
	err = e.Read(ctx, func(tx *session.Tx) (err error) {
		installed = true
		files, err = unloaded(ctx, tx, cfg)
		return err
	})
	if err == nil && !installed {
		files, err = unloaded(ctx, nil, cfg)
	}
	for _, f := range files {
		if time.Until(f.Settled) <= 0 {
			waiting++
		}
	}
	return waiting, err
}
