package acceptance_test

import (
	"fmt"
	"testing"
)

// twoFeeds is a site where hr has synced Ann and Bob, and a later stream, agency, has synced Cy.
func twoFeeds(t *testing.T) *site {
	t.Helper()
	s := setup(t, personTable, hr(""), fed("agency", "", people("")))
	s.sync("hr", hrHeader, ann, bob)
	s.sync("agency", hrHeader, cy)
	return s
}

func TestEachStreamDeletesOnlyItsOwnRows(t *testing.T) {
	s := twoFeeds(t)
	s.counts(s.sync("hr", hrHeader, ann), "deleted 1")
	s.expect(emps, "1", "3")
	s.differs()
}

func TestRowThatJoinsItsNewFeedFirstKeepsItsID(t *testing.T) {
	s := twoFeeds(t)
	id := s.Value(`SELECT id FROM person WHERE emp = 2`)
	s.sync("agency", hrHeader, cy, "2,Bob,Bern")
	s.expect(`SELECT city FROM person WHERE emp = 2`, "Rome")
	s.differs()
	s.equal("deleted", s.sync("hr", hrHeader, ann).Couples[0].Deleted, int64(0))
	s.run("agency")
	s.expect(`SELECT id, city FROM person WHERE emp = 2`, id+"|Bern")
	s.differs()
	s.counts(s.sync("agency", hrHeader, cy), "deleted 1")
}

func TestRowThatLeavesItsOldFeedFirstIsInsertedAgain(t *testing.T) {
	s := twoFeeds(t)
	s.counts(s.sync("hr", hrHeader, ann), "deleted 1")
	s.counts(s.sync("agency", hrHeader, cy, bob), "inserted 1")
	s.differs()
}

func TestEarlierCoupleWinsWhicheverRanFirst(t *testing.T) {
	s := twoFeeds(t)
	s.Exec(`UPDATE person SET name = 'Mine' WHERE emp = 3`)
	s.sync("hr", hrHeader, ann, bob, "3,Cyril,Bern")
	s.expect(everyone+` WHERE emp = 3`, "3|Mine|Bern")
	s.sync("agency", hrHeader, "3,Cy,Pisa")
	s.expect(everyone+` WHERE emp = 3`, "3|Mine|Bern")
	s.differs("override 3 name: Mine, not Cyril")
	s.sync("hr", hrHeader, ann, bob)
	s.run("agency")
	s.expect(everyone+` WHERE emp = 3`, "3|Mine|Pisa")
}

func TestRowDroppedByBothFeedsIsDeleted(t *testing.T) {
	s := twoFeeds(t)
	s.sync("agency", hrHeader, cy, "2,Bob,Bern")
	s.sync("hr", hrHeader, ann)
	s.counts(s.sync("agency", hrHeader, cy), "deleted 1")
	s.differs()
}

func TestExclusionIsHonouredByAnotherFeed(t *testing.T) {
	s := twoFeeds(t)
	s.Exec(`DELETE FROM person WHERE emp = 2`)
	s.sync("agency", hrHeader, cy, bob)
	s.sync("hr", hrHeader, ann)
	s.run("agency")
	s.expect(emps, "1", "3")
}

func TestHeldRowIsClaimedByAnotherFeed(t *testing.T) {
	s := twoFeeds(t)
	s.Exec(`UPDATE person SET note = 'x' WHERE emp = 2`)
	s.counts(s.sync("hr", hrHeader, ann), "held 1")
	s.sync("agency", hrHeader, cy, "2,Bob,Bern")
	s.Exec(`UPDATE person SET note = NULL`)
	s.counts(s.run("hr"), "")
	s.expect(everyone, "1|Ann|Oslo", "2|Bob|Bern", "3|Cy|Lima")
}

func TestRowMovesBetweenCouplesOfOneStream(t *testing.T) {
	const columns = "target: person, handle: [emp], allow_empty: true, columns: {emp: emp, city: city, name: {value: "
	s := setup(t, personTable, fed("hr", "",
		"name: north, where: city = 'Oslo', "+columns+"north}}", "name: south, where: city <> 'Oslo', "+columns+"south}}"))
	s.sync("hr", hrHeader, ann, bob)
	s.sync("hr", hrHeader, "1,Ann,Rome", "2,Bob,Oslo")
	s.expect(`SELECT id, emp, name, city FROM person`, "1|1|south|Rome", "2|2|north|Oslo")
	s.differs()
}

const homes = "name: homes, target: person, insert: false, "

func TestColumnsWaitForTheirRowAndComeBackWithIt(t *testing.T) {
	s := setup(t, personTable, hr(""), fed("homes", "", homes+"handle: [emp]"))
	s.counts(s.sync("homes", "emp,city", "1,Oslo", "2,Rome"), "waiting 2")
	s.sync("hr", "emp,name", "1,Ann", "2,Bob")
	s.run("homes")
	s.expect(everyone, "1|Ann|Oslo", "2|Bob|Rome")
	s.differs()

	s.counts(s.sync("hr", "emp,name", "1,Ann"), "deleted 1")
	s.counts(s.run("homes"), "waiting 1")
	s.counts(s.sync("hr", "emp,name", "1,Ann", "2,Bob"), "inserted 1")
	s.run("homes")
	s.expect(everyone, "1|Ann|Oslo", "2|Bob|Rome")

	s.sync("hr", "emp,name", "1,Ann")
	s.sync("hr", "emp,name", "1,Ann", "2,Bob")
	s.run("homes")
	s.expect(everyone, "1|Ann|Oslo", "2|Bob|Rome")
}

func TestInsertFalseNeverDeletes(t *testing.T) {
	s := setup(t, personTable+`INSERT INTO person (emp) VALUES (1), (2)`, fed("homes", "", homes+"handle: [emp]"))
	s.sync("homes", "emp,city", "1,Oslo", "2,Rome")
	s.counts(s.sync("homes", "emp,city", "1,Oslo"), "")
	s.expect(emps, "1", "2")
}

func TestOverrideOfAnotherCouplesColumnHoldsTheRow(t *testing.T) {
	s := setup(t, personTable, hr(""), fed("homes", "", homes+"handle: [emp]"))
	s.sync("hr", "emp,name", "1,Ann", "2,Bob", "3,Cy")
	s.sync("homes", "emp,city", "2,Rome", "3,Lima")
	s.Exec(`UPDATE person SET city = 'Here' WHERE emp = 2`)
	s.counts(s.sync("hr", "emp,name", "1,Ann"), "deleted 1, held 1")
}

func TestCouplesWithDifferentHandlesShareARow(t *testing.T) {
	s := setup(t, personTable, hr(""), fed("homes", "", homes+"handle: [name]"))
	s.sync("hr", "emp,name", "1,Ann", "2,Bob")
	s.sync("homes", "name,city", "Ann,Oslo", "Bob,Rome")
	s.counts(s.sync("hr", "emp,name", "1,Ann"), "deleted 1")
	s.sync("hr", "emp,name", "1,Ann", "7,Bob")
	s.run("homes")
	s.expect(everyone, "1|Ann|Oslo", "7|Bob|Rome")
	s.differs()
}

func TestCascadeFromAnotherCouplesDeleteIsNoExclusion(t *testing.T) {
	s := setup(t, orgTables+`ALTER TABLE person DROP CONSTRAINT person_department_id_fkey,
		ADD FOREIGN KEY (department_id) REFERENCES department ON DELETE CASCADE`,
		fed("org", "", departments+", missing: force"), fed("hr", "", members("unresolved: wait")))
	s.sync("org", "dept", "A", "B")
	s.sync("hr", orgHeader, "1,Ann,A", "2,Bob,B")
	s.sync("org", "dept", "A")
	s.expect(emps, "1")
	s.sync("hr", orgHeader, "1,Ann,A", "2,Bob,A")
	s.expect(placements, "1|A", "2|A")
}

func TestRowMovesBetweenCouplesThatReadQueries(t *testing.T) {
	from := func(name, condition string) string {
		return fmt.Sprintf(`name: %s, target: person, handle: [emp], from: {query: "SELECT * FROM couplet_data.hr WHERE city %s 'Oslo'"}`, name, condition)
	}
	s := setup(t, personTable, fed("hr", "", from("north", "="), from("south", "<>")))
	s.sync("hr", hrHeader, ann, bob, "4,Di,Oslo")
	id := s.Value(`SELECT id FROM person WHERE emp = 1`)
	s.sync("hr", hrHeader, "1,Ann,Rome", bob, "4,Di,Oslo")
	s.expect(`SELECT id, city FROM person WHERE emp = 1`, id+"|Rome")
}

func TestYieldedCellIsAdoptedByTheCoupleThatWinsIt(t *testing.T) {
	s := setup(t, personTable, fed("homes", "", people("insert: false, columns: {city: city}")), hr(""))
	s.sync("homes", "emp,city", "1,Bern")
	s.Exec(`INSERT INTO person (emp) VALUES (1)`)
	s.sync("hr", hrHeader, "1,Ann,")
	s.run("homes")
	s.expect(everyone, "1|Ann|Bern")
}
