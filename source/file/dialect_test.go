package file_test

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/testdb/pgtest"
	"github.com/couplet-db/couplet/source"
)

// follow applies the first setting that an error gives, which its message must name too.
func follow(t *testing.T, err error, opts options) options {
	t.Helper()
	var settings []source.Setting
	if fault, ok := errors.AsType[*source.RecordError](err); ok {
		settings = fault.Settings
	} else if fault, ok := errors.AsType[*failure.DataError](err); ok {
		settings = fault.Settings
	}
	if len(settings) == 0 {
		t.Fatalf("got %v, want an error that gives a setting", err)
	}
	for key, value := range settings[0] {
		wantError(t, err, "`"+key+": ", value)
		switch key {
		case "header_rows":
			opts.HeaderRows, _ = strconv.Atoi(value)
		case "nulls":
			opts.Nulls = list{value}
		case "short_rows":
			opts.PadShortRows = value == "pad"
		default:
			*map[string]*string{"quote": &opts.Quote, "escape": &opts.Escape, "comment": &opts.Comment, "footer": &opts.Footer}[key] = value
		}
	}
	return opts
}

func TestRemediesWork(t *testing.T) {
	const top = "k,v\nA,1\nB,2\n"
	two := list{"k|v", "A|1", "B|2"}
	for name, c := range map[string]struct {
		text string
		want list
	}{
		"two stray quotes":       {"k\tv\n1\t\"Come in\n2\tIt rains\n3\tShe said no\"\n4\tNight", list{"k|v", `1|"Come in`, "2|It rains", `3|She said no"`, "4|Night"}},
		"on adjacent lines":      {"k|v\r\na|\"x\r\n\r\nlonger|y\"\r\n", list{"k|v", `a|"x`, `longer|y"`}},
		"in two columns":         {"k\tv\tw\n1\t\"x\ta\n2\tb\t5\"\n", list{"k|v|w", `1|"x|a`, `2|b|5"`}},
		"with commas":            {"k,v\n9,\"Come in\n10,It rains\n11,no\"\n", list{"k|v", `9|"Come in`, "10|It rains", `11|no"`}},
		"with names as keys":     {"k;v;w\nann;\"x;a\nrobert;y\";b\n", list{"k|v|w", `ann|"x|a`, `robert|y"|b`}},
		"in the last column":     {"k\tv\tw\n1\t\"x\ta\n2\ty\t3\"\n3\tz\tc\n4\tz\tc", list{"k|v|w", `1|"x|a`, `2|y|3"`, "3|z|c", "4|z|c"}},
		"one stray quote":        {"k\tv\n1\t\"Come in\n2\tx\n", list{"k|v", `1|"Come in`, "2|x"}},
		"a quoted word":          {"k\tv\n1\t\"Quiet\" Rivers", list{"k|v", `1|"Quiet" Rivers`}},
		"a quoted word in front": {"\"k\" 1\tv\n1\tx", list{`"k" 1|v`, "1|x"}},
		"ditto marks":            {"k\tv\tw\n1\t\"\t\"\n2\ta\tb\n3\ta\tb", list{"k|v|w", `1|"|"`, "2|a|b", "3|a|b"}},
		"backslashes":            {`k,v` + "\n" + `1,"a \"big\" box"` + "\n" + `2,"C:\temp\\"`, list{"k|v", `1|a "big" box`, `2|C:\temp\`}},
		"a backslash at the end": {`k,v` + "\n" + `1,"5\""`, list{"k|v", `1|5"`}},
		"before a delimiter":     {`k,v` + "\n" + `1,"5\", thin"`, list{"k|v", `1|5", thin`}},
		"single quotes":          {"k,v\n1,'Bolt'\n2,'O''Neil, \"B\"'", list{"k|v", "1|Bolt", `2|O'Neil, "B"`}},
		"a few single quotes":    {"k,v\n1,Nut\n2,'Bolt, long'\n3,Pin", list{"k|v", "1|Nut", "2|Bolt, long", "3|Pin"}},
		"a dump":                 {"k\tv\n1\t\\N\n2\t\"a\\nb\\\\\n3\t\n4\t\\\\N\n\\.\n", list{"k|v", "1|NULL", "2|\"a\nb\\", "3|", `4|\N`}},
		"a dump of MySQL":        {"k\tv\n1\ta\\\tb\\\nc\n2\tx\n3\ty\n4\tz", list{"k|v", "1|a\tb\nc", "2|x", "3|y", "4|z"}},
		"NULL beside a path":     {"k\tv\n1\t\\N\n2\tC:\\new", list{"k|v", "1|NULL", `2|C:\new`}},
		"NULL as in a dump":      {"k,v\n1,\\N\n2,C:\\new", list{"k|v", "1|NULL", `2|C:\new`}},
		"a comment":              {"# made nightly\nk,v\nA,1\n# retired, keep for now\nB,2", two},
		"with no title":          {"k,v\nA,1\n# retired, keep for now\nB,2\n# \"x", two},
		"a short comment":        {"k,v\nA,1\n// old\nB,2", two},
		"a record commented out": {"#v2\nk,v\nA,1\n#C,3\nB,2", two},
		"short rows":             {"k,v,w\n1,a,b\n2,a", list{"k|v|w", "1|a|b", "2|a|NULL"}},
		"a total":                {"k,v,w\nA,a,5\nB,b,7\nTotal,,12\n", list{"k|v|w", "A|a|5", "B|b|7"}},
		"a full total":           {top + "\n\"Grand total:\",\"3.00 EUR\"\n\n", two},
		"psql's count":           {top + "(2 rows)\n", two},
		"SQL Server's count":     {top + "\n(2 rows affected)", two},
		"an end mark":            {top + "***END OF FILE***", two},
		"a trailer":              {top + "TRAILER,00002", two},
		"a record count":         {top + "Record count: 2,\n", two},
		"two header rows":        {"Who,,Pay\nname,city,net\nAna,Oslo,1\nBo,Rome,2", list{"Who name|Who city|Pay net", "Ana|Oslo|1", "Bo|Rome|2"}},
		"repeated headings":      {"id,Name,Name\nid,First,Last\nx,Ana,Ek", list{"id|Name First|Name Last", "x|Ana|Ek"}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := readText(t, c.text, options{})
			if diff := cmp.Diff(c.want, mustRead(t, c.text, follow(t, err, options{})).rows); diff != "" {
				t.Errorf("after %v (-want +got):\n%s", err, diff)
			}
		})
	}
}

func TestTheOtherAnswerWorks(t *testing.T) {
	readCases{
		"quotes":             {"k\tv\n1\t\"a\n2\tb\"", options{Quote: `"`}, list{"k|v", "1|a\n2\tb"}},
		"apostrophes":        {"k,v\n1,'Round Midnight'", options{Quote: `"`}, list{"k|v", "1|'Round Midnight'"}},
		"a backslash":        {"k,v\n1,\\N", options{Escape: "none"}, list{"k|v", `1|\N`}},
		"escapes in quotes":  {"k,v\n\\N,a\\n", options{Escape: "backslash", Quote: `"`}, list{"k|v", `NULL|a\n`}},
		"no comment":         {"# x\nk,v\n# a, b", options{Comment: "none"}, list{"k|v", "# a| b"}},
		"a product's name":   {"k,v\nA,1\nTotal,12", options{Footer: "none"}, list{"k|v", "A|1", "Total|12"}},
		"a formula's quotes": {"k,v\n1,=\"007\"", options{Quote: "none"}, list{"k|v", `1|="007"`}},
	}.run(t)
}

func TestOrdinaryFilesRaiseNoQuestion(t *testing.T) {
	readCases{
		"an address":           {"k,n,v\n1,Bo,\"Flat 2\n14, High St, Leeds\"", options{}, list{"k|n|v", "1|Bo|Flat 2\n14, High St, Leeds"}},
		"a list":               {"k,v\n1,\"a\nred,big\nblue,small\"", options{}, list{"k|v", "1|a\nred,big\nblue,small"}},
		"line breaks and tabs": {"k\tv\n1\t\"a\nb\"", options{}, list{"k|v", "1|a\nb"}},
		"a writer that quotes": {"\"k\"\t\"v\"\n1\t\"a\n2\tb\"", options{}, list{"k|v", "1|a\n2\tb"}},
		"some apostrophes":     {"k,v\n1,'Tis nothin'\n2,b\n3,c", options{}, list{"k|v", "1|'Tis nothin'", "2|b", "3|c"}},
		"colours":              {"# v2\nk,v\n#F00,red\n#0F0,green", options{}, list{"k|v", "#F00|red", "#0F0|green"}},
		"a measure":            {"k,v\n# of staff,12", options{}, list{"k|v", "# of staff|12"}},
		"a product":            {"k,n,v\nTotal,Oil,12", options{}, list{"k|n|v", "Total|Oil|12"}},
		"a code":               {"k,v\nAFN,971\nTRL,792", options{}, list{"k|v", "AFN|971", "TRL|792"}},
		"a quoted measure":     {"k,v\n# of seats,\"4, or 5\"", options{}, list{"k|v", "# of seats|4, or 5"}},
		"a longer word":        {"k,n,v\nTotal2,,3", options{}, list{"k|n|v", "Total2|NULL|3"}},
		"a film":               {"k,v\nTotal Recall,1990", options{}, list{"k|v", "Total Recall|1990"}},
		"a name after its key": {"k,n,v\n5,Total,12", options{}, list{"k|n|v", "5|Total|12"}},
		"a total further up":   {"k,v\nTotal,12\nTrailer,9", options{}, list{"k|v", "Total|12", "Trailer|9"}},
		"a path":               {"k,v\n1,C:\\New\\", options{}, list{"k|v", `1|C:\New\`}},
		"text as formulas":     {"k,v\n=\"007\",=\"Bolt, long\"\n\"=\"\"08\"\"\",=\"\"", options{}, list{"k|v", "007|Bolt, long", "08|NULL"}},
		"other formulas":       {"k,v\n=A1,=\"a\"&\"b\"", options{}, list{"k|v", `=A1|="a"&"b"`}},
	}.run(t)
}

func TestComments(t *testing.T) {
	readCases{
		"in a quoted cell": {"# a,\"b\nk,v\n1,\"x\n# y\"\n#", options{Comment: "#"}, list{"k|v", "1|x\n# y"}},
		"before a footer":  {"k,v\n1,x\nEND\n-- bye", options{Comment: "--", Footer: "^END$"}, list{"k|v", "1|x"}},
	}.run(t)
}

func TestFooterMustBeThere(t *testing.T) {
	counted := options{Footer: `^\((?P<rows>[\d,]+) rows?\)$`}
	many := strings.Join(slices.Repeat(list{"1,x\n"}, 100_000), "")
	if got := mustRead(t, "k,v\n"+many+"(100,000 rows)", counted); len(got.lines) != 100_000 || !slices.IsSorted(got.lines) {
		t.Errorf("got %d records", len(got.lines))
	}
	readCases{"no records": {"k,v\n(0 rows)", counted, list{"k|v"}}}.run(t)
	errorCases{
		"cut short":         {"k,v\n1,x\n2,y\n", counted, list{"f.csv line 3:", "cut short"}},
		"a header alone":    {"k,v\n", counted, list{"cut short"}},
		"another count":     {"k,v\n1,x\n(2 rows)", counted, list{"f.csv line 3:", "gives 2", "there are 1"}},
		"a short last line": {"k,v\n1,x\n2", options{}, list{"record 3:", "cut short", "`footer`"}},
		"no pattern":        {"k,v", options{Footer: "("}, list{"regular expression"}},
	}.run(t)
}

func TestHeaderRows(t *testing.T) {
	two := options{HeaderRows: 2}
	known := options{HeaderRows: 2, Expected: list{"k", "weight"}}
	readCases{
		"groups":             {"id,Name,,age\n,First,Last,\n1,A,B,3", two, list{"id|Name First|Name Last|age", "1|A|B|3"}},
		"three rows":         {",2024,,2025\n,Q1,,Q1\nk,in,out,in\na,1,2,3", options{HeaderRows: 3}, list{"k|2024 Q1 in|2024 Q1 out|2025 Q1 in", "a|1|2|3"}},
		"units":              {"k,weight\n,kg\na,5", two, list{"k|weight kg", "a|5"}},
		"units, expected":    {"k,weight\n,kg\na,5", known, list{"k|weight", "a|5"}},
		"below a title":      {"Parts\nk,weight\n,kg\na,5", known, list{"k|weight", "a|5"}},
		"a blank row":        {"k,weight\n,\na,5\nb,6", known, list{"k|weight", "a|5", "b|6"}},
		"a word for a value": {"k,weight\na,NA\nb,6", known, list{"k a|weight NA", "b|6"}},
		"a row is absent":    {"k,weight\na,5\nb,6", known, list{"k a|weight 5", "b|6"}},
	}.run(t)
	errorCases{"repeated": {"k,weight\n,kg\na,5\nk,weight\n,kg", two, list{"f.csv line 4:", "repeated"}}}.run(t)
}

func TestOtherCopyFormatsRoundTrip(t *testing.T) {
	db := pgtest.New(t)
	db.Exec(`CREATE TABLE t AS
		WITH piece (p) AS (SELECT unnest(ARRAY['', '"', '''', ',', E'\t', E'\n', E'\r', ' ', '\.', '\', 'N', 'é'])),
		     cell (c) AS (SELECT a.p || b.p FROM piece a, piece b UNION ALL SELECT NULL)
		SELECT row_number() OVER () AS id, a.c AS a, b.c AS b FROM cell a, cell b`)
	const query = "SELECT a, id, b FROM t ORDER BY id"
	want := append(list{"a|id|b"}, db.Rows(query)...)
	for with, opts := range map[string]options{
		"FORMAT text":                           {Quote: "none", Escape: "backslash"},
		"FORMAT text, DELIMITER ','":            {Quote: "none", Escape: "backslash"},
		`FORMAT csv, QUOTE ''''`:                {Quote: "'", Escape: "none"},
		`FORMAT csv, ESCAPE '\', FORCE_QUOTE *`: {Escape: "backslash"},
	} {
		t.Run(with, func(t *testing.T) {
			var text strings.Builder
			if _, err := db.Connect().PgConn().CopyTo(t.Context(), &text, "COPY ("+query+") TO STDOUT (HEADER, "+with+")"); err != nil {
				t.Fatal(err)
			}
			if got := mustRead(t, text.String(), opts).rows; !slices.Equal(got, want) {
				t.Errorf("(-want +got):\n%.2000s", cmp.Diff(want, got))
			}
		})
	}
}
