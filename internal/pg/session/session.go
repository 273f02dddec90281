// Package session connects to the database and opens the transactions that Couplet works in.
//
// Nothing outlives a transaction, neither a setting, a lock nor a prepared statement,
// so the connection may go through a pooler in transaction mode.
package session

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgxpool"
)

// cancelTimeout is how long the server has to answer a cancellation or a rollback.
const cancelTimeout = 10 * time.Second

// ErrInvalidURL does not quote the connection string, which may hold a password.
var ErrInvalidURL = errors.New("database is not a valid connection string; write it like postgres://user:password@host:5432/name")

// Pool is a set of connections, made when they are first needed.
type Pool struct {
	pool *pgxpool.Pool
	// Side is for single statements about a running transaction, such as its progress. They must not wait for a free connection of the main pool.
	Side *pgxpool.Pool
}

// NewPool does not connect yet. It allows at least size transactions at once, unless the URL has pool_max_conns.
func NewPool(url string, size int) (*Pool, error) {
	side, err := Connections(url)
	if err != nil {
		return nil, err
	}
	cfg := side.Config()
	if !strings.Contains(url, "pool_max_conns") {
		cfg.MaxConns = max(cfg.MaxConns, int32(size))
	}
	cfg.ConnConfig.BuildContextWatcherHandler = func(c *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: c, DeadlineDelay: cancelTimeout}
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), cfg)
	return &Pool{pool, side}, err
}

// Connections is a bare pool with Couplet's connection settings. A cancellation drops the connection, and waits for nothing.
func Connections(url string) (*pgxpool.Pool, error) {
	cfg, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, configError(err)
	}
	// Close idle connections early, since a session keeps the buffers of its largest run.
	cfg.MaxConnIdleTime = min(cfg.MaxConnIdleTime, time.Minute)
	conn := cfg.ConnConfig
	conn.DefaultQueryExecMode = pgx.QueryExecModeExec
	conn.RuntimeParams["client_encoding"] = "UTF8"
	// PGTZ is the process's zone, which must not decide what a time means.
	delete(conn.RuntimeParams, "timezone")
	if conn.RuntimeParams["application_name"] == "" {
		conn.RuntimeParams["application_name"] = "couplet"
	}
	pool, err := pgxpool.NewWithConfig(context.Background(), cfg)
	if err != nil {
		return nil, ErrInvalidURL
	}
	return pool, nil
}

// configError passes on pgx's reason only if a certificate or service file is at fault: any other may quote the password.
// ParseConfigError has no code, and does not always wrap the file's error, so only its text tells these cases apart.
func configError(err error) error {
	if parse, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		parse.ConnString = ""
		_, reason, _ := strings.Cut(parse.Error(), ": ")
		if strings.HasPrefix(reason, "failed to configure TLS") || strings.HasPrefix(reason, "failed to read service") {
			return errors.New("database: " + reason)
		}
	}
	return ErrInvalidURL
}

// Close ends the connections.
func (p *Pool) Close() {
	p.pool.Close()
	p.Side.Close()
}

// Tx is a transaction with Couplet's settings.
type Tx struct {
	pgx.Tx
	pool *Pool
	// SearchPath is the user's path, between pg_catalog and pg_temp so that nothing can shadow a built-in name.
	SearchPath string
	// Schema is where the user's path would create a table.
	Schema string
	// Timezone is the database's, whatever the role or the connection sets. TimezoneInferred is set where that
	// setting hides the server's zone, and log_timezone stands for it.
	Timezone         string
	TimezoneInferred bool
	// PID is the backend's process ID. Behind a pooler, the connection's own PID is a different one.
	PID int32
}

// settings lifts the role's limits on time, since a run waits for its source inside its transaction. PostgreSQL 17 added transaction_timeout.
const settings = `
SELECT pg_catalog.set_config('search_path', pg_catalog.concat_ws(', ', 'pg_catalog', path, 'pg_temp'), true),
       COALESCE(schema, 'public'),
       pg_catalog.set_config('timezone', COALESCE(zone, pg_catalog.current_setting(CASE WHEN hidden THEN 'log_timezone' ELSE 'timezone' END)), true), hidden,
       pg_catalog.current_setting('server_version_num')::pg_catalog.int4, pg_catalog.pg_backend_pid(),
       pg_catalog.concat(
           pg_catalog.set_config('datestyle', 'ISO, YMD', true), pg_catalog.set_config('intervalstyle', 'postgres', true),
           pg_catalog.set_config('extra_float_digits', '1', true), pg_catalog.set_config('standard_conforming_strings', 'on', true),
           pg_catalog.set_config('jit', 'off', true), pg_catalog.set_config('work_mem', '256MB', true),
           pg_catalog.set_config('row_security', 'off', true),
           pg_catalog.set_config('statement_timeout', '0', true), pg_catalog.set_config('idle_in_transaction_session_timeout', '0', true),
           CASE WHEN pg_catalog.current_setting('transaction_timeout', true) IS NOT NULL THEN pg_catalog.set_config('transaction_timeout', '0', true) END,
           CASE WHEN pg_catalog.current_setting('lock_timeout') OPERATOR(pg_catalog.=) '0' THEN pg_catalog.set_config('lock_timeout', '5min', true) END)
FROM (SELECT pg_catalog.string_agg(pg_catalog.quote_ident(s), ', ') AS path, pg_catalog.current_schema() AS schema
      FROM pg_catalog.unnest(pg_catalog.current_schemas(false)) s
      WHERE s OPERATOR(pg_catalog.!~) '^pg_(catalog$|temp)') p, (` + databaseZone + `) z`

// databaseZone reads pg_settings, which is slow, only where it makes a difference. OFFSET keeps each part from being evaluated twice.
const databaseZone = `
SELECT zone, CASE WHEN zone IS NOT NULL OR pg_catalog.current_setting('timezone') OPERATOR(pg_catalog.=) pg_catalog.current_setting('log_timezone') THEN false
                  ELSE (SELECT source OPERATOR(pg_catalog.=) ANY ('{user,database user,client,session}')
                        FROM pg_catalog.pg_settings WHERE name OPERATOR(pg_catalog.=) 'TimeZone') END AS hidden
FROM (SELECT (SELECT pg_catalog.substr(setting, 10) FROM pg_catalog.pg_db_role_setting, pg_catalog.unnest(setconfig) setting
              WHERE setrole OPERATOR(pg_catalog.=) 0 AND setting OPERATOR(pg_catalog.~*) '^timezone='
                AND (setdatabase OPERATOR(pg_catalog.=) 0 OR setdatabase OPERATOR(pg_catalog.=)
                     (SELECT oid FROM pg_catalog.pg_database WHERE datname OPERATOR(pg_catalog.=) pg_catalog.current_database()))
              ORDER BY setdatabase DESC LIMIT 1) AS zone OFFSET 0) d
OFFSET 0`

// Begin opens a transaction. Each of its statements sees what was committed before it, which the merge relies on.
func (p *Pool) Begin(ctx context.Context) (*Tx, error) {
	tx, err := p.pool.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.ReadCommitted})
	if err != nil {
		return nil, err
	}
	t := &Tx{Tx: tx, pool: p}
	var version int
	err = tx.QueryRow(ctx, settings).Scan(&t.SearchPath, &t.Schema, &t.Timezone, &t.TimezoneInferred, &version, &t.PID, nil)
	if err == nil && version < 150000 {
		err = fmt.Errorf("the server runs PostgreSQL %d, and Couplet needs 15 or later", version/10000)
	}
	if err != nil {
		t.End(ctx)
		return nil, err
	}
	return t, nil
}

// End rolls back unless the transaction has committed. It does so even if ctx was cancelled.
func (t *Tx) End(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelTimeout)
	defer cancel()
	_ = t.Rollback(ctx) // The server rolls back a connection that is lost.
}

// Try runs fn under a savepoint, so that the transaction survives if fn fails. With rollBack, it rolls back even if fn succeeds.
func Try(ctx context.Context, tx pgx.Tx, rollBack bool, fn func() error) error {
	if _, err := tx.Exec(ctx, "SAVEPOINT try"); err != nil {
		return err
	}
	failure := fn()
	end := "RELEASE try"
	if failure != nil || rollBack {
		end = "ROLLBACK TO try; RELEASE try"
	}
	if _, err := tx.Exec(ctx, end); err != nil && failure == nil {
		return err
	}
	return failure
}
