package engine

import (
	"context"

	"github.com/couplet-db/couplet/internal/merge/install"
	"github.com/couplet-db/couplet/internal/pg/session"
)

// Rename carries the stored state of a stream, or of a STREAM.COUPLE, over to a new name.
func (e *Engine) Rename(ctx context.Context, from, to string) error {
	return e.write(ctx, func(tx *session.Tx) error {
		if err := install.Rename(ctx, tx, from, to); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, `WITH dropped_alerts AS (DELETE FROM couplet.alerts WHERE stream = $1) UPDATE couplet.controls SET stream = $2
			WHERE stream = $1 AND NOT EXISTS (SELECT FROM couplet.controls WHERE stream = $2)`, from, to)
		return err
	})
}

// Forget drops the stored state of a stream, or of a STREAM.COUPLE.
func (e *Engine) Forget(ctx context.Context, name string, discard bool) error {
	return e.write(ctx, func(tx *session.Tx) error { return install.Forget(ctx, tx, name, discard) })
}

// Uninstall removes Couplet from the database, without first installing it where it is absent.
func (e *Engine) Uninstall(ctx context.Context, discard bool) error {
	var installed bool
	if err := e.Read(ctx, func(*session.Tx) error { installed = true; return nil }); err != nil || !installed {
		return err
	}
	return e.write(ctx, func(tx *session.Tx) error { return install.Uninstall(ctx, tx, discard) })
}
