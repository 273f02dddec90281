package acceptance_test

import "testing"

func TestUndoRowsThatAnotherCoupleFilled(t *testing.T) {
	s := setup(t, personTable, fed("hr", "", people("columns: {emp: emp, name: name}"),
		"name: cities, target: person, handle: [emp], insert: false, columns: {emp: emp, city: city}"))
	s.sync("hr", hrHeader, ann)
	bad := s.sync("hr", hrHeader, ann, bob, cy)
	s.Exec("UPDATE person SET note = 'mine' WHERE emp = 3")
	s.undo(bad, "3: local data")
	s.expect(everyone, "1|Ann|Oslo", "3|Cy|NULL")
	s.sync("hr", hrHeader, ann, "3,Cy,Bern")
	s.expect(everyone, "1|Ann|Oslo", "3|Cy|Bern")
	s.differs()
}

func TestUndoRowsThatChangedHands(t *testing.T) {
	s := setup(t, personTable, hr(""), fed("other", "", people("")))
	s.sync("hr", hrHeader, ann, bob, cy)
	s.sync("other", hrHeader, "2,Bob,Kyiv")
	bad := s.sync("hr", hrHeader, ann, "4,Di,Oslo")
	s.sync("other", hrHeader, "2,Bob,Kyiv", "3,Cy,Kyiv", "4,Di,Kyiv")
	s.undo(bad, "3: another row has its handle", "4: another stream has the row")
	s.run("other")
	s.sync("hr", hrHeader, ann, bob, cy)
	s.expect(everyone, "1|Ann|Oslo", "2|Bob|Rome", "3|Cy|Lima", "4|Di|Kyiv")
	s.differs()
}

func TestUndoACascadeIntoAnotherStream(t *testing.T) {
	s := setup(t, `
		CREATE TABLE site (number int PRIMARY KEY, code text UNIQUE);
		CREATE TABLE person (emp int PRIMARY KEY, name text, code text REFERENCES site (code) ON UPDATE CASCADE ON DELETE CASCADE)`,
		fed("sites", "", "name: sites, target: site, handle: [number], missing: force"),
		hr("columns: {emp: emp, name: name, code: {lookup: site, by: {number: site}, unresolved: wait}}"))
	s.sync("sites", "number,code", "1,A", "2,B")
	s.sync("hr", "emp,name,site", "1,Ann,1", "2,Bob,2")
	renamed := s.sync("sites", "number,code", "1,AA", "2,B")
	deleted := s.sync("sites", "number,code", "1,AA")
	s.sync("hr", "emp,name,site", "1,Ann,1", "2,Rob,2", "3,Cy,1")
	s.undo(deleted)
	s.undo(renamed)
	s.sync("hr", "emp,name,site", "1,Ann,2", "2,Robert,2", "3,Cy,2")
	s.expect("TABLE person", "1|Ann|B", "2|Robert|B", "3|Cy|B")
	s.differs()
}

func TestUndoWhereATriggerWritesASyncedCell(t *testing.T) {
	s := setup(t, personTable+`
		CREATE TABLE town (city text PRIMARY KEY, visits int);
		CREATE FUNCTION visit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE public.town SET visits = visits + 1; RETURN NEW; END';
		CREATE TRIGGER visit AFTER UPDATE ON person FOR EACH ROW EXECUTE FUNCTION visit()`,
		fed("hr", "", "name: towns, target: town, handle: [city]", people("")))
	s.sync("hr", hrHeader+",visits", ann+",0")
	s.undo(s.sync("hr", hrHeader+",visits", "1,Anna,Oslo,0"))
	s.differs()
	s.sync("hr", hrHeader+",visits", ann+",50")
	s.expect("TABLE town", "Oslo|50")
}
