package acceptance_test

import (
	"context"
	"errors"
	"testing"

	"github.com/couplet-db/couplet"
)

// begin starts a transaction on a second connection, and returns what ends it with COMMIT or ROLLBACK.
func (s *site) begin(sql string) (end func(string)) {
	s.t.Helper()
	conn := s.Connect()
	exec := func(sql string) {
		s.t.Helper()
		_, err := conn.Exec(context.Background(), sql)
		s.must(err)
	}
	exec("BEGIN; " + sql)
	return exec
}

// start begins a run, and returns what waits for it to succeed.
func (s *site) start(stream string, options ...couplet.RunOptions) (wait func() *couplet.Report) {
	var report *couplet.Report
	done := make(chan error, 1)
	go func() {
		var err error
		report, err = s.try(stream, options...)
		done <- err
	}()
	return func() *couplet.Report {
		s.t.Helper()
		s.must(<-done)
		return report
	}
}

// during syncs hr while another transaction, which commits once the run waits for it, does something.
func (s *site) during(sql string, lines ...string) *couplet.Report {
	s.t.Helper()
	s.deliver("hr", lines...)
	end := s.begin(sql)
	wait := s.start("hr")
	s.WaitForLock()
	end("COMMIT")
	report := wait()
	s.justRan = "hr"
	return report
}

// waitForSessions returns once so many sessions wait for locks.
func (s *site) waitForSessions(count string) {
	s.t.Helper()
	s.Exec(`SET statement_timeout = '1min'`)
	s.Exec(`DO $$ BEGIN
		WHILE (SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND pg_blocking_pids(pid) <> '{}') <> ` + count + ` LOOP
			PERFORM pg_sleep(0.002), pg_stat_clear_snapshot();
		END LOOP;
	END $$`)
}

func TestEditThatCommitsDuringAnUpdate(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		report := s.during(`UPDATE person SET name = 'Mine' WHERE emp < 3`, hrHeader, "1,Anne,Bern", "2,Bobby,Rome", cy)
		s.expect(everyone, "1|Mine|Bern", "2|Mine|Rome", "3|Cy|Lima")
		s.counts(report, "updated 1, overridden 2")
		s.differs("override 1 name: Mine, not Anne", "override 2 name: Mine, not Bobby")
	})
}

func TestEditThatCommitsDuringADelete(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.counts(s.during(`UPDATE person SET name = 'Mine' WHERE emp = 2; UPDATE person SET note = 'x' WHERE emp = 3`, hrHeader, ann), "held 2")
	})
}

func TestEditThatCommitsDuringAnAdoption(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`INSERT INTO person (emp) VALUES (4)`)
		s.during(`UPDATE person SET name = 'Mine' WHERE emp = 4`, hrHeader, ann, bob, cy, "4,Di,Pisa")
		s.differs("override 4 name: Mine, not Di")
	})
}

func TestDeleteThatCommitsDuringARun(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.counts(s.during(`DELETE FROM person WHERE emp > 1`, hrHeader, ann, "2,Bob,Bern"), "excluded 1")
		s.sync("hr", hrHeader, ann, bob, cy)
		s.expect(emps, "1")
	})
}

func TestHandleEditThatCommitsDuringARun(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.during(`UPDATE person SET emp = emp * 10 WHERE emp > 1`, hrHeader, ann, "2,Bob,Bern")
		s.expect(everyone, "1|Ann|Oslo", "20|Bob|Rome", "30|Cy|Lima")
	})
}

func TestInsertThatCommitsDuringARunIsAdopted(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.during(`INSERT INTO person (emp, name) VALUES (4, 'Mine')`, hrHeader, ann, bob, cy, "4,Di,Pisa", "5,Ed,Oslo")
		s.expect(everyone+` WHERE emp > 3`, "4|Mine|Pisa", "5|Ed|Oslo")
	})
}

func TestUniqueValueTakenDuringARunMakesARowWait(t *testing.T) {
	s := staffed(t, "")
	s.Exec(`ALTER TABLE person ADD UNIQUE (city)`)
	s.counts(s.during(`INSERT INTO person (emp, city) VALUES (9, 'Pisa')`, hrHeader, ann, bob, cy, "4,Di,Pisa"), "waiting 1")
}

func TestReferenceThatCommitsDuringADelete(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`CREATE TABLE badge (owner int REFERENCES person (emp) ON DELETE CASCADE)`)
		s.counts(s.during(`INSERT INTO badge VALUES (3)`, hrHeader, ann), "deleted 1, held 1")
		s.expect(`TABLE badge`, "3")
	})
}

func TestReferenceThatCommitsDuringADeleteWhateverTheDefaultIsolation(t *testing.T) {
	s := staffed(t, "")
	s.Exec(`CREATE TABLE badge (owner int REFERENCES person (emp) ON DELETE CASCADE)`)
	s.Exec("ALTER DATABASE " + s.Value(`SELECT current_database()`) + " SET default_transaction_isolation = serializable")
	s.counts(s.during(`INSERT INTO badge VALUES (3)`, hrHeader, ann, bob), "held 1")
}

func TestReadersSeeTheOldRowsAndAreNotBlocked(t *testing.T) {
	s := staffed(t, "")
	s.configure(fed("hr", `assert: ["SELECT pg_advisory_xact_lock(42)::text = ''"]`, people("")))
	s.deliver("hr", crowd(11, 15)...)
	const both = `SELECT sum(emp) FROM person UNION ALL SELECT sum(emp) FROM couplet_data.hr`
	end := s.begin(`SELECT pg_advisory_xact_lock(42);` + both)
	wait := s.start("hr", couplet.RunOptions{Full: true})
	// The run gives the lock up and asks again from time to time, so one look could miss it.
	s.Await(`EXISTS (SELECT FROM pg_locks JOIN pg_database d ON d.oid = database WHERE NOT granted AND locktype = 'advisory' AND datname = current_database())`)
	s.Exec(`SET lock_timeout = '5s'; BEGIN ISOLATION LEVEL REPEATABLE READ`)
	s.expect(both, "6", "6")
	s.differs()
	s.equal("running", s.status()[0].Running, true)
	end("COMMIT")
	wait()
	s.expect(both, "6", "6")
	s.Exec(`COMMIT`)
	s.expect(both, "65", "65")
}

func TestOverlappingRunsTakeTurns(t *testing.T) {
	s := staffed(t, "")
	s.deliver("hr", hrHeader, "1,Ann,Bern", bob, "4,Di,Pisa")
	later := s.write("later.csv", hrHeader+"\n1,Ann,Pisa\n"+cy+"\n4,Di,Pisa\n")
	end := s.begin(`SELECT FROM person FOR UPDATE`)
	first := s.start("hr")
	s.WaitForLock()
	second := s.start("hr", couplet.RunOptions{File: later})
	s.waitForSessions("2")
	end("COMMIT")
	s.counts(first(), "inserted 1, updated 1, deleted 1")
	s.counts(second(), "inserted 1, updated 1, deleted 1")
	s.expect(everyone, "1|Ann|Pisa", "3|Cy|Lima", "4|Di|Pisa")
	s.differs()
}

func TestOverlappingFirstRuns(t *testing.T) {
	s := setup(t, `CREATE TABLE person (emp int, name text, city text)`, hr(""), fed("agency", "", people("")))
	s.deliver("hr", hrHeader, ann, bob)
	s.deliver("agency", hrHeader, bob, cy)
	for _, wait := range []func() *couplet.Report{s.start("hr"), s.start("agency"), s.start("hr"), s.start("agency")} {
		wait()
	}
	s.expect(emps, "1", "2", "3")
}

func TestStreamsWithTheirOwnTargetsDoNotWaitForEachOther(t *testing.T) {
	s := setup(t, personTable+thingWith("text"), hr(""), fed("in", "", things))
	s.sync("hr", hrHeader, ann)
	s.sync("in", "k,v", "1,a")
	s.deliver("hr", hrHeader, "1,Ann,Bern")
	s.Exec("ALTER DATABASE " + s.Value(`SELECT current_database()`) + " SET lock_timeout = '20s'")
	end := s.begin(`SELECT FROM person FOR UPDATE`)
	wait := s.start("hr")
	s.WaitForLock()
	s.counts(s.sync("in", "k,v", "1,b"), "updated 1")
	end("COMMIT")
	wait()
}

func TestFirstRunsDoNotWaitForEachOther(t *testing.T) {
	s := setup(t, personTable+thingWith("text"), hr(""), fed("in", "", things))
	s.deliver("hr", hrHeader, ann)
	end := s.begin(`LOCK person IN SHARE MODE`)
	wait := s.start("hr")
	s.WaitForLock()
	s.counts(s.sync("in", "k,v", "1,a"), "inserted 1")
	end("COMMIT")
	s.counts(wait(), "inserted 1")
}

func TestCancelStopsTheServerAndRollsBack(t *testing.T) {
	s := staffed(t, "")
	s.deliver("hr", hrHeader, "1,Ann,Bern", bob, "4,Di,Pisa")
	end := s.begin(`SELECT FROM person WHERE emp = 1 FOR UPDATE`)
	err := s.rejects(func(ctx context.Context, c *couplet.Client) error {
		ctx, cancel := context.WithCancel(ctx)
		done := make(chan error, 1)
		go func() {
			_, err := c.Run(ctx, "hr", couplet.RunOptions{})
			done <- err
		}()
		s.WaitForLock()
		cancel()
		return <-done
	})
	s.equal("is context.Canceled", errors.Is(err, context.Canceled), true)
	s.waitForSessions("0")
	s.expect(`SELECT status FROM couplet.runs`, "done", "cancelled")
	end("ROLLBACK")
	s.counts(s.run("hr"), "inserted 1, updated 1, deleted 1")
}
