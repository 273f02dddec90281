package load

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/file"
)

// numbers is a CSV text with a row for each number from first up to end.
func numbers(first, end int) string {
	var text strings.Builder
	text.WriteString("id,v\n")
	for i := first; i < end; i++ {
		fmt.Fprintf(&text, "%d,row %d\n", i, i)
	}
	return text.String()
}

func TestSnapshotSendsOnlyTheDifference(t *testing.T) {
	f := newFixture(t).types("id", "integer")
	f.load("id,v\n1,a\n2,b\n2,b\n3,c\n", 4, 0)
	f.Exec("VACUUM FULL")
	f.lines("SELECT _couplet_row::text FROM couplet_data.s ORDER BY id", 4, 3, 2)
	o := f.load("id,v\n3,C\n2,b\n1,a\n", 1, 2)
	f.same(o.added, "3|C")
	f.same(o.removed, "2|b", "3|c")
	f.holds("*", "1|a|1", "2|b|2", "3|C|5")
	f.same(f.Rows("SELECT table_schema, table_name, managed, last_row FROM couplet.table_state"), "couplet_data|s|t|5")
	f.same(f.Rows("SELECT indexname FROM pg_indexes WHERE tablename = 's'"), "s__couplet_row_idx")
}

func TestUnchangedDeliveryWritesNothing(t *testing.T) {
	for _, scope := range [][]string{nil, {"id"}, {"tenant=7"}} {
		f := newFixture(t)
		if scope != nil {
			f.scope(scope...)
		}
		f.load("id,v\n1,a\n2,b\n", 2, 0)
		const versions = `SELECT xmin, xmax FROM couplet_data.s UNION ALL SELECT xmin, xmax FROM couplet.fingerprints
			UNION ALL SELECT xmin, xmax FROM couplet.refresh_state UNION ALL SELECT xmin, xmax FROM couplet.table_state`
		before := f.Rows(versions)
		f.after = func(tx pgx.Tx, _ *outcome) {
			if scope == nil { // a scoped load fills its list of slices
				f.same(f.strings(tx, "SELECT (pg_current_xact_id_if_assigned() IS NULL)::text"), "true")
			}
		}
		f.load("id,v\n2,b\n1,a\n", 0, 0)
		f.same(f.Rows(versions), before...)
	}
}

func TestWhatVoidsFingerprints(t *testing.T) {
	const feed = "id,day\n1,01/02/2024\n"
	f := newFixture(t)
	f.config.Columns = map[string]config.Column{"day": {Type: "date", Format: "DD/MM/YYYY"}}
	f.load(feed, 1, 0)

	f.config.Columns["day"] = config.Column{Type: "date", Format: "MM/DD/YYYY"}
	f.load(feed, 1, 1)
	f.holds("day", "2024-01-02")

	_, err := f.conn.Exec(t.Context(), "SET TimeZone = 'Asia/Tokyo'")
	f.must(err)
	f.load(feed, 1, 1)

	f.opts.Full = true
	f.load(feed, 1, 1)
	f.opts.Full = false
	f.load(feed, 0, 0)

	f.config.Load = config.Append
	f.load(feed, 1, 0)
	f.config.Load = config.Snapshot
	f.load(feed, 1, 2)

	f.Exec("ALTER TABLE couplet_data.s DISABLE TRIGGER couplet_guard; DELETE FROM couplet_data.s; ALTER TABLE couplet_data.s ENABLE ALWAYS TRIGGER couplet_guard")
	f.load(feed, 1, 0)

	for _, unguard := range []string{"ALTER TABLE couplet_data.s DISABLE TRIGGER ALL", "DROP VIEW couplet.stream_1_guard"} {
		f.Exec(unguard)
		f.load(feed, 1, 1)
		f.load(feed, 0, 0)
	}

	f.Exec("UPDATE couplet.fingerprints SET added = '\\x80'")
	f.load(feed, 1, 1)

	f.Exec("DROP TABLE couplet_data.s CASCADE")
	f.load(feed, 1, 0)

	o, err := f.tryData(file.New("f.csv", strings.NewReader(feed), file.Options{Nulls: []string{"1"}}))
	f.must(err)
	f.same(o.added, "NULL|2024-01-02")
}

func TestSwappedHeaderIsNotTheSameDelivery(t *testing.T) {
	f := newFixture(t)
	f.load("a,b\n1,2\n", 1, 0)
	f.load("b,a\n1,2\n", 1, 1)
	f.holds("a, b", "2|1")
}

func TestStaleFingerprintsNeverGiveAWrongTable(t *testing.T) {
	const next = "id,v\n1,a\n3,c\n4,d\n"
	f := newFixture(t)
	f.load("id,v\n1,a\n2,b\n3,c\n", 3, 0)
	f.Exec(`BEGIN; SELECT set_config('couplet.loading', 'couplet_data.s'::regclass::oid::text, true);
		DELETE FROM couplet_data.s WHERE id < '3'; COMMIT`)

	f.refuse(next, "run again with --full")
	f.opts.Reopen = func() (source.DataSet, error) { return csv(next), nil }
	f.same(f.load(next, 3, 1).removed, "3|c")
	f.holds("id", "1", "3", "4")
	f.load(next, 0, 0)
}

func TestFingerprintsAreAppendedAndStayBounded(t *testing.T) {
	f := newFixture(t)
	f.load(numbers(0, 1000), 1000, 0)
	const firstSegment = "SELECT xmin FROM couplet.fingerprints WHERE segment = 0"
	before := f.Value(firstSegment)
	for run := 1; run <= 60; run++ {
		f.load(numbers(10*run, 1000+10*run), 10, 10)
		if run == 20 {
			f.same(f.Rows(firstSegment), before)
		}
		f.same(f.Rows("SELECT sum(length(hashes)) <= 1250 * 16 FROM couplet.fingerprints"), "t")
	}
	f.holds("count(*), min(id::int), max(id::int)", "1000|600|1599")
}

func TestLargeDeliveriesAtEveryChurn(t *testing.T) {
	const rows = 140_000 // more than a chunk, and more than two segments
	f := newFixture(t).types("id", "integer")
	var bytes, seen int64
	f.opts.Progress = func(b, r int64) { bytes, seen = b, r }
	f.load(numbers(0, rows), rows, 0)
	if seen != rows || bytes < rows*10 {
		t.Errorf("progress ended at %d bytes and %d rows", bytes, seen)
	}
	f.load(strings.NewReplacer("\n7,", "\n-7,", "\n139999,", "\n-1,").Replace(numbers(0, rows)), 2, 2)
	f.load(numbers(rows/2, rows/2*3), rows/2+1, rows/2+1)
	f.load(numbers(rows/2, rows/2*3), 0, 0)
	f.holds("count(DISTINCT id), count(*), min(id), max(id)", "140000|140000|70000|209999")
}

func TestAppend(t *testing.T) {
	f := newFixture(t)
	f.config.Load = config.Append
	f.load("v\na\na\n", 2, 0)
	f.lines("SELECT _couplet_row::text FROM couplet_data.s ORDER BY 1", 0, 0, 2)
	f.load("v\na\n", 1, 0)
	f.holds("*", "a|1", "a|2", "a|3")
	f.same(f.Rows("SELECT count(*) FROM couplet.fingerprints"), "0")
}

func TestSeveralLoadsInOneTransaction(t *testing.T) {
	f := newFixture(t)
	f.after = func(tx pgx.Tx, o *outcome) {
		data := csv("v\nb\nc\n")
		defer data.Close()
		result, err := o.loader.Load(t.Context(), tx, data, Options{})
		f.must(err)
		f.same([]string{fmt.Sprint(result.Added, result.Removed, result.LastRow)}, "1 1 3")
	}
	f.load("v\na\nb\n", 2, 0)
	f.holds("*", "b|2", "c|3")
}

func TestEmptyFeed(t *testing.T) {
	f := newFixture(t).types("id", "integer")
	f.refuse("", "f.csv is empty", "allow_empty")
	f.refuse("id,v\n", "f.csv has no rows", "allow_empty")
	f.config.AllowEmpty = true
	f.load("", 0, 0)
	for _, empty := range []string{"", "id,v\n"} {
		f.load("id,v\n1,a\n", 1, 0)
		o := f.load(empty, 0, 1)
		f.same(o.loader.Absent())
		f.same(o.removed, "1|a")
	}
}

func TestNoCouplesNoRemovedRows(t *testing.T) {
	f := newFixture(t)
	f.config.Couples = nil
	f.load("v\na\n", 1, 0)
	f.load("v\nb\n", 1, 1)
	f.same(f.Rows("SELECT relname FROM pg_class WHERE relpersistence = 't'"))
}

func TestOthersCannotWriteOrDrop(t *testing.T) {
	f := newFixture(t)
	f.after = func(tx pgx.Tx, _ *outcome) {
		nested, err := tx.Begin(t.Context())
		f.must(err)
		_, err = nested.Exec(t.Context(), "DELETE FROM couplet_data.s")
		f.mentions(err, "only Couplet writes")
		f.must(nested.Rollback(t.Context()))
	}
	f.load("v\na\n", 1, 0)
	f.load("v,w\na,b\n", 1, 1)
	other := f.Connect()
	for sql, want := range map[string]string{
		"INSERT INTO couplet_data.s VALUES ('x', 9)":                         "only Couplet writes",
		"UPDATE couplet_data.s SET v = 'x'":                                  "only Couplet writes",
		"TRUNCATE couplet_data.s":                                            "only Couplet writes",
		"SET session_replication_role = replica; DELETE FROM couplet_data.s": "only Couplet writes",
		"DROP TABLE couplet_data.s":                                          "depend",
		"ALTER TABLE couplet_data.s DROP w":                                  "depend",
		"ALTER TABLE couplet_data.s ALTER v TYPE char(9)":                    "used by a view",
	} {
		_, err := other.Exec(t.Context(), sql)
		f.mentions(err, want)
	}
}

func TestReadersSeeTheOldRowsDuringALoad(t *testing.T) {
	f := newFixture(t)
	f.load("v\na\n", 1, 0)
	f.Exec("SET lock_timeout = 1")
	f.after = func(pgx.Tx, *outcome) { f.holds("v", "a") }
	f.opts.Full = true
	f.load("v\nb\n", 1, 1)
}

func TestRoleThatOwnsOnlyTheSchemas(t *testing.T) {
	f := newFixture(t)
	f.Exec("CREATE ROLE refresh_owner LOGIN; CREATE SCHEMA couplet_data AUTHORIZATION refresh_owner")
	f.must(pgx.BeginFunc(t.Context(), f.conn, func(tx pgx.Tx) error { f.begin(tx); return nil }))
	f.Exec("GRANT ALL ON SCHEMA couplet TO refresh_owner; GRANT ALL ON ALL TABLES IN SCHEMA couplet TO refresh_owner")
	var err error
	f.conn, err = pgx.Connect(t.Context(), f.URLFor("refresh_owner"))
	f.must(err)
	defer f.conn.Close(t.Context())
	f.scope("v").load("v\na\n", 1, 0)
}

// parts is a data set with a record set for each of several files.
type parts struct {
	source.DataSet
	others []source.DataSet
}

func (p parts) Extract(ctx context.Context, request source.Request) (sets []source.RecordSet, err error) {
	for _, data := range append(p.others, p.DataSet) {
		more, err := data.Extract(ctx, request)
		if err != nil {
			return nil, err
		}
		sets = append(sets, more...)
	}
	return sets, nil
}

func TestParallelRecordSets(t *testing.T) {
	f := newFixture(t).types("id", "integer")
	for run, want := range []string{"12000 0", "500 500"} {
		data := parts{DataSet: csv(numbers(500*run, 1000+500*run))}
		for i := 1; i < 12; i++ {
			part := csv(numbers(1000*i+500*run, 1000*(i+1)+500*run))
			defer part.Close()
			data.others = append(data.others, part)
		}
		o, err := f.tryData(data)
		f.must(err)
		f.same([]string{fmt.Sprint(o.Added, o.Removed)}, want)
	}
	f.holds("count(DISTINCT id), count(DISTINCT _couplet_row), min(id), count(*)", "12000|12000|500|12000")
}

type failingReader struct{}

func (failingReader) Read([]byte) (int, error) { return 0, errors.New("the line went dead") }

func TestSourceThatFailsIsNoShorterFeed(t *testing.T) {
	f := newFixture(t)
	f.load(numbers(0, 3), 3, 0)
	_, err := f.tryData(file.New("f.csv", io.MultiReader(strings.NewReader(numbers(5, 200_000)), failingReader{}), file.Options{}))
	f.mentions(err, "the line went dead")
	f.holds("id", "0", "1", "2")
}
