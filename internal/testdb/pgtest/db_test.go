package pgtest_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/testdb/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestRowsAreText(t *testing.T) {
	db := pgtest.New(t)
	db.Exec("CREATE TABLE t (n int, s text, b bool, at timestamptz); INSERT INTO t VALUES (1, '', true, '2026-01-02 03:04+01')")
	db.Exec("INSERT INTO t (n, s) VALUES ($1, $2)", 2, "é")
	want := []string{"1||t|2026-01-02 02:04:00+00", "2|é|NULL|NULL"}
	if diff := cmp.Diff(want, db.Rows("SELECT * FROM t WHERE n < $1 ORDER BY n", 3)); diff != "" {
		t.Error(diff)
	}
	if got := pgtest.New(t).Value("SELECT to_regclass('t')"); got != "NULL" {
		t.Errorf("another database has the table %s", got)
	}
}

func TestURLFor(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(`CREATE ROLE "odd name" LOGIN`)
	defer db.Exec(`DROP ROLE "odd name"`)
	conn, err := pgx.Connect(t.Context(), db.URLFor("odd name"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	if got := conn.PgConn().ParameterStatus("session_authorization"); got != "odd name" {
		t.Errorf("connected as %q", got)
	}
}

func TestWaitForLock(t *testing.T) {
	db := pgtest.New(t)
	db.Exec("BEGIN; SELECT pg_advisory_xact_lock(1)")
	other, done := db.Connect(), make(chan error)
	go func() {
		_, err := other.Exec(t.Context(), "SELECT pg_advisory_xact_lock(1)")
		done <- err
	}()
	db.WaitForLock()
	if got := db.Value("SELECT count(*) FROM pg_locks WHERE NOT granted"); got != "1" {
		t.Errorf("%s sessions wait, want 1", got)
	}
	db.Exec("COMMIT")
	if err := <-done; err != nil {
		t.Error(err)
	}
}
