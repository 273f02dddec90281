package load

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/couplet-db/couplet/internal/config"
)

func TestSnapshotReplacesOnlyItsSlices(t *testing.T) {
	f := newFixture(t).types("year", "integer").scope("year")
	f.same(f.load("year,v\n2023,a\n2024,b\n2024,c\n", 3, 0).slices, "(2023,1)", "(2024,2)")
	o := f.load("year,v\n02024,d\n2024,b\n2025,e\n", 2, 1)
	f.same(o.slices, "(2024,2)", "(2025,1)")
	f.same(o.removed, "2024|c")

	f.opts.Full = true
	f.load("v,year\nf,2025\n", 1, 1)
	f.opts.Full = false
	f.load("year,v\n2023,a\n", 0, 0)
	f.holds("year, v", "2023|a", "2024|b", "2024|d", "2025|f")
	f.same(f.Rows("SELECT indexname FROM pg_indexes WHERE tablename = 's'"), "s__couplet_row_idx", "s_year_idx")

	f.config.AllowEmpty = true
	f.same(f.load("year,v\n", 0, 0).slices)
	f.same(f.load("", 0, 0).slices)
}

func TestSlicesAreEqualAsTheServerHasIt(t *testing.T) {
	f := newFixture(t)
	f.Exec("CREATE EXTENSION citext")
	f.types("n", "numeric", "c", "citext").scope("n", "c")
	f.same(f.load("n,c\n1.0,a\n1.0,A\n1.0,b\n", 3, 0).slices, "(1.0,a,2)", "(1.0,b,1)")
	f.load("n,c\n1.000,A\n", 1, 2)
	f.holds("n, c", "1.0|b", "1.000|A")
}

func TestBadScopeValues(t *testing.T) {
	f := newFixture(t).types("id", "uuid").scope("id")
	f.refuse("id,v\n,a\nx,b\n", `line 2, column "id": it is empty`, `line 3, column "id": "x" is refused`)
	f.refuse("v\na\n", `f.csv has no column "id"`)
	f.scope("id=x").refuse("v\na\n", "scope", `"x"`)
	f.types("id", "integer").refuse("v\na\n", `the scope's value "x" is not a number`)
	f.types().scope("id=").refuse("v\na\n", "the scope's value is empty")
}

func TestConstantScope(t *testing.T) {
	f := newFixture(t).types("tenant", "integer")
	f.scope("tenant=1").load("v\na\nb\n", 2, 0)
	f.same(f.scope("tenant=2").load("v\na\n", 1, 0).slices, "(2,1)")
	f.scope("tenant=01").load("v\nb\n", 0, 1)
	f.holds("tenant, v", "1|b", "2|a")

	f.refuse("v,tenant\nb,1\nc,2\nd,\n", `line 3, column "tenant": "2" is outside the scope`, "line 4")
	f.load("v,tenant\nb,+1\n", 1, 1)

	f.config.AllowEmpty = true
	f.same(f.load("", 0, 1).slices, "(1,0)")
	f.holds("tenant, v", "2|a")
}

func TestScopeChanges(t *testing.T) {
	f := newFixture(t)
	f.load("year,v\n1,a\n2,b\n,c\n", 3, 0)
	f.scope("year").refuse("year,v\n1,a\n", "no value for the new scope")
	f.config.Scope = nil
	f.load("year,v\n1,a\n2,b\n", 0, 1)
	f.scope("year").load("year,v\n1,a\n", 1, 1)
	f.scope("tenant=x", "year").load("year,v\n1,a\n", 1, 1)
	f.holds("tenant, year", "x|1", "x|2")
	f.config.Scope = nil
	f.load("year,v\n1,a\n", 1, 2)
}

func TestScopedAppendListsItsSlices(t *testing.T) {
	f := newFixture(t).scope("year")
	f.config.Load = config.Append
	f.load("year\n1\n", 1, 0)
	f.same(f.load("year\n1\n2\n2\n", 3, 0).slices, "(1,1)", "(2,2)")
}

func TestCostFollowsTheSlice(t *testing.T) {
	f := newFixture(t)
	f.scope("tenant=first").load(numbers(0, 5000), 5000, 0)
	f.scope("tenant=small").load(numbers(0, 10), 10, 0)
	f.must(f.conn.Close(t.Context()))
	for _, f.opts.Full = range []bool{false, true} {
		f.conn = f.Connect() // whose statistics are those of this load alone
		f.after = func(tx pgx.Tx, _ *outcome) {
			f.same(f.strings(tx, "SELECT (seq_tup_read + idx_tup_fetch < 100)::text FROM pg_stat_xact_user_tables WHERE relname = 's'"), "true")
		}
		_, err := f.tryData(csv(numbers(5, 15)))
		f.must(err)
	}
}

// tripCounter counts the round trips in a trace of the protocol.
type tripCounter int

func (n *tripCounter) Write(line []byte) (int, error) {
	if strings.HasPrefix(string(line), "B\tReadyForQuery") {
		*n++
	}
	return len(line), nil
}

func TestThousandsOfSlicesShareRoundTrips(t *testing.T) {
	f := newFixture(t).types("id", "integer").scope("id")
	// The rows are wide, so that the source returns few slices at a time.
	wide := strings.NewReplacer("row", strings.Repeat("wide", 500))
	f.load(wide.Replace(numbers(0, 3000)), 3000, 0)
	var trips tripCounter
	f.conn.PgConn().Frontend().Trace(&trips, pgproto3.TracerOptions{SuppressTimestamps: true})
	o := f.load(wide.Replace(strings.ReplaceAll(numbers(1000, 4000), "0,row", "0,new")), 1200, 200)
	if len(o.slices) != 3000 || trips == 0 || trips > 20 {
		t.Errorf("%d slices took %d round trips", len(o.slices), trips)
	}
}
