package acceptance_test

import (
	"testing"

	"github.com/couplet-db/couplet"
)

// placed is a site whose departments, A and B, are local, and whose feed has put Ann in A.
func placed(t *testing.T, more string) *site {
	t.Helper()
	s := setup(t, orgTables+`INSERT INTO department (code) VALUES ('A'), ('B')`, fed("hr", "", members(more)))
	s.sync("hr", orgHeader, "1,Ann,A")
	return s
}

func TestLookupFindsParentsOfTheSameRun(t *testing.T) {
	s := organised(t)
	s.counts(s.sync("hr", orgHeader, "1,Ann,C", "2,Bob,", "3,Cy,B", "4,Di,A", "5,Ed,"), "inserted 1", "inserted 2, updated 2")
	s.expect(placements, "1|C", "2|NULL", "3|B", "4|A", "5|NULL")
	s.differs()
}

func TestCompositeLookup(t *testing.T) {
	s := setup(t, `CREATE TABLE room (id int PRIMARY KEY, floor int, door text); INSERT INTO room VALUES (7, 1, '23'), (8, 12, '3');`+
		thingWith("int REFERENCES room"), fed("in", "", things+`, columns: {k: k, v: {lookup: room, by: {floor: f, door: {sql: trim(d)}}}}`))
	s.sync("in", "k,f,d", "1,01,23", "2,12, 3", "3,,")
	s.expect(`TABLE thing`, "1|7", "2|8", "3|NULL")
	s.deliver("in", "k,f,d", "1,12,23")
	s.fails("in", "room", "12", "23")
}

func TestUnresolvedKeyIsAnError(t *testing.T) {
	s := placed(t, "")
	s.deliver("hr", orgHeader, "1,Ann,A", "2,Bob,Nowhere")
	s.fails("hr", "department", "Nowhere", "line 3", "unresolved")
	s.deliver("hr", orgHeader, "1,Ann,Nowhere")
	s.fails("hr", "department", "Nowhere")
}

func TestAmbiguousKeyIsAnErrorEvenWhereRowsMayWait(t *testing.T) {
	s := placed(t, "unresolved: wait")
	s.Exec(`ALTER TABLE department DROP CONSTRAINT department_code_key; INSERT INTO department (code) VALUES ('Duplicate'), ('Duplicate')`)
	s.counts(s.sync("hr", orgHeader, "1,Ann,B"), "updated 1")
	s.deliver("hr", orgHeader, "1,Ann,Duplicate")
	s.fails("hr", "department", "Duplicate")
}

func TestLookupKeyIsNotCutToFit(t *testing.T) {
	s := placed(t, "")
	s.Exec(`ALTER TABLE department ALTER code TYPE varchar(1)`)
	s.deliver("hr", orgHeader, "1,Ann,Bx")
	s.fails("hr", "Bx")
}

func TestRowsWaitForTheirParent(t *testing.T) {
	s := placed(t, "unresolved: wait")
	report := s.sync("hr", orgHeader, "1,Anne,C", "2,Bob,C", "3,Cy,B")
	s.counts(report, "inserted 1, waiting 2")
	s.reasonIs(report, "waiting", "department")
	s.differs("waiting 1", "waiting 2")
	s.expect(placements, "1|A", "3|B")
	s.idle("hr")
	s.sync("hr", orgHeader, "1,Annie,C", "2,Bobby,C", "3,Cy,B")
	s.Exec(`INSERT INTO department (code) VALUES ('C')`)
	s.counts(s.run("hr"), "inserted 1, updated 1")
	s.expect(`SELECT name, department_id FROM person`, "Annie|3", "Bobby|3", "Cy|2")
	s.differs()
}

func TestRowWhoseParentWasExcludedWaits(t *testing.T) {
	s := organised(t)
	s.Exec(`UPDATE person SET department_id = NULL WHERE emp = 3; DELETE FROM department WHERE code = 'B'`)
	s.counts(s.sync("hr", orgHeader, "1,Ann,A", "2,Bob,A", "3,Cy,B", "4,Di,B", "5,Ed,A"), "", "inserted 1, waiting 1")
	s.idle("hr")
	s.release("hr.departments", couplet.ReleaseOptions{All: true, Exclusions: true})
	s.run("hr")
	s.expect(placements, "1|A", "2|A", "3|NULL", "4|B", "5|A")
}

func TestRowWhoseParentWasExcludedWaitsWithoutALookup(t *testing.T) {
	s := setup(t, `CREATE TABLE department (code text PRIMARY KEY); CREATE TABLE person (emp int PRIMARY KEY, dept text REFERENCES department)`,
		fed("hr", "", departments, people("")))
	s.sync("hr", "emp,dept", "1,A", "2,B")
	s.Exec(`DELETE FROM person WHERE emp = 2; DELETE FROM department WHERE code = 'B'`)
	s.counts(s.sync("hr", "emp,dept", "1,A", "2,B", "3,B", "4,A"), "", "inserted 1, waiting 1")
}

func TestRenamedParentMakesNoOverride(t *testing.T) {
	s := placed(t, "")
	s.Exec(`UPDATE department SET code = 'Z' WHERE code = 'A'`)
	s.differs()
	s.counts(s.run("hr"), "")
	s.counts(s.sync("hr", orgHeader, "1,Ann,B"), "updated 1")
	s.expect(placements, "1|B")
}

func TestParentRenamedLocallyDoesNotBlockTheFeed(t *testing.T) {
	s := organised(t)
	s.Exec(`UPDATE department SET code = 'Z' WHERE code = 'B'`)
	s.sync("hr", orgHeader, "1,Anne,A", "2,Bob,A", "3,Cyril,B")
	s.expect(placements, "1|A", "2|A", "3|Z")
	s.expect(`SELECT name FROM person WHERE emp = 1`, "Anne")
}

func TestFullResolvesLookupsAgain(t *testing.T) {
	s := placed(t, "")
	s.Exec(`UPDATE department SET code = 'Z' WHERE code = 'A'; UPDATE department SET code = 'A' WHERE code = 'B'`)
	s.counts(s.run("hr", couplet.RunOptions{Full: true}), "updated 1")
	s.expect(`SELECT department_id FROM person`, "2")
}

func TestOverrideOfALookedUpCell(t *testing.T) {
	s := placed(t, "")
	s.Exec(`UPDATE person SET department_id = 2`)
	s.counts(s.sync("hr", orgHeader, "1,Ann,"), "overridden 1")
	s.differs("override 1 department_id: 2, not NULL")
}

func TestLookupHoldsAParentWithoutAForeignKey(t *testing.T) {
	s := setup(t, orgTables+`ALTER TABLE person DROP CONSTRAINT person_department_id_fkey`,
		fed("org", "", departments), fed("hr", "", members("")))
	s.sync("org", "dept", "A", "B", "C")
	s.sync("hr", orgHeader, "1,Ann,B")
	report := s.sync("org", "dept", "A")
	s.counts(report, "deleted 1, held 1")
	s.reasonIs(report, "held", "person")
	s.sync("hr", orgHeader, "1,Ann,A")
	s.counts(s.run("org"), "deleted 1")
}

func TestHandleMadeOfLookups(t *testing.T) {
	s := setup(t, orgTables+`CREATE TABLE membership (emp int, department_id int REFERENCES department, role text, PRIMARY KEY (emp, department_id))`,
		fed("hr", "", departments, `name: links, target: membership, handle: [emp, department_id],
			columns: {emp: emp, role: role, department_id: {lookup: department, by: {code: dept}}}`))
	s.counts(s.sync("hr", "emp,dept,role", "1,A,x", "1,B,x", "2,A,x"), "inserted 2", "inserted 3")
	s.Exec(`DELETE FROM membership WHERE emp = 2`)
	s.counts(s.sync("hr", "emp,dept,role", "1,A,y", "1,C,x", "2,A,y"), "inserted 1, deleted 1", "inserted 1, updated 1, deleted 1, excluded 1")
	s.expect(`SELECT emp, code, role FROM membership JOIN department ON id = department_id`, "1|A|y", "1|C|x")
}

const bosses = `SELECT p.emp, b.emp FROM person p LEFT JOIN person b ON b.id = p.boss_id`

func managed(t *testing.T, more string) *site {
	t.Helper()
	return setup(t, personTable+`ALTER TABLE person ADD boss_id int REFERENCES person`,
		hr("columns: {emp: emp, boss_id: {"+joined("lookup: person, by: {emp: boss}", more)+"}}"))
}

func TestSelfReferenceInAnyOrderAndInCycles(t *testing.T) {
	s := managed(t, "")
	s.counts(s.sync("hr", "emp,boss", "1,2", "2,3", "3,", "4,5", "5,4", "6,6"), "inserted 6")
	s.expect(bosses, "1|2", "2|3", "3|NULL", "4|5", "5|4", "6|6")
	s.differs()
	s.counts(s.sync("hr", "emp,boss", "1,7", "7,8", "8,1"), "inserted 2, updated 1, deleted 5")
	s.expect(bosses, "1|7", "7|8", "8|1")
	s.deliver("hr", "emp,boss", "1,7", "7,8", "8,1", "9,404")
	s.fails("hr", "404")
}

func TestHeldRowHoldsTheChainAboveIt(t *testing.T) {
	s := managed(t, "")
	s.sync("hr", "emp,boss", "1,2", "2,3", "3,4", "4,", "5,", "6,2")
	s.Exec(`UPDATE person SET note = 'x' WHERE emp = 2`)
	s.counts(s.sync("hr", "emp,boss", "5,"), "deleted 2, held 3")
	s.Exec(`UPDATE person SET note = NULL`)
	s.counts(s.run("hr"), "deleted 3")
}

func TestWaitingRowKeepsThoseBelowItWaiting(t *testing.T) {
	s := managed(t, "unresolved: wait")
	s.counts(s.sync("hr", "emp,boss", "1,2", "2,3", "5,"), "inserted 1, waiting 2")
	s.counts(s.sync("hr", "emp,boss", "1,2", "2,3", "5,", "3,5"), "inserted 3")
	s.expect(bosses, "1|2", "2|3", "3|5", "5|NULL")
}

func TestSelfReferenceThatMustNotBeNull(t *testing.T) {
	s := managed(t, "")
	s.Exec(`ALTER TABLE person ALTER boss_id SET NOT NULL; INSERT INTO person (emp, boss_id) VALUES (9, 1)`)
	s.counts(s.sync("hr", "emp,boss", "1,2", "2,3", "3,9"), "inserted 3")
	s.expect(bosses, "1|2", "2|3", "3|9", "9|9")
}
