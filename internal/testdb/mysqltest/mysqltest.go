// Package mysqltest gives each test a database of its own on a private MariaDB, or on the server that COUPLET_MYSQL_BIN names.
// The server starts on first use, and goes when the test program does.
package mysqltest

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/couplet-db/couplet/internal/localdb/localmysql"
)

var (
	// The server's zone is neither UTC nor likely to be the client's.
	start = sync.OnceValues(func() (*localmysql.Server, error) {
		return localmysql.Start(context.Background(), "--default-time-zone=+05:45")
	})
	databases atomic.Int64
)

// DB is one test's database.
type DB struct {
	// Name is the database's, and URL reaches it as the superuser.
	Name, URL string
	Server    *localmysql.Server
	Pool      *sql.DB
	t         testing.TB
}

// New creates a database and runs the statements in it.
func New(t testing.TB, statements string) *DB {
	t.Helper()
	db := &DB{Name: fmt.Sprint("source_", databases.Add(1)), t: t}
	var err error
	db.Server, err = start()
	db.must(err)
	db.URL = db.Server.URL(url.User(localmysql.Superuser), db.Name)
	admin, err := db.Server.Open("")
	db.must(err)
	defer admin.Close()
	_, err = admin.Exec("CREATE DATABASE " + db.Name)
	db.must(err)
	db.Pool, err = db.Server.Open(db.Name)
	db.must(err)
	t.Cleanup(func() { db.Pool.Close() })
	db.Exec(statements)
	return db
}

// Numbers is a table, to follow FROM, whose column seq has the numbers from 1 to 10 to the power of digits.
func Numbers(digits int) string {
	const digit = "(SELECT 0 AS d UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 " +
		"UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)"
	sum, tables := "0", make([]string, digits)
	for i := range tables {
		sum, tables[i] = fmt.Sprintf("(%s) * 10 + d%d.d", sum, i), fmt.Sprintf("%s d%d", digit, i)
	}
	return fmt.Sprintf("(SELECT 1 + %s AS seq FROM %s) numbers", sum, strings.Join(tables, ", "))
}

// User creates an account that may read the database, and returns its URL. The options are those of CREATE USER.
func (db *DB) User(user *url.Userinfo, options string) string {
	db.t.Helper()
	password, _ := user.Password()
	db.Exec(fmt.Sprintf("DROP USER IF EXISTS %[1]s; CREATE USER %[1]s IDENTIFIED BY ? %[2]s; GRANT SELECT ON %[3]s.* TO %[1]s",
		user.Username()+"@localhost", options, db.Name), password)
	return db.Server.URL(user, db.Name)
}

// Exec runs statements.
func (db *DB) Exec(statements string, args ...any) {
	db.t.Helper()
	_, err := db.Pool.Exec(statements, args...)
	db.must(err)
}

// Await returns the value of a query once it has a row. The server has no way to signal what its sessions do.
func (db *DB) Await(query string, args ...any) (value string) {
	db.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	for {
		if err := db.Pool.QueryRowContext(ctx, query, args...).Scan(&value); err != sql.ErrNoRows { //nolint:errorlint // Scan does not wrap it.
			db.must(err)
			return value
		}
		<-time.After(2 * time.Millisecond)
	}
}

func (db *DB) must(err error) {
	db.t.Helper()
	if err != nil {
		db.t.Fatal(err)
	}
}
