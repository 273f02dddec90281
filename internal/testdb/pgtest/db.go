package pgtest

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/localdb/localpg"
)

// T is what a database needs of its test. Both *testing.T and *rapid.T have it.
type T interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
}

// DB is one test's database. Its methods fail the test on any error.
// Exec, Rows and Value take turns on one superuser connection.
type DB struct {
	// URL connects as the superuser.
	URL string

	t      T
	server *localpg.Server
	name   string
	mu     sync.Mutex
	conn   *pgx.Conn
}

var databases atomic.Int64

// New creates an empty database, which is dropped when the test ends.
func New(t T) *DB {
	t.Helper()
	return NewOn(t, Server(t))
}

// NewOn is [New] on a server from [OwnServer].
func NewOn(t T, server *localpg.Server) *DB {
	t.Helper()
	db := &DB{t: t, server: server, name: fmt.Sprintf("test_%d", databases.Add(1))}
	db.URL = db.URLFor(localpg.Superuser)
	db.administer("CREATE DATABASE " + db.name)
	if server == Server(t) { // Another server goes whole, and may have a replication slot that forbids this.
		t.Cleanup(func() { db.administer("DROP DATABASE " + db.name + " WITH (FORCE)") })
	}
	db.conn = db.Connect()
	return db
}

// URLFor connects as a role that the test has created with LOGIN.
func (db *DB) URLFor(role string) string {
	db.t.Helper()
	return db.server.URL(role, db.name)
}

// Connect opens another superuser connection, which is closed when the test ends.
func (db *DB) Connect() *pgx.Conn {
	db.t.Helper()
	conn, err := pgx.Connect(context.Background(), db.URL)
	db.check(err, "connect")
	db.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// Exec runs a statement or, where there are no arguments, any number of them.
func (db *DB) Exec(sql string, args ...any) {
	db.t.Helper()
	db.mu.Lock()
	defer db.mu.Unlock()
	_, err := db.conn.Exec(context.Background(), sql, uncached(args)...)
	db.check(err, sql)
}

// Rows returns each row of a query as psql spells its values, joined with "|". NULL is "NULL".
func (db *DB) Rows(sql string, args ...any) []string {
	db.t.Helper()
	db.mu.Lock()
	defer db.mu.Unlock()
	rows, err := db.conn.Query(context.Background(), sql, uncached(args)...)
	db.check(err, sql)
	lines, err := pgx.AppendRows([]string(nil), rows, func(row pgx.CollectableRow) (string, error) {
		var cells []string
		for _, value := range row.RawValues() {
			if value == nil {
				value = []byte("NULL")
			}
			cells = append(cells, string(value))
		}
		return strings.Join(cells, "|"), nil
	})
	db.check(err, sql)
	return lines
}

// Value returns the only row of a query, as [DB.Rows] does.
func (db *DB) Value(sql string, args ...any) string {
	db.t.Helper()
	rows := db.Rows(sql, args...)
	if len(rows) != 1 {
		db.t.Fatalf("got %d rows, want one, from: %s", len(rows), sql)
	}
	return rows[0]
}

// WaitForLock returns once some session in this database is waiting for a lock.
func (db *DB) WaitForLock() {
	db.t.Helper()
	// Unlike the wait event, pg_blocking_pids clears as soon as the lock is granted.
	db.administer(`SET statement_timeout = '1min'`, `DO $$ BEGIN
		WHILE NOT EXISTS (
			SELECT FROM pg_stat_activity WHERE datname = '`+db.name+`' AND pg_blocking_pids(pid) <> '{}'
		) LOOP
			PERFORM pg_sleep(0.002), pg_stat_clear_snapshot();
		END LOOP;
	END $$`)
}

// Await returns once a condition in SQL holds. Its tables need not exist yet.
func (db *DB) Await(condition string) {
	db.t.Helper()
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, db.URL)
	db.check(err, "connect")
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, "SET statement_timeout = '90s'")
	db.check(err, "SET")
	_, err = conn.Exec(ctx, `DO $await$ BEGIN LOOP
		BEGIN
			EXIT WHEN (`+condition+`);
		EXCEPTION WHEN undefined_table OR invalid_schema_name THEN NULL;
		END;
		COMMIT;
		PERFORM pg_sleep(0.01);
	END LOOP; END $await$`)
	db.check(err, "waiting for "+condition)
}

// administer runs statements from outside the test's database.
func (db *DB) administer(statements ...string) {
	db.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, db.server.URL(localpg.Superuser, "postgres"))
	db.check(err, "connect")
	defer conn.Close(ctx)
	for _, sql := range statements {
		_, err = conn.Exec(ctx, sql)
		db.check(err, sql)
	}
}

func (db *DB) check(err error, doing string) {
	db.t.Helper()
	if err != nil {
		db.t.Fatalf("%v\nin: %s", err, doing)
	}
}

// uncached asks for results as text and keeps no prepared statement, which a change of schema would spoil.
func uncached(args []any) []any {
	return append([]any{pgx.QueryExecModeExec}, args...)
}
