package acceptance_test

import (
	"testing"

	"github.com/couplet-db/couplet"
)

func TestUpsertReachesTheTargetAsInsertsUpdatesAndDeletes(t *testing.T) {
	const header = hrHeader + ",op"
	s := setup(t, personTable, fed("hr", `load: upsert, key: [emp], deleted_when: "op = 'D'"`, people("")))
	s.counts(s.sync("hr", header), "")
	s.counts(s.sync("hr", header, ann+",", bob+",", cy+",", "1,Anne,Oslo,"), "inserted 3")
	s.Exec(`UPDATE person SET name = 'Mine' WHERE emp = 1`)
	s.counts(s.sync("hr", header, "1,Annie,Bern,", "2,,,D", "9,,,D"), "updated 1, deleted 1, overridden 1")
	s.expect(everyone, "1|Mine|Bern", "3|Cy|Lima")

	s.deliver("hr", header, cy+",")
	report := s.run("hr", couplet.RunOptions{Full: true})
	s.equal("rows added", report.Refresh.Added, int64(0))
	s.expect(emps, "1", "3")
	s.counts(s.sync("hr", header, "1,,,D"), "held 1")
}

func TestMarksDoNotApplyToAJSONNumber(t *testing.T) {
	s := setup(t, `CREATE TABLE price (k int PRIMARY KEY, amount numeric)`, stream("prices",
		`source: {file: prices.jsonl}, columns: {amount: {thousands: "."}}`, "name: prices, target: price, handle: [k]"))
	s.write("prices.jsonl", `{"k": 1, "amount": 1.234}`+"\n"+`{"k": 2, "amount": "1.234"}`+"\n")
	s.run("prices")
	s.expect(`SELECT k, amount FROM price`, "1|1.234", "2|1234")
}

func TestRejectedRecordStaysInAnOwnTable(t *testing.T) {
	s := setup(t, `CREATE TABLE own (k int PRIMARY KEY, n int); CREATE TABLE kid (k int REFERENCES own ON DELETE CASCADE)`,
		fed("in", "table: own, max_rejects: 1"))
	s.sync("in", "k,n", "1,1", "2,2", "3,3")
	s.Exec(`INSERT INTO kid VALUES (2)`)
	s.sync("in", "k,n", "1,1", "2,two")
	s.expect(`SELECT k, n FROM own`, "1|1", "2|2")
	s.expect(`SELECT k FROM kid`, "2")
}

func TestIncrementOverwritesOnlyTheRowsThatArrive(t *testing.T) {
	s := setup(t, personTable, fed("hr", "load: append, allow_empty: true", people("local_edits: overwrite")))
	s.sync("hr", hrHeader, ann)
	s.Exec(`DELETE FROM person`)
	s.sync("hr", hrHeader)
	s.Exec(`INSERT INTO person (emp, name) VALUES (1, 'Mine')`)
	s.run("hr")
	s.run("hr", couplet.RunOptions{Full: true})
	s.expect(`SELECT name FROM person`, "Mine")
}
