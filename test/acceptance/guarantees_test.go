package acceptance_test

import (
	"testing"

	"github.com/couplet-db/couplet"
)

const lowerCity = `
	CREATE FUNCTION lower_city() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.city := lower(NEW.city); RETURN NEW; END $$;
	CREATE TRIGGER lower_city BEFORE INSERT OR UPDATE ON person FOR EACH ROW EXECUTE FUNCTION lower_city();`

func TestFailureInALaterCoupleUndoesEverything(t *testing.T) {
	s := organised(t)
	s.Exec(`ALTER TABLE person ADD CONSTRAINT named CHECK (name <> 'nobody')`)
	s.deliver("hr", orgHeader, "1,Anne,C", "2,nobody,A")
	s.fails("hr", "people", "named")
	s.sync("hr", orgHeader, "1,Anne,C", "2,Bob,A")
	s.expect(placements, "1|C", "2|A")
}

func TestFailureAtCommitUndoesEverything(t *testing.T) {
	s := staffed(t, "")
	s.Exec(`CREATE TABLE place (name text PRIMARY KEY); INSERT INTO place SELECT city FROM person;
		ALTER TABLE person ADD CONSTRAINT known_place FOREIGN KEY (city) REFERENCES place DEFERRABLE INITIALLY DEFERRED`)
	s.deliver("hr", hrHeader, ann, bob, "3,Cy,Atlantis")
	s.fails("hr", "known_place", "Atlantis")
	s.expect(`SELECT status FROM couplet.runs`, "done", "failed")
}

func TestFailedFirstRunLeavesNoStreamTable(t *testing.T) {
	s := setup(t, personTable, hr(""))
	s.deliver("hr", hrHeader, ann, "x,Bob,Rome")
	s.fails("hr", "line 3")
	s.expect(`SELECT to_regclass('couplet_data.hr'), status FROM couplet.runs`, "NULL|failed")
}

func TestUnchangedRowsAreNotWritten(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`UPDATE person SET city = 'Here' WHERE emp = 3;
			CREATE TABLE audit (emp int);
			CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO audit VALUES (NEW.emp); RETURN NEW; END $$;
			CREATE TRIGGER audit BEFORE INSERT OR UPDATE ON person FOR EACH ROW EXECUTE FUNCTION audit()`)
		s.sync("hr", hrHeader, "3,Cy,Bern", "2,Bob,Bern", ann, "4,Di,Pisa")
		s.expect(`TABLE audit`, "2", "4")
		s.expect(`SELECT id FROM person WHERE emp = 4`, "4")
	})
}

func TestRefreshWritesOnlyWhatChanged(t *testing.T) {
	s := staffed(t, "")
	const version = `SELECT xmin, ctid FROM couplet_data.hr WHERE emp = 1`
	before := s.Value(version)
	got := s.sync("hr", hrHeader, "4,Di,Pisa", "2,Bob,Bern", ann).Refresh
	s.equal("rows, added, removed", []int64{got.Rows, got.Added, got.Removed}, []int64{3, 2, 2})
	s.expect(version, before)
}

func TestTargetGainsNoColumnTriggerOrIndex(t *testing.T) {
	s := setup(t, `CREATE TABLE person (emp int, name text, city text)`, hr(""))
	s.sync("hr", hrHeader, ann)
	s.expect(`SELECT relnatts, relhasindex, relhastriggers FROM pg_class WHERE oid = 'person'::regclass`, "3|f|f")
}

func TestViewsGrantsAndForeignKeysOutlastRuns(t *testing.T) {
	s := staffed(t, "")
	s.Exec(`CREATE VIEW a AS SELECT name FROM person; CREATE VIEW b AS SELECT name FROM couplet_data.hr;
		GRANT SELECT ON person, couplet_data.hr TO PUBLIC;
		CREATE TABLE badge (owner int REFERENCES person (emp)); INSERT INTO badge VALUES (1)`)
	s.deliver("hr", "emp,name,city,extra", "1,Anne,Oslo,x")
	s.run("hr", couplet.RunOptions{Full: true})
	s.expect(`TABLE a UNION ALL TABLE b`, "Anne", "Anne")
	s.expect(`SELECT has_table_privilege('public', 'person', 'SELECT'), has_table_privilege('public', 'couplet_data.hr', 'SELECT')`, "t|t")
	s.expect(`SELECT count(*) FROM pg_constraint WHERE conrelid = 'badge'::regclass`, "1")
}

func TestRewrittenTablesDoNotMisleadTheShortcuts(t *testing.T) {
	s := setup(t, personTable, hr(""))
	s.sync("hr", crowd(1, 50)...)
	s.sync("hr", crowd(6, 55)...)
	s.Exec(`VACUUM FULL`)
	s.counts(s.sync("hr", crowd(9, 56)...), "inserted 1, deleted 3")
	s.expect(`SELECT min(emp), max(emp), count(*) FROM person UNION SELECT min(emp), max(emp), count(*) FROM couplet_data.hr`, "9|56|48")
}

func TestSameBytesUnderAnotherHeaderAreAChange(t *testing.T) {
	s := staffed(t, "")
	s.counts(s.sync("hr", "emp,city,name", ann, bob, cy), "updated 3")
	s.expect(everyone, "1|Oslo|Ann", "2|Rome|Bob", "3|Lima|Cy")
}

func TestSameBytesUnderOtherSettingsAreAChange(t *testing.T) {
	s := staffed(t, "")
	s.configure(stream("hr", "source: {file: hr.csv, nulls: [Rome]}", people("")))
	s.counts(s.run("hr"), "updated 1")
	s.expect(`SELECT emp FROM person WHERE city IS NULL`, "2")
}

func TestDroppedStreamTableIsRebuiltWithoutLoss(t *testing.T) {
	s := staffed(t, "")
	s.Exec(`UPDATE person SET city = 'Here' WHERE emp = 1; DELETE FROM person WHERE emp = 2`)
	s.sync("hr", hrHeader, "1,Ann,Bern", "2,Bob,Bern", cy)
	s.Exec(`DROP TABLE couplet_data.hr CASCADE`)
	// Refusing is as safe as rebuilding.
	if _, err := s.try("hr"); err != nil {
		s.mentions(err.Error(), "couplet_data")
	}
	s.expect(everyone, "1|Ann|Here", "3|Cy|Lima")
}

func TestNormalisingTriggerMakesNoOverride(t *testing.T) {
	eachRoute(t, "", func(s *site) {
		s.Exec(lowerCity)
		s.sync("hr", hrHeader, ann, bob, cy)
		s.differs()
		s.idle("hr")
		s.counts(s.sync("hr", hrHeader, "1,Ann,Bern", "2,Bobby,Rome"), "updated 2, deleted 1")
		s.Exec(`UPDATE person SET city = 'Here' WHERE emp = 1`)
		s.sync("hr", hrHeader, "1,Ann,Pisa", "2,Bobby,Pisa")
		s.expect(everyone, "1|Ann|here", "2|Bobby|pisa")
	})
}

func TestTriggerThatNormalisesAfterTheWriteMakesNoOverride(t *testing.T) {
	s := setup(t, personTable+`
		CREATE FUNCTION tidy() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			UPDATE person SET city = lower(city) WHERE id = NEW.id AND city <> lower(city); RETURN NULL; END $$;
		CREATE TRIGGER tidy AFTER INSERT OR UPDATE ON person FOR EACH ROW EXECUTE FUNCTION tidy()`, hr(""))
	s.sync("hr", hrHeader, ann, bob)
	s.counts(s.sync("hr", hrHeader, "1,Ann,Bern"), "updated 1, deleted 1")
	s.differs()
}

func TestTriggerAddedLaterNormalisesACellThatUpstreamLeft(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(lowerCity)
		s.sync("hr", hrHeader, "1,Anne,Oslo", bob, cy)
		s.differs()
		s.sync("hr", hrHeader, "1,Anne,Bern", bob, cy)
		s.expect(`SELECT city FROM person WHERE emp = 1`, "bern")
	})
}

func TestTriggerThatNormalisesTheHandleMakesNoExclusion(t *testing.T) {
	s := setup(t, `CREATE TABLE person (city text PRIMARY KEY, name text);`+lowerCity, fed("hr", "", "name: people, target: person, handle: [city]"))
	s.deliver("hr", "city,name", "Oslo,Ann")
	// A refusal that names the handle loses nothing either.
	if _, err := s.try("hr"); err != nil {
		s.fails("hr", "city", "trigger")
		return
	}
	s.sync("hr", "city,name", "Oslo,Anne")
	s.expect(`TABLE person`, "oslo|Anne")
	s.differs()
}

func TestRowThatATriggerSkipsIsNoLocalEdit(t *testing.T) {
	s := staffed(t, "")
	s.Exec(`CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
		CREATE TRIGGER skip BEFORE INSERT OR UPDATE OR DELETE ON person FOR EACH ROW EXECUTE FUNCTION skip()`)
	s.deliver("hr", hrHeader, "1,Ann,Bern", bob, "4,Di,Pisa")
	// Whether this run refuses or lets the rows wait, the next must apply them.
	_, _ = s.try("hr")
	s.Exec(`DROP TRIGGER skip ON person`)
	s.run("hr")
	s.expect(everyone, "1|Ann|Bern", "2|Bob|Rome", "4|Di|Pisa")
}
