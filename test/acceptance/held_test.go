package acceptance_test

import (
	"testing"

	"github.com/couplet-db/couplet"
)

// reasonIs checks the one reason that a report gives for its last couple.
func (s *site) reasonIs(report *couplet.Report, state string, facts ...string) {
	s.t.Helper()
	reasons := report.Couples[len(report.Couples)-1].Reasons
	s.equal("number of reasons", len(reasons), 1)
	s.equal("state", reasons[0].State, state)
	s.mentions(reasons[0].Reason, facts...)
}

func TestOverrideHoldsARowUntilItEnds(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`UPDATE person SET city = 'Here' WHERE emp = 3`)
		report := s.sync("hr", hrHeader, ann, bob)
		s.counts(report, "held 1")
		s.reasonIs(report, "held", "city")
		s.counts(s.run("hr"), "held 1")
		s.Exec(`UPDATE person SET city = 'Lima' WHERE emp = 3`)
		s.counts(s.run("hr"), "deleted 1")
		s.differs()
	})
}

func TestLocalDataHoldsARowUntilItIsCleared(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`UPDATE person SET note = '' WHERE emp = 3`)
		s.reasonIs(s.sync("hr", hrHeader, ann, bob), "held", "note")
		s.differs("held 3")
		s.Exec(`UPDATE person SET note = NULL`)
		s.counts(s.run("hr"), "deleted 1")
	})
}

func TestCompositeValueWithANullFieldIsLocalData(t *testing.T) {
	s := staffed(t, "")
	s.Exec(`CREATE TYPE pair AS (a int, b int); ALTER TABLE person ADD extra pair; UPDATE person SET extra = (1, NULL)`)
	s.counts(s.sync("hr", hrHeader, ann, bob), "held 1")
}

func TestHeldRowThatComesBackIsKnown(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`UPDATE person SET name = NULL WHERE emp = 3`)
		s.sync("hr", hrHeader, ann, bob)
		s.counts(s.sync("hr", hrHeader, ann, bob, "3,Cy,Bern"), "updated 1")
		s.differs("override 3 name: NULL, not Cy")
	})
}

func TestHeldRowDeletedLocallyIsNotExcluded(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`UPDATE person SET note = 'x' WHERE emp > 1`)
		s.sync("hr", hrHeader, ann)
		s.Exec(`DELETE FROM person WHERE emp > 1`)
		s.differs()
		s.counts(s.sync("hr", hrHeader, ann, bob), "inserted 1")
		s.counts(s.sync("hr", hrHeader, ann, bob, cy), "inserted 1")
	})
}

func TestReferenceHoldsARowWhateverItsAction(t *testing.T) {
	t.Parallel()
	for _, action := range []string{"NO ACTION DEFERRABLE INITIALLY DEFERRED", "RESTRICT", "CASCADE", "SET NULL", "SET DEFAULT"} {
		t.Run(action, func(t *testing.T) {
			s := staffed(t, "")
			s.Exec(`CREATE TABLE badge (owner int REFERENCES person ON DELETE ` + action + `);
				INSERT INTO badge SELECT id FROM person WHERE emp = 3`)
			report := s.sync("hr", hrHeader, ann)
			s.counts(report, "deleted 1, held 1")
			s.reasonIs(report, "held", "badge")
			s.expect(`SELECT emp FROM badge JOIN person ON id = owner`, "3")
			s.Exec(`DELETE FROM badge`)
			s.counts(s.run("hr"), "deleted 1")
		})
	}
}

func TestCompositeReferenceFromAPartitionedTableInAnotherSchema(t *testing.T) {
	s := staffed(t, "")
	s.Exec(`ALTER TABLE person ADD UNIQUE (name, emp); CREATE SCHEMA app;
		CREATE TABLE app.visit (who int, called text, FOREIGN KEY (called, who) REFERENCES person (name, emp) ON DELETE CASCADE)
			PARTITION BY LIST (who);
		CREATE TABLE app.visit_rest PARTITION OF app.visit DEFAULT;
		INSERT INTO app.visit VALUES (3, 'Cy'), (2, NULL)`)
	s.counts(s.sync("hr", hrHeader, ann), "deleted 1, held 1")
	s.expect(`SELECT who FROM app.visit`, "2", "3")
}

func TestMissingKeep(t *testing.T) {
	eachStaffedRoute(t, "missing: keep", func(s *site) {
		s.Exec(`UPDATE person SET name = NULL WHERE emp = 2`)
		s.counts(s.sync("hr", hrHeader, ann), "")
		s.expect(emps, "1", "2", "3")
		s.Exec(`DELETE FROM person WHERE emp = 3`)
		s.counts(s.sync("hr", hrHeader, ann, "2,Bob,Bern", cy), "inserted 1, updated 1")
		s.expect(everyone, "1|Ann|Oslo", "2|NULL|Bern", "3|Cy|Lima")
	})
}

func TestMissingSetIsUndoneWhenTheRowComesBack(t *testing.T) {
	eachRoute(t, `missing: {set: {active: false, left_at: {sql: now()}}}`, func(s *site) {
		const states = `SELECT emp, city, active, left_at IS NOT NULL FROM person`
		s.Exec(`ALTER TABLE person ADD active bool NOT NULL DEFAULT true, ADD left_at timestamptz`)
		s.sync("hr", hrHeader, ann, bob, cy)
		s.Exec(`UPDATE person SET city = 'Here', note = 'x' WHERE emp = 2`)
		s.equal("held", s.sync("hr", hrHeader, ann).Couples[0].Held, int64(0))
		s.expect(states, "1|Oslo|t|f", "2|Here|f|t", "3|Lima|f|t")
		s.idle("hr")
		s.sync("hr", hrHeader, ann, bob, "3,Cy,Bern")
		s.expect(states, "1|Oslo|t|f", "2|Here|t|f", "3|Bern|t|f")
	})
}

func TestMissingSetOnASyncedColumnIsNoOverride(t *testing.T) {
	eachStaffedRoute(t, `missing: {set: {city: gone}}`, func(s *site) {
		s.sync("hr", hrHeader, ann)
		s.expect(everyone, "1|Ann|Oslo", "2|Bob|gone", "3|Cy|gone")
		s.sync("hr", hrHeader, ann, bob, "3,Cy,Bern")
		s.expect(everyone, "1|Ann|Oslo", "2|Bob|Rome", "3|Cy|Bern")
		s.differs()
	})
}

func TestEditOfASetColumnOutlastsRuns(t *testing.T) {
	s := staffed(t, `missing: {set: {note: gone}}`)
	s.sync("hr", hrHeader, ann, bob)
	s.Exec(`UPDATE person SET note = 'on leave' WHERE emp = 3`)
	s.idle("hr")
	s.sync("hr", hrHeader, ann, bob, cy)
	s.expect(`SELECT note FROM person WHERE emp = 3`, "on leave")
}

func TestMissingForceRunsTheForeignKeysActions(t *testing.T) {
	eachStaffedRoute(t, "missing: force", func(s *site) {
		s.Exec(`CREATE TABLE badge (owner int REFERENCES person (emp) ON DELETE CASCADE); INSERT INTO badge VALUES (1), (3);
			CREATE TABLE desk (owner int CONSTRAINT desk_owner REFERENCES person (emp)); INSERT INTO desk VALUES (2);
			UPDATE person SET note = 'x', city = 'Here'`)
		s.counts(s.sync("hr", hrHeader, ann, bob), "deleted 1")
		s.expect(`TABLE badge`, "1")
		s.reasonIs(s.sync("hr", hrHeader, ann), "held", "desk_owner")
	})
}

func TestRowWaitsForAUniqueValueThatALocalActionKeeps(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ keep, free string }{
		"held":       {`UPDATE person SET note = 'x' WHERE emp = 3`, `UPDATE person SET note = NULL`},
		"overridden": {`UPDATE person SET city = 'Lima' WHERE emp = 2`, `UPDATE person SET city = 'Rome' WHERE emp = 2`},
		"local":      {`INSERT INTO person (emp, city) VALUES (9, 'Lima')`, `DELETE FROM person WHERE emp = 9`},
	} {
		t.Run(name, func(t *testing.T) {
			s := staffed(t, "")
			if name != "held" {
				s.sync("hr", hrHeader, ann, bob)
			}
			s.Exec(`ALTER TABLE person ADD CONSTRAINT one_a_city UNIQUE (city);` + test.keep)
			got := s.sync("hr", hrHeader, ann, bob, "4,Di,Lima", "5,Ed,Pisa").Couples[0]
			s.equal("inserted, waiting", []int64{got.Inserted, got.Waiting}, []int64{1, 1})
			s.idle("hr")
			s.Exec(test.free)
			s.run("hr")
			s.expect(everyone, "1|Ann|Oslo", "2|Bob|Rome", "4|Di|Lima", "5|Ed|Pisa")
			s.differs()
		})
	}
}

func TestUpdateWaitsOnAUniqueIndexOfAnExpression(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`CREATE UNIQUE INDEX one_a_city ON person (lower(city)) WHERE emp < 100; UPDATE person SET city = 'BERN' WHERE emp = 3`)
		report := s.sync("hr", hrHeader, "1,Ann,Bern", bob, cy, "100,Far,Bern")
		s.counts(report, "inserted 1, waiting 1")
		s.reasonIs(report, "waiting", "one_a_city")
		s.differs("waiting 1", "override 3 city: BERN, not Lima")
		s.Exec(`UPDATE person SET city = 'Lima' WHERE emp = 3`)
		s.counts(s.run("hr"), "updated 1")
		s.differs()
	})
}

func TestWaitingRowThatLeavesIsForgotten(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`ALTER TABLE person ADD UNIQUE (city); UPDATE person SET city = 'Bern' WHERE emp = 3`)
		s.counts(s.sync("hr", hrHeader, ann, bob, cy, "4,Di,Bern"), "waiting 1")
		s.counts(s.sync("hr", hrHeader, ann, bob, cy), "")
		s.counts(s.sync("hr", hrHeader, ann, bob, cy, "4,Di,Pisa"), "inserted 1")
	})
}

func TestUniqueValueThatUpstreamRepeatsIsAnError(t *testing.T) {
	s := staffed(t, "")
	s.Exec(`ALTER TABLE person ADD CONSTRAINT one_a_city UNIQUE (city)`)
	s.deliver("hr", hrHeader, ann, bob, cy, "4,Di,Oslo")
	s.fails("hr", "one_a_city", "Oslo")
}

func TestKeptRowThatIsDeletedLocallyIsForgotten(t *testing.T) {
	s := setup(t, personTable, fed("hr", "allow_empty: true", people("missing: keep, allow_empty: true")))
	s.sync("hr", hrHeader, ann)
	s.sync("hr", hrHeader)
	s.Exec(`DELETE FROM person`)
	s.run("hr")
	s.Exec(`INSERT INTO person (emp) VALUES (1)`)
	s.sync("hr", hrHeader, ann)
	s.expect(everyone, "1|Ann|Oslo")
}
