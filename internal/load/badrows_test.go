package load

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/couplet-db/couplet/internal/load/badrows"
	"github.com/couplet-db/couplet/source/file"
)

func TestValuesArriveExactly(t *testing.T) {
	const row = `00742,9007199254740993,\x00ff5c,0007-03-02,sad,"{1,2}","{""a"": 1.10}","{""b"":1}",A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11,10.0.0.1/8,"a` + "\r\n\t\\.\\N" + `",5`
	f := newFixture(t)
	f.Exec("CREATE TYPE mood AS ENUM ('sad'); CREATE DOMAIN positive AS int CHECK (VALUE > 0)")
	f.types("b", "numeric", "c", "bytea", "d", "date", "e", "mood", "f", "int[]", "g", "json", "h", "jsonb", "i", "uuid", "j", "inet", "l", "positive")
	const feed = "a,b,c,d,e,f,g,h,i,j,k,l\n" + row + "\n"
	f.load(feed, 1, 0)
	f.holds("a, b, c, d, e, f, g, h, i, j, k, l",
		`00742|9007199254740993|\x00ff5c|0007-03-02|sad|{1,2}|{"a": 1.10}|{"b": 1}|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|10.0.0.1/8|a`+"\r\n\t\\.\\N|5")
	f.load(feed, 0, 0)
}

func TestBinaryAndTextRowsInOneDelivery(t *testing.T) {
	f := newFixture(t).types("n", "numeric")
	f.load("n,s\n1.50,a\\b\n1e3,a\\b\n,\"\"\n2,\\.\n", 4, 0)
	f.holds("*", `1.50|a\b|1`, `1000|a\b|2`, "NULL||3", `2|\.|4`)
}

func TestEmptyCells(t *testing.T) {
	f := newFixture(t).types("n", "integer")
	f.load("id,a,b,n\n1,,\"\",\"\"\n2, , x , 7 \n", 2, 0)
	f.holds("a, b, n", "NULL||NULL", " | x |7")

	const quoted = `"id","a","b","n"` + "\n" + `"1","","",""` + "\n"
	f.load(quoted, 1, 2)
	f.holds("a, b, n", "NULL|NULL|NULL")
	f.opts.NotNull = map[string]bool{"b": true, "n": true}
	f.load(quoted, 1, 1)
	f.holds("a, b, n", "NULL||NULL")
}

func TestZonelessTimeIsInTheSessionsZone(t *testing.T) {
	f := newFixture(t).types("at", "timestamptz")
	_, err := f.conn.Exec(t.Context(), "SET TimeZone = 'America/New_York'")
	f.must(err)
	f.load("at\n2024-07-01 12:00\n2024-07-01T12:00Z\n", 2, 0)
	f.holds("at AT TIME ZONE 'UTC'", "2024-07-01 16:00:00", "2024-07-01 12:00:00")
}

func TestBadRowsAreListedInOrder(t *testing.T) {
	f := newFixture(t)
	f.Exec("CREATE TYPE mood AS ENUM ('sad'); CREATE DOMAIN positive AS int CHECK (VALUE > 0)")
	f.types("Date hired", "date", "code", "varchar(3)", "pay", "numeric(4,2)", "mood", "mood", "n", "positive")
	err := f.try(`Date hired,code,pay,mood,n
2024-01-01,abc,1,sad,1
2024-01-01,abcdef,1,sad,1
31/02/2024,abc,1,sad,1
2024-01-01,abc,1,sad,1,extra
2024-01-01,abc,123.4,sad,1
2024-01-01,abc,1,glad,1
2024-01-01,abc,1e0,sad,1
2024-01-01,abc,1,sad,-1
2024-01-01,abc,"1,5",sad,1
`)
	f.mentions(err, "line")
	list, _ := errors.AsType[*badrows.List](err)
	lines := each(list.Rows, func(row badrows.Row) string { return row.Text })
	for i, want := range []string{
		`f.csv line 3, column "code": "abcdef" is refused: value too long for type character varying(3)`,
		`f.csv line 4, column "Date hired": "31/02/2024" is not a date`,
		`f.csv line 5`,
		`f.csv line 6, column "pay": "123.4" is refused: numeric field overflow`,
		`f.csv line 7, column "mood": "glad" is refused: invalid input value for enum`,
		`f.csv line 9, column "n": "-1" is refused: value for domain positive violates`,
		`f.csv line 10, column "pay": "1,5" has a decimal comma`,
	} {
		if len(lines) != 7 || !strings.HasPrefix(lines[i], want) {
			t.Fatalf("got:\n%v\nwant line %d of 7 to start: %s", err, i+1, want)
		}
	}
}

func TestTheServersBadRowsAreListedWithTheOthers(t *testing.T) {
	f := newFixture(t).types("id", "integer", "v", "varchar(3)")
	var feed strings.Builder
	feed.WriteString("id,v\n")
	for range 500 {
		feed.WriteString("1,long\n1,ok\nx,ok\n")
	}
	bad, ok := errors.AsType[*badrows.List](f.try(feed.String()))
	if !ok || len(bad.Rows) != 1000 || bad.More {
		t.Fatalf("got %v", bad)
	}
	for i, row := range bad.Rows {
		f.same([]string{fmt.Sprint(row.Line, row.Column)}, fmt.Sprint(2+i/2*3+i%2*2, []string{"v", "id"}[i%2]))
	}
}

func TestBadLastRowChangesNothing(t *testing.T) {
	f := newFixture(t).types("v", "varchar(12)")
	f.load(numbers(0, 2), 2, 0)
	f.refuse(numbers(0, 150_000)+"1,\x1b[2J"+strings.Repeat("é", 500)+"\n", `line 150002, column "v": "\x1b[2Jéé`, `…" is refused`)
	f.holds("id", "0", "1")
	f.load(numbers(0, 2), 0, 0)
}

func TestServerParsedTypesNameTheirCell(t *testing.T) {
	f := newFixture(t)
	for typ, value := range map[string]string{
		"inet": "x", "json": "{", "jsonb": "{", "uuid": "x", "int[]": "{x}", "tsvector": "'a", "bytea": `\xz`, "interval": "x",
		"timestamptz": "2024-01-01 10:00 Europe/Nowhere", "real": "1e99", "money": "x", "regclass": "nowhere", "xml": "<",
	} {
		f.types("v", typ)
		_, err := f.tryData(file.New("f.csv", strings.NewReader("id;v\n1;"+value+"\n"), file.Options{}))
		f.mentions(err, fmt.Sprintf(`f.csv line 2, column "v": %q is refused`, value))
	}
}
