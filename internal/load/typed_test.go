package load

import (
	"context"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/file"
)

// A typed data set has a record set for each row, none of which gives its record until all are being read.
type typed struct {
	columns []source.Column
	rows    []string
	asked   []string
}

// typedRows takes columns as "name type", and cells, with a bar between them.
func typedRows(columns string, rows ...string) *typed {
	return &typed{rows: rows, columns: each(strings.Split(columns, "|"), func(column string) source.Column {
		name, typ, _ := strings.Cut(column, " ")
		return source.Column{Name: name, Type: typ}
	})}
}

func (d *typed) Discover(context.Context) (source.Layout, error) {
	return source.Layout{Name: "db", Columns: d.columns}, nil
}

func (d *typed) Extract(_ context.Context, request source.Request) ([]source.RecordSet, error) {
	var all sync.WaitGroup
	all.Add(len(d.rows))
	d.asked = request.Columns
	return each(d.rows, func(row string) source.RecordSet { return &typedSet{&all, row} }), nil
}

func (*typed) Close() error { return nil }

type typedSet struct {
	all *sync.WaitGroup
	row string
}

func (s *typedSet) Read() ([]source.Record, error) {
	if s.row == "" {
		return nil, io.EOF
	}
	s.all.Done()
	s.all.Wait()
	records := []source.Record{{Raw: []byte("packed" + s.row), Line: 1}}
	s.row = ""
	return records, nil
}

func (*typedSet) Decode(record source.Record, cells []source.Cell) error {
	for i, text := range strings.Split(strings.TrimPrefix(string(record.Raw), "packed"), "|") {
		if cells[i] = (source.Cell{Text: []byte(text)}); text == "?" {
			return &source.RecordError{Reason: "unreadable"}
		}
	}
	return nil
}

func (f *fixture) extract(data *typed) *outcome {
	f.t.Helper()
	f.config.Source.Kind = config.Connector
	o, err := f.tryData(data)
	f.must(err)
	return o
}

func TestTypedValuesLoadExactly(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	const others = "|d date|f real|b bytea|v tsvector|j json|m mood"
	rows := []string{`a |1.50|infinity|NaN|\x00ff|| {} | sad`, `b|NaN|0044-03-15 BC|-0|\x|'x'|1|`}
	f.extract(typedRows("s varchar(2)|n numeric(4,2)"+others, rows...))
	f.holds("concat_ws('|', s, n, d, f, b, v, j, m)", rows...)
	if f.extract(typedRows("s varchar(9)|n numeric(9,2)"+others, rows...)).retypes {
		t.Error("a wider column at the source changed a type")
	}
}

func TestOnlyNeededColumnsAreExtracted(t *testing.T) {
	t.Parallel()
	f := userMade(t, "CREATE TABLE t (k integer)").upsert("gone", "k")
	data := typedRows("k integer|photo bytea|Gone boolean", "1||f", "2||t")
	f.extract(data)
	f.same(data.asked, "k", "Gone")
	f.holds("k", "1")
}

func TestBadRowsOfASourceWithNoLines(t *testing.T) {
	t.Parallel()
	f := newFixture(t).upsert("", "k").types("v", "integer")
	refuse := func(message string, rows ...string) {
		_, err := f.tryData(typedRows("k integer|v text", rows...))
		f.mentions(err, message)
	}
	f.extract(typedRows("k integer|v text", "1|1"))
	refuse(`db, key "7", column "v": "x"`, "7|x")
	refuse("db row 1: unreadable", "7|?")
	refuse(`the key "7" has 2 different rows`, "7|1", "7|2")

	f.config.MaxRejects = 2
	for range 2 {
		f.extract(typedRows("k integer|v text", "7|x", "8|?"))
		f.same(f.Rows("SELECT raw FROM couplet.rejects"), "7, x", "8, ?")
	}
}

func TestMarksDoNotApplyToNumbers(t *testing.T) {
	t.Parallel()
	for _, scope := range [][]string{nil, {"y"}} {
		f := newFixture(t)
		if scope != nil {
			f.scope(scope...)
		}
		f.config.Columns = map[string]config.Column{"n": {Type: "numeric", Thousands: "."}, "i": {Type: "integer", Thousands: "."}}
		_, err := f.tryData(file.New("f.jsonl", strings.NewReader(`{"y":1,"n":1.234,"i":7.000}`+"\n"+`{"y":1,"n":"1.234","i":"7.000"}`), file.Options{}))
		f.must(err)
		f.holds("n, i", "1.234|7", "1234|7000")
	}
}
