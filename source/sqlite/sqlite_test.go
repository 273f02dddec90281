package sqlite_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/database"
	"github.com/couplet-db/couplet/source/sourcetest"
	"github.com/couplet-db/couplet/source/sqlite"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// create returns a new file and its application's connection.
func create(t *testing.T, statements string) (string, *sqlite3.Conn) {
	path := filepath.Join(t.TempDir(), "a?b#c.db")
	conn, err := sqlite3.OpenFlags(path, 0)
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	must(t, conn.Exec("PRAGMA synchronous = off; PRAGMA journal_mode = wal; "+statements))
	return path, conn
}

func TestConformance(t *testing.T) {
	for name, opts := range map[string]database.Options{
		"table":   {Table: "t"},
		"query":   {Query: "SELECT * FROM t"},
		"time":    {Query: "SELECT * FROM t", Cursor: "changed"},
		"number":  {Table: "main.t", Cursor: "version"},
		"updates": {Query: "SELECT * FROM t; ", UpdatesQuery: "SELECT * FROM t WHERE changed >= ? -- since"},
	} {
		t.Run(name, func(t *testing.T) {
			sourcetest.Run(t, sourcetest.Fixture{New: func(t *testing.T, rows []sourcetest.Row) sourcetest.Upstream {
				path, conn := create(t, "CREATE TABLE t (id integer PRIMARY KEY, name text, note text, changed datetime, version int)")
				version := 0
				change := func(rows []sourcetest.Row) {
					stmt, _, err := conn.Prepare("REPLACE INTO t VALUES (?, ?, ?, datetime(), ?)")
					must(t, errors.Join(err, conn.Exec("BEGIN")))
					version++
					for _, row := range rows {
						must(t, errors.Join(stmt.BindInt64(1, row.ID), stmt.BindText(2, row.Name), stmt.BindNull(3), stmt.BindInt(4, version)))
						if row.Note != nil {
							must(t, stmt.BindText(3, *row.Note))
						}
						must(t, stmt.Exec())
					}
					must(t, errors.Join(stmt.Close(), conn.Exec("COMMIT")))
				}
				change(rows)
				up := sourcetest.Upstream{Open: func(ctx context.Context) (source.DataSet, error) { return sqlite.Open(ctx, path, opts) }}
				if opts.Cursor != "" || opts.UpdatesQuery != "" {
					up.Change = change
				}
				return up
			}})
		})
	}
}

func TestWhatCannotBeOpened(t *testing.T) {
	path, _ := create(t, "CREATE TABLE t (n)")
	missing, text := path+".missing", path+".txt"
	must(t, os.WriteFile(text, []byte(strings.Repeat("id,name\n", 100)), 0o600))
	for _, c := range []struct{ path, query, want string }{
		{missing, "SELECT 1", "give the path"},
		{":memory:", "SELECT 1", "give the path"},
		{text, "SELECT * FROM t", "not a database"},
		{path, "SELECT * FROM u", "no such table"},
		{path, "DELETE FROM t RETURNING n", "syntax error"},
		{path, "SELECT * FROM t WHERE n > ?", "parameters"},
	} {
		if _, err := sqlite.Open(t.Context(), c.path, database.Options{Query: c.query}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v", c, err)
		}
	}
	if _, err := os.Stat(missing); err == nil {
		t.Error("the missing file was created")
	}
}

func extract(ctx context.Context, t *testing.T, path, query string) source.RecordSet {
	data, err := sqlite.Open(ctx, path, database.Options{Query: query})
	must(t, err)
	t.Cleanup(func() { must(t, data.Close()) })
	sets, err := data.Extract(ctx, source.Request{})
	must(t, err)
	return sets[0]
}

func countRest(set source.RecordSet) (n int, err error) {
	for err == nil {
		var records []source.Record
		records, err = set.Read()
		n += len(records)
	}
	return n, err
}

const counting = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n FROM c"

func TestAReadSeesOneMoment(t *testing.T) {
	path, conn := create(t, "CREATE TABLE t AS "+counting+" LIMIT 50000")
	set := extract(t.Context(), t, path, "SELECT * FROM t")
	first, err := set.Read()
	must(t, errors.Join(err, conn.Exec("DELETE FROM t")))
	if rest, err := countRest(set); !errors.Is(err, io.EOF) || len(first)+rest != 50000 {
		t.Errorf("got %d rows, then %v", len(first)+rest, err)
	}
}

func TestCancellingInterruptsAnEndlessQuery(t *testing.T) {
	path, _ := create(t, "")
	ctx, cancel := context.WithCancel(t.Context())
	set := extract(ctx, t, path, counting+" WHERE n < 5000")
	_, err := set.Read()
	cancel()
	must(t, err)
	if _, err := countRest(set); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAnErrorHalfWayIsNoEnd(t *testing.T) {
	path, _ := create(t, "")
	set := extract(t.Context(), t, path, "SELECT json(iif(n < 9000, n, '{')) FROM ("+counting+")")
	if _, err := countRest(set); errors.Is(err, io.EOF) || !strings.Contains(err.Error(), "malformed JSON") {
		t.Errorf("got %v", err)
	}
}
