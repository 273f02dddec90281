package acceptance_test

import "testing"

func TestAdoptionFillsNullsAndKeepsTheRest(t *testing.T) {
	eachRoute(t, "", func(s *site) {
		s.Exec(`INSERT INTO person (emp, name, city) VALUES (1, 'Anna', NULL), (2, 'Bob', 'Rome'), (9, 'Local', NULL)`)
		got := s.sync("hr", hrHeader, ann, bob, cy).Couples[0]
		s.equal("inserted, adopted, updated", []int64{got.Inserted, got.Adopted, got.Updated}, []int64{1, 2, 1})
		s.differs("override 1 name: Anna, not Ann", "local 9")
		s.sync("hr", hrHeader, "1,Anne,Bern", cy)
		s.expect(everyone, "1|Anna|Bern", "3|Cy|Lima", "9|Local|NULL")
	})
}

func TestAdoptionFillsOnlyConstantDefaults(t *testing.T) {
	s := setup(t, `CREATE TABLE person (
		emp int PRIMARY KEY, grade varchar(9) NOT NULL DEFAULT 'none', level numeric(3,1) DEFAULT -1, login text DEFAULT current_user);
		INSERT INTO person (emp) VALUES (1); INSERT INTO person VALUES (2, 'high', 5, NULL)`, hr(""))
	s.sync("hr", "emp,grade,level,login", "1,low,2,ann", "2,low,2,bob")
	s.expect(`SELECT emp, grade, level, login = current_user FROM person`, "1|low|2.0|t", "2|high|5.0|f")
}

func TestLocalRowIsAdoptedWhenUpstreamNamesIt(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`INSERT INTO person (emp, name) VALUES (4, 'Diana')`)
		s.sync("hr", hrHeader, ann, bob, cy, "4,Di,Pisa")
		s.differs("override 4 name: Diana, not Di")
	})
}

func TestAdoptUpstreamOverwritesOnce(t *testing.T) {
	eachRoute(t, "adopt: upstream", func(s *site) {
		s.Exec(`INSERT INTO person (emp, name, city, note) VALUES (1, 'Anna', 'Here', 'mine')`)
		s.counts(s.sync("hr", hrHeader, "1,Ann,"), "updated 1, adopted 1")
		s.expect(`SELECT name, city, note FROM person`, "Ann|NULL|mine")
		s.Exec(`UPDATE person SET name = 'Anna'`)
		s.sync("hr", hrHeader, "1,Anne,Oslo")
		s.expect(everyone, "1|Anna|Oslo")
	})
}

func TestAdoptPerColumn(t *testing.T) {
	eachRoute(t, "adopt: upstream, columns: {emp: emp, name: {from: name, adopt: local}, city: city}", func(s *site) {
		s.Exec(`INSERT INTO person (emp, name, city) VALUES (1, 'Anna', 'Here')`)
		s.sync("hr", hrHeader, ann)
		s.expect(everyone, "1|Anna|Oslo")
	})
}
