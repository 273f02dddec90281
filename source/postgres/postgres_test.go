package postgres_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/couplet-db/couplet/internal/testdb/pgtest"
	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/database"
	"github.com/couplet-db/couplet/source/postgres"
	"github.com/couplet-db/couplet/source/sourcetest"
)

func TestConformance(t *testing.T) {
	for name, opts := range map[string]database.Options{
		"table":   {Table: "public.t"},
		"cursor":  {Query: "TABLE t", Cursor: "at"},
		"number":  {Table: "t", Cursor: "version"},
		"updates": {Table: "t", UpdatesQuery: "SELECT * FROM t WHERE at >= $1"},
	} {
		t.Run(name, func(t *testing.T) {
			sourcetest.Run(t, sourcetest.Fixture{New: func(t *testing.T, rows []sourcetest.Row) sourcetest.Upstream {
				db := pgtest.New(t)
				db.Exec("CREATE TABLE t (id int8 PRIMARY KEY, name text, note text, at timestamptz DEFAULT now(), version serial)")
				change := func(rows []sourcetest.Row) {
					text, err := json.Marshal(append([]sourcetest.Row{}, rows...))
					must(t, err)
					db.Exec(`INSERT INTO t SELECT * FROM json_to_recordset($1) r ("ID" int8, "Name" text, "Note" text) ON CONFLICT (id)
						DO UPDATE SET name = excluded.name, note = excluded.note, at = DEFAULT, version = DEFAULT`, string(text))
				}
				change(rows)
				upstream := sourcetest.Upstream{Open: func(ctx context.Context) (source.DataSet, error) { return postgres.Open(ctx, db.URL, opts) }}
				if name != "table" {
					upstream.Change = change
				}
				return upstream
			}})
		})
	}
}

const partitioned = `CREATE TABLE t (id int, n int, pad text) PARTITION BY HASH (id);
	CREATE TABLE t0 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
	CREATE TABLE t1 PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1);
	INSERT INTO t SELECT n, 0, repeat('x', 1000) FROM generate_series(1, 6000) n`

func TestReadersShareASnapshot(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(partitioned)
	want := db.Rows("SELECT * FROM t ORDER BY id || '|'")
	data := open(t, db.URL, database.Options{Table: "t", Parallel: 3})
	sets := extract(t, data)
	equal(t, len(sets), 3)
	db.Exec("UPDATE t SET n = 1, id = id + 1; DELETE FROM t WHERE id % 7 = 0")
	db.Exec("VACUUM t")
	equal(t, rows(t, data, sets), want)
	await(db, "NOT EXISTS ("+sourceSessions+")")
}

func TestConnectionLimitMeansFewerReaders(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(partitioned + "; CREATE ROLE limited LOGIN CONNECTION LIMIT 2 IN ROLE pg_read_all_data")
	data := open(t, db.URLFor("limited"), database.Options{Table: "t", Parallel: 3})
	equal(t, len(rows(t, data, extract(t, data))), 6000)
}

func TestReloadedTableIsNotSeenEmpty(t *testing.T) {
	db := pgtest.New(t)
	db.Exec("CREATE TABLE t (id int); INSERT INTO t VALUES (1)")
	data := open(t, db.URL, database.Options{Query: "TABLE t"})
	_, err := data.Discover(t.Context())
	must(t, err)
	loader := db.Connect()
	run(t, loader, "BEGIN; TRUNCATE t; INSERT INTO t VALUES (2)")
	var sets []source.RecordSet
	done := make(chan error)
	go func() {
		sets, err = data.Extract(t.Context(), source.Request{})
		done <- err
	}()
	db.WaitForLock()
	run(t, loader, "COMMIT")
	must(t, <-done)
	equal(t, rows(t, data, sets), []string{"2"})
}

func TestInterruption(t *testing.T) {
	for name, query := range map[string]string{
		"working": "SELECT repeat('x', 1000), CASE WHEN n > 400 THEN pg_sleep(600) END::text FROM generate_series(1, 500) n",
		"sending": "SELECT generate_series(1, 1000000000)",
	} {
		for _, how := range []string{"cancel", "close", "kill"} {
			t.Run(name+" "+how, func(t *testing.T) {
				db := pgtest.New(t)
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				data := open(t, db.URL, database.Options{Query: query})
				sets, err := data.Extract(ctx, source.Request{})
				must(t, err)
				_, err = sets[0].Read()
				must(t, err)
				switch how {
				case "cancel":
					cancel()
				case "close":
					must(t, data.Close())
				default:
					db.Exec("SELECT pg_terminate_backend(pid) FROM (" + sourceSessions + ") s")
				}
				await(db, "NOT EXISTS ("+sourceSessions+")")
				if err = drain(sets[0]); errors.Is(err, io.EOF) {
					t.Fatalf("a broken extraction ended with %v", err)
				}
			})
		}
	}
}

func TestRefusals(t *testing.T) {
	db := pgtest.New(t)
	db.Exec("CREATE TABLE t (id int, name text); CREATE SEQUENCE s")
	secret := db.URLFor("nobody") + "&password=hunter2"
	for want, c := range map[string]struct {
		url  string
		opts database.Options
	}{
		`no table "T"`:            {db.URL, database.Options{Table: "T"}},
		"choose one of id, name":  {db.URL, database.Options{Table: "t", Cursor: "at"}},
		"not a time":              {db.URL, database.Options{Table: "t", Cursor: "name"}},
		"one parameter":           {db.URL, database.Options{Table: "t", UpdatesQuery: "TABLE t"}},
		"read-only":               {db.URL, database.Options{Query: "SELECT nextval('s')"}},
		"is not known":            {db.URL, database.Options{Table: "t", Timezone: "Mars"}},
		"does not exist":          {secret, database.Options{Table: "t"}},
		"valid connection string": {secret + "&port=x", database.Options{Table: "t"}},
	} {
		data, err := postgres.Open(t.Context(), c.url, c.opts)
		if err == nil {
			var sets []source.RecordSet
			if sets, err = data.Extract(t.Context(), source.Request{}); err == nil {
				err = drain(sets[0])
			}
			data.Close()
		}
		if !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %q, want %q and no password", err, want)
		}
	}
}

func TestUnencodedPasswordIsRefused(t *testing.T) {
	_, err := postgres.Open(t.Context(), "postgres://me:12/hunter2@localhost/erp", database.Options{Table: "t"})
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Fatalf("got %v", err)
	}
}
