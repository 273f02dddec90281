package acceptance_test

import (
	"fmt"
	"testing"
)

// typedValues pairs a value that a cast would change with one that it keeps, in a stream whose zone is America/New_York.
var typedValues = []struct{ from, to, bad, good, stored string }{
	{"numeric", "int", "2.5", "2.000", "2"},
	{"real", "bigint", "0.00001", "1e7", "10000000"},
	{"timestamptz", "date", "2027-03-01 23:30-05", "2027-03-01 00:00-05", "2027-03-01"},
	{"timestamp", "date", "2027-03-01 00:00:00.5", "infinity", "infinity"},
	{"bigint", "real", "16777217", "1099511627776", "1.0995116e+12"},
	{"float8", "real", "16777217", "0.123456789", "0.12345679"},
	{"bigint", "float8", "9007199254740993", "9007199254740992", "9.007199254740992e+15"},
	{"timetz", "time", "12:00+02", "12:00+00", "12:00:00"},
	{"text", "date", "2027-03-01 23:30-05", "1 Mar 2027 00:00", "2027-03-01"},
	{"text", "timestamp", "2027-03-01 23:30-05", "2027-03-01 23:30Z", "2027-03-01 23:30:00"},
	{"text", "real", "16777217", "123456790", "1.2345679e+08"},
}

func TestATypedValueIsNotChangedSilently(t *testing.T) {
	for _, c := range typedValues {
		t.Run(c.from+" into "+c.to, func(t *testing.T) {
			const couple = "name: things, target: thing, handle: [k]"
			const zone = "timezone: America/New_York, "
			s := setup(t, fmt.Sprintf(`CREATE TABLE erp (k int, v %s); INSERT INTO erp VALUES (1, '%s'), (2, '%s');
				CREATE TABLE thing (k int PRIMARY KEY, v %s)`, c.from, c.good, c.bad, c.to),
				stream("in", zone+"source: none", couple+", from: {query: 'TABLE erp'}"))
			s.fails("in", `cannot go into "v"`, "sql:")

			s.configure(stream("in", zone+erpSource("table: erp"), couple))
			s.fails("in", `column "v"`, "would lose", "sql:")
			s.configure(stream("in", zone+"max_rejects: 1, "+erpSource("table: erp"), couple))
			s.equal("rejected", s.run("in").Refresh.Rejected, int64(1))
			s.expect("TABLE thing", "1|"+c.stored)

			s.configure(stream("in", zone+erpSource("table: erp"), couple+fmt.Sprintf(", columns: {k: k, v: {sql: 'v::%s'}}", c.to)))
			s.counts(s.run("in"), "inserted 1")
		})
	}
}

func TestOtherCastsOfAQueryLoseNothing(t *testing.T) {
	for _, c := range []struct{ value, to, stored string }{
		{"0.30000000000000004::float8", "numeric", "0.30000000000000004"},
		{"ARRAY[2.5]", "int[]", ""},
		{"to_jsonb(2.5)", "int", ""},
		{"inet '10.1.2.3/8'", "cidr", ""},
		{"timestamp '2027-03-01 12:00'", "time", ""},
		{"interval '30 hours'", "time", ""},
		{"timetz '12:00+02'", "timetz", "12:00:00+02"},
	} {
		t.Run(c.value, func(t *testing.T) {
			s := setup(t, "CREATE TABLE thing (k int PRIMARY KEY, v "+c.to+")",
				stream("in", "source: none", things+`, from: {query: "SELECT 1 AS k, `+c.value+` AS v"}`))
			if c.stored == "" {
				s.fails("in", `cannot go into "v"`)
				return
			}
			s.run("in")
			s.expect("SELECT v FROM thing", c.stored)
		})
	}
}

func TestAFileCannotLoseDigitsToAFloat(t *testing.T) {
	s := setup(t, "CREATE TABLE thing (k int PRIMARY KEY, v real)", fed("in", "", things))
	s.deliver("in", "k,v", "1,16777216", "2,16777217")
	s.fails("in", "line 3", "more digits")
}

func TestARoundedRowCanBeCorrectedOnceItsMappingIsStrict(t *testing.T) {
	const settings = "load: upsert, key: [k], columns: {v: numeric}"
	s := setup(t, "CREATE TABLE thing (k int PRIMARY KEY, v int)", fed("in", settings, things+", columns: {k: k, v: {sql: v}}"))
	s.sync("in", "k,v", "1,2.5")
	s.configure(fed("in", settings, things))
	s.sync("in", "k,v", "1,2")
	s.expect("TABLE thing", "1|2")
}
