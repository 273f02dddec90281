package acceptance_test

import (
	"fmt"
	"testing"

	"github.com/couplet-db/couplet"
)

func TestARecreatedTargetStopsTheRun(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec("DROP TABLE person;" + personTable)
		s.fails("hr", "person was dropped and re-created", "--rebuilt", "couplet release hr.people --all --exclusions")
		s.failsWith("hr", couplet.RunOptions{Force: true, AllowDeletes: true}, "re-created")
		s.raises("SELECT couplet.couple('hr')", "has changed")
		s.differs("exclusion 1", "exclusion 2", "exclusion 3")
		s.counts(s.release("hr.people", couplet.ReleaseOptions{All: true, Exclusions: true}), "inserted 3")
		s.counts(s.run("hr"), "")
	})
}

func TestHandEditsToAStreamTableOfTheUsersAreUndone(t *testing.T) {
	s := setup(t, personTable+"CREATE TABLE intake (emp int, name text, city text)", fed("hr", "table: intake", people("")))
	s.sync("hr", hrHeader, ann, bob, cy, "4,Di,Bern")
	s.Exec("UPDATE person SET name = 'Annie' WHERE emp = 1; DELETE FROM person WHERE emp = 2")
	for _, edit := range []string{
		"UPDATE intake SET name = 'Annie', city = 'Nowhere'", "DELETE FROM intake WHERE emp < 4",
		"INSERT INTO intake TABLE intake; INSERT INTO intake VALUES (9, 'Stray')", "TRUNCATE intake",
	} {
		s.Exec(edit)
		s.counts(s.run("hr"), "")
		s.expect("SELECT concat_ws(',', emp, name, city) FROM intake", ann, bob, cy, "4,Di,Bern")
		s.differs("override 1 name: Annie, not Ann", "exclusion 2")
	}
}

func TestARunGivesUpOnALockAndNamesItsHolder(t *testing.T) {
	t.Parallel()
	for name, lock := range map[string]string{
		"row": "SELECT FROM person FOR UPDATE", "table": "LOCK person", "stream": "SELECT couplet.lock_stream('hr')",
	} {
		t.Run(name, func(t *testing.T) {
			s := setup(t, personTable, hr(""))
			s.sync("hr", hrHeader, ann)
			s.configure(fed("hr", "lock_timeout: 2s", people("")))
			s.deliver("hr", hrHeader, "1,Anne,Oslo")
			holder := s.Connect()
			_, err := holder.Exec(t.Context(), "SET application_name = payroll; BEGIN; "+lock)
			s.must(err)
			_, err = s.try("hr")
			s.mentions(fmt.Sprint(err), "gave up waiting for a lock", fmt.Sprint("process ", holder.PgConn().PID()), "payroll", "lock_timeout")
			s.equal("transient", couplet.Transient(err), true)
			s.must(holder.Close(t.Context()))
			s.counts(s.run("hr"), "updated 1")
		})
	}
}

func TestEveryWaitHasABound(t *testing.T) {
	s := setup(t, personTable, fed("hr", `assert: ["current_setting('lock_timeout') = '5min'"]`, people("")))
	s.sync("hr", hrHeader, ann)
	s.Exec("ALTER DATABASE " + s.Value("SELECT current_database()") + " SET lock_timeout = '1min'")
	s.fails("hr", "assert") // The DBA's setting stands.
}

func TestConflictsAreRetriedFiveTimes(t *testing.T) {
	t.Parallel()
	for _, condition := range []string{"deadlock_detected", "serialization_failure"} {
		t.Run(condition, func(t *testing.T) {
			s := staffed(t, "")
			s.Exec(`CREATE SEQUENCE attempts;
				CREATE FUNCTION conflict() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
					IF nextval('attempts') < 10 THEN RAISE ` + condition + `; END IF;
					RETURN NEW;
				END $$;
				CREATE TRIGGER conflict BEFORE UPDATE ON person FOR EACH ROW EXECUTE FUNCTION conflict()`)
			s.deliver("hr", hrHeader, "1,Anne,Oslo", bob, cy)
			s.fails("hr", condition)
			s.expect("SELECT last_value FROM attempts", "5")
			s.counts(s.run("hr"), "updated 1")
		})
	}
}
