package acceptance_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/couplet-db/couplet"
)

// journaled compares what the journal has for the last run.
func (s *site) journaled(want ...string) {
	s.t.Helper()
	s.expect(`SELECT concat_ws(' ', action, array_to_string(handle, ','), "column" || ':', before, '> ' || after)
		FROM couplet.changes('hr') WHERE run_id = (SELECT max(id) FROM couplet.runs)`, want...)
}

func TestJournalRecordsEachKindOfChange(t *testing.T) {
	eachRoute(t, "disposable: [note]", func(s *site) {
		s.sync("hr", hrHeader, ann, bob, cy, "4,Di,Riga")
		s.Exec(`UPDATE person SET name = 'Mine' WHERE emp = 1; UPDATE person SET note = 'leaving' WHERE emp = 2; DELETE FROM person WHERE emp = 3`)
		s.sync("hr", hrHeader, "1,Anne,Bern", "3,Cyd,Lima", "4,Di,Riga", "5,Ed,")
		s.journaled(
			"update 1 city: Oslo > Bern",
			"override 1 name: Mine > Anne",
			"delete 2 id: 2", "delete 2 emp: 2", "delete 2 name: Bob", "delete 2 city: Rome", "delete 2 note: leaving",
			"exclusion 3",
			"insert 5 name: > Ed", "insert 5 city:")
		s.run("hr")
		s.journaled()
	})
}

func TestJournalRecordsReleasesAndCallsFromSQL(t *testing.T) {
	s := staffed(t, "")
	s.Exec(`UPDATE person SET name = 'Mine' WHERE emp = 1`)
	s.release("hr.people", couplet.ReleaseOptions{All: true})
	s.journaled("update 1 name: Mine > Ann")

	s.deliver("hr", hrHeader, ann, "2,Bob,Bern", cy)
	s.run("hr", couplet.RunOptions{RefreshOnly: true})
	s.Exec(`SELECT FROM couplet.couple('hr')`)
	s.journaled("update 2 city: Rome > Bern")
}

func TestJournalRecordsMissingSetAndItsReversal(t *testing.T) {
	s := staffed(t, "missing: {set: {note: {value: left}}}")
	s.sync("hr", hrHeader, ann, bob)
	s.journaled("update 3 note: > left")
	s.sync("hr", hrHeader, ann, bob, cy)
	s.journaled("update 3 note: left")
}

func TestJournalHasWhatTheTargetStored(t *testing.T) {
	s := setup(t, personTable+`ALTER TABLE person ADD origin text;
		CREATE FUNCTION tidy() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.name := upper(NEW.name); NEW.city := NEW.city || '!'; RETURN NEW; END $$;
		CREATE TRIGGER tidy BEFORE UPDATE ON person FOR EACH ROW EXECUTE FUNCTION tidy()`,
		hr("on_insert: {origin: {value: feed}}, on_write: {note: name}"))
	s.sync("hr", hrHeader, ann)
	s.journaled("insert 1 name: > Ann", "insert 1 city: > Oslo", "insert 1 origin: > feed", "insert 1 note: > Ann")
	s.sync("hr", hrHeader, "1,Anne,Oslo")
	s.journaled("update 1 name: Ann > ANNE", "update 1 city: Oslo > Oslo!", "update 1 note: Ann > Anne")
}

func TestJournalHasNothingOfARunThatDidNotCommit(t *testing.T) {
	s := staffed(t, "max_delete: 1")
	s.deliver("hr", hrHeader, "1,Anne,Oslo")
	s.plan("hr")
	s.fails("hr", "max_delete")
	s.expect(`SELECT DISTINCT action FROM couplet.changes('hr')`, "insert")
}

func TestJournalHasEachHandleOfALargeInsert(t *testing.T) {
	s := setup(t, personTable, hr(""))
	s.sync("hr", crowd(1, 12000)...)
	s.expect(`SELECT count(*), count(DISTINCT emp) FROM couplet.changes('hr') LEFT JOIN person ON handle = ARRAY[emp::text] WHERE action = 'insert'`, "12000|12000")
}

func TestJournalIsKeptForItsPeriod(t *testing.T) {
	s := setup(t, personTable, fed("hr", "journal: 10d", people("")))
	age := func(days int) {
		s.Exec(fmt.Sprintf(`UPDATE couplet.journal_steps SET at = at - interval '%d days'`, days))
	}
	const actions = `SELECT DISTINCT action FROM couplet.changes('hr')`
	s.sync("hr", hrHeader, ann, bob)
	age(6)
	s.sync("hr", hrHeader, ann)
	s.expect(actions, "insert", "delete")
	age(6)
	s.run("hr")
	s.expect(actions, "delete")

	s.configure(fed("hr", "journal: off", people("")))
	s.sync("hr", hrHeader, "1,Anne,Oslo")
	s.expect(`SELECT count(*) FROM couplet.journal`, "0")
}

func TestJournalFollowsARenameAndGoesWithItsCouple(t *testing.T) {
	s := staffed(t, "")
	s.configure(fed("payroll", "", people("")))
	s.must(s.call(rename("hr", "payroll")))
	s.expect(`SELECT DISTINCT couple_name, handle::text FROM couplet.changes('payroll')`, "people|{1}", "people|{2}", "people|{3}")
	s.must(s.call(func(ctx context.Context, c *couplet.Client) error { return c.Forget(ctx, "payroll", false) }))
	s.expect(`SELECT count(*) FROM couplet.journal`, "0")
}
