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
	s.sync("hr", "emp;pay", "1;1.234")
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
