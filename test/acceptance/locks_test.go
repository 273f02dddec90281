package acceptance_test

import (
	"fmt"
	"testing"

	"github.com/couplet-db/couplet"
)

func TestARunGivesUpOnALockAndNamesItsHolder(t *testing.T) {
	t.Parallel()
	for name, lock := range map[string]string{"table": "LOCK person", "stream": "SELECT couplet.lock_stream('hr')"} {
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
	s := staffed(t, "")
	s.Exec(`ALTER TABLE couplet.runs ADD bound text DEFAULT current_setting('lock_timeout')`)
	const bound = `SELECT bound FROM couplet.runs ORDER BY id DESC LIMIT 1`
	s.run("hr")
	s.expect(bound, "5min")
	s.Exec("ALTER DATABASE " + s.Value("SELECT current_database()") + " SET lock_timeout = '1min'")
	s.run("hr")
	s.expect(bound, "1min") // The DBA's setting stands.
}

func TestRowsLockedPastTheTimeoutAreLeftForTheNextRun(t *testing.T) {
	s := staffed(t, "")
	s.configure(fed("hr", "lock_timeout: 1s", people("")))
	end := s.begin(`SELECT FROM person WHERE emp <> 2 FOR UPDATE`)
	s.counts(s.sync("hr", hrHeader, "1,Anne,Oslo", "2,Rob,Rome"), "updated 1, held 1, waiting 1")
	end("COMMIT")
	s.counts(s.run("hr"), "updated 1, deleted 1")
}

func TestReleaseLeavesARowLockedPastTheTimeout(t *testing.T) {
	s := staffed(t, "")
	s.configure(fed("hr", "lock_timeout: 1s", people("")))
	s.Exec(`UPDATE person SET name = 'Mine' WHERE emp < 3`)
	picks := s.listed()
	defer s.begin(`SELECT FROM person WHERE emp = 1 FOR UPDATE`)("COMMIT")
	s.released(s.release("hr.people", picks), "override 1 name: left: another transaction is changing the row", "override 2 name: done")
}

func TestAssertWaitsForAMigrationBeforeTheWrites(t *testing.T) {
	s := setup(t, personTable+`; CREATE TABLE other ()`, fed("hr", `assert: ["NOT EXISTS (TABLE other)"]`, people("")))
	s.sync("hr", hrHeader, ann, bob)
	s.deliver("hr", hrHeader, "1,Anne,Oslo", "2,Rob,Rome")
	end := s.begin(`ALTER TABLE other ADD x int`)
	wait := s.start("hr")
	s.WaitForLock()
	end(`SELECT FROM person FOR UPDATE NOWAIT; UPDATE person SET name = 'Mine' WHERE emp = 1; COMMIT`)
	s.counts(wait(), "updated 1, overridden 1")
}

func TestRunGivesWayToAMigrationThatWaitsForItsRows(t *testing.T) {
	s := setup(t, personTable+`; CREATE TABLE other ();
		CREATE FUNCTION is_fine() RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN
			WHILE EXISTS (SELECT FROM person WHERE name = 'Anne') AND NOT EXISTS (SELECT FROM couplet.blocked_sessions()) LOOP
				PERFORM pg_sleep(0.002);
			END LOOP;
			RETURN NOT EXISTS (TABLE other);
		END $$`, fed("hr", `assert: ["is_fine()"]`, people("")))
	s.sync("hr", hrHeader, ann)
	s.deliver("hr", hrHeader, "1,Anne,Oslo")
	end := s.begin(`ALTER TABLE other ADD x int`)
	done := make(chan error, 1)
	go func() {
		_, err := s.try("hr")
		done <- err
	}()
	end(`DO $$ BEGIN
			WHILE NOT EXISTS (SELECT FROM person WHERE xmax <> '0') LOOP PERFORM pg_sleep(0.002); END LOOP;
		END $$;
		UPDATE person SET city = 'Here'; COMMIT`)
	s.equal("transient", couplet.Transient(<-done), true)
	s.expect(everyone, "1|Ann|Here")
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

func TestRunHoldsNoRowWhileItWaitsForALongTransaction(t *testing.T) {
	t.Parallel()
	for name, next := range map[string][]string{"update": numbered(hrHeader, "#,Name #,Rome", 1, 1000), "delete": append(numbered(hrHeader, "#,Name #,Rome", 1, 899), "901,,")} {
		t.Run(name, func(t *testing.T) {
			s := setup(t, personTable, hr(""))
			s.sync("hr", crowd(1, 1000)...)
			s.deliver("hr", next...)
			end := s.begin(`SELECT FROM person WHERE emp = 900 FOR UPDATE`)
			wait := s.start("hr")
			s.WaitForLock()
			s.expect(`SELECT count(*) FROM (SELECT FROM person FOR UPDATE SKIP LOCKED) free`, "999")
			end("COMMIT")
			s.equal("waiting", wait().Couples[0].Waiting, int64(0))
			s.expect(`SELECT count(*) FROM person WHERE city = 'Oslo'`, "0")
		})
	}
}
