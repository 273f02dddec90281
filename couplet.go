package couplet

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/connect"
	"github.com/couplet-db/couplet/internal/directory"
	"github.com/couplet-db/couplet/internal/engine"
	"github.com/couplet-db/couplet/internal/store"
)

// Client works on the streams of one configuration. It is safe for concurrent use.
type Client struct {
	file   *config.File
	engine *engine.Engine
}

// Format is the version of the couplet schema that this build writes. It opens any earlier one, and refuses a later.
const Format = store.Format

// Open reads a configuration file. It connects when a method first needs the database.
func Open(path string, opts Options) (*Client, error) {
	file, err := config.Load(path, config.Vars{Given: opts.Vars, File: opts.VarsFile, Env: os.LookupEnv, Environ: os.Environ()})
	if err != nil {
		return nil, err
	}
	e, err := engine.New(file, connect.Sources{Stdin: opts.Stdin, Connectors: opts.Connectors, Mask: file.Mask})
	if err != nil {
		return nil, err
	}
	return &Client{file: file, engine: e}, nil
}

// Close ends the client's connections.
func (c *Client) Close() { c.engine.Close() }

// Streams names the streams in the order of the file, but with each behind those that it is to run after.
func (c *Client) Streams() []string { return slices.Clone(c.file.Order) }

// After names the streams that must succeed before a stream runs. [Client.Run] leaves that to its caller.
func (c *Client) After(stream string) []string {
	if s := c.file.Stream(stream); s != nil {
		return slices.Clone(s.After)
	}
	return nil
}

// Run refreshes a stream and runs its couples, in one transaction.
//
// A run that fails or is cancelled changes nothing, is recorded in the history,
// and returns its report with the error. The report is nil only if the run never began.
//
// A directory stream is listed once, and its files are loaded in as many transactions as its protocol takes.
// The report is their sum. After a failure it counts the files before the one at fault, which stay loaded.
func (c *Client) Run(ctx context.Context, stream string, opts RunOptions) (*Report, error) {
	req, err := c.engine.NewRequest(engine.CommandRun, stream, opts)
	if err != nil {
		return nil, err
	}
	if directory.Scans(req) {
		return directory.Run(ctx, c.engine, req)
	}
	return c.engine.Run(ctx, req)
}

// Plan does what Run does, passes each change to each, and rolls back.
// A guard that would stop the run is listed in the report, and does not end the plan.
func (c *Client) Plan(ctx context.Context, stream string, opts RunOptions, each func(Change) error) (*Report, error) {
	req, err := c.engine.NewRequest(engine.CommandPlan, stream, opts)
	if err != nil {
		return nil, err
	}
	if req.OnChange = each; directory.Scans(req) {
		return directory.Plan(ctx, c.engine, req)
	}
	return c.engine.Run(ctx, req)
}

// Watch keeps loading a directory stream. It returns nil when opts.Until passes or ctx is cancelled,
// having finished or rolled back the current batch.
//
// It outlasts bad files and a lost database, and reports them as events. An error is for
// what waiting cannot correct: a wrong configuration, or a directory or login that never worked.
func (c *Client) Watch(ctx context.Context, stream string, opts WatchOptions) error {
	if err := c.engine.RequireDirectory(stream); err != nil {
		return err
	}
	req, err := c.engine.NewRequest(engine.CommandWatch, stream, RunOptions{})
	if err != nil {
		return err
	}
	return directory.Watch(ctx, c.engine, req, opts)
}

// Reads reports whether a local path is the source of a stream, or lies in the directory that is. A program that writes there would harm the stream.
func (c *Client) Reads(path string) bool {
	same := func(a, b string) bool {
		one, _ := os.Stat(a)
		other, _ := os.Stat(b)
		return os.SameFile(one, other)
	}
	return slices.ContainsFunc(c.file.Streams, func(s *config.Stream) bool {
		return same(s.Source.File, path) || same(s.Source.Directory, filepath.Dir(path)) || s.Source.Kind == config.SQLite && same(s.Source.URL, path)
	})
}
