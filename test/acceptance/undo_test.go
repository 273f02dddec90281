package acceptance_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

// undo reverses a run, having checked that a dry run changes nothing and foretells the result.
// Left has the rows that it must list, each spelled as its handle, a colon and a part of the reason.
func (s *site) undo(run *couplet.Report, left ...string) (report *couplet.Report) {
	s.t.Helper()
	s.justRan = ""
	var dry *couplet.Report
	s.must(s.harmless(func(ctx context.Context, c *couplet.Client) (err error) {
		dry, err = c.Undo(ctx, couplet.UndoOptions{Run: run.ID, DryRun: true})
		return err
	}))
	s.must(s.call(func(ctx context.Context, c *couplet.Client) (err error) {
		report, err = c.Undo(ctx, couplet.UndoOptions{Run: run.ID})
		return err
	}))
	s.equal("dry run", []any{dry.Couples, dry.Undo}, []any{report.Couples, report.Undo})
	if len(report.Undo.Items) != len(left) {
		s.t.Fatalf("left %+v, want %q", report.Undo.Items, left)
	}
	for i, item := range report.Undo.Items {
		handle, reason, _ := strings.Cut(left[i], ": ")
		s.equal("handle", strings.Join(item.Handle, ","), handle)
		s.mentions(item.Reason, reason)
	}
	return report
}

func (s *site) cannotUndo(run int64, facts ...string) {
	s.t.Helper()
	_ = s.rejects(func(ctx context.Context, c *couplet.Client) error {
		_, err := c.Undo(ctx, couplet.UndoOptions{Run: run})
		return err
	}, facts...)
}

func TestUndoABadDelivery(t *testing.T) {
	eachStaffedRoute(t, "disposable: [note]", func(s *site) {
		s.Exec("UPDATE person SET note = 'has a key' WHERE emp = 3")
		before := s.Rows("TABLE person")
		bad := s.sync("hr", hrHeader, "1,ANN,Bern", "2,BOB,Rome", "4,Di,Pisa")
		s.run("hr")
		s.counts(s.undo(bad), "inserted 1, updated 2, deleted 1")
		s.expect("TABLE person", before...)
		s.differs()
		s.expect("SELECT count(*) FROM couplet_data.hr WHERE name IN ('Ann', 'Bob', 'Cy')", "3")

		s.fails("hr", "undone", "--force")
		s.counts(s.sync("hr", hrHeader, "1,Ann,Graz", bob, cy), "updated 1")
	})
}

func TestUndoKeepsLocalEdits(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		bad := s.sync("hr", hrHeader, "1,ANN,Bern", "2,BOB,Rome", cy, "4,Di,Pisa", "5,Ed,Pisa", "6,Flo,Pisa", "7,Gus,Pisa")
		s.Exec(`UPDATE person SET city = 'Bergen' WHERE emp = 1; DELETE FROM person WHERE emp IN (2, 6);
			UPDATE person SET note = 'x' WHERE emp = 4; UPDATE person SET name = 'Eddie' WHERE emp = 5`)
		s.undo(bad, "1: edited locally", "2: deleted locally", "4: local data", "5: override")
		s.expect(everyone, "1|Ann|Bergen", "3|Cy|Lima", "4|Di|Pisa", "5|Eddie|Pisa")
		s.differs("override 1 city: Bergen, not Oslo", "exclusion 2", "held 4", "held 5", "override 5 name: Eddie, not Ed", "exclusion 6")

		s.Exec("UPDATE person SET note = NULL")
		s.counts(s.sync("hr", hrHeader, ann, bob, cy, "5,Ed,Rome", "6,Flo,Rome"), "updated 1, deleted 1, excluded 1")
	})
}

func TestUndoRestoresOverridesAndExclusions(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`UPDATE person SET city = 'Bergen' WHERE emp IN (1, 2); DELETE FROM person WHERE emp = 3;
			INSERT INTO person (emp, name) VALUES (9, 'Local')`)
		want := []string{"override 1 city: Bergen, not Oslo", "override 2 city: Bergen, not Rome", "exclusion 3", "local 9"}
		before := s.Rows("TABLE person")
		bad := s.sync("hr", hrHeader, "1,Ann,Bergen", bob, cy, "9,Ivy,Kiel")
		s.release("hr.people", couplet.ReleaseOptions{All: true, Exclusions: true})
		s.differs()
		s.undo(bad)
		s.expect("TABLE person", before...)
		s.differs(want...)
	})
}

func TestUndoOneAfterAnother(t *testing.T) {
	s := setup(t, personTable, hr(""))
	var runs []*couplet.Report
	var states [][]string
	for i := range 4 {
		states = append(states, s.Rows("TABLE person"))
		runs = append(runs, s.sync("hr", hrHeader, fmt.Sprint("1,Ann,City ", i), fmt.Sprint(i+2, ",New,Oslo")))
	}
	last := s.Rows("TABLE person")
	undone := s.undo(runs[2])
	s.cannotUndo(runs[3].ID, "undone already")
	s.undo(undone)
	s.expect("TABLE person", last...)
	s.counts(s.run("hr"), "")
	for i := 3; i >= 0; i-- {
		s.undo(runs[i])
		s.expect("TABLE person", states[i]...)
		s.differs()
	}
	s.counts(s.run("hr", couplet.RunOptions{Force: true}), "inserted 2")
}

func TestUndoAcrossLookups(t *testing.T) {
	s := organised(t)
	before := s.Rows("SELECT * FROM person JOIN department d ON d.id = department_id")
	bad := s.sync("hr", orgHeader, "1,Ann,C", "4,Di,D")
	s.counts(s.undo(bad), "inserted 2, deleted 2", "inserted 2, updated 1, deleted 1")
	s.expect("SELECT * FROM person JOIN department d ON d.id = department_id", before...)
	s.expect("SELECT code FROM department", "A", "B")
	s.differs()
	s.counts(s.sync("hr", orgHeader, "1,Ann,B", "2,Bob,A", "3,Cy,B"), "", "updated 1")
}

func TestUndoWhereAUniqueValueIsTaken(t *testing.T) {
	s := setup(t, personTable+"CREATE UNIQUE INDEX ON person (name)", hr(""))
	s.sync("hr", hrHeader, ann, bob, cy)
	bad := s.sync("hr", hrHeader, "1,Anna,Oslo", "2,Bobby,Rome")
	s.sync("hr", hrHeader, "1,Annie,Oslo", "2,Rob,Rome")
	s.Exec("INSERT INTO person (emp, name) VALUES (7, 'Ann'), (8, 'Bobby'), (9, 'Cy')")
	s.undo(bad, "1: (name)=(Ann)", "3: (name)=(Cy)")
	s.expect("SELECT emp, name FROM person WHERE emp < 7", "1|Anna", "2|Bob")
	s.differs("waiting 3", "local 7", "local 8", "local 9")

	s.Exec("DELETE FROM person WHERE emp >= 7")
	s.sync("hr", hrHeader, ann, bob, cy)
	s.expect(everyone, "1|Ann|Oslo", "2|Bob|Rome", "3|Cy|Lima")
}

func TestUndoASwap(t *testing.T) {
	s := setup(t, personTable+"ALTER TABLE person ADD UNIQUE (name) DEFERRABLE", hr(""))
	s.sync("hr", hrHeader, ann, bob, cy)
	swap := s.sync("hr", hrHeader, "1,Bob,Oslo", "2,Ann,Rome", cy)
	s.undo(swap)
	s.expect(everyone, "1|Ann|Oslo", "2|Bob|Rome", "3|Cy|Lima")

	rename := s.sync("hr", hrHeader, "1,Ann,Bern", bob, "3,Cyril,Lima")
	s.Exec("INSERT INTO person (emp, name) VALUES (9, 'Cy')")
	s.undo(rename, "3: (name)=(Cy)")
	s.expect("SELECT city FROM person WHERE emp = 1", "Oslo")
}

func TestUndoACascade(t *testing.T) {
	s := setup(t, personTable+`
		CREATE TABLE badge (id serial PRIMARY KEY, person_id int REFERENCES person ON DELETE CASCADE);
		CREATE TABLE swipe (id serial PRIMARY KEY, badge_id int REFERENCES badge ON DELETE CASCADE);
		CREATE TABLE desk (id serial PRIMARY KEY, person_id int REFERENCES person ON DELETE SET NULL)`, hr("missing: force"))
	s.sync("hr", hrHeader, ann, bob)
	s.Exec("INSERT INTO badge VALUES (5, 2); INSERT INTO swipe VALUES (6, 5); INSERT INTO desk VALUES (7, 2)")
	bad := s.sync("hr", hrHeader, ann, cy)
	s.Exec("UPDATE person SET name = 'Cyril' WHERE emp = 3")
	undone := s.undo(bad, "3: override")
	s.expect("SELECT * FROM badge, swipe, desk", "5|2|6|5|7|2")
	s.undo(undone, "2: referred to")
	s.expect("SELECT * FROM badge, swipe, desk", "5|2|6|5|7|2")
}

func TestUndoSoftDeletes(t *testing.T) {
	s := setup(t, "CREATE TABLE person (emp int PRIMARY KEY, name text, city text, gone timestamptz, touched timestamptz)",
		hr("target_where: gone IS NULL, missing: {set: {gone: {sql: now()}}}, on_write: {touched: {sql: now()}}"))
	s.sync("hr", hrHeader, ann, bob)
	s.sync("hr", hrHeader, ann)
	before := s.Rows("TABLE person")
	s.undo(s.sync("hr", hrHeader, bob, cy))
	s.expect("TABLE person", before...)
	s.differs()
	s.counts(s.sync("hr", hrHeader, ann, bob), "updated 1")
}

func TestUndoWithTriggers(t *testing.T) {
	s := setup(t, personTable+`
		ALTER TABLE person ADD created timestamptz, ADD updated timestamptz, ADD shout text GENERATED ALWAYS AS (upper(name)) STORED;
		CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF TG_OP = 'INSERT' THEN NEW.created := now(); END IF; NEW.updated := now(); NEW.city := lower(NEW.city); RETURN NEW; END $$;
		CREATE TRIGGER stamp BEFORE INSERT OR UPDATE ON person FOR EACH ROW EXECUTE FUNCTION stamp()`, hr(""))
	s.sync("hr", hrHeader, ann, bob)
	const lasting = "SELECT id, emp, name, city, created, shout FROM person"
	before := s.Rows(lasting)
	bad := s.sync("hr", hrHeader, "1,Anna,Bern", cy)
	s.sync("hr", hrHeader, "1,Anna,Graz", "3,Cy,Kiel")
	s.undo(bad)
	s.expect(lasting, before...)
	s.differs()
}

func TestUndoADirectory(t *testing.T) {
	s := stocked(t, "archive: done", stockUpsert)
	s.arrive("1.csv", "1,10", "2,20")
	s.scan(1)
	s.arrive("2.csv", "1,0", "3,0")
	s.arrive("3.csv", "3,30", "2,21")
	s.arrive("4.csv", "3,31")
	s.scan(3)
	var first couplet.Report
	s.must(s.Connect().QueryRow(t.Context(), "SELECT min(id) FROM couplet.runs WHERE id > 1").Scan(&first.ID))
	s.equal("files", s.undo(&first).Undo.Files, []string{"2.csv", "3.csv", "4.csv"})
	s.expect(stockRows, "1|10", "2|20")
	s.expect("SELECT name FROM couplet.ledger", "1.csv")

	s.arrive("2.csv", "1,0", "3,0")
	_, err := s.try("flow")
	s.mentions(fmt.Sprint(err), "2.csv", "undone")
	s.arrive("2.csv", "1,11")
	s.scan(1)
	s.arrive("3.csv", "3,30", "2,21")
	s.scan(1, couplet.RunOptions{Force: true})
	s.expect(stockRows, "1|11", "2|21", "3|30")
}

func TestUndoTakesTheCursorBack(t *testing.T) {
	s := setup(t, erpSchema+"INSERT INTO erp VALUES (1, 'Ana'), (2, 'Ben')",
		stream("erp", erpSource("table: erp, cursor: at")+", load: upsert, key: [id]", erpCouple))
	s.run("erp")
	cursor := s.Rows("SELECT cursor FROM couplet.cursors")
	s.Exec("UPDATE erp SET name = upper(name), at = now()")
	bad := s.run("erp")
	s.undo(bad)
	s.expect("SELECT cursor FROM couplet.cursors", cursor...)
	s.fails("erp", "undone")
	s.Exec("UPDATE erp SET name = 'Ana', at = now() WHERE id = 1")
	s.counts(s.run("erp"), "updated 1")
}

func TestUndoAfterChanges(t *testing.T) {
	s := staffed(t, "disposable: [note]")
	s.Exec("UPDATE person SET note = 'x' WHERE emp = 3")
	bad := s.sync("hr", hrHeader, "1,Anna,Oslo", bob)
	s.sync("hr", hrHeader+",shoe", "1,Anna,Oslo,38", bob+",44")
	s.Exec("ALTER TABLE person RENAME note TO remark; ALTER TABLE person ADD grade int NOT NULL DEFAULT 1")
	s.configure(hr("max_update: 5"))
	s.undo(bad, "3: no longer has the column")
	s.expect("SELECT emp, name, grade FROM person", "1|Ann|1", "2|Bob|1", "3|Cy|1")

	earlier := s.sync("hr", hrHeader, ann, "2,Rob,Rome", cy)
	s.configure(hr("columns: {emp: emp, name: {sql: upper(name)}}"))
	remapped := s.run("hr")
	s.cannotUndo(earlier.ID, "mappings", fmt.Sprint("earliest run that can be undone is ", remapped.ID))
	s.undo(remapped)
	s.expect("SELECT name FROM person", "Ann", "Rob", "Cy")
	s.differs()
}

func TestUndoNeedsTheJournal(t *testing.T) {
	s := setup(t, personTable, fed("hr", "journal: off", people("")))
	s.cannotUndo(s.sync("hr", hrHeader, ann).ID, "the journal does not have run 1")
	s.cannotUndo(99, "there is no run 99")
	s.deliver("hr", hrHeader, "x,Bad,Row")
	s.fails("hr")
	s.cannotUndo(2, "did not commit")
}

func TestUndoOnASharedTarget(t *testing.T) {
	s := setup(t, personTable,
		fed("hr", "", people("columns: {emp: emp, name: name}")), fed("desk", "", people("insert: false, columns: {emp: emp, city: city}")))
	s.sync("hr", hrHeader, ann, bob)
	s.sync("desk", hrHeader, ann, bob, cy)
	before := s.Rows("TABLE person")
	bad := s.sync("hr", hrHeader, "1,Anna,", cy)
	s.run("desk")
	s.undo(bad)
	s.expect("TABLE person", before...)
	s.counts(s.sync("desk", hrHeader, ann, "2,Bob,Bern", cy), "updated 1, waiting 1")
	s.differs("waiting 3")
}

func TestUndoLeavesNoLocalDataThroughATrigger(t *testing.T) {
	s := setup(t, personTable+`ALTER TABLE person ADD version int NOT NULL DEFAULT 0;
		CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.version := OLD.version + 1; RETURN NEW; END $$;
		CREATE TRIGGER bump BEFORE UPDATE ON person FOR EACH ROW EXECUTE FUNCTION bump()`, hr(""))
	s.sync("hr", hrHeader, ann, bob, "4,Di,Pisa")
	bad := s.sync("hr", hrHeader, "1,Anna,Oslo", "2,Rob,Rome", cy, "4,Di,Pisa")
	s.sync("hr", hrHeader, "1,Annie,Oslo", "2,Rob,Rome", "3,Cyril,Lima", "4,Di,Pisa")
	s.Exec("UPDATE person SET note = 'x' WHERE emp = 2")
	s.undo(bad)
	s.counts(s.sync("hr", hrHeader, "4,Di,Pisa"), "deleted 1, held 1")
}

func TestUndoOneSliceAmongOthers(t *testing.T) {
	s := setup(t, personTable, fed("hr", "scope: [city]", people("")))
	s.sync("hr", hrHeader, ann)
	s.sync("hr", hrHeader, bob)
	bad := s.sync("hr", hrHeader, "1,ANN,Oslo")
	s.sync("hr", hrHeader, bob)
	s.equal("files", s.undo(bad).Undo.Files, []string{"hr.csv"})
	s.counts(s.run("hr"), "")
	s.expect(everyone, "1|Ann|Oslo", "2|Bob|Rome")
}

func TestUndoAMergedCellByItsParts(t *testing.T) {
	s := setup(t, "CREATE TABLE person (emp int PRIMARY KEY, prefs jsonb, tags text[])", hr("columns: {emp: emp, prefs: {merge: keys}, tags: {merge: set}}"))
	s.sync("hr", "emp;prefs;tags", `1;{"a": 1, "b": 1};{x,y}`)
	bad := s.sync("hr", "emp;prefs;tags", `1;{"a": 2, "b": 2};{x,bad}`)
	s.Exec(`UPDATE person SET prefs = prefs || '{"b": 7, "c": 7}', tags = tags || '{mine}'`)
	s.undo(bad, "1: edited locally")
	s.expect("SELECT prefs, tags FROM person", `{"a": 1, "b": 7, "c": 7}|{x,mine,y}`)
}

func TestUndoAdoptsARowThatWasAddedAgain(t *testing.T) {
	s := setup(t, personTable+"ALTER TABLE person ADD cells int", hr(""))
	s.sync("hr", hrHeader, ann, bob)
	bad := s.sync("hr", hrHeader, "1,Anna,Oslo")
	s.Exec("INSERT INTO person (emp, name) VALUES (2, 'Bobby')")
	s.undo(bad, "2: another row has its handle")
	s.sync("hr", hrHeader, ann, bob)
	s.expect(everyone, "1|Ann|Oslo", "2|Bobby|Rome")
	s.differs("override 2 name: Bobby, not Bob")
}

func TestUndoReturnsARowToATableThatInherits(t *testing.T) {
	s := setup(t, personTable+`
		CREATE TABLE manager (grade text DEFAULT 'A', serial_no serial) INHERITS (person);
		INSERT INTO manager (id, emp, serial_no) VALUES (70, 2, 80)`, hr(""))
	s.sync("hr", hrHeader, ann, bob, cy)
	const placed = "SELECT tableoid::regclass, * FROM person"
	before := s.Rows(placed)
	bad := s.sync("hr", hrHeader, ann)
	s.counts(bad, "deleted 2")
	s.undo(bad)
	s.expect(placed, before...)
	s.expect("SELECT id, name, grade, serial_no FROM manager", "70|Bob|A|80")
	s.differs()
}
