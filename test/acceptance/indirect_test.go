package acceptance_test

import "testing"

// These tests are about what a run writes through triggers and cascading keys.

func trigger(name, when, body string) string {
	return `CREATE FUNCTION ` + name + `() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ` + body + `; RETURN NULL; END $$; CREATE ` + when + ` EXECUTE FUNCTION ` + name + `();`
}

func TestDeferredTriggerMakesNoOverride(t *testing.T) {
	eachRoute(t, "", func(s *site) {
		s.Exec(trigger("tidy", "CONSTRAINT TRIGGER tidy AFTER INSERT OR UPDATE ON person INITIALLY DEFERRED FOR EACH ROW",
			`UPDATE person SET name = lower(name) WHERE id = NEW.id AND name <> lower(name)`))
		s.sync("hr", hrHeader, ann, bob)
		s.differs()
		s.Exec(`UPDATE person SET city = 'Mine' WHERE emp = 2`)
		s.counts(s.sync("hr", hrHeader, "1,ANN,Oslo", "2,Rob,Rome"), "updated 2")
		s.differs("override 2 city: Mine, not Rome")
		s.sync("hr", hrHeader, "1,Anne,Oslo", "2,Rob,Bern")
		s.expect(everyone, "1|anne|Oslo", "2|rob|Mine")
	})
}

func TestTriggerThatChangesASiblingMakesNoOverride(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`UPDATE person SET name = 'Mine' WHERE emp = 3`)
		s.Exec(trigger("spread", "TRIGGER spread AFTER UPDATE ON person FOR EACH ROW WHEN (NEW.emp = 1)", `UPDATE person SET city = NEW.city WHERE emp <> 1`))
		s.sync("hr", hrHeader, "1,Ann,Bern", bob, cy)
		s.differs("override 3 name: Mine, not Cy")
		s.counts(s.sync("hr", hrHeader, "1,Ann,Bern", "2,Bob,Pisa", "3,Cyd,Riga"), "updated 2, overridden 1")
		s.expect(everyone, "1|Ann|Bern", "2|Bob|Pisa", "3|Mine|Riga")
	})
}

func TestTriggerThatDeletesASiblingMakesNoExclusion(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`DELETE FROM person WHERE emp = 3`)
		s.Exec(trigger("evict", "TRIGGER evict AFTER UPDATE ON person FOR EACH ROW", `DELETE FROM person WHERE emp = 2`))
		s.sync("hr", hrHeader, "1,Ann,Bern", bob, cy)
		s.differs("waiting 2", "exclusion 3")
		s.counts(s.run("hr"), "inserted 1")
	})
}

func TestCascadeIntoAnotherStreamsTargetMakesNoOverride(t *testing.T) {
	s := setup(t, `CREATE TABLE department (k int PRIMARY KEY, code text UNIQUE);
		CREATE TABLE person (emp int PRIMARY KEY, name text, code text REFERENCES department (code) ON UPDATE CASCADE)`,
		fed("org", "", "name: departments, target: department, handle: [k]"), hr(""))
	s.sync("org", "k,code", "1,A", "2,B")
	s.sync("hr", "emp,name,code", "1,Ann,A", "2,Bob,A")
	s.Exec(`UPDATE person SET name = 'Mine' WHERE emp = 2`)
	s.counts(s.sync("org", "k,code", "1,Z", "2,B"), "updated 1")
	s.differs("override 2 name: Mine, not Bob")
	s.counts(s.sync("hr", "emp,name,code", "1,Anne,A", "2,Bob,B"), "updated 2")
	s.differs("override 2 name: Mine, not Bob")
	s.sync("hr", "emp,name,code", "1,Anne,B", "2,Bob,B")
	s.expect(`TABLE person`, "1|Anne|B", "2|Mine|B")
}
