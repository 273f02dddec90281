package engine

import (
	"context"

	"github.com/couplet-db/couplet/internal/merge/install"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/store"
)

// Install creates the couplet schema, or brings it up to date.
func (e *Engine) Install(ctx context.Context) error {
	return e.write(ctx, func(*session.Tx) error { return nil })
}

// begin opens a transaction in which the couplet schema is up to date. One that is to
// be committed gets a schema that was committed first, so that even a failure has a history to go in.
func (e *Engine) begin(ctx context.Context, willCommit bool) (*session.Tx, error) {
	tx, err := e.pool.Begin(ctx)
	if err != nil {
		return nil, err
	}
	installed, err := install.Schema(ctx, tx)
	if err == nil && installed && willCommit {
		if err = tx.Commit(ctx); err == nil {
			return e.pool.Begin(ctx)
		}
	}
	if err != nil {
		tx.End(ctx)
		return nil, err
	}
	return tx, nil
}

// Read calls fn in a transaction that is rolled back, unless Couplet has never run on the database.
func (e *Engine) Read(ctx context.Context, fn func(*session.Tx) error) error {
	tx, err := e.pool.Begin(ctx)
	if err != nil {
		return e.explain(err)
	}
	defer tx.End(ctx)
	installed, err := store.Installed(ctx, tx)
	if err == nil && installed {
		if _, err = install.Schema(ctx, tx); err == nil {
			err = fn(tx)
		}
	}
	return e.explain(err)
}

// write calls fn in a transaction that is committed if fn succeeds.
func (e *Engine) write(ctx context.Context, fn func(*session.Tx) error) error {
	tx, err := e.begin(ctx, true)
	if err != nil {
		return e.explain(err)
	}
	defer tx.End(ctx)
	var ref session.TxRef
	if err = fn(tx); err == nil {
		err = tx.QueryRow(ctx, "SELECT pg_current_xact_id()::text").Scan(&ref.XID)
	}
	if err == nil {
		_, err = tx.CommitAndVerify(ctx, ref)
	}
	return e.explain(err)
}
