package acceptance_test

import (
	"slices"
	"testing"

	"github.com/couplet-db/couplet"
)

const things = "name: things, target: thing, handle: [k]"

func thingWith(column string) string {
	return `CREATE TABLE thing (k int PRIMARY KEY, v ` + column + `);`
}

func TestValuesLoadChangeAndMakeNoOverride(t *testing.T) {
	t.Parallel()
	const types = `CREATE TYPE mood AS ENUM ('ok', 'sad'); CREATE DOMAIN price AS numeric(4,1) CHECK (VALUE > 0);
		CREATE TYPE pair AS (a int, b json); CREATE DOMAIN doc AS json; CREATE EXTENSION citext;
		CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false);`
	columns := []struct{ name, kind, first, stored, second string }{
		{"zeros", "text", "00742", "00742", "742"},
		{"na", "text", "NA", "NA", "NULL "},
		{"spaces", "text", " a ", " a ", "a"},
		{"empty", "text", `""`, "", "x"},
		{"crlf", "text", "\"a\r\nb\"", "a\r\nb", `\N`},
		{"digits", "numeric", "9007199254740993", "9007199254740993", "9007199254740992"},
		{"scale", "numeric", "1.0", "1.0", "1.00"},
		{"rounded", "numeric(6,2)", "1.005", "1.01", "2.00"},
		{"float", "float8", "0.30000000000000004", "0.30000000000000004", "0.3"},
		{"nan", "real", "NaN", "NaN", "-Infinity"},
		{"bytes", "bytea", `\x00ff5c`, `\x00ff5c`, `\x`},
		{"early", "date", "0007-03-02", "0007-03-02", "infinity"},
		{"seconds", "timestamp(0)", "2024-01-01 10:00:00.6", "2024-01-01 10:00:01", "2024-01-01 10:00:00"},
		{"instant", "timestamptz", "2024-01-01 10:00+02", "2024-01-01 08:00:00+00", "2024-01-01 09:00:00+00"},
		{"span", "interval", "24 hours", "24:00:00", "1 day"},
		{"padded", "char(3)", "a", "a  ", "abc"},
		{"bits", "bit(3)", "101", "101", "010"},
		{"mood", "mood", "ok", "ok", "sad"},
		{"price", "price", "1.26", "1.3", "2.0"},
		{"list", "numeric(3,1)[]", `"{1.26,NULL}"`, "{1.3,NULL}", "{}"},
		{"js", "json", `"{""a"":  1}"`, `{"a":  1}`, "[]"},
		{"jsb", "jsonb", `"{""a"":1}"`, `{"a": 1}`, "null"},
		{"docs", "doc[]", "{1}", "{1}", "{2}"},
		{"pair", "pair", `"(1,)"`, "(1,)", "(,)"},
		{"markup", "xml", "<a/>", "<a/>", "<b/>"},
		{"spot", "point", `"(1,2)"`, "(1,2)", "(2,1)"},
		{"area", "box", `"(2,1),(0,0)"`, "(2,1),(0,0)", "(1,2),(0,0)"},
		{"id", "uuid", "A0EEBC999C0B4EF8BB6D6BB9BD380A11", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "b0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
		{"host", "inet", "10.0.0.1/32", "10.0.0.1", "10.0.0.1/8"},
		{"caseless", "citext", "ann", "ann", "Ann"},
		{"collated", "text COLLATE blind", "ann", "ann", "Ann"},
	}
	table, header, first, second := "k int PRIMARY KEY", "k", "", ""
	stored, changed := map[string]string{}, map[string]string{}
	for _, c := range columns {
		table += ", " + c.name + " " + c.kind
		header += "," + c.name
		first += "," + c.first
		second += `,"` + c.second + `"`
		stored[c.name], changed[c.name] = c.stored, c.second
	}
	s := newSite(t, types+"CREATE TABLE thing ("+table+")", fed("in", "", things))
	cells := func() map[string]string {
		got := map[string]string{}
		for _, c := range columns {
			got[c.name] = s.Value("SELECT " + c.name + " FROM thing WHERE k = 1")
		}
		return got
	}
	s.sync("in", header, "1"+first, "2"+first)
	s.equal("stored", cells(), stored)
	s.differs()
	s.idle("in")
	s.counts(s.sync("in", header, "1"+second), "updated 1, deleted 1")
	s.equal("changed", cells(), changed)
	s.differs()
}

func TestEditThatTheTypeCallsEqualIsAnOverride(t *testing.T) {
	s := setup(t, `CREATE EXTENSION citext;`+thingWith("citext"), fed("in", "", things))
	s.sync("in", "k,v", "1,mcdonald")
	s.Exec(`UPDATE thing SET v = 'McDonald'`)
	s.sync("in", "k,v", "1,smith")
	s.differs("override 1 v: McDonald, not smith")
}

func TestChangeThatRoundsAwayWritesNothing(t *testing.T) {
	s := setup(t, thingWith("numeric(6,2)"), fed("in", "", things))
	s.sync("in", "k,v", "1,1.005")
	s.counts(s.sync("in", "k,v", "1,1.006"), "")
}

func TestBadValueIsNamedByFileLineAndColumn(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ kind, good, bad string }{
		"word for a number": {"int", "1", "one"},
		"too long":          {"varchar(3)", "abc", "abcdef"},
		"too long, domain":  {"short", "abc", "abcdef"},
		"too long, array":   {"varchar(3)[]", "{abc}", "{abcdef}"},
		"too large":         {"numeric(3,1)", "1", "1000"},
		"zero date":         {"date", "2024-01-01", "0000-00-00"},
		"no such day":       {"date", "2024-01-01", "2024-02-31"},
		"ambiguous date":    {"date", "2024-01-01", "03/04/2024"},
		"moving date":       {"date", "2024-01-01", "today"},
		"unknown label":     {"mood", "ok", "fine"},
		"domain check":      {"positive", "1", "-1"},
		"not null":          {"text NOT NULL", "a", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := setup(t, `CREATE TYPE mood AS ENUM ('ok'); CREATE DOMAIN short AS varchar(3); CREATE DOMAIN positive AS int CHECK (VALUE > 0);
				CREATE TABLE thing (k int PRIMARY KEY, wanted `+test.kind+`)`, fed("in", "", things))
			bad := []string{"k,wanted", "1," + test.good, "2," + test.good, "3," + test.bad}
			s.deliver("in", bad...)
			s.fails("in", "in.csv", "line 4", "wanted", test.bad)
			s.sync("in", bad[:3]...)
			s.deliver("in", bad...)
			s.fails("in", "in.csv", "line 4", "wanted")
		})
	}
}

func TestExpressionIsNeverCutToFit(t *testing.T) {
	s := setup(t, thingWith("varchar(3)"), fed("in", "", things+`, columns: {k: k, v: {sql: v || v}}`))
	s.sync("in", "k,v", "1,a")
	s.deliver("in", "k,v", "1,ab")
	s.fails("in", "in.csv", "line 2", `"v"`)
}

func TestNullsAndFormat(t *testing.T) {
	s := setup(t, thingWith("date"),
		stream("in", `source: {file: in.csv, nulls: ["0000-00-00"]}, columns: {v: {type: date, format: DD/MM/YYYY}}`, things))
	s.sync("in", "k,v", "1,03/04/2024", "2,0000-00-00")
	s.expect(`TABLE thing`, "1|2024-04-03", "2|NULL")
	s.deliver("in", "k,v", "1,03/04/2024", "2,31/02/2024")
	s.fails("in", "line 3", "31/02/2024")
}

func TestEmptyCells(t *testing.T) {
	s := setup(t, `CREATE TABLE thing (k int PRIMARY KEY, n int, v text, needed text NOT NULL)`, fed("in", "", things))
	s.sync("in", "k,n,v,needed", `1,,,""`, `2,,"",x`)
	s.expect(`TABLE thing`, "1|NULL|NULL|", "2|NULL||x")
	s.sync("in", `"k","n","v","needed"`, `"1","","",""`)
	s.expect(`TABLE thing`, "1|NULL|NULL|")
}

func TestEndOfDataMarkerIsAValue(t *testing.T) {
	s := setup(t, `CREATE TABLE thing (k text PRIMARY KEY)`, fed("in", "", things))
	s.sync("in", "k", "a", `\.`, "b")
	s.expect(`TABLE thing`, "a", `\.`, "b")
}

func TestMalformedRowsAreNamed(t *testing.T) {
	s := staffed(t, "")
	for _, bad := range []string{"4,Di,Pisa,extra", "4,Di", "4,D\x00i,Pisa", "4,\"Di,Pisa", "4,D\xffi,Pisa", hrHeader} {
		s.deliver("hr", hrHeader, ann, bad, bob, cy)
		s.fails("hr", "hr.csv", "line 3")
	}
}

func TestBadLastRowOfALongFile(t *testing.T) {
	s := staffed(t, "")
	s.deliver("hr", append(crowd(1, 30000), "x,Last,Oslo")...)
	s.fails("hr", "line 30002", "emp")
}

func TestGeneratedColumnIsNotWritten(t *testing.T) {
	s := setup(t, thingWith("int GENERATED ALWAYS AS (k * 2) STORED"), fed("in", "", things))
	s.sync("in", "k,v", "1,99")
	s.expect(`TABLE thing`, "1|2")
}

func TestIdsFromTheFeedLeaveTheSequenceUsable(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"int GENERATED ALWAYS AS IDENTITY", "int GENERATED BY DEFAULT AS IDENTITY", "serial"} {
		t.Run(kind, func(t *testing.T) {
			s := setup(t, `CREATE TABLE thing (k `+kind+` PRIMARY KEY, v text)`, fed("in", "", things))
			s.sync("in", "k,v", "1,a", "7,b")
			s.expect(`INSERT INTO thing (v) VALUES ('local') RETURNING k`, "8")
			s.Exec(`DELETE FROM thing WHERE k = 8`)
			s.sync("in", "k,v", "1,a", "7,c", "2,d")
			s.expect(`INSERT INTO thing (v) VALUES ('local') RETURNING k`, "9")
		})
	}
}

func TestResultDoesNotDependOnTheDatabasesSettings(t *testing.T) {
	s := setup(t, `CREATE TABLE thing (k int PRIMARY KEY, d date, f float8, at timestamptz, b bytea, s text)`, fed("in", "", things))
	s.sync("in", "k,d,f,at,b,s", `1,2024-03-04,0.30000000000000004,2024-01-01 10:00Z,\x00,a\b`)
	for _, setting := range []string{
		"DateStyle = 'SQL, DMY'", "extra_float_digits = -3", "TimeZone = 'Asia/Tokyo'", "bytea_output = escape",
		"standard_conforming_strings = off", "default_transaction_isolation = 'repeatable read'",
	} {
		s.Exec("ALTER DATABASE " + s.Value(`SELECT current_database()`) + " SET " + setting)
	}
	s.differs()
	s.counts(s.sync("in", "k,d,f,at,b,s", `1,2024-04-03,0.3,2024-01-01 11:00Z,\x01,c\d`), "updated 1")
	s.expect(`TABLE thing`, `1|2024-04-03|0.3|2024-01-01 11:00:00+00|\x01|c\d`)
}

func TestAChangedRowThatTheTargetRefusesIsNamed(t *testing.T) {
	s := setup(t, personTable+"ALTER TABLE person ADD CHECK (city <> 'Nowhere')", hr(""))
	s.sync("hr", crowd(1, 20)...)
	s.deliver("hr", slices.Concat(numbered(hrHeader, "#,Name #,Rome", 1, 19), []string{"20,Name 20,Nowhere"})...)
	s.fails("hr", "line 21", "Nowhere")
}

func TestZeroAndOneGoIntoABoolean(t *testing.T) {
	s := setup(t, `CREATE TABLE thing (k int PRIMARY KEY, yes boolean)`, fed("in", "columns: {yes: smallint}", things))
	s.sync("in", "k,yes", "1,0", "2,1")
	s.expect(`SELECT k, yes FROM thing`, "1|f", "2|t")
	s.deliver("in", "k,yes", "1,0", "2,5")
	_ = s.refuses("in", couplet.RunOptions{}, "line 3", `"5"`)
}

func TestLongIntervalIsNoTimeOfDay(t *testing.T) {
	s := setup(t, `CREATE TABLE thing (k int PRIMARY KEY, span time)`, fed("in", "columns: {span: interval}", things))
	s.sync("in", "k,span", "1,90 minutes")
	s.expect(`SELECT span FROM thing`, "01:30:00")
	s.deliver("in", "k,span", "1,30:00:00")
	_ = s.refuses("in", couplet.RunOptions{}, "line 2", "30:00:00")
}
