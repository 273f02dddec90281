package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/source"
)

// grace is how long the server has to take a cancellation or a goodbye.
const grace = 5 * time.Second

var errClosed = errors.New("the source was closed")

// begin fixes how values are spelled, for the transaction alone, since a pooler may be in between. It lifts the role's limits on time,
// since a reader goes no faster than the load. It takes no snapshot.
func (c *conn) begin() string {
	sql := `BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY;
SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0;
SET LOCAL datestyle = ISO; SET LOCAL intervalstyle = postgres; SET LOCAL extra_float_digits = 3;
SET LOCAL bytea_output = hex; SET LOCAL jit = off; SET LOCAL synchronize_seqscans = off;`
	var major int
	if _, _ = fmt.Sscanf(c.PgConn().ParameterStatus("server_version"), "%d", &major); major >= 17 {
		sql += " SET LOCAL transaction_timeout = 0;"
	}
	return sql
}

// A conn lasts no longer than the context that it was made with. That holds even while nobody is
// reading from it, which the driver's own handling of contexts does not cover.
type conn struct {
	*pgx.Conn
	// quiet is for the driver's calls. It is never cancelled.
	quiet, ctx context.Context
	ending     sync.Once
}

func (b *backend) connect(ctx context.Context) (*conn, error) {
	raw, err := pgx.ConnectConfig(ctx, b.config)
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: raw, quiet: context.WithoutCancel(ctx), ctx: ctx}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		c.finish()
		return nil, errClosed
	}
	b.conns = append(b.conns, c)
	context.AfterFunc(ctx, c.abort)
	return c, nil
}

// abort may be called while the connection is in use. A busy server heeds the cancellation,
// and one that is waiting to send heeds the closed socket.
func (c *conn) abort() {
	c.ending.Do(func() {
		ctx, cancel := context.WithTimeout(c.quiet, grace)
		defer cancel()
		_ = c.PgConn().CancelRequest(ctx)
		_ = c.PgConn().Conn().Close()
	})
}

// finish ends a connection that is idle.
func (c *conn) finish() {
	c.ending.Do(func() {
		ctx, cancel := context.WithTimeout(c.quiet, grace)
		defer cancel()
		_ = c.exec(ctx, "ROLLBACK")
		_ = c.Close(ctx)
	})
}

func (c *conn) exec(ctx context.Context, sql string) error {
	return c.PgConn().Exec(ctx, sql).Close()
}

// preferCancellation puts a cancellation in place of the error that it caused.
func (c *conn) preferCancellation(err error) error {
	if err != nil && c.ctx.Err() != nil {
		return c.ctx.Err()
	} else if err != nil && c.IsClosed() {
		return source.Unavailable(err)
	}
	return err
}
