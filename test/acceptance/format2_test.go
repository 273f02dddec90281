package acceptance_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

// testdata/format2.sh tells how the database came to be. The expected values are what the build that wrote it says and does.

const (
	formatTwoPeople = "SELECT emp, name, email, code FROM person LEFT JOIN department d ON d.id = department_id"
	formatTwoHeader = "emp,name,email,dept"
	// formatTwoStopped is the run that max_delete stopped, and the last in the dump.
	formatTwoStopped = 19
)

var formatTwoDifferences = map[string][]string{
	"hr": {
		"held C", "override 1 department_id: 2, not 1", "override 1 name: Annie, not Anne", "exclusion 2", "held 3",
		"exclusion 5", "waiting 6", "waiting 7", "waiting 8", "exclusion 9", "local 99",
	},
	"north":  nil,
	"south":  {"override 4 price: 8.00, not 9.00"},
	"club":   {"override 3 name: Cyrus, not Cy"},
	"budget": {"override 2026,food amount: 4, not 5", "override 2027 amount: 20, not 17"},
	"flow":   {"override 2 qty: 0, not 20", "exclusion 3"},
	"crm":    {"override 1 name: ACME, not Acme"},
	"rates":  {"override GBP rate: 7, not 2"},
	"shops":  nil,
}

func TestFormatTwoOpensWhole(t *testing.T) {
	s := restored(t, 2)
	const installed = "SELECT * FROM couplet.version"
	before := s.Value(installed)
	s.readsAsFormatTwoWasLeft()
	report, _ := s.plan("shops")
	s.mentions(strings.Join(report.Guards, ""), "max_delete")
	s.expect(installed, before) // Reading changes nothing.

	s.scan(0) // The ledger has both files.
	s.counts(s.run("north"), "")
	s.readsAsFormatTwoWasLeft()

	// None of these streams has run since the schema was migrated.
	const couple = "SELECT name, inserted, updated, deleted, overridden, held, waiting FROM couplet.couple"
	targets := s.versions("n.nspname = 'public'")
	s.expect(couple+"('hr')", "departments|0|0|0|0|1|0", "people|0|0|0|0|1|3")
	s.expect(couple+"('south')", "products|0|0|0|0|0|0")
	s.expect(couple+"('club')", "members|0|0|0|0|0|0", "alumni|0|0|0|0|0|0")
	s.expect(couple+`('budget', "full" => true)`, "lines|0|0|0|0|0|0", "totals|0|0|0|0|0|0")
	s.equal("targets", s.versions("n.nspname = 'public'"), targets)
	s.differsAsFormatTwoWasLeft()
	s.expect(couple+"('rates')", "rates|1|2|0|1|0|0")
	s.expect("TABLE rate", "EUR|10", "GBP|7", "NOK|0", "USD|4", "JPY|0", "CHF|6")

	for _, next := range formatTwoNextRuns {
		next.check(s)
	}
}

func TestNewStreamLoadsWhenItsIDIsNotItsTables(t *testing.T) {
	s := restored(t, 2)
	s.Exec(`CREATE TABLE extra (k int PRIMARY KEY, v text); SELECT nextval(pg_get_serial_sequence('couplet.stream_state', 'id'))`)
	s.configure(fed("extra", "", "name: extras, target: extra, handle: [k]"))
	s.counts(s.sync("extra", "k,v", "1,a"), "inserted 1")
}

func TestAnyRunCanUpgradeFormatTwo(t *testing.T) {
	t.Parallel()
	for _, next := range formatTwoNextRuns {
		t.Run(next.name, func(t *testing.T) { next.check(restored(t, 2)) })
	}
}

func TestFormatTwoTakesANewMappingInTheRunThatUpgradesIt(t *testing.T) {
	s := restored(t, 2)
	configuration, err := os.ReadFile(s.at("couplet.yaml"))
	s.must(err)
	s.write("couplet.yaml", strings.Replace(string(configuration), "name: name,", "name: {sql: upper(name)},", 1))
	s.counts(s.sync("hr", formatTwoHeader, "1,Anne,ann@,A", "2,Rob,bob@,A", "4,Dee,dee@,B", "6,Flo,flo@,A", "9,Ida,ida@,A"),
		"held 1", "updated 2, overridden 1, excluded 2, held 1")
	s.expect(formatTwoPeople, "1|Annie|ann@|B", "3|Cy|cy@|C", "4|DEE|dee@|B", "6|FLO|flo@|A", "99|Local|gus@|NULL")
	s.differsIn(couplet.Selection{Stream: "hr"}, "held C", "override 1 department_id: 2, not 1", "override 1 name: Annie, not ANNE",
		"exclusion 2", "held 3", "exclusion 5", "exclusion 9", "local 99")
}

func TestAReleaseCanUpgradeFormatTwo(t *testing.T) {
	s := restored(t, 2)
	s.release("hr.people", couplet.ReleaseOptions{Picks: []couplet.Pick{
		{Handle: couplet.Handle{"1"}, Column: "department_id"}, {Handle: couplet.Handle{"2"}, Exclusion: true},
	}})
	s.expect(formatTwoPeople, "1|Annie|ann@|A", "2|Rob|bob@|A", "3|Cy|cy@|C", "4|Dee|di@|B", "6|Flo|flo@|A", "99|Local|gus@|NULL")
}

// formatTwoNextRuns do not depend on each other.
var formatTwoNextRuns = []struct {
	name  string
	check func(*site)
}{
	{"held, waiting, excluded and rejected rows", func(s *site) {
		s.Exec("UPDATE person SET note = NULL; DELETE FROM person WHERE emp = 99")
		s.counts(s.sync("hr", formatTwoHeader, "1,Anna,anna@,A", "2,Rob,bob@,A", "4,Dee,di@,A", "5,Ed,ed@,B",
			"6,Florence,flo@,A", "7,Gus,gus@,B", "8,Hal,cy@,A", "9,Ida,ida@,A"),
			"deleted 1", "inserted 2, updated 3, deleted 1, overridden 1")
		s.expect(formatTwoPeople, "1|Annie|anna@|B", "4|Dee|di@|A", "6|Florence|flo@|A", "7|Gus|gus@|B", "8|Hal|cy@|A")
		s.differsIn(couplet.Selection{Stream: "hr"},
			"override 1 department_id: 2, not 1", "override 1 name: Annie, not Anna", "exclusion 2", "exclusion 5", "exclusion 9")
		s.expect("SELECT (SELECT count(*) FROM my_hr), (SELECT count(*) FROM my_rejects), (SELECT count(*) FROM my_overrides)", "8|0|5")
	}},
	{"a shared target", func(s *site) {
		s.counts(s.sync("south", "sku,name,price", "2,wing,1", "3,screw,2", "4,saw,10"), "updated 2, overridden 1")
		s.expect("TABLE product", "1|Nail|NULL", "2|Nut|1.00", "3|Screw|2.00", "4|Saw|8.00")
		s.counts(s.sync("north", "sku,name", "2,washer"), "updated 1, deleted 1")
		s.expect("TABLE product", "2|Washer|1.00", "3|Screw|2.00", "4|Saw|8.00")
	}},
	{"kept rows", func(s *site) {
		s.counts(s.sync("club", "id,name", "2,Rob", "3,Cyd"), "updated 3", "updated 1, overridden 1")
		s.expect("TABLE member", "1|Ann|left", "2|Rob|gold", "3|Cyd|new")
		s.expect("TABLE alumnus", "1|Ann", "2|Rob", "3|Cyrus")
	}},
	{"slices and a query", func(s *site) {
		s.counts(s.sync("budget", "year,item,amount", "2026,food,7", "2026,fuel,1"), "inserted 1, deleted 1, overridden 1", "updated 1")
		s.expect("TABLE budget_line", "2026|food|4", "2026|fuel|1", "2027|rent|11", "2027|food|6")
		s.expect("TABLE budget_total", "2026|8", "2027|20")
	}},
	{"the ledger and retain", func(s *site) {
		s.Exec(age)
		s.options.Vars = map[string]string{"RETAIN": "1d"}
		s.arrive("3.csv", "2,21", "4,41")
		s.scan(1)
		s.expect("SELECT sku FROM my_flow", "2", "4")
		s.arrive("4.csv", "1,12", "3,31")
		s.scan(1)
		s.differsIn(couplet.Selection{Stream: "flow"}, "override 1 qty: 11, not 12", "override 2 qty: 0, not 21", "exclusion 3")
		s.expect(stockRows, "1|11", "2|0", "4|41")
	}},
	{"the cursor", func(s *site) {
		s.run("crm")
		s.expect("TABLE customer", "1|ACME", "2|Borg", "3|after 20")
		s.justRan = "" // This source has news on every run.
	}},
	{"a couple that is behind", func(s *site) {
		s.sync("rates", "code,rate", "EUR,11", "GBP,20", "USD,4", "CHF,6", "JPY,5")
		s.expect("TABLE rate", "EUR|11", "GBP|7", "NOK|0", "USD|4", "JPY|5", "CHF|6")
		s.differsIn(couplet.Selection{Stream: "rates"}, "override GBP rate: 7, not 20")
	}},
	{"an approval", func(s *site) {
		s.counts(s.run("shops", couplet.RunOptions{Approve: formatTwoStopped}), "updated 1, deleted 2")
		s.expect("TABLE shop", "1|Bern")
	}},
}

func (s *site) differsAsFormatTwoWasLeft() {
	s.t.Helper()
	for stream, want := range formatTwoDifferences {
		s.differsIn(couplet.Selection{Stream: stream}, want...)
	}
}

// readsAsFormatTwoWasLeft checks all that the read-only commands and the users' views show.
func (s *site) readsAsFormatTwoWasLeft() {
	s.t.Helper()
	s.differsAsFormatTwoWasLeft()
	findings := s.check()
	s.equal("findings", len(findings), 1)
	s.found(findings, "warning", 0, "north.products", "south.products")

	var couples []string
	for _, stream := range s.status() {
		for _, c := range stream.Couples {
			couples = append(couples, fmt.Sprint(stream.Stream, ".", c.Name, " ", c.Rows, c.Held, c.Waiting, c.Behind))
		}
	}
	s.equal("rows, held, waiting and behind", couples, []string{
		"hr.departments 2 1 0 false", "hr.people 7 1 3 false", "north.products 2 0 0 false", "south.products 3 0 0 false",
		"club.members 2 0 0 false", "club.alumni 2 0 0 false", "budget.lines 4 0 0 false", "budget.totals 2 0 0 false",
		"flow.stock 3 0 0 false", "crm.customers 2 0 0 false", "rates.rates 4 0 0 true", "shops.shops 3 0 0 false",
	})
	s.equal("tuned rate", s.status()[5].Rate, new(5000))

	var rejects []couplet.Reject
	s.must(s.call(func(ctx context.Context, c *couplet.Client) error { return c.Rejects(ctx, "hr", collect(&rejects)) }))
	s.equal("rejects", len(rejects), 1)
	s.equal("rejected record", rejects[0].Raw, "6,Flo,flo@,A,surplus")

	runs := s.history("hr", 0)
	s.equal("runs of hr", len(runs), 3)
	s.counts(&runs[1], "held 1", "updated 1, overridden 1, excluded 1, held 1, waiting 2")
	s.equalInAnyOrder("sample", s.sampled(runs[1].ID), []string{
		"override 1 name: Annie > Anne", "exclusion 2", "update 4 name: Di > Dee", "wait 7", "wait 8",
	})
	s.equal("rejects of the last run", len(s.detail(runs[0].ID).Rejects), 1)
	s.equal("approvable", s.detail(formatTwoStopped).Approvable, true)
	s.equalInAnyOrder("rows that the guard stopped", s.sampled(formatTwoStopped), []string{"leave 2 city: Rome > NULL", "leave 3 city: Lima > NULL"})

	s.expect("TABLE my_hr", "1|Anne|A", "2|Rob|A", "4|Dee|B", "7|Gus|B", "8|Hal|A", "9|Ida|A")
	s.expect("SELECT sku, qty FROM my_flow", "1|11", "2|20", "3|30")
	s.expect("SELECT name, stream_table, load, scope FROM my_streams WHERE name IN ('club', 'budget', 'flow')",
		"club|staging.club|snapshot|{}", "budget|couplet_data.budget|snapshot|{year}", "flow|couplet_data.flow|upsert|{}")
	s.expect("SELECT name, target, handle, columns, behind, upstream_rows FROM my_couples WHERE stream IN ('budget', 'rates')",
		"lines|budget_line|{year,item}|{year,item,amount}|f|4", "totals|budget_total|{year}|{year,amount}|f|2", "rates|rate|{code}|{code,rate}|t|4")
	s.expect("SELECT stream, source, line, raw FROM my_rejects", "hr|hr.csv|5|6,Flo,flo@,A,surplus")
	s.expect(fmt.Sprint("SELECT status, count(*) FROM my_runs WHERE id <= ", formatTwoStopped, " GROUP BY 1"), "done|18", "failed|1")
	s.expect("SELECT kind, count(*) FROM my_overrides GROUP BY 1", "override|2", "exclusion|3", "held|2", "waiting|3", "local|1")
}
