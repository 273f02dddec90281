package file_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/couplet-db/couplet/internal/testdb/pgtest"
)

func TestCells(t *testing.T) {
	nulls := options{Nulls: list{"NA", `\N`}}
	readCases{
		"leading zeros":            {"zip\n00742", options{}, list{"zip", "00742"}},
		"NA is text":               {"id,cc\n1,NA", options{}, list{"id|cc", "1|NA"}},
		"line ends in quotes":      {"a,b\n1,\"a\r\nb\rc\n\nd\"", options{}, list{"a|b", "1|a\r\nb\rc\n\nd"}},
		"a row inside quotes":      {"a,b\n1,\"a\n2,b\"\n3,c", options{}, list{"a|b", "1|a\n2,b", "3|c"}},
		"inch marks":               {"a\tb\n1\t3\" nail\n2\t5\" nail", options{}, list{"a|b", `1|3" nail`, `2|5" nail`}},
		"doubled quotes":           {"a,b\n\"\"\"\",\"x \"\"y\"\" z\"", options{}, list{"a|b", `"|x "y" z`}},
		"space after a quote":      {"a,b\n\"x\" ,\"y\" ", options{}, list{"a|b", "x|y"}},
		"COPY's end marker":        {"v\na\n\\.\nb", options{}, list{"v", "a", `\.`, "b"}},
		"a record starts with #":   {"a,b\n#1,x", options{}, list{"a|b", "#1|x"}},
		"spaces are kept":          {"a,b\n x , y ", options{}, list{"a|b", " x | y "}},
		"padding is one space":     {"a, b\n x,  y\n1, \n2,z", options{}, list{"a|b", " x| y", "1|NULL", "2|z"}},
		"padding before a quote":   {"a, b\n1, \"x,\ny\"", options{}, list{"a|b", "1|x,\ny"}},
		"trim":                     {"a,b,c\n\tx\u00a0,  \" y,z \",  ", options{Trim: true}, list{"a|b|c", "x|y,z|NULL"}},
		"empty cells":              {"a,b,c\n1,,\"\"", options{}, list{"a|b|c", "1|NULL|"}},
		"all quoted":               {"\"a\",\"b\"\n\"1\",\"\"\n2,\"\"\n\"3\",", options{}, list{"a|b", "1|BLANK", "2|", "3|NULL"}},
		"all quoted but header":    {"a,b\n\"1\",\"\"\n\"\",\"\"", options{}, list{"a|b", "1|", "|"}},
		"all quoted, no header":    {`"1",""`, options{NoHeader: true}, list{"column_1|column_2", "1|"}},
		"all quoted, trailing":     {"\"a\",\"b\",\n\"1\",\"\",", options{}, list{"a|b", "1|BLANK"}},
		"a quote alone is a value": {"\"a\"\n\"\"\"\"\n\"\"\n\",\"", options{}, list{"a", `"`, ","}},
		"nulls":                    {"a,b,c\nNA,\\N,NAN\n\"NA\",na,", nulls, list{"a|b|c", "NULL|NULL|NAN", "NA|na|NULL"}},
		"nulls, all quoted":        {"\"a\",\"b\"\n\"NA\",\"x\"\n\"NA\",NA", nulls, list{"a|b", "NULL|x", "NA|NULL"}},
		"nulls with their quotes":  {"a,b\n\"\",\"-\"", options{Nulls: list{`""`, `"-"`}}, list{"a|b", "NULL|NULL"}},
		"nulls after trim":         {"a,b\n1, NA ", options{Nulls: list{"NA"}, Trim: true}, list{"a|b", "1|NULL"}},
		"one column's blank lines": {"v\n\na\n\n\"\"\n\n", options{}, list{"v", "a", ""}},
		"part of the header":       {"id,name\nid,x", options{}, list{"id|name", "id|x"}},
	}.run(t)
}

func TestBadRecords(t *testing.T) {
	errorCases{
		"too many cells":     {"a,b\n1,x,y", options{}, list{"record 2:", "3 cells instead of 2", "quote"}},
		"too few cells":      {"a,b\n1,x\n\n2", options{}, list{"record 4:", "1 cell instead of 2"}},
		"shifted cells":      {"a,b,c\n1,x,\n2,Ek,Bo,\n3,y,", options{}, list{"record 3:", "4 cells instead of 3"}},
		"short and trailing": {"a,b,\n1,x,\n2,y,\n3,", options{}, list{"record 4:", "2 cells instead of 3"}},
		"past the last name": {"a,b,\n1,x,y", options{}, list{"record 2:", `follows the last column, "b"`}},
		"comma in a list":    {"name\nBo\nEk, Bo", options{}, list{"record 3:", "2 cells instead of 1"}},
		"more than Names":    {"1,x,y", options{NoHeader: true, Names: list{"a", "b"}}, list{"record 1:", "3 cells"}},
		"NUL":                {"a,b\n1,x\x00y", options{}, list{`record 2: column "b"`, "NUL"}},
		"invalid UTF-8":      {"a,b\n1,x\n\xe9,y", options{}, list{`record 3: column "a"`, "`encoding`"}},
		"text after a quote": {"a,b\n1,\"x \\\"y\\\"\"", options{}, list{`record 2: column "b"`, "closing quote"}},
		"two stray quotes":   {"a,b\n1,\"x\n2,\"y\n", options{}, list{`record 2: column "b"`, "closing quote"}},
	}.run(t)
}

func TestBadFiles(t *testing.T) {
	repeated := list{"f.csv line 3:", "header of line 1 is repeated"}
	errorCases{
		"unclosed quote":           {"a,b\n1,x\n2,\"y\n3,z\n", options{}, list{"f.csv line 3:", "never closes"}},
		"unclosed on a later line": {"a,b\n\"x\ny\",\"z\n\"\"\n", options{}, list{"f.csv line 3:", "never closes"}},
		"unclosed in the header":   {"a;\"b\n1;2\n", options{}, list{"f.csv line 1:", "never closes"}},
		"header repeated":          {"a,b\n1,x\na,b\n1,x", options{}, repeated},
		"repeated with a mark":     {"\uFEFF\"a\",b\n1,x\n\uFEFF\"a\",b\n1,x", options{}, repeated},
		"repeated in another way":  {"id,name\n1,x\n\"ID\",\"Name\"\n1,x", options{}, repeated},
		"repeated, row labels":     {",a\n0,x\n,a\n0,x", options{}, repeated},
		"repeated, one column":     {"v\n1\nv\n1", options{}, repeated},
		"header where none is":     {"a,b\n1,x", options{NoHeader: true, Names: list{"a", "b"}}, list{"f.csv line 1:", "`header`"}},
		"equal names":              {"a,b,a\n1,2,3", options{}, list{"f.csv line 1:", `1 and 3 are both named "a"`}},
		"broken name":              {"\"a\"x,b\n1,2", options{}, list{"f.csv line 1: in the header", "closing quote"}},
	}.run(t)
}

func TestLinesCountAsInAnEditor(t *testing.T) {
	got := mustRead(t, "sep=,\nReport\n\nid,v\r\n1,\"a\r\nb\rc\nd\"\r,\n\n2,e", options{})
	if want := []int64{5, 11}; !slices.Equal(got.lines, want) {
		t.Errorf("lines are %v, want %v", got.lines, want)
	}
}

func TestRecordsAcrossBuffers(t *testing.T) {
	// Each shift moves the end of the first buffer to another byte of a record.
	const record, rows = "1,\"a\r\n2,\"\"b\"\"\n\"\r\n", 20_000
	for shift := range len(record) {
		got := mustRead(t, "a,b"+strings.Repeat(" ", shift)+"\n"+strings.Repeat(record, rows), options{})
		if distinct := slices.Compact(got.rows); !slices.Equal(distinct, list{"a|b", "1|a\r\n2,\"b\"\n"}) {
			t.Fatalf("shift %d gave %q", shift, distinct)
		}
		if len(got.lines) != rows || got.lines[rows-1] != 3*rows-1 {
			t.Fatalf("shift %d gave %d records, the last on line %d", shift, len(got.lines), got.lines[len(got.lines)-1])
		}
	}
}

func TestCopyOutputRoundTrips(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(`CREATE TABLE t AS
		WITH piece (p) AS (SELECT unnest(ARRAY['', '"', ',', ';', '|', E'\t', E'\n', E'\r', ' ', '\.', '\', 'NA', 'é', U&'\FFFD'])),
		     cell (c) AS (SELECT a.p || b.p FROM piece a, piece b UNION ALL SELECT NULL)
		SELECT row_number() OVER () AS id, a.c AS a, b.c AS b FROM cell a, cell b`)
	const query = "SELECT a, id, b FROM t ORDER BY id"
	want := append(list{"a|id|b"}, db.Rows(query)...)
	for with, opts := range map[string]options{
		"HEADER":                       {},
		"HEADER, DELIMITER ';'":        {},
		"HEADER, DELIMITER '|'":        {},
		`HEADER, DELIMITER E'\t'`:      {},
		"HEADER, FORCE_QUOTE *":        {},
		"HEADER false":                 {NoHeader: true, Names: list{"a", "id", "b"}},
		"HEADER, ENCODING 'GB18030'":   {Encoding: "gb18030"},
		"HEADER false, FORCE_QUOTE(a)": {NoHeader: true, Names: list{"a", "id", "b"}},
	} {
		t.Run(with, func(t *testing.T) {
			var text strings.Builder
			copyOut := fmt.Sprintf("COPY (%s) TO STDOUT (FORMAT csv, %s)", query, with)
			if _, err := db.Connect().PgConn().CopyTo(t.Context(), &text, copyOut); err != nil {
				t.Fatal(err)
			}
			if got := mustRead(t, text.String(), opts).rows; !slices.Equal(got, want) {
				t.Errorf("(-want +got):\n%.2000s", cmp.Diff(want, got))
			}
		})
	}
}
