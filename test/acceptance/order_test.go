package acceptance_test

import "testing"

func TestChildrenAreDeletedBeforeTheirParent(t *testing.T) {
	s := organised(t)
	s.counts(s.sync("hr", orgHeader, "3,Cy,B"), "deleted 1", "deleted 2")
}

func TestChildMovesToANewParentWhileItsOldOneGoes(t *testing.T) {
	s := organised(t)
	s.counts(s.sync("hr", orgHeader, "1,Ann,A", "2,Bob,A", "3,Cy,C"), "inserted 1, deleted 1", "updated 1")
	s.expect(placements, "1|A", "2|A", "3|C")
}

func TestHeldChildHoldsItsParent(t *testing.T) {
	s := organised(t)
	s.Exec(`UPDATE person SET name = 'Mine' WHERE emp = 3`)
	s.counts(s.sync("hr", orgHeader, "1,Ann,A", "2,Bob,A"), "held 1", "held 1")
	s.Exec(`UPDATE person SET name = 'Cy' WHERE emp = 3`)
	s.counts(s.run("hr"), "deleted 1", "deleted 1")
}

func TestRowsOfTwoTablesThatReferOnlyToEachOtherGoTogether(t *testing.T) {
	s := organised(t)
	s.configure(fed("hr", "", departments+", disposable: [head]", members("")))
	s.Exec(`ALTER TABLE department ADD head int REFERENCES person; UPDATE department SET head = 3 WHERE code = 'B'`)
	s.counts(s.sync("hr", orgHeader, "1,Ann,A", "2,Bob,A"), "deleted 1", "deleted 1")
}

func TestUniqueValuePassesFromADeletedRow(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`ALTER TABLE person ADD UNIQUE (city)`)
		s.counts(s.sync("hr", hrHeader, "1,Ann,Rome", "4,Di,Lima", "5,Ed,Oslo"), "inserted 2, updated 1, deleted 2")
	})
}

func TestUniqueValuePassesFromAParentWhoseChildrenGoToo(t *testing.T) {
	s := setup(t, orgTables+`ALTER TABLE department ADD title text UNIQUE`, fed("hr", "",
		`name: departments, target: department, handle: [code], columns: {code: dept, title: title}`, members("")))
	s.sync("hr", orgHeader+",title", "1,Ann,A,Sales")
	s.counts(s.sync("hr", orgHeader+",title", "2,Bob,B,Sales"), "inserted 1, deleted 1", "inserted 1, deleted 1")
}

func TestUniqueValuesSwapOnlyUnderADeferrableConstraint(t *testing.T) {
	eachRoute(t, "", func(s *site) {
		s.Exec(`ALTER TABLE person ADD CONSTRAINT one_a_city UNIQUE (city)`)
		s.sync("hr", hrHeader, "71,Ann,Oslo", "72,Bob,Rome")
		s.deliver("hr", hrHeader, "71,Ann,Rome", "72,Bob,Oslo")
		s.fails("hr", "one_a_city", "71", "72", "DEFERRABLE")
		s.Exec(`ALTER TABLE person DROP CONSTRAINT one_a_city, ADD UNIQUE (city) DEFERRABLE`)
		s.counts(s.run("hr"), "updated 2")
	})
}

func TestWaitingUpdateKeepsTheNextInTheChainWaiting(t *testing.T) {
	s := staffed(t, "")
	s.Exec(`ALTER TABLE person ADD UNIQUE (city) DEFERRABLE; UPDATE person SET city = 'Bern' WHERE emp = 3`)
	s.counts(s.sync("hr", hrHeader, "1,Ann,Rome", "2,Bob,Bern", cy, "4,Di,Oslo"), "waiting 3")
	s.Exec(`UPDATE person SET city = 'Lima' WHERE emp = 3`)
	s.counts(s.run("hr"), "inserted 1, updated 2")
}

func TestPartitionedTarget(t *testing.T) {
	s := setup(t, `CREATE TABLE person (emp int, name text, city text, note text) PARTITION BY LIST (city);
		CREATE TABLE north PARTITION OF person FOR VALUES IN ('Oslo');
		CREATE TABLE south PARTITION OF person FOR VALUES IN ('Rome');
		CREATE TABLE rest (note text, city text, name text, emp int UNIQUE); ALTER TABLE person ATTACH PARTITION rest DEFAULT;
		CREATE TABLE badge (owner int REFERENCES rest (emp) ON DELETE CASCADE)`, hr(""))
	s.sync("hr", hrHeader, ann, bob, cy)
	// Each row is the first of its partition, so all three have one ctid.
	s.counts(s.sync("hr", hrHeader, "1,Ann,Rome", cy), "updated 1, deleted 1")
	s.expect(`SELECT tableoid::regclass, name FROM person`, "south|Ann", "rest|Cy")
	s.Exec(`INSERT INTO badge VALUES (3)`)
	s.counts(s.sync("hr", hrHeader, "1,Ann,Rome"), "held 1")
	s.differs("held 3")
}
