package sqlite_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"
	"github.com/ncruces/go-sqlite3/ext/rtree"

	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/database"
	"github.com/couplet-db/couplet/source/sqlite"
)

// read returns all the cells, with a space between them.
func read(t *testing.T, path string, opts database.Options) (string, error) {
	data, err := sqlite.Open(t.Context(), path, opts)
	if err != nil {
		return "", err
	}
	defer func() { must(t, data.Close()) }()
	layout, err := data.Discover(t.Context())
	must(t, err)
	sets, err := data.Extract(t.Context(), source.Request{})
	if err != nil {
		return "", err
	}
	var texts []string
	for cells := make([]source.Cell, len(layout.Columns)); ; {
		records, err := sets[0].Read()
		if errors.Is(err, io.EOF) {
			return strings.Join(texts, " "), nil
		} else if err != nil {
			return "", err
		}
		for _, record := range records {
			must(t, sets[0].Decode(record, cells))
			for _, cell := range cells {
				texts = append(texts, string(cell.Text))
			}
		}
	}
}

func TestWhatAnApplicationPutsInItsSchema(t *testing.T) {
	path, conn := create(t, "")
	_, dmlErr := conn.Config(sqlite3.DBCONFIG_DQS_DML, true)
	_, ddlErr := conn.Config(sqlite3.DBCONFIG_DQS_DDL, true)
	must(t, errors.Join(dmlErr, ddlErr, fts5.Register(conn), rtree.Register(conn)))
	must(t, conn.Exec(`
		CREATE TABLE t (state text CHECK (state <> "bad"), "a""b" AS (state || "!"));
		INSERT INTO t VALUES ('open'), ('shut');
		CREATE VIEW v AS SELECT "state", "yes" AS flag FROM t WHERE state = "open";
		CREATE VIRTUAL TABLE notes USING fts5(body, tokenize = "porter");
		INSERT INTO notes VALUES ('running'), ('walking');
		CREATE VIRTUAL TABLE boxes USING rtree(id, low, high);
		INSERT INTO boxes VALUES (1, 2, 3);
		PRAGMA writable_schema = on;
		INSERT INTO sqlite_schema VALUES ('table', 'old', 'old', 0, 'CREATE VIRTUAL TABLE old USING fts4(body)')`))
	for opts, want := range map[database.Options]string{
		{Table: "t"}:     "open open! shut shut!",
		{Table: "v"}:     "open yes",
		{Table: "notes"}: "running walking",
		{Table: "boxes"}: "1 2 3",
		{Query: "SELECT * FROM notes WHERE notes MATCH 'run'"}:                       "running",
		{Query: `SELECT "flag" || '"x"', 1 AS ["y"] /* "z" */ FROM "v" -- it's "w"`}: `yes"x" 1`,
		{Query: `SELECT "a""b" FROM t LIMIT 1`}:                                      "open!",
	} {
		if got, err := read(t, path, opts); err != nil || got != want {
			t.Errorf("%s%s: got %q, %v; want %q", opts.Table, opts.Query, got, err, want)
		}
	}
	for opts, want := range map[database.Options]string{
		{Table: "old"}:               "no such module: fts4: Couplet reads only",
		{Table: "v", Cursor: "stat"}: `cursor "stat" is not a column`,
		{Table: "v", UpdatesQuery: `SELECT * FROM v WHERE "stat" > ?`}: "no such column: stat",
		{Query: `SELECT "stat" FROM v`}:                                "no such column: stat",
		{Query: "SELECT * -- it's\nFROM v WHERE \"stat\" <> ''"}:       "no such column: stat",
	} {
		if got, err := read(t, path, opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s%s: got %q, %v; want %q", opts.Table, opts.Query, got, err, want)
		}
	}
}
