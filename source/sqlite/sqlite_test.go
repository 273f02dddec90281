package sqlite_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"path/filepath"
	"testing"

	_ "github.com/ncruces/go-sqlite3/driver"

	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/database"
	"github.com/couplet-db/couplet/source/sourcetest"
	"github.com/couplet-db/couplet/source/sqlite"
)

const schema = `PRAGMA journal_mode = wal; PRAGMA synchronous = off;
	CREATE TABLE IF NOT EXISTS t (version integer PRIMARY KEY AUTOINCREMENT, id int UNIQUE, name text, note text, at DEFAULT current_timestamp)`

func TestConformance(t *testing.T) {
	for name, opts := range map[string]database.Options{
		"table":   {Table: "t"},
		"query":   {Query: "SELECT * FROM t"},
		"cursor":  {Query: "SELECT * FROM t", Cursor: "at"},
		"number":  {Table: "t", Cursor: "version"},
		"updates": {Table: "t", UpdatesQuery: "SELECT * FROM t WHERE at >= ?"},
	} {
		t.Run(name, func(t *testing.T) {
			sourcetest.Run(t, sourcetest.Fixture{New: func(t *testing.T, rows []sourcetest.Row) sourcetest.Upstream {
				path := filepath.Join(t.TempDir(), "shop.db")
				change := func(rows []sourcetest.Row) {
					text, err := json.Marshal(append([]sourcetest.Row{}, rows...))
					must(t, err)
					db, err := sql.Open("sqlite3", path)
					must(t, err)
					defer db.Close()
					_, err = db.Exec(schema)
					must(t, err)
					_, err = db.Exec("REPLACE INTO t (id, name, note) SELECT value ->> 'ID', value ->> 'Name', value ->> 'Note' FROM json_each(?)", string(text))
					must(t, err)
				}
				change(rows)
				upstream := sourcetest.Upstream{Open: func(ctx context.Context) (source.DataSet, error) { return sqlite.Open(ctx, path, opts) }}
				if opts.Cursor != "" || opts.UpdatesQuery != "" {
					upstream.Change = change
				}
				return upstream
			}})
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
