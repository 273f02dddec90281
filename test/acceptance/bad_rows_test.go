package acceptance_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

// badRows runs the stream in, which must fail, and checks its bad rows, each as line|code|column|record. It returns the message.
func (s *site) badRows(options couplet.RunOptions, want ...string) string {
	s.t.Helper()
	data := s.dataError(options)
	var got []string
	for _, row := range data.Rows {
		got = append(got, fmt.Sprintf("%d|%s|%s|%s", row.Line, row.Code, row.Column, row.Raw))
	}
	s.equal(data.Error(), got, want)
	s.equal("total", data.Total, int64(len(want)))
	s.equal("incomplete", data.Incomplete, false)
	return data.Error()
}

func (s *site) dataError(options couplet.RunOptions) *couplet.DataError {
	s.t.Helper()
	err := s.refuses("in", options)
	data, ok := errors.AsType[*couplet.DataError](err)
	if !ok {
		s.t.Fatalf("%v is no DataError", err)
	}
	return data
}

func TestEveryKindOfBadRowIsListedInOneRun(t *testing.T) {
	const header = "k,name,day,lo,hi,mail,team"
	good := []string{header, "1,a,,1,2,m1,1", "2,b,,1,2,m2,1", "20,c,,1,2,m20,1"}
	bad := []string{header, good[1], good[2], "3,,,1,2,m3,1", "4,,,1,2,m4,1", "5,long,,1,2,m5,1", "6,a,never,1,2,m6,1", "1,z,,1,2,m7,1", "2,z,,1,2,m8,1",
		"9,a,,3,2,m9,1", "10,a,,4,2,m10,1", "11,a,,1,2,m1,1", "12,a,,1,2,m12,7", "13,a,,1,2,m13,1,extra", ",a,,1,2,m14,1", "15,x,,1,2,m15,1",
		"16,a,,1,2,m16,1", "17,a,,1,2,m16,1"}
	want := []string{
		"4|refused_row|name|3,,,1,2,m3,1", "5|refused_row|name|4,,,1,2,m4,1", "6|bad_rows|name|5,long,,1,2,m5,1", "7|bad_rows|day|6,a,never,1,2,m6,1",
		"8|duplicate_handle||1,z,,1,2,m7,1", "9|duplicate_handle||2,z,,1,2,m8,1", "10|refused_row|hi|9,a,,3,2,m9,1", "11|refused_row|hi|10,a,,4,2,m10,1",
		"12|refused_row||11,a,,1,2,m1,1", "13|refused_row|team|12,a,,1,2,m12,7", "14|bad_rows||13,a,,1,2,m13,1,extra", "15|null_handle||,a,,1,2,m14,1",
		"16|refused_row||15,x,,1,2,m15,1", "18|refused_row||17,a,,1,2,m16,1",
	}
	for _, name := range []string{"first delivery", "later delivery", "standard input"} {
		t.Run(name, func(t *testing.T) {
			s := setup(t, `CREATE TABLE team (id int PRIMARY KEY); INSERT INTO team VALUES (1);
				CREATE TABLE thing (k int PRIMARY KEY, name varchar(3) NOT NULL, day date, lo int, hi int, mail text UNIQUE, team int REFERENCES team, CHECK (lo <= hi));
				CREATE FUNCTION no_x() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'no x'; END $$;
				CREATE TRIGGER no_x BEFORE INSERT ON thing FOR EACH ROW WHEN (NEW.name = 'x') EXECUTE FUNCTION no_x()`,
				fed("in", "", things+", max_delete: 0, max_insert: 3"))
			var options couplet.RunOptions
			switch name {
			case "later delivery":
				s.sync("in", good...)
			case "standard input":
				s.options.Stdin, options = strings.NewReader(strings.Join(bad, "\n")+"\n"), couplet.RunOptions{File: "-", ListRejects: true}
			}
			s.deliver("in", bad...)
			message := s.badRows(options, want...)
			s.mentions(message, "has 14 bad rows", `2 rows in column "name":`, "line 2 and line 8", "line 3 and line 9", "line 17 and line 18")
			s.sync("in", good...)
			s.expect("SELECT k FROM thing", "1", "2", "20")
		})
	}
}

func TestManyBadRowsOfOneKindHideNoOther(t *testing.T) {
	s := setup(t, thingWith("date"), fed("in", "", things))
	s.deliver("in", append(numbered("k,v", "#,day #", 1, 5000), "0,", "0,2024-01-01")...)
	data := s.dataError(couplet.RunOptions{})
	s.mentions(data.Error(), "has 5,001 bad rows", `5,000 rows in column "v", of which the first 5 are:`, "1 row:", "line 5002 and line 5003")
	s.equal("lines of the message", strings.Count(data.Error(), "\n")+1, 10)
}

func TestSearchForBadRowsStopsAtItsLimit(t *testing.T) {
	s := setup(t, thingWith("int"), fed("in", "", things))
	for _, lines := range [][]string{numbered("k,v", "#,x", 1, 100_001), append(numbered("k,v", "#,x", 1, 99_999), "0,1", "0,2", "0,3")} {
		s.deliver("in", lines...)
		data := s.dataError(couplet.RunOptions{})
		s.mentions(data.Error(), "has more than 100,000 bad rows")
		s.equal("total and incomplete", []any{data.Total, data.Incomplete}, []any{int64(100_000), true})
	}
}

func TestChildOfABadRowIsNoBadRow(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ schema, columns string }{
		"foreign key": {"boss int REFERENCES thing", ""},
		"lookup":      {"id serial UNIQUE, boss int REFERENCES thing (id)", ", columns: {k: k, n: n, boss: {lookup: thing, by: {k: boss}, take: id}}"},
	} {
		t.Run(name, func(t *testing.T) {
			s := setup(t, "CREATE DOMAIN small AS int CHECK (VALUE < 9); CREATE TABLE thing (k int PRIMARY KEY, n int CHECK (n > 0), "+test.schema+")",
				fed("in", "columns: {n: {type: small}}", things+test.columns))
			s.deliver("in", "k,n,boss", "1,x,", "2,1,1", "3,0,", "4,1,3", "5,1,4", "6,1,99", "7,10,", "8,1,7", "9,1,")
			s.badRows(couplet.RunOptions{}, "2|bad_rows|n|1,x,", "4|refused_row|n|3,0,", "7|unresolved_lookup|boss|6,1,99", "8|bad_rows|n|7,10,")
		})
	}
}

func TestRowsThatAMappingCannotConvertAreListed(t *testing.T) {
	s := setup(t, ranges, fed("in", "", things+`, columns: {k: k, lo: {sql: "lo::int"}, hi: hi}`))
	s.deliver("in", "k,lo,hi", "1,a,2", "2,1,2", "3,b,2", "4,3,2", "5,1,x")
	s.badRows(couplet.RunOptions{}, "2|bad_value||1,a,2", "4|bad_value||3,b,2", "5|refused_row|hi|4,3,2", "6|bad_rows|hi|5,1,x")
}

func TestOwnTablesBadRowsAreListedWithTheTargets(t *testing.T) {
	s := setup(t, ranges+"CREATE TABLE feed (k int PRIMARY KEY, lo int CHECK (lo > 0), hi int)", fed("in", "table: feed", things))
	s.deliver("in", "k,lo,hi", "1,1,2", "1,2,2", "2,0,2", "3,x,2", "4,3,2")
	s.badRows(couplet.RunOptions{}, "3|bad_rows||1,2,2", "4|bad_rows||2,0,2", "5|bad_rows|lo|3,x,2", "6|refused_row|hi|4,3,2")
}

func TestRowsSetAsideAreListedWithWhatFailsTheRun(t *testing.T) {
	s := setup(t, ranges, fed("in", "max_rejects: 9", things))
	s.deliver("in", "k,lo,hi", "1,1,2", "1,2,2", "3,x,2", "4,3,2")
	message := s.badRows(couplet.RunOptions{}, "3|duplicate_handle||1,2,2", "4|bad_rows|lo|3,x,2", "5|refused_row|hi|4,3,2")
	s.mentions(message, "max_rejects does not set aside duplicates")
}
