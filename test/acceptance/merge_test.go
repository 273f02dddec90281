package acceptance_test

import "testing"

func TestInsertUpdateDelete(t *testing.T) {
	eachRoute(t, "", func(s *site) {
		s.counts(s.sync("hr", hrHeader, ann, bob, cy), "inserted 3")
		s.counts(s.sync("hr", hrHeader, "4,Di,", "2,Bob,Bern", ann), "inserted 1, updated 1, deleted 1")
		s.expect(everyone, "1|Ann|Oslo", "2|Bob|Bern", "4|Di|NULL")
		s.counts(s.sync("hr", hrHeader, "4,Di,Pisa", "2,Bob,", ann), "updated 2")
		s.expect(everyone, "1|Ann|Oslo", "2|Bob|NULL", "4|Di|Pisa")
		s.differs()
	})
}

func TestOverrideKeepsOnlyItsCell(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`UPDATE person SET name = 'Anna' WHERE emp = 1; UPDATE person SET city = NULL WHERE emp = 2`)
		s.counts(s.sync("hr", hrHeader, "1,Anne,Bern", "2,Bob,Pisa", cy), "updated 1, overridden 2")
		s.expect(everyone, "1|Anna|Bern", "2|Bob|NULL", "3|Cy|Lima")
		s.differs("override 1 name: Anna, not Anne", "override 2 city: NULL, not Pisa")
	})
}

func TestOverrideIsNotCountedWhereUpstreamChangedAnotherCell(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`UPDATE person SET name = 'Anna' WHERE emp = 1`)
		s.counts(s.sync("hr", hrHeader, "1,Ann,Bern", bob, cy), "updated 1")
	})
}

func TestUpstreamReclaimsACellByMatchingIt(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`UPDATE person SET name = 'Anna'`)
		s.counts(s.sync("hr", hrHeader, "1,Anna,Oslo", bob, cy), "")
		s.sync("hr", hrHeader, "1,Anne,Oslo", bob, cy)
		s.expect(`SELECT name FROM person WHERE emp = 1`, "Anne")
	})
}

func TestLocalEditGivesACellBackByMatchingTheNewestBase(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`UPDATE person SET city = 'Here' WHERE emp < 3`)
		s.sync("hr", hrHeader, "1,Ann,Bern", "2,Bob,Bern", cy)
		s.Exec(`UPDATE person SET city = CASE emp WHEN 1 THEN 'Bern' ELSE 'Rome' END WHERE emp < 3`)
		s.sync("hr", hrHeader, "1,Ann,Pisa", "2,Bob,Pisa", cy)
		s.expect(everyone, "1|Ann|Pisa", "2|Bob|Rome", "3|Cy|Lima")
	})
}

func TestLocalRowIsIgnored(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`INSERT INTO person (emp, name) VALUES (9, 'Local')`)
		s.counts(s.sync("hr", hrHeader, ann, bob), "deleted 1")
		s.expect(emps, "1", "2", "9")
		s.differs("local 9")
	})
}

func TestExclusionIsNeverReinstated(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`DELETE FROM person WHERE emp = 2`)
		s.differs("exclusion 2")
		s.counts(s.run("hr"), "")
		s.counts(s.sync("hr", hrHeader, ann, "2,Bob,Bern", cy), "excluded 1")
		s.counts(s.sync("hr", hrHeader, ann, cy), "")
		s.sync("hr", hrHeader, ann, bob, cy)
		s.expect(emps, "1", "3")
		s.differs("exclusion 2")
	})
}

func TestExclusionFirstSeenAsTheRowLeaves(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`DELETE FROM person WHERE emp = 2`)
		s.counts(s.sync("hr", hrHeader, ann, cy), "")
		s.sync("hr", hrHeader, ann, bob, cy)
		s.expect(emps, "1", "3")
	})
}

func TestExclusionEndsWhenTheRowIsPutBack(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`DELETE FROM person WHERE emp = 2`)
		s.sync("hr", hrHeader, ann, "2,Bob,Bern", cy)
		s.Exec(`INSERT INTO person (emp, name, city) VALUES (2, 'Robert', 'Bern')`)
		s.sync("hr", hrHeader, ann, "2,Bobby,Pisa", cy)
		s.expect(everyone, "1|Ann|Oslo", "2|Robert|Pisa", "3|Cy|Lima")
	})
}

func TestExclusionThatLeftAndIsInsertedAgainIsLocal(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`DELETE FROM person WHERE emp = 2`)
		s.sync("hr", hrHeader, ann, cy)
		s.Exec(`INSERT INTO person (emp, name, city) VALUES (2, 'Bob', 'Rome')`)
		s.differs("local 2")
		s.counts(s.run("hr"), "")
		s.differs("local 2")
	})
}

func TestRowThatUpstreamDeletedComesBack(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.sync("hr", hrHeader, ann, cy)
		s.counts(s.sync("hr", hrHeader, ann, bob, cy), "inserted 1")
	})
}

func TestEditedHandleIsAnExclusionAndALocalRow(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`UPDATE person SET emp = 20 WHERE emp = 2`)
		s.sync("hr", hrHeader, ann, "2,Bob,Bern", cy)
		s.expect(everyone, "1|Ann|Oslo", "20|Bob|Rome", "3|Cy|Lima")
		s.differs("exclusion 2", "local 20")
	})
}

func TestHandleDuplicatedInTheTarget(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`ALTER TABLE person DROP CONSTRAINT person_emp_key; INSERT INTO person (emp) VALUES (2), (77), (77)`)
		s.deliver("hr", hrHeader, ann, "2,Bob,Bern", cy)
		s.fails("hr", "person", "2")
		s.deliver("hr", hrHeader, ann, cy)
		s.fails("hr", "person", "2")
		s.deliver("hr", hrHeader, ann, bob, cy, "77,New,")
		s.Exec(`DELETE FROM person WHERE emp = 2 AND name IS NULL`)
		s.fails("hr", "person", "77")
	})
}

func TestCompositeHandle(t *testing.T) {
	s := setup(t, `CREATE TABLE cell (a text, b text, v text)`, fed("in", "", "name: cells, target: cell, handle: [a, b]"))
	s.counts(s.sync("in", "a,b,v", "1,23,w", "12,3,x", `"1,2",3,y`, `1,"2,3",z`), "inserted 4")
	s.Exec(`DELETE FROM cell WHERE v = 'x'`)
	s.sync("in", "a,b,v", "1,23,W", "12,3,X", `1,"2,3",z`)
	s.expect(`TABLE cell`, "1|23|W", "1|2,3|z")
	s.differs("exclusion 12,3")
}

func TestHandleSpelledAnotherWayIsTheSameRow(t *testing.T) {
	s := staffed(t, "")
	s.counts(s.sync("hr", hrHeader, "001,Ann,Oslo", `"2","Bob",Rome`, cy), "")
	s.counts(s.sync("hr", "city,emp,name", "Oslo,1,Ann", "Bern,2,Bob", "Lima,3,Cy"), "updated 1")
}
