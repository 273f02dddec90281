package couplet

import (
	"context"
	"os"
	"slices"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/store"
)

// Client works on the streams of one configuration. It is safe for concurrent use.
type Client struct {
	file    *config.File
	options Options
	pool    *session.Pool
}

// Format is the version of the couplet schema that this build writes. It opens any earlier one, and refuses a later.
const Format = store.Format

// spareConnections are for watches and for the console, while every worker of the service is busy.
const spareConnections = 12

// Open reads a configuration file. It connects when a method first needs the database.
func Open(path string, opts Options) (*Client, error) {
	file, err := config.Load(path, config.Vars{Given: opts.Vars, File: opts.VarsFile, Env: os.LookupEnv})
	if err != nil {
		return nil, err
	}
	if opts.Stdin == nil {
		opts.Stdin = os.Stdin
	}
	c := &Client{file: file, options: opts}
	if c.pool, err = session.NewPool(file.Database, file.Serve.Workers+spareConnections); err != nil {
		return nil, c.explain(config.Errorf(0, "%v", err))
	}
	return c, nil
}

// Close ends the client's connections.
func (c *Client) Close() { c.pool.Close() }

// Install creates the couplet schema, or brings it up to date. Any method that needs that does it by itself.
func (c *Client) Install(ctx context.Context) error {
	return c.write(ctx, func(*session.Tx) error { return nil })
}

// Streams names the streams in the order of the file, but with each behind those that it is to run after.
func (c *Client) Streams() []string { return slices.Clone(c.file.Order) }

// stream finds a stream, and checks that it has the couples that are named.
func (c *Client) stream(name string, couples ...string) (*config.Stream, error) {
	s := c.file.Stream(name)
	if s == nil {
		return nil, config.Errorf(0, "there is no stream %q%s", name, names.DidYouMean(name, c.Streams()))
	}
	known := make([]string, len(s.Couples))
	for i, couple := range s.Couples {
		known[i] = couple.Name
	}
	for _, couple := range couples {
		if s.Couple(couple) == nil {
			return nil, config.Errorf(0, "the stream %s has no couple %q%s", name, couple, names.DidYouMean(couple, known))
		}
	}
	return s, nil
}

// begin opens a transaction in which the couplet schema is up to date. One that is to
// be committed gets a schema that was committed first, so that even a failure has a history to go in.
func (c *Client) begin(ctx context.Context, lasting bool) (*session.Tx, error) {
	tx, err := c.pool.Begin(ctx)
	if err != nil {
		return nil, err
	}
	installed, err := store.Install(ctx, tx)
	if err == nil && installed && lasting {
		if err = tx.Commit(ctx); err == nil {
			return c.pool.Begin(ctx)
		}
	}
	if err != nil {
		tx.End(ctx)
		return nil, err
	}
	return tx, nil
}

// read calls fn in a transaction that is rolled back, unless Couplet has never run on the database.
func (c *Client) read(ctx context.Context, fn func(*session.Tx) error) error {
	tx, err := c.pool.Begin(ctx)
	if err != nil {
		return c.explain(err)
	}
	defer tx.End(ctx)
	installed, err := store.Installed(ctx, tx)
	if err == nil && installed {
		if _, err = store.Install(ctx, tx); err == nil {
			err = fn(tx)
		}
	}
	return c.explain(err)
}

// write calls fn in a transaction that is committed if fn succeeds.
func (c *Client) write(ctx context.Context, fn func(*session.Tx) error) error {
	tx, err := c.begin(ctx, true)
	if err != nil {
		return c.explain(err)
	}
	defer tx.End(ctx)
	var trace session.Trace
	if err = fn(tx); err == nil {
		err = tx.QueryRow(ctx, "SELECT pg_current_xact_id()::text").Scan(&trace.XID)
	}
	if err == nil {
		_, err = tx.CommitKnown(ctx, trace)
	}
	return c.explain(err)
}
