package acceptance_test

import (
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

func TestNumberMarks(t *testing.T) {
	const pay = "SELECT pay FROM person"
	s := setup(t, "CREATE TABLE person (emp int PRIMARY KEY, pay numeric)", hr(""))
	s.deliver("hr", "emp;pay", "1;1,5", "2;1.234,56")
	s.fails("hr", `"1,5" has a decimal comma; under columns, add decimal: ","`, `add thousands: "." and decimal: ","`)
	s.sync("hr", "emp,pay", "1,1.234")
	s.expect(pay, "1.234")
	s.configure(fed("hr", `columns: {pay: {decimal: ",", thousands: "."}}`, people("")))
	s.run("hr")
	s.expect(pay, "1234")
}

func TestDatesBothWaysRound(t *testing.T) {
	s := setup(t, "CREATE TABLE person (emp int PRIMARY KEY, hired date)", fed("hr", "max_rejects: 5", people("")))
	mixed := []string{"emp,hired", "1,31/01/2024", "2,01/31/2024"}
	s.deliver("hr", mixed...)
	s.fails("hr", `"31/01/2024" on line 2`, `"01/31/2024" on line 3`, "format")

	// The first record is now known by its fingerprint alone.
	s.sync("hr", mixed[:2]...)
	s.deliver("hr", mixed...)
	s.fails("hr", "line 2", "line 3")
	s.options.Stdin = strings.NewReader(strings.Join(mixed, "\n"))
	s.failsWith("hr", couplet.RunOptions{File: "-"}, "the other way round")

	s.sync("hr", mixed[0], mixed[2])
	s.equal("added", s.sync("hr", mixed[0], mixed[2], "3,02/28/2024").Refresh.Added, int64(1))
	s.expect("SELECT hired FROM person", "2024-01-31", "2024-02-28")
}

const thingValues = "SELECT v FROM thing"

// sniffed is fed for a file whose format is told from its content.
func sniffed(settings string) string {
	return "hr: {" + joined("source: {file: hr.txt}", settings) + ", couples: [{" + things + "}]}"
}

// withColumn is a stream for the table thing, with settings for its column v.
func withColumn(settings string) string { return fed("hr", "columns: {v: {"+settings+"}}", things) }

func TestAPointThatMayGroupThousands(t *testing.T) {
	const question = `thousands: "." or decimal: "."`
	s := setup(t, thingWith("numeric"), fed("hr", "max_rejects: 5", things))
	for _, lines := range [][]string{
		{"k;v", "1;1.000", "2;250", "3;12.500"}, {"k\tv", "1\t1.000", "2\t250"}, {"k,v", "1,1.000", `2,"2,5"`, "3,2.5"},
	} {
		s.deliver("hr", lines...)
		s.fails("hr", `"1.000" on line 2`, question)
	}
	s.sync("hr", "k\tv", "1\t1.005", "2\t2.250")
	s.sync("hr", "k,v", "1,1.005", "2,250")
	s.expect(thingValues, "1.005", "250")

	s.sync("hr", "k;v", "1;1", "2;250")
	s.deliver("hr", "k;v", "1;1.000", "2;250")
	s.fails("hr", question)

	// A record that is not decoded settles the column for as long as it stays.
	s.sync("hr", "k;v", "1;0.125", "2;250")
	s.equal("added", s.sync("hr", "k;v", "1;0.125", "2;250", "3;1.000").Refresh.Added, int64(1))
	s.deliver("hr", "k;v", "1;7", "2;250", "3;1.000")
	s.fails("hr", `"1.000" on line 4`, question)
	s.configure(withColumn(`decimal: "."`))
	s.run("hr")
	s.expect(thingValues, "7", "250", "1.000")
	s.configure(withColumn(`thousands: "."`))
	s.run("hr")
	s.expect(thingValues, "7", "250", "1000")

	s.configure(fed("hr", `columns: {w: {type: numeric, decimal: ","}}`, things))
	s.deliver("hr", "k,v,w", `1,1.000,"2,5"`)
	s.fails("hr", question)
}

func TestCurrencies(t *testing.T) {
	t.Parallel()
	for name, load := range map[string]string{"snapshot": "", "upsert": "load: upsert, key: [k]"} {
		t.Run(name, func(t *testing.T) {
			s := setup(t, thingWith("numeric"), fed("hr", load, things))
			s.deliver("hr", "k;v", "1;$400.00", "2;5 €")
			s.fails("hr", `"$400.00" on line 2 and "5 €" on line 3`, `currency: "€"`)
			s.deliver("hr", "k;v", "1;$1,200")
			s.fails("hr", `thousands: ","`)
			s.sync("hr", "k;v", "1;$400.00", "2;($30.00)", "3;$1,200")
			s.expect(thingValues, "400.00", "-30.00", "1200")
			s.deliver("hr", "k;v", "1;$400.00", "2;($30.00)", "3;-1.000,00 €")
			s.fails("hr", `"-1.000,00 €" on line 4`, "currenc")
			s.deliver("hr", "k;v", "3;-1.000,00 €")
			s.fails("hr", "earlier deliveries, which were in $")
			s.deliver("hr", "k;v", "1;$400.00", "2;($30.00)", "3;-1.000,00 €")
			s.configure(fed("hr", joined(`columns: {v: {currency: "€"}}`, load), things))
			s.fails("hr", `"$400.00" is not in €`)
			s.configure(fed("hr", joined("columns: {v: {currency: any}}", load), things))
			s.run("hr")
			s.expect(thingValues, "400.00", "-30.00", "-1000.00")
		})
	}
}

func TestRemediesForDates(t *testing.T) {
	s := setup(t, thingWith("date"), withColumn("format: DD-MM-YY"))
	s.deliver("hr", "k,v", "1,16-07-68", "2,14-02-91")
	s.fails("hr", `"16-07-68"`, "years: 1930-2029")
	s.configure(withColumn("format: DD-MM-YY, years: 1930-2029"))
	s.run("hr")
	s.expect(thingValues, "1968-07-16", "1991-02-14")
	s.configure(withColumn("format: DD-MM-YY, years: 2000-2099"))
	s.run("hr")
	s.expect(thingValues, "2068-07-16", "2091-02-14")

	s.configure(withColumn(""))
	s.deliver("hr", "k,v", "1,43861", "2,0000-00-00")
	s.fails("hr", "format: excel", "nulls")
	s.configure(`hr: {source: {file: hr.csv, nulls: [0000-00-00]}, columns: {v: {format: excel}}, couples: [{` + things + `}]}`)
	s.run("hr")
	s.expect("SELECT v FROM thing WHERE v IS NOT NULL", "2020-01-31")
}

func TestARowOfUnits(t *testing.T) {
	s := setup(t, thingWith("numeric"), fed("hr", "", things))
	s.deliver("hr", "k,v", ",kg", "1,2.5")
	s.fails("hr", "header_rows: 2")
	s.configure(`hr: {source: {file: hr.csv, header_rows: 2}, couples: [{` + things + `}]}`)
	s.run("hr")
	s.expect(thingValues, "2.5")
}

func TestAHandleThatLostDigits(t *testing.T) {
	t.Parallel()
	for _, typ := range []string{"numeric", "text"} {
		s := newSite(t, "CREATE TABLE thing (k "+typ+" PRIMARY KEY, v numeric)", fed("hr", "", things))
		s.sync("hr", "k,v", "12E3,8.94412E+19", "1e+05,1")
		s.expect(thingValues, "89441200000000000000", "1")
		s.deliver("hr", "k,v", "12E3,8.94412E+19", "1e+05,1", "8.94412E+19,1")
		s.fails("hr", "line 4", "lost digits")
	}
}

func TestJSONArrays(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ typ, array, want string }{
		{"text[]", `["a","b,\"\\",null,"NULL","",1,{"x":1}]`, `{a,"b,\"\\",NULL,"NULL","",1,"{\"x\":1}"}`},
		{"int[]", `[[1,7.0],[null,"4"]]`, "{{1,7},{NULL,4}}"},
		{"date[]", `["31/01/2024"]`, "{2024-01-31}"},
		{"jsonb[]", `["a",[1]]`, `{"\"a\"",[1]}`},
		{"varchar(3)[]", `[]`, "{}"},
	} {
		s := newSite(t, thingWith(c.typ), sniffed(""))
		s.write("hr.txt", `{"k":1,"v":`+c.array+`}`)
		s.run("hr")
		s.expect(thingValues, c.want)
	}
}

func TestAJSONColumnIntoAnArray(t *testing.T) {
	s := setup(t, thingWith("text[]")+`CREATE TABLE erp AS SELECT 1 AS k, '["a", null]'::jsonb AS v`, stream("erp", erpSource("table: erp"), things))
	s.run("erp")
	s.expect(thingValues, "{a,NULL}")
}

func TestOptionalColumns(t *testing.T) {
	s := setup(t, thingWith("int"), sniffed(""))
	s.write("hr.txt", `{"k":1,"v":1}`)
	s.run("hr")
	s.write("hr.txt", `{"k":1}`)
	s.fails("hr", "columns: {v: {optional: true}}")
	s.configure(sniffed("columns: {v: {optional: true}}"))
	s.run("hr")
	s.expect("SELECT k FROM thing WHERE v IS NULL", "1")
	s.write("hr.txt", "k,v\n1,2\n")
	s.run("hr")
	s.expect(thingValues, "2")
	s.write("hr.txt", "k\n1\n")
	s.run("hr")
	s.expect("SELECT k FROM thing WHERE v IS NULL", "1")
}

func TestKeysWithOneNameAndNUL(t *testing.T) {
	const renamed = "user_name_2: {from: userName}"
	s := setup(t, thingWith("text"), sniffed(""))
	s.write("hr.txt", `{"k":1,"v":"a\u0000b","note":"\u0000","userName":"x","user_name":"y","doc":{"a":"\u0000\\u0000"}}`)
	s.fails("hr", "columns: {"+renamed+"}")
	s.configure(sniffed("ignore: [note], columns: {" + renamed + "}"))
	s.fails("hr", `column "v"`, "nul: remove")
	s.configure(sniffed("ignore: [note], columns: {v: {nul: remove}, doc: jsonb, " + renamed + "}"))
	s.fails("hr", `column "doc"`, "nul: remove")
	s.configure(sniffed("ignore: [note], columns: {v: {nul: remove}, doc: {type: jsonb, nul: remove}, " + renamed + "}"))
	s.run("hr")
	s.expect("SELECT concat_ws(' ', v, user_name, user_name_2, doc ->> 'a') FROM couplet_data.hr", `ab y x \u0000`)
}

func TestTheRemediesForARespelledHandle(t *testing.T) {
	t.Parallel()
	const couple = "name: things, target: thing, handle: [email]"
	for _, c := range []struct{ loaded, alter, sql string }{
		{"ann@example.org", "", "lower(btrim(email))"},
		{"Ann@example.org", "CREATE EXTENSION citext; ALTER TABLE thing ALTER email TYPE citext", "btrim(email)"},
	} {
		s := newSite(t, "CREATE TABLE thing (id int GENERATED ALWAYS AS IDENTITY, email text PRIMARY KEY, v text)", fed("hr", "", couple))
		s.sync("hr", "email,v", c.loaded+",a", "bob@example.org,b", "cy@example.org,c")
		s.Exec("UPDATE thing SET v = 'mine' WHERE v = 'a'; DELETE FROM thing WHERE v = 'c'")
		const rows = "SELECT id, lower(email), v FROM thing"
		before := s.Rows(rows)
		s.deliver("hr", "email,v", "Ann@Example.org,a", "bob@example.org ,b", "CY@example.org,c")
		s.fails("hr", "{sql: "+strings.Replace(c.sql, "email", "COLUMN", 1)+"}")
		s.Exec(c.alter)
		s.configure(fed("hr", "", couple+", columns: {v: v, email: {sql: "+c.sql+"}}"))
		s.run("hr")
		s.expect(rows, before...)
		s.equal("overrides and exclusions", len(s.overrides(couplet.Selection{Stream: "hr"})), 2)
	}
}
