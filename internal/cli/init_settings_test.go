package cli

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

const (
	numberedText  = "CREATE TABLE t (k int PRIMARY KEY, v text)"
	namedText     = "CREATE TABLE t (k text PRIMARY KEY, v text)"
	numberedTexts = "CREATE TABLE t (k int PRIMARY KEY, v text, w text)"
	namedAmount   = "CREATE TABLE t (k text PRIMARY KEY, v text, n numeric)"
	strayQuotes   = "k\tv\n1\t\"Come in\n2\tIt rains\n3\tShe said no\"\n4\tNight\n"
)

// cells shows each row with its cells between bars, and NULL as a word.
func (s *site) cells() string {
	return s.rows("SELECT (SELECT string_agg(coalesce(value, 'NULL'), '|') FROM json_each_text(to_json(t))) || ';' FROM t ORDER BY 1")
}

func TestInitWritesTheSettingsThatTheFileNeeds(t *testing.T) {
	for _, c := range []struct{ name, schema, feed, settings, rows string }{
		{"quotes as text", numberedText, "k\tv\n1\t\"Quiet\" Rivers\n2\tb\n", "quote: none", `1|"Quiet" Rivers; 2|b;`},
		{"quote never closed", numberedText, "k\tv\n1\t\"Quiet\n2\tb\n", "quote: none", `1|"Quiet; 2|b;`},
		{"escaped quotes", numberedText, "k,v\n1,\"a \\\"big\\\" box\"\n", "escape: backslash", `1|a "big" box;`},
		{"single quotes", numberedText, "k,v\n1,'Bolt'\n2,'Nut, small'\n", `quote: "'"`, "1|Bolt; 2|Nut, small;"},
		{"dump", numberedText, "k\tv\n1\t\\N\n2\ta\\\\b\n", "escape: backslash, quote: none", `1|NULL; 2|a\b;`},
		{"dump's NULL in CSV", numberedText, "k,v\n1,\\N\n2,\"a\"\n", `nulls: ["\\N"]`, `1|NULL; 2|a;`},
		{"total", namedAmount, "k,v,n\nA,a,5\nB,b,7\nTotal,,12\n", `footer: '^Total\b'`, "A|a|5; B|b|7;"},
		{"total that is no key", numberedTexts, "k,v,w\n1,2,5\n2,3,7\nTotal,5,12\n", `footer: '^Total\b'`, "1|2|5; 2|3|7;"},
		{"count", namedText, "k,v\nA,a\nB,b\n(2 rows)\n", `footer: '^\((?P<rows>\d+) rows?\)'`, "A|a; B|b;"},
		{"end mark", namedText, "k,v\nA,a\n***END OF FILE***\n", `footer: '^\*\*\*END OF FILE\*\*\*'`, "A|a;"},
		{"comments", namedText, "# made nightly\nk,v\nA,a\n# retired, keep for now\nB,b\n", `comment: "#"`, "A|a; B|b;"},
		{"short rows", numberedTexts, "k,v,w\n1,a,b\n2,a\n3,a,b\n", "short_rows: pad", "1|a|b; 2|a|NULL; 3|a|b;"},
		{"units", namedAmount, "k,v,n\n,,kg\nA,a,5\nB,b,7\n", "header_rows: 2", "A|a|5; B|b|7;"},
		{"units of every column", "CREATE TABLE t (k int PRIMARY KEY, v text, n numeric)", "k,v,n\nno,text,kg\n1,a,5\n2,b,7\n", "header_rows: 2", "1|a|5; 2|b|7;"},
		{
			"two header rows", "CREATE TABLE t (k int PRIMARY KEY, sales_q1 int, sales_q2 int)", "k,Sales,\n,Q1,Q2\n1,5,6\n2,7,8\n",
			"header_rows: 2", "1|5|6; 2|7|8;",
		},
		{
			"heading above the key's row", "CREATE TABLE t (k int PRIMARY KEY, sales_q1 int, sales_q2 int)", ",Sales,\nk,Q1,Q2\n1,5,6\n2,7,8\n",
			"header_rows: 2", "1|5|6; 2|7|8;",
		},
		{"padding", numberedTexts, "k, v, w\n1,  a,  b\n2,  c,  d\n", "trim: true", "1|a|b; 2|c|d;"},
		{"fixed width", numberedText, "k,v\n1,a  \n2,bb \n3,ccc\n", "trim: true", "1|a; 2|bb; 3|ccc;"},
		{
			"several", numberedTexts, "k\tv\tw\n1\t\"Quiet\" Rivers\t b\n# gone\n2\ta\n3\ta\t c\n(3 rows)\n",
			`comment: "#", footer: '^\((?P<rows>\d+) rows?\)', quote: none, short_rows: pad, trim: true`, `1|"Quiet" Rivers|b; 2|a|NULL; 3|a|c;`,
		},
		{"a few spaces", numberedText, "k,v\n1, a\n2,b\n3,cde\n", "", "1| a; 2|b; 3|cde;"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := bareSite(t, c.schema, c.feed)
			out := s.init(0)
			equal(t, false, strings.Contains(out.stdout, "to do:"))
			equal(t, c.settings != "", strings.Contains(out.stdout, "note: the source has "))
			contains(t, s.configuration(), "{"+strings.TrimSuffix("file: feed.csv, "+c.settings, ", ")+"}")
			s.couplet(0, "run")
			equal(t, c.rows, s.cells())
		})
	}
}

func TestInitAsksWhereTwoReadingsFit(t *testing.T) {
	for _, c := range []struct {
		schema, feed, offered string
		flags                 []string
		rows                  string
	}{
		{numberedText, strayQuotes, "--quote none (4 rows)", []string{"--quote", "none"}, `1|"Come in; 2|It rains; 3|She said no"; 4|Night;`},
		{numberedText, strayQuotes, `--quote '"' (2 rows)`, []string{"--quote", `"`}, "1|Come in\n2\tIt rains\n3\tShe said no; 4|Night;"},
		{namedAmount, "k,v,n\nA,1,5\nTotal,1,5\n", "--footer none (2 rows)", []string{"--footer", "none"}, "A|1|5; Total|1|5;"},
		{namedAmount, "k,v,n\nA,1,5\nTotal,1,5\n", `--footer '^Total\b' (1 row)`, []string{"--footer", `^Total\b`}, "A|1|5;"},
	} {
		t.Run(c.offered, func(t *testing.T) {
			s := bareSite(t, c.schema, c.feed)
			s.init(1).complains("more than one way", c.offered)
			equal(t, "", s.configuration())
			s.init(0, c.flags...)
			s.couplet(0, "run")
			equal(t, c.rows, s.cells())
		})
	}
}

func TestInitSettlesNothingThatCouldHideDamage(t *testing.T) {
	for _, c := range []struct {
		name, schema, feed, advice string
		flags                      []string
		rows                       string
	}{
		{"short last record", numberedTexts, "k,v,w\n1,a,b\n2,a\n", "--short-rows pad", []string{"--short-rows", "pad"}, "1|a|b; 2|a|NULL;"},
		{"unknown footer", namedText, "k,v\nA,a\nMade by Ann\n", "--footer", []string{"--footer", "^Made by"}, "A|a;"},
		{"footer as wide as a record", numberedText, "k,v\n1,a\nMade by,Ann\n", "or footer if", []string{"--footer", "^Made by"}, "1|a;"},
		{"remark", namedText, "k,v\nA,a\n% old stock\nB,b\n", "1 row cannot be read", []string{"--comment", "%"}, "A|a; B|b;"},
		{"one bad cell among quoted ones", numberedText, "k,v\n1,\"a\" b\n2,\"x\"\n3,\"y\"\n", "1 row cannot be read", nil, ""},
		{"line break in a middle cell", namedAmount, "k,v,n\nA,a\nb,5\nB,c,6\n", "2 rows cannot be read", nil, ""},
		{"broken line", numberedText, "k,v\n1,first\nsecond\n2,b\n", "1 row cannot be read", nil, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := bareSite(t, c.schema, c.feed)
			out := s.init(0, "--dry-run")
			out.prints("{file: feed.csv}", "to do:", c.advice)
			equal(t, false, strings.Contains(out.stdout, "max_rejects"))
			if c.flags != nil {
				s.init(0, c.flags...)
				s.couplet(0, "run")
				equal(t, c.rows, s.cells())
			}
		})
	}
}

func TestInitPointsAtALastLineWithNoKey(t *testing.T) {
	s := bareSite(t, namedAmount, "k,v,n\nA,a,5\nB,a,1\n,,6\n")
	s.init(1).complains(`"k" is empty in 1 row, first on line 4`, "--footer")
	s.init(0, "--footer", "^,")
	s.couplet(0, "run")
	equal(t, "A|a|5; B|a|1;", s.cells())
}

func TestInitTakesNoBadRecordForUnits(t *testing.T) {
	s := bareSite(t, namedAmount, "k,v,n\nA,Bolt,unknown\nB,Nut,5\n")
	s.init(0).prints("{file: feed.csv}", `"unknown", which cannot be read`)
}

func TestInitSettlesUnitsForANewTable(t *testing.T) {
	s := bareSite(t, "", "k,weight\n,kg\nA,5\nB,7\n")
	s.init(0).prints("header_rows: 2", `"weight_kg" integer`)
}

func TestInitFetchesItsSourceOnce(t *testing.T) {
	const feed, rows = "k\tv\n1\t\"Quiet\" Rivers\n(1 row)\n", `1|"Quiet" Rivers;`
	t.Run("download", func(t *testing.T) {
		var requests atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			fmt.Fprint(w, feed)
		}))
		defer server.Close()
		s := bareSite(t, numberedText, "")
		s.couplet(0, "init", server.URL+"/feed.tsv", "--target", "t")
		equal(t, int64(1), requests.Load())
		s.couplet(0, "run")
		equal(t, rows, s.cells())
	})
	t.Run("program", func(t *testing.T) {
		s := bareSite(t, numberedText, feed)
		s.couplet(1, "init", "--target", "t", "--", "sh", "-c", "cat feed.csv; exit 3").complains("sh: the program failed")
		s.couplet(0, "init", "--target", "t", "--", "sh", "-c", "echo started >> log; cat feed.csv")
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		equal(t, "started\n", string(log))
		s.couplet(0, "run")
		equal(t, rows, s.cells())
	})
	t.Run("standard input", func(t *testing.T) {
		s := bareSite(t, numberedText, "")
		for _, args := range [][]string{{"init", "-", "--target", "t"}, {"run"}} {
			var out strings.Builder
			if Main(t.Context(), append(args, "-c", filepath.Join(s.dir, "couplet.yaml")), strings.NewReader(feed), &out, &out) != 0 {
				t.Fatal(out.String())
			}
		}
		equal(t, rows, s.cells())
	})
}

func TestInitFlagsForReading(t *testing.T) {
	s := bareSite(t, numberedText, "k,v\n,label\n1,\"a \\\"b\\\"\"\n")
	s.init(2, "--short-rows", "fill").complains("short_rows")
	s.init(0, "--header-rows", "2", "--escape", "backslash", "--dry-run").prints("header_rows: 2, escape: backslash}", "1 row")
}
