package postgres_test

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/testdb/pgtest"
	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/database"
	"github.com/couplet-db/couplet/source/postgres"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

func open(t *testing.T, url string, opts database.Options) source.DataSet {
	t.Helper()
	data, err := postgres.Open(t.Context(), url, opts)
	must(t, err)
	t.Cleanup(func() { data.Close() })
	return data
}

func extract(t *testing.T, data source.DataSet) []source.RecordSet {
	t.Helper()
	sets, err := data.Extract(t.Context(), source.Request{})
	must(t, err)
	return sets
}

// rows formats what the sets hold as pgtest does, sorted.
func rows(t *testing.T, data source.DataSet, sets []source.RecordSet) (all []string) {
	t.Helper()
	layout, err := data.Discover(t.Context())
	must(t, err)
	cells := make([]source.Cell, len(layout.Columns))
	for _, set := range sets {
		records, err := set.Read()
		for ; err == nil; records, err = set.Read() {
			for _, record := range records {
				must(t, set.Decode(record, cells))
				texts := make([]string, len(cells))
				for i, cell := range cells {
					if texts[i] = string(cell.Text); cell.Kind == source.Null {
						texts[i] = "NULL"
					}
				}
				all = append(all, strings.Join(texts, "|"))
			}
		}
		if !errors.Is(err, io.EOF) {
			t.Fatal(err)
		}
	}
	slices.Sort(all)
	return all
}

// drain returns the error that ends a set.
func drain(set source.RecordSet) (err error) {
	for err == nil {
		_, err = set.Read()
	}
	return err
}

// follower makes one extraction after another, as runs do.
type follower struct {
	t      *testing.T
	url    string
	opts   database.Options
	cursor string
}

// next returns the first column of the rows that the next extraction reads.
func (f *follower) next() (ids []string) {
	f.t.Helper()
	data := open(f.t, f.url, f.opts).(source.Incremental)
	defer data.Close()
	sets, err := data.ExtractChanges(f.t.Context(), source.Request{}, source.Since{Cursor: f.cursor})
	must(f.t, err)
	for _, row := range rows(f.t, data, sets) {
		id, _, _ := strings.Cut(row, "|")
		ids = append(ids, id)
	}
	f.cursor, err = data.Cursor()
	must(f.t, err)
	return ids
}

func (f *follower) finds(id string) {
	f.t.Helper()
	if ids := f.next(); !slices.Contains(ids, id) {
		f.t.Fatalf("row %s was missed: read %v, and the cursor is now %s", id, ids, f.cursor)
	}
}

func run(t *testing.T, conn *pgx.Conn, sql string) {
	t.Helper()
	_, err := conn.Exec(context.Background(), sql)
	must(t, err)
}

// await returns once a condition on the server is true.
func await(db *pgtest.DB, condition string) {
	db.Exec(`SET statement_timeout = '30s'; DO $$ BEGIN
		WHILE NOT (` + condition + `) LOOP PERFORM pg_stat_clear_snapshot(), pg_sleep(0.002); END LOOP; END $$`)
}

const sourceSessions = `SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'couplet source'`
