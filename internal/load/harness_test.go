package load

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/store"
	"github.com/couplet-db/couplet/internal/strategy"
	"github.com/couplet-db/couplet/internal/testdb/pgtest"
	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/file"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// A fixture runs one stream, whose table is couplet_data.s unless name is changed.
type fixture struct {
	*pgtest.DB
	t      pgtest.T
	conn   *pgx.Conn
	name   catalog.Name
	config config.Table
	wanted map[string][]catalog.Type
	opts   Options
	// observer, if set, lowers the thresholds.
	observer *strategy.Observer
	// after runs in the transaction of each load that succeeds.
	after func(tx pgx.Tx, o *outcome)
}

// An outcome is what the merge would find after a load.
type outcome struct {
	*Result
	loader  *Loader
	notices []string
	retypes bool
	// added and removed are whole rows of a managed table, but for their numbers.
	added, removed, slices []string
}

func newFixture(t pgtest.T) *fixture {
	f := &fixture{DB: pgtest.New(t), t: t, name: catalog.Name{Schema: "couplet_data", Name: "s"}}
	f.conn = f.Connect()
	f.config = config.Table{Name: "s", Load: config.Snapshot, Couples: []*config.Couple{{Name: "c"}}}
	return f
}

// userMade starts a fixture whose stream table is public.t.
func userMade(t pgtest.T, ddl string) *fixture {
	f := newFixture(t)
	f.name = catalog.Name{Schema: "public", Name: "t"}
	f.Exec(ddl)
	return f
}

// types sets the columns' types from pairs of name and type.
func (f *fixture) types(pairs ...string) *fixture {
	f.config.Columns = map[string]config.Column{}
	for pair := range slices.Chunk(pairs, 2) {
		f.config.Columns[pair[0]] = config.Column{Type: pair[1]}
	}
	return f
}

// scope takes columns as "name" or "name=constant".
func (f *fixture) scope(columns ...string) *fixture {
	f.config.Scope = each(columns, func(text string) config.ScopeColumn {
		if name, constant, ok := strings.Cut(text, "="); ok {
			return config.ScopeColumn{Name: name, Constant: &constant}
		}
		return config.ScopeColumn{Name: text}
	})
	return f
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatalf("%v", err)
	}
}

func (f *fixture) strings(tx pgx.Tx, sql string) []string {
	f.t.Helper()
	rows, _ := tx.Query(context.Background(), sql, pgx.QueryExecModeExec)
	texts, err := pgx.CollectRows(rows, pgx.RowTo[string])
	f.must(err)
	return texts
}

// begin does what the caller of this package does first.
func (f *fixture) begin(tx pgx.Tx) StreamTable {
	ctx := context.Background()
	_, err := store.Install(ctx, tx)
	f.must(err)
	_, err = tx.Exec(ctx, `WITH stream AS (
			INSERT INTO couplet.stream_state (name, config_path, position, assertions, search_path, timezone)
			SELECT 's', '', 0, '{}', '', '' WHERE NOT EXISTS (SELECT FROM couplet.stream_state) RETURNING id)
		INSERT INTO couplet.table_state (stream_id, position, source, load, scope) SELECT id, 0, '', '', '{}' FROM stream`)
	f.must(err)
	s := StreamTable{Config: &f.config, Name: f.name}
	f.must(tx.QueryRow(ctx, "SELECT id, managed AND table_name = $1, last_row FROM couplet.table_state", f.name.Name).Scan(&s.ID, &s.Managed, &s.LastRow))
	s.Existing, err = catalog.Describe(ctx, tx, f.name)
	f.must(err)
	s.Managed = s.Managed || s.Existing == nil
	return s
}

func (f *fixture) tryData(data source.DataSet) (o *outcome, err error) {
	ctx := strategy.WithObserver(context.Background(), f.observer)
	defer data.Close()
	tx, err := f.conn.Begin(ctx)
	f.must(err)
	defer func() {
		if err := tx.Rollback(ctx); !errors.Is(err, pgx.ErrTxClosed) {
			f.must(err)
		}
	}()
	s, o := f.begin(tx), &outcome{}
	layout, err := data.Discover(ctx)
	if err != nil {
		return nil, err
	}
	if o.loader, err = NewLoader(ctx, tx, s, layout, f.wanted); err != nil {
		return nil, err
	}
	o.retypes = o.loader.Retypes()
	if _, o.notices, err = o.loader.SetUp(ctx, tx); err != nil {
		return nil, err
	}
	if o.Result, err = o.loader.Load(ctx, tx, data, f.opts); err != nil {
		return nil, err
	}
	row := "SELECT concat(" + formatList(o.loader.table.writable(), "coalesce(%s::text, 'NULL')", ", '|', ") + ") FROM "
	if s.Managed && o.Rows < 100_000 {
		o.added = f.strings(tx, row+f.name.SQL()+" WHERE _couplet_row > "+strconv.FormatInt(s.LastRow, 10))
		if o.Removed > 0 && f.config.Couples != nil {
			o.removed = f.strings(tx, row+"couplet_removed_1")
		}
	}
	if f.config.Scope != nil {
		o.slices = f.strings(tx, "SELECT s::text FROM couplet_slices_1 s")
	}
	if f.after != nil {
		f.after(tx, o)
	}
	return o, tx.Commit(ctx)
}

func csv(text string) source.DataSet {
	return file.New("f.csv", strings.NewReader(text), file.Options{Delimiter: ","})
}

// load loads a CSV text, and checks how many rows it added and removed.
func (f *fixture) load(text string, added, removed int64) *outcome {
	f.t.Helper()
	o, err := f.tryData(csv(text))
	f.must(err)
	if o.Added != added || o.Removed != removed {
		f.t.Fatalf("added %d and removed %d, want %d and %d", o.Added, o.Removed, added, removed)
	}
	return o
}

// refuse checks that a CSV text fails with a message that has each of the parts.
func (f *fixture) refuse(text string, parts ...string) {
	f.t.Helper()
	f.mentions(f.try(text), parts...)
}

func (f *fixture) try(text string) error {
	_, err := f.tryData(csv(text))
	return err
}

func (f *fixture) mentions(err error, parts ...string) {
	f.t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			f.t.Fatalf("got error: %v\nwant it to have: %s", err, part)
		}
	}
}

// same compares lists as multisets.
func (f *fixture) same(got []string, want ...string) {
	f.t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.SortSlices(strings.Compare), cmpopts.EquateEmpty()); diff != "" {
		f.t.Fatalf("(-want +got):\n%s", diff)
	}
}

func (f *fixture) holds(columns string, want ...string) {
	f.t.Helper()
	f.same(f.Rows("SELECT "+columns+" FROM "+f.name.SQL()), want...)
}

func (f *fixture) hasColumns(want ...string) {
	f.t.Helper()
	f.same(f.Rows(`SELECT attname || ' ' || format_type(atttypid, atttypmod) FROM pg_attribute
		WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped AND attname <> '_couplet_row'`, f.name.SQL()), want...)
}

// lines asks for the lines of the rows that a query lists, in its order.
func (f *fixture) lines(query string, want ...int64) {
	f.after = func(tx pgx.Tx, o *outcome) {
		f.after = nil
		got, err := o.Lines(context.Background(), tx, f.strings(tx, query))
		f.must(err)
		if !slices.Equal(got, want) {
			f.t.Fatalf("got lines %v, want %v", got, want)
		}
	}
}
