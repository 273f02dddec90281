package acceptance_test

import (
	"fmt"
	"testing"

	"github.com/couplet-db/couplet"
)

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
