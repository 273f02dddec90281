package acceptance_test

import (
	"fmt"
	"testing"

	"github.com/couplet-db/couplet"
)

const payroll = "CREATE TABLE pay (emp int PRIMARY KEY, city text, salary int, active boolean DEFAULT true)"

func payStream(keys string) string {
	return "hr: {source: {file: hr.csv}, couples: [{name: pay, target: pay, handle: [emp], " + keys + "}]}"
}

// payFile has 40 people, of whom the first few have moved, and the last few earn less.
func payFile(moved, cut int) []string {
	lines := []string{"emp,city,salary"}
	for emp := 1; emp <= 40; emp++ {
		city, salary := "Oslo", 1200
		if emp <= moved {
			city = "Rome"
		}
		if emp > 40-cut {
			salary = 100
		}
		lines = append(lines, fmt.Sprintf("%d,%s,%d", emp, city, salary))
	}
	return lines
}

func TestCellsAreCountedByColumn(t *testing.T) {
	s := setup(t, payroll, payStream("missing: {set: {active: false}}"))
	s.equal("first run", s.sync("hr", payFile(0, 0)...).Couples[0].Columns, []couplet.ColumnCount(nil))
	s.Exec("UPDATE pay SET city = 'Lima' WHERE emp = 1")
	s.deliver("hr", payFile(3, 6)[:40]...)
	want := []couplet.ColumnCount{{Name: "salary", Cells: 5}, {Name: "city", Cells: 2}, {Name: "active", Cells: 1}}
	planned, _ := s.plan("hr")
	s.equal("plan", planned.Couples[0].Columns, want)
	s.equal("history", s.detail(s.run("hr").ID).Couples[0].Columns, want)
}

func TestMaxUpdateOfOneColumn(t *testing.T) {
	for name, keys := range map[string][2]string{
		"listed":  {"columns: [city, salary]", "columns: {city: city, salary: {max_update: 30%}}"},
		"matched": {"insert: true", "max_update: {salary: 30%}"},
	} {
		t.Run(name, func(t *testing.T) {
			s := setup(t, payroll, payStream(keys[0]))
			s.sync("hr", payFile(0, 0)...)
			earlier := s.sync("hr", payFile(1, 0)...)
			s.configure(payStream(keys[1]))
			s.counts(s.sync("hr", payFile(25, 12)...), "updated 36")

			s.deliver("hr", payFile(0, 25)...)
			approval := s.stopped("hr", `would change "salary" in 13 of the 40 rows in pay, more than max_update (30%)`)
			rows := s.sampled(approval.Approve)
			s.equal("rows", []any{len(rows), rows[12]}, []any{13, "update 28 salary: 1200 > 100"})
			s.counts(s.run("hr", approval), "updated 28")

			s.deliver("hr", payFile(0, 0)...)
			s.fails("hr", `"salary" in 25 of the 40`, "--force")
			s.counts(s.run("hr", couplet.RunOptions{Force: true}), "updated 25")
			s.undo(earlier)
			s.expect("SELECT DISTINCT city, salary FROM pay", "Oslo|1200")
		})
	}
}

func TestMaxUpdateNeedsASyncedColumn(t *testing.T) {
	s := setup(t, payroll, payStream("max_update: {salery: 5}"))
	s.deliver("hr", payFile(0, 0)...)
	s.misconfigured("hr", `no column "salery"`)
	s.configure(payStream("max_update: {active: 5}"))
	s.misconfigured("hr", `"active", which the couple never updates`)
}
