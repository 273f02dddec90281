package acceptance_test

import "testing"

const age = `UPDATE couplet.row_ages SET noted_at = noted_at - interval '2 days', period = period - interval '2 days'`

func TestRetainForgetsOldRowsAndLeavesTheTargets(t *testing.T) {
	s := setup(t, personTable+`CREATE TABLE town (city text PRIMARY KEY)`,
		fed("hr", "load: append, retain: 1d", people(""), "name: towns, target: town, handle: [city], distinct: true"))
	s.sync("hr", hrHeader, ann, bob, cy)
	s.Exec(`DELETE FROM person WHERE emp = 2`)
	s.Exec(age)
	s.counts(s.sync("hr", hrHeader, "4,Di,Oslo"), "inserted 1", "")
	s.expect(`SELECT emp FROM couplet_data.hr`, "4")
	s.expect(`SELECT name, upstream_rows FROM couplet.couples`, "people|1", "towns|1")

	s.sync("hr", hrHeader, bob)
	s.expect(emps, "1", "3", "4")
	s.expect(`SELECT city FROM town`, "Lima", "Oslo", "Rome")
}

func TestRetainWaitsForACoupleThatIsBehind(t *testing.T) {
	s := setup(t, personTable, fed("hr", "load: append, retain: 1d", people("")))
	s.deliver("hr", hrHeader, ann)
	s.run("hr", refreshOnly)
	s.Exec(age)
	s.deliver("hr", hrHeader, bob)
	s.run("hr", refreshOnly)
	s.sync("hr", hrHeader, cy)
	s.expect(emps, "1", "2", "3")
	s.expect(`SELECT emp FROM couplet_data.hr`, "2", "3")
}
