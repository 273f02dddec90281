package mysql_test

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/couplet-db/couplet/internal/testdb/mysqltest"
	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/database"
	"github.com/couplet-db/couplet/source/mysql"
	"github.com/couplet-db/couplet/source/sourcetest"
)

func TestConformance(t *testing.T) {
	for name, opts := range map[string]database.Options{
		"parallel": {Table: "t", Parallel: 3},
		"table":    {Table: "t"},
		"query":    {Query: "SELECT * FROM t"},
		"cursor":   {Query: "SELECT * FROM t", Cursor: "changed"},
		"number":   {Table: "t", Cursor: "version"},
		"updates":  {Query: "SELECT * FROM t; ", UpdatesQuery: "SELECT * FROM t WHERE changed >= ? -- since"},
	} {
		t.Run(name, func(t *testing.T) {
			sourcetest.Run(t, sourcetest.Fixture{RecordSets: opts.Parallel, New: func(t *testing.T, rows []sourcetest.Row) sourcetest.Upstream {
				db := mysqltest.New(t, "CREATE TABLE t (id bigint PRIMARY KEY, name text, note text, changed timestamp DEFAULT now(), version serial)")
				change := func(rows []sourcetest.Row) {
					for chunk := range slices.Chunk(rows, 200) {
						var args []any
						for _, row := range chunk {
							args = append(args, row.ID, row.Name, row.Note)
						}
						db.Exec("REPLACE INTO t (id, name, note) VALUES "+strings.Repeat(", (?, ?, ?)", len(chunk))[1:], args...)
					}
				}
				change(rows)
				db.Exec("ANALYZE TABLE t")
				up := sourcetest.Upstream{Open: func(ctx context.Context) (source.DataSet, error) { return mysql.Open(ctx, db.URL, opts) }}
				if opts.Cursor != "" || opts.UpdatesQuery != "" {
					up.Change = change
				}
				return up
			}})
		})
	}
}

const running = "SELECT id FROM information_schema.processlist WHERE db = ? AND command = 'Execute'"

func TestCancellingKillsTheQuery(t *testing.T) {
	for _, by := range []string{"context", "Close"} {
		db := mysqltest.New(t, "DO 0")
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		// Unlike SLEEP, this never looks whether its client is still there.
		data, sets := extract(ctx, t, db.URL, database.Options{Query: "SELECT BENCHMARK(1e12, sha2(seq, 256)) AS n FROM " + mysqltest.Numbers(1)})
		failed := make(chan error)
		go func() {
			_, err := drain(sets[0], 1)
			failed <- err
		}()
		db.Await(running, db.Name)
		if by == "Close" {
			must(t, data.Close())
		} else {
			cancel()
		}
		if err := <-failed; !errors.Is(err, context.Canceled) {
			t.Errorf("after %s, got %v", by, err)
		}
		db.Await("SELECT 1 FROM dual WHERE NOT EXISTS ("+running+")", db.Name)
	}
}

func TestAQueryThatDiesHalfWayIsAnError(t *testing.T) {
	for _, kill := range []string{"KILL CONNECTION ", "KILL QUERY "} {
		db := mysqltest.New(t, "DO 0")
		_, sets := extract(t.Context(), t, db.URL, database.Options{Query: "SELECT seq FROM " + mysqltest.Numbers(8)})
		_, err := sets[0].Read()
		must(t, err)
		db.Exec(kill + db.Await(running, db.Name))
		if rows, err := drain(sets[0], 1); err == nil {
			t.Errorf("after %s, the rows ended cleanly at %d", kill, len(rows))
		}
	}
}

func TestAQueryCannotWrite(t *testing.T) {
	db := mysqltest.New(t, `CREATE TABLE t (n int);
		CREATE FUNCTION f() RETURNS int BEGIN INSERT INTO t VALUES (1); RETURN 1; END`)
	for _, query := range []string{"SELECT f()", "INSERT INTO t VALUES (1) RETURNING n", "SELECT 1; INSERT INTO t VALUES (1)"} {
		if _, err := attempt(t, db.URL, query); err == nil {
			t.Errorf("%s succeeded", query)
		}
	}
	if n := db.Await("SELECT count(*) FROM t"); n != "0" {
		t.Errorf("%s rows were written", n)
	}
}

func TestTheServersSelectLimitIsNotApplied(t *testing.T) {
	db := mysqltest.New(t, "SET sql_select_limit = DEFAULT, GLOBAL sql_select_limit = 2")
	defer db.Exec("SET GLOBAL sql_select_limit = DEFAULT")
	if rows, err := attempt(t, db.URL, "SELECT seq FROM "+mysqltest.Numbers(1)); err != nil || len(rows) != 10 {
		t.Errorf("got %v, %v", rows, err)
	}
}

func TestTheServersTimeLimitIsNotApplied(t *testing.T) {
	db := mysqltest.New(t, "DO 0")
	var address string
	if db.Server.MariaDB {
		address = db.User(url.User("hurried"), "WITH MAX_STATEMENT_TIME 1")
	} else {
		address = db.User(url.User("hurried"), "")
		db.Exec("SET GLOBAL max_execution_time = 1000")
		defer db.Exec("SET GLOBAL max_execution_time = DEFAULT")
	}
	// SLEEP gives 1 if it is interrupted.
	if rows, err := attempt(t, address, "SELECT SLEEP(0.15) + 0 * seq AS n FROM "+mysqltest.Numbers(1)); err != nil || strings.Join(rows, "") != "0000000000" {
		t.Errorf("got %v, %v", rows, err)
	}
}

func TestAddresses(t *testing.T) {
	const password = "s3cret@/?#%"
	db := mysqltest.New(t, "DO 0")
	good := db.User(url.UserPassword("reader", password), "")
	_, err := attempt(t, good, "SELECT 1")
	must(t, err)
	_, socket, _ := strings.Cut(db.URL, "?")
	for address, want := range map[string]string{
		db.Server.URL(url.UserPassword("reader", "s3cret"), db.Name): "Access denied",
		good + "-missing":                                 "connecting",
		good + "&allowAllFiles=true":                      "unknown parameter",
		good + "&ssl-mode=REQUIRED":                       "TLS",
		good + "&tls=true&allowCleartextPasswords=true":   "TLS",
		good + "&tls=maybe":                               "ssl-mode must be",
		"mysql://reader:12/s3cret@localhost/db?" + socket: "percent-encode",
		"mysql://reader:s3cret%@localhost/db?" + socket:   "percent-encode",
		"reader:s3cret@unix(/missing)/db":                 "not of the form",
	} {
		if _, err := attempt(t, address, "SELECT 1"); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v, want %q and no password", address, err, want)
		}
	}
}
