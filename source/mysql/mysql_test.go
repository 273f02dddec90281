package mysql_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/couplet-db/couplet/internal/mysqltest"
	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/database"
	"github.com/couplet-db/couplet/source/mysql"
	"github.com/couplet-db/couplet/source/sourcetest"
)

func TestConformance(t *testing.T) {
	for name, opts := range map[string]database.Options{
		"table":    {Table: "t"},
		"parallel": {Table: "t", Parallel: 3},
		"query":    {Query: "SELECT * FROM t"},
		"cursor":   {Query: "SELECT * FROM t", Cursor: "at"},
		"number":   {Table: "t", Cursor: "version"},
		"updates":  {Table: "t", UpdatesQuery: "SELECT * FROM t WHERE at >= ?"},
	} {
		t.Run(name, func(t *testing.T) {
			sourcetest.Run(t, sourcetest.Fixture{RecordSets: opts.Parallel, New: func(t *testing.T, rows []sourcetest.Row) sourcetest.Upstream {
				db := mysqltest.New(t, "CREATE TABLE t (id bigint PRIMARY KEY, name text, note text, at timestamp(6) DEFAULT now(6), version serial)")
				change := func(rows []sourcetest.Row) {
					var args []any
					for _, row := range rows {
						args = append(args, row.ID, row.Name, row.Note)
					}
					if args != nil {
						db.Exec("REPLACE INTO t (id, name, note) VALUES "+strings.Repeat(",(?, ?, ?)", len(rows))[1:]+"; ANALYZE TABLE t", args...)
					}
				}
				change(rows)
				upstream := sourcetest.Upstream{Open: func(ctx context.Context) (source.DataSet, error) { return mysql.Open(ctx, db.URL, opts) }}
				if opts.Cursor != "" || opts.UpdatesQuery != "" {
					upstream.Change = change
				}
				return upstream
			}})
		})
	}
}

func TestKeyRangesShareOneMoment(t *testing.T) {
	for key, value := range map[string]string{
		"bigint unsigned": "18446744073709551615 - seq",
		"decimal(30, 20)": "1 + seq * 0.00000000000000000001",
		"varchar(40)":     "concat(elt(1 + seq % 4, 'a', 'B', 'é', ''''), seq)",
		"binary(16)":      "unhex(md5(seq))",

		"varchar(40) CHARACTER SET latin1": "concat(elt(1 + seq % 4, 'a', 'Z', 'ä', 'å'), seq)",
	} {
		t.Run(key, func(t *testing.T) {
			db := mysqltest.New(t, fmt.Sprintf("CREATE TABLE t (n int, k %s PRIMARY KEY); INSERT INTO t SELECT seq, %s FROM seq_1_to_3000; ANALYZE TABLE t", key, value))
			sets := extract(t.Context(), t, db, database.Options{Table: "t", Parallel: 4})
			db.Exec("DELETE FROM t")
			seen, total := map[string]bool{}, 0
			for _, set := range sets {
				values, err := drain(set)
				if err != nil {
					t.Fatal(err)
				}
				total += len(values)
				for _, n := range values {
					seen[n] = true
				}
			}
			if len(sets) != 4 || total != 3000 || len(seen) != 3000 {
				t.Fatalf("%d readers gave %d rows, %d of them distinct", len(sets), total, len(seen))
			}
		})
	}
}

func TestOpenWriterLeavesOneReader(t *testing.T) {
	db := mysqltest.New(t, "CREATE TABLE t (n int, k int PRIMARY KEY); INSERT INTO t SELECT seq, seq FROM seq_1_to_3000; ANALYZE TABLE t")
	tx, err := db.Pool.Begin()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = tx.Rollback() }()
	if _, err := tx.Exec("UPDATE t SET k = 9000 WHERE k = 1"); err != nil {
		t.Fatal(err)
	}
	sets := extract(t.Context(), t, db, database.Options{Table: "t", Parallel: 4})
	if values, err := drain(sets[0]); err != nil || len(sets) != 1 || len(values) != 3000 {
		t.Fatalf("the first of %d readers gave %d rows: %v", len(sets), len(values), err)
	}
}

// The query sends many rows and then waits, for longer than any test, on a lock that the test holds.
func TestInterruptedQuery(t *testing.T) {
	const running = "SELECT id FROM information_schema.processlist WHERE db = ? AND state = 'User lock'"
	for _, how := range []string{"cancel", "KILL CONNECTION", "KILL QUERY"} {
		t.Run(how, func(t *testing.T) {
			db := mysqltest.New(t, "DO get_lock(database(), 0)")
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			sets := extract(ctx, t, db, database.Options{Query: "SELECT seq, if(seq = 50000, get_lock(database(), 600), 0) AS b FROM seq_1_to_60000"})
			failed := make(chan error, 1)
			go func() {
				_, err := drain(sets[0])
				failed <- err
			}()
			if id := db.Await(running, db.Name); how == "cancel" {
				cancel()
			} else {
				db.Exec(how + " " + id)
			}
			if err := <-failed; err == nil || errors.Is(err, context.Canceled) != (how == "cancel") {
				t.Fatalf("the read ended with %v", err)
			}
			db.Await("SELECT 1 FROM dual WHERE NOT EXISTS ("+running+")", db.Name)
		})
	}
}

func extract(ctx context.Context, t *testing.T, db *mysqltest.DB, opts database.Options) []source.RecordSet {
	t.Helper()
	data, err := mysql.Open(ctx, db.URL, opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { data.Close() })
	sets, err := data.Extract(ctx, source.Request{})
	if err != nil {
		t.Fatal(err)
	}
	return sets
}

// drain returns the first of each row's two cells.
func drain(set source.RecordSet) (values []string, err error) {
	cells := make([]source.Cell, 2)
	for {
		records, err := set.Read()
		for _, r := range records {
			if err := set.Decode(r, cells); err != nil {
				return nil, err
			}
			values = append(values, string(cells[0].Text))
		}
		if errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, err
		}
	}
}
