package postgres_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/couplet-db/couplet/internal/testdb/pgtest"
	"github.com/couplet-db/couplet/source/database"
)

// bothWays runs a test on the table t and on a query, which has no row versions to help it.
func bothWays(t *testing.T, opts database.Options, test func(*testing.T, *pgtest.DB, *follower)) {
	for _, from := range [][2]string{{"t", ""}, {"", "SELECT * FROM t -- all"}} {
		opts.Table, opts.Query, opts.Cursor = from[0], from[1], "at"
		t.Run(opts.Name(), func(t *testing.T) {
			db := pgtest.New(t)
			test(t, db, &follower{t: t, url: db.URL, opts: opts})
		})
	}
}

func TestNoRowIsMissed(t *testing.T) {
	ahead := 3 * time.Hour
	for _, c := range []struct {
		name, typ, first, then string
		opts                   database.Options
	}{
		{name: "equal", typ: "timestamptz", first: "'2020-01-01'", then: "'2020-01-01'"},
		{name: "equal to the microsecond", typ: "timestamptz", first: "'2020-01-01 00:00:00.999999'", then: "'2020-01-01 00:00:00.999999'", opts: database.Options{Overlap: 1}},
		{name: "equal date", typ: "date", first: "current_date - 9", then: "current_date - 9"},
		{name: "equal number", typ: "numeric", first: "9007199254740993.5", then: "9007199254740993.5", opts: database.Options{Overlap: 1}},
		{name: "lower number within the overlap", typ: "int8", first: "10", then: "5"},
		{name: "rounded down", typ: "timestamptz(0)", first: "now()", then: "date_trunc('minute', now())"},
		{name: "null", typ: "timestamptz", first: "now()", then: "NULL"},
		{name: "future", typ: "timestamptz", first: "now() + '1 year'", then: "now()"},
		{name: "infinity", typ: "timestamptz", first: "'infinity'", then: "now()"},
		{name: "writer's clock behind", typ: "timestamptz", first: "now() - interval '3h'", then: "now() - interval '179 min'"},
		{name: "wrong time_offset", typ: "timestamptz", first: "now()", then: "now()", opts: database.Options{TimeOffset: &ahead}},
		{name: "unknown zones", typ: "timestamp", first: "now() AT TIME ZONE 'UTC'", then: "now() AT TIME ZONE 'Pacific/Pago_Pago'"},
		{name: "known zone", typ: "timestamp", first: "now() AT TIME ZONE 'UTC'", then: "now() AT TIME ZONE 'America/Lima'", opts: database.Options{Timezone: "America/Lima"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			bothWays(t, c.opts, func(_ *testing.T, db *pgtest.DB, f *follower) {
				db.Exec(fmt.Sprintf("CREATE TABLE t (id int, at %s); INSERT INTO t VALUES (1, %s)", c.typ, c.first))
				db.Exec("ALTER DATABASE " + db.Value("SELECT current_database()") + " SET timezone = 'Asia/Tokyo'")
				f.finds("1")
				f.next()
				db.Exec("INSERT INTO t VALUES (2, " + c.then + ")")
				f.finds("2")
			})
		})
	}
}

// The transaction outlasts the overlap and several runs. It shows its start only to the superuser.
func TestLateCommit(t *testing.T) {
	pgtest.New(t).Exec("CREATE ROLE onlooker LOGIN IN ROLE pg_read_all_data")
	for _, role := range []string{"", "onlooker"} {
		for typ, value := range map[string]string{"timestamptz": "now()", "int8": "nextval('s')"} {
			t.Run(role+" "+typ, func(t *testing.T) {
				bothWays(t, database.Options{Overlap: 1}, func(t *testing.T, db *pgtest.DB, f *follower) {
					if role != "" {
						f.url = db.URLFor(role)
					}
					db.Exec("CREATE SEQUENCE s; CREATE TABLE t (id int, at " + typ + " DEFAULT " + value + "); INSERT INTO t VALUES (1)")
					late := db.Connect()
					run(t, late, "BEGIN; SELECT set_config('my.at', "+value+"::text, true)")
					if typ == "timestamptz" {
						// Cursors are cut to the second.
						await(db, "clock_timestamp() > date_trunc('second', now()) + '2s'")
					}
					for range 3 {
						db.Exec("INSERT INTO t VALUES (2)")
						f.finds("2")
					}
					run(t, late, "INSERT INTO t VALUES (3, current_setting('my.at')::"+typ+"); COMMIT")
					f.finds("3")
				})
			})
		}
	}
}

func TestLittleIsReadAgain(t *testing.T) {
	for _, c := range []struct{ from, typ, old, changed string }{
		{"t", "timestamptz", "now()", "now()"},
		{"t", "timestamp", "'2020-01-01'", "now()"},
		{"t", "int8", "n", "2000"},
		{"v", "timestamptz", "'2020-01-01'::timestamptz - n * interval '1h'", "now()"},
	} {
		db := pgtest.New(t)
		db.Exec(fmt.Sprintf(`CREATE TABLE t (id int, at %s); CREATE VIEW v AS TABLE t;
			INSERT INTO t SELECT n, %s FROM generate_series(1, 1000) n`, c.typ, c.old))
		f := &follower{t: t, url: db.URL, opts: database.Options{Table: c.from, Cursor: "at"}}
		equal(t, len(f.next()), 1000)
		db.Exec("UPDATE t SET at = " + c.changed + " WHERE id <= 10")
		equal(t, len(f.next()), 10)
	}
}

func TestUpdatesQuery(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(`CREATE TABLE t (id int, at timestamptz); INSERT INTO t VALUES (1, now() - interval '1h');
		ALTER DATABASE ` + db.Value("SELECT current_database()") + " SET timezone = 'America/Lima'")
	f := &follower{t: t, url: db.URL, opts: database.Options{Table: "t", UpdatesQuery: "SELECT at, id FROM t WHERE at > $1;"}}
	equal(t, f.next(), []string{"1"})
	db.Exec("INSERT INTO t VALUES (2, now() - interval '1 min')")
	equal(t, f.next(), []string{"2"})
}
