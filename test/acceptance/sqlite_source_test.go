package acceptance_test

import (
	"path/filepath"
	"testing"

	"github.com/ncruces/go-sqlite3"
)

// inSQLite is what an application does to app.db.
func (s *site) inSQLite(statements string) {
	s.t.Helper()
	conn, err := sqlite3.Open(filepath.Join(s.Dir, "app.db"))
	s.must(err)
	defer conn.Close()
	s.must(conn.Exec("PRAGMA synchronous = off; " + statements))
}

func TestSQLiteValuesArriveExactly(t *testing.T) {
	s := setup(t, "SELECT", stream("app", "source: {sqlite: app.db, table: t}"))
	s.inSQLite(`CREATE TABLE t (n integer, f real, d decimal(20, 2), b blob, seen datetime, flag boolean, empty text, absent text, loose);
		INSERT INTO t VALUES (9007199254740993, 0.1 + 0.2, 9007199254740993, X'00ff5c', '2024-03-10T02:30:00.1234567', 5, '', NULL, '007'),
			(NULL, -9e999, 0.1, 'ab', 1700000000, NULL, NULL, NULL, 2.5)`)
	s.run("app")
	s.expect("SELECT t::text FROM (SELECT n, f, d, b, seen, flag, empty, absent, loose FROM couplet_data.app ORDER BY n) t",
		`(9007199254740993,0.30000000000000004,9007199254740993,"\\x00ff5c",2024-03-10T02:30:00.1234567,5,"",,007)`,
		`(,-Infinity,0.1,"\\x6162",1700000000,,,,2.5)`)
}

func TestSQLiteStrayValuesAreRefusedNotAltered(t *testing.T) {
	s := setup(t, "SELECT", stream("app", "source: {sqlite: app.db, table: t}"))
	s.inSQLite("CREATE TABLE t (n integer, note text); INSERT INTO t VALUES (1, 'a' || char(0))")
	s.fails("app", "note", "nul: remove")
	s.inSQLite("UPDATE t SET n = 1.5")
	s.fails("app", "1.5")
	s.configure(stream("app", "source: {sqlite: app.db, table: t}, columns: {n: {type: text}, note: {nul: remove}}"))
	s.run("app")
	s.expect("SELECT n, note FROM couplet_data.app", "1.5|a")
}

func TestSQLiteCursorTakesTimesInAnySpelling(t *testing.T) {
	s := setup(t, "CREATE TABLE item (id int PRIMARY KEY, name text)", stream("app",
		"source: {sqlite: app.db, table: t, cursor: changed}, load: upsert, key: [id]", "name: items, target: item, handle: [id]"))
	s.inSQLite(`CREATE TABLE t (id integer PRIMARY KEY, name text, changed datetime);
		INSERT INTO t VALUES (1, 'a', '2020-01-01'), (2, 'a', '2021-01-01T10:00:00Z'), (3, 'a', NULL)`)
	s.run("app")
	s.inSQLite(`UPDATE t SET name = 'b'; INSERT INTO t VALUES
		(4, 'b', '2021-01-01 11:00'), (5, 'b', unixepoch('2022-01-01')), (6, 'b', '2021-01-01T06:00:00-05:00'), (7, 'b', '1 May'),
		(8, 'b', julianday('2022-01-01 12:00'))`)
	s.run("app")
	// Row 1 shows that the run was an increment: it changed, and its cursor did not.
	s.expect("SELECT string_agg(id || name, ' ' ORDER BY id) FROM item", "1a 2b 3b 4b 5b 6b 7b 8b")
	s.justRan = "" // A full run would rightly find row 1.
}
