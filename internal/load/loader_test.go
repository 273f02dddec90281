package load

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/source"
)

// want says that columns are copied to those of a target. A name's digits are dropped, so a1 and a2 are both a.
func (f *fixture) want(columns string) {
	f.Exec("DROP TABLE IF EXISTS target; CREATE TABLE target (" + columns + ")")
	f.wanted = map[string][]catalog.Type{}
	f.must(pgx.BeginFunc(context.Background(), f.conn, func(tx pgx.Tx) error {
		target, err := catalog.Describe(context.Background(), tx, catalog.Name{Name: "target"})
		for _, c := range target.Columns {
			name := strings.TrimRight(c.Name, "123")
			f.wanted[name] = append(f.wanted[name], c.Type)
		}
		return err
	}))
}

func TestColumnNames(t *testing.T) {
	long := strings.Repeat("x", 70)
	f := newFixture(t)
	f.load("Date added,order,,#,xmin,_couplet_row,"+long+"a,"+long+`b,"a""; --"`+"\n1,2,3,4,5,6,7,8,9\n", 1, 0)
	f.holds(`date_added, "order", column_3, "#", xmin_, couplet_row, a`, "1|2|3|4|5|6|9")

	o := f.load("ORDER,DATEADDED,,#,XMin,_couplet_row,"+long+"b,"+long+"a,a\n2,1,3,4,5,6,8,7,9\n", 1, 1)
	f.same(o.notices)
	f.same(o.loader.Absent())
	f.same(o.added, o.removed...)

	f.refuse("cost!,cost%\n1,2\n", `"cost!" and "cost%"`, `"cost"`)
}

func TestColumnsComeAndGo(t *testing.T) {
	f := newFixture(t)
	f.load("a_b,c\n1,2\n", 1, 0)
	o := f.load("ab,a_b\n3,1\n", 1, 1)
	f.same(o.notices, `f.csv has a new column, "ab"; added it to couplet_data.s as "ab", of type text`)
	f.same(o.loader.Absent(), "c")
	f.same(o.removed, "1|2|NULL")
	f.holds("a_b, c, ab", "1|NULL|3")
}

func TestColumnsListsTheScopesConstantsLast(t *testing.T) {
	f := &fixture{t: t}
	got, err := Columns(StreamTable{Config: &f.scope("Tenant=7", "year").config, Managed: true}, source.Layout{Columns: []source.Column{{Name: "Year"}, {Name: "Emp No"}}})
	f.must(err)
	f.same([]string{strings.Join(got, " ")}, "year emp_no tenant")
}

func TestTypes(t *testing.T) {
	f := newFixture(t)
	f.Exec("CREATE DOMAIN short AS varchar(3)")
	f.types("A", "NUMERIC (6, 2) -- money", "b", "short", "c", "varchar(2)[]")
	f.want("a int, d numeric(6,2), e1 smallint, e2 bigint, f1 int, f2 real, g1 date, g2 int, h short, i char(2)")
	const feed = "a,b,c,d,e,f,g,h,i,j\n1.005,x,{x},1.005,1,1,x,abcdef,abc,x\n"
	f.load(feed, 1, 0)
	want := []string{"a numeric(6,2)", "b short", "c character varying(2)[]", "d numeric", "e bigint", "f numeric", "g text", "h character varying", "i bpchar", "j text"}
	f.hasColumns(want...)
	f.holds("a, d", "1.01|1.005")
	f.load(feed, 0, 0)

	f.wanted, f.config.Columns = nil, nil
	f.load(feed, 0, 0)
	f.hasColumns(want...)
}

// withTypes is a data set whose columns have types of their own.
type withTypes struct {
	source.DataSet
	types []string
}

func (w withTypes) Discover(ctx context.Context) (source.Layout, error) {
	layout, err := w.DataSet.Discover(ctx)
	for i := range layout.Columns {
		layout.Columns[i].Type = w.types[i]
	}
	return layout, err
}

func TestSourceTypeComesBeforeTheTargets(t *testing.T) {
	f := newFixture(t)
	f.want("a bigint, b bigint")
	_, err := f.tryData(withTypes{csv("a,b\n1,2\n"), []string{"int2", "unknown_here"}})
	f.must(err)
	f.hasColumns("a smallint", "b bigint")
}

func TestWrongSettings(t *testing.T) {
	f := newFixture(t)
	for settings, want := range map[config.Column]string{
		{Type: "intger"}:                       `no type "intger"`,
		{Type: "int); DROP SCHEMA public; --"}: "no type",
		{Type: "varchar(0)"}:                   "no type",
		{Type: "anyelement"}:                   "no type",
		{Format: "DD/MM/YYYY"}:                 "add a type",
		{Type: "date", Format: "%d/%m/%Y"}:     "format",
	} {
		f.config.Columns = map[string]config.Column{"a": settings}
		err := f.try("a\n1\n")
		if f.mentions(err, want); !errors.As(err, new(*config.Error)) {
			t.Errorf("%v is not a fault of the configuration", err)
		}
	}
	f.types("hierd", "date").refuse("hired\n1\n", `no column "hierd"`, `did you mean "hired"`)
}

func TestRetypeOfASnapshotDiscards(t *testing.T) {
	f := newFixture(t)
	f.load("id,v\nx,a\n1,b\n", 2, 0)
	o := f.types("id", "integer").load("id,v\n1,b\n", 1, 2)
	if !o.retypes {
		t.Error("Retypes was false")
	}
	f.same(o.notices, `changed column "id" of couplet_data.s from text to integer`)
	f.holds("id + 1", "2")
}

func TestRetypeOfKeptRowsConverts(t *testing.T) {
	f := newFixture(t)
	f.config.Load = config.Append
	const next = "day,n,s\n2024-01-01,1,a\n"
	f.load("day,n,s\n03/04/2024, 007 ,abcdef\n\"\",2,b\n", 2, 0)
	f.types("day", "date").refuse(next, `column "day" from text to date`, `"03/04/2024"`, "format: DD/MM/YYYY")
	f.types("s", "varchar(3)").refuse(next, `column "s"`, "too long")
	f.Exec("CREATE VIEW mine AS SELECT n FROM couplet_data.s")
	f.types("n", "integer").refuse(next, `column "n"`, "view mine")
	f.Exec("DROP VIEW mine")

	f.config.Columns["day"] = config.Column{Type: "date", Format: "DD/MM/YYYY"}
	f.load(next, 1, 0)
	f.holds("day, n", "2024-04-03|7", "NULL|2", "2024-01-01|1")
}

func TestRetypeVoidsOtherSlices(t *testing.T) {
	f := newFixture(t).scope("y")
	f.load("y,n\n1,007\n", 1, 0)
	f.types("n", "integer").load("y,n\n2,1\n", 1, 0)
	f.types("n", "text").load("y,n\n1,007\n", 1, 1)
	f.holds("y, n", "1|007", "2|1")
}

func TestAnotherTable(t *testing.T) {
	f := newFixture(t)
	f.load("v\na\n", 1, 0)
	first := f.name
	f.name = catalog.Name{Schema: "staging", Name: "Other"}
	f.load("v\na\n", 1, 0)
	f.holds("*", "a|2")
	f.name = first
	f.refuse("v\na\n", "Couplet made couplet_data.s")
	f.Exec("DROP TABLE couplet_data.s")
}
