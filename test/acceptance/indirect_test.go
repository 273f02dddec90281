package acceptance_test

import (
	"testing"

	"github.com/couplet-db/couplet"
)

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
	s := setup(t, cascading, fed("org", "", "name: departments, target: department, handle: [k]"), hr(""))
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

const cascading = `CREATE TABLE department (k int PRIMARY KEY, code text UNIQUE);
	CREATE TABLE person (emp int PRIMARY KEY, name text, code text REFERENCES department (code) ON UPDATE CASCADE)`

func TestCascadeKeepsAnOverride(t *testing.T) {
	s := setup(t, cascading, fed("org", "", "name: departments, target: department, handle: [k]"), hr(""))
	s.sync("org", "k,code", "1,A", "2,B", "3,C")
	s.sync("hr", "emp,name,code", "1,Ann,A")
	s.Exec(`UPDATE person SET code = 'B'`)
	s.sync("org", "k,code", "1,A", "2,Z", "3,C")
	s.sync("hr", "emp,name,code", "1,Ann,C")
	s.differs("override 1 code: Z, not C")
}

func TestCascadeFromAnEarlierCoupleLetsUpstreamsChangesIn(t *testing.T) {
	s := setup(t, cascading, fed("hr", "",
		"name: departments, target: department, handle: [k], distinct: true, columns: {code: dept}",
		"name: people, target: person, handle: [emp], columns: [name, code]"))
	const header = "emp,name,code,k,dept"
	s.sync("hr", header, "1,Ann,A,1,A", "2,Bob,A,1,A", "3,Cy,B,2,B", "4,Di,A,1,A")
	s.sync("hr", header, "1,Ann,Y,1,Y", "2,Bob,B,2,B", "3,Cy,B,2,B", "4,Dina,A,1,Y")
	s.expect(`TABLE person`, "1|Ann|Y", "2|Bob|B", "3|Cy|B", "4|Dina|Y")
	s.differs()
	s.sync("hr", header, "1,Ann,B,1,Z", "2,Bob,B,2,B", "3,Cy,B,2,B", "4,Di,A,1,Z")
	s.expect(`TABLE person`, "1|Ann|B", "2|Bob|B", "3|Cy|B", "4|Di|Z")
	s.differs()
}

func TestEditByTheCallersTransactionIsAnOverride(t *testing.T) {
	s := setup(t, personTable+trigger("mark", "TRIGGER mark AFTER UPDATE OF city ON person FOR EACH ROW", `UPDATE person SET note = 'x' WHERE emp = 3`), hr(""))
	s.sync("hr", hrHeader, ann, bob, cy)
	s.deliver("hr", hrHeader, ann, "2,Bob,Bern", cy)
	s.run("hr", couplet.RunOptions{RefreshOnly: true})
	s.Exec(`DO $$ BEGIN UPDATE person SET name = 'Mine' WHERE emp = 1; PERFORM couplet.couple('hr'); END $$`)
	s.differs("override 1 name: Mine, not Ann")
}

func TestDeferredTriggerOfAnotherTableMakesNoOverride(t *testing.T) {
	s := setup(t, personTable+`CREATE TABLE log (emp int);`+
		trigger("record", "TRIGGER record AFTER UPDATE OF city ON person FOR EACH ROW", `INSERT INTO log VALUES (NEW.emp)`)+
		trigger("shout", "CONSTRAINT TRIGGER shout AFTER INSERT ON log INITIALLY DEFERRED FOR EACH ROW", `UPDATE person SET name = upper(name) WHERE emp = NEW.emp`), hr(""))
	s.sync("hr", hrHeader, ann, bob)
	s.sync("hr", hrHeader, ann, "2,Bob,Bern")
	s.expect(everyone, "1|Ann|Oslo", "2|BOB|Bern")
	s.differs()
}

func TestWhatAChildsTriggerLeavesInItsParentIsNotLocalData(t *testing.T) {
	s := setup(t, `CREATE TABLE department (code text PRIMARY KEY, touched_at timestamptz, moves int DEFAULT 0, note text);
		CREATE TABLE person (emp int PRIMARY KEY, name text, code text REFERENCES department);`+
		trigger("touch", "TRIGGER touch AFTER INSERT OR DELETE ON person FOR EACH ROW",
			`UPDATE department SET touched_at = now(), moves = moves + 1 WHERE code IN (NEW.code, OLD.code)`),
		fed("hr", "", "name: departments, target: department, handle: [code], distinct: true", "name: people, target: person, handle: [emp]"))
	s.sync("hr", "emp,name,code", "1,Ann,A", "2,Bob,B", "3,Cy,C")
	s.Exec(`UPDATE department SET note = 'mine' WHERE code = 'C'; UPDATE department SET touched_at = now()`)
	s.sync("hr", "emp,name,code", "1,Ann,A")
	s.expect(`SELECT code FROM department`, "A", "C")
}
