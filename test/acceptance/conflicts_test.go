package acceptance_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

// conflicts compares the conflicts, spelled as in "7 name: local; earlier > upstream", and returns them.
// It checks that the list of all differences and the status agree.
func (s *site) conflicts(want ...string) (listed []couplet.Difference) {
	s.t.Helper()
	var counted int64
	s.must(s.call(func(ctx context.Context, c *couplet.Client) error {
		statuses, err := c.Status(ctx)
		s.must(err)
		for _, status := range statuses {
			for _, couple := range status.Couples {
				counted += couple.Conflicts
			}
		}
		return c.Overrides(ctx, couplet.Filter{Conflicts: true}, collect(&listed))
	}))
	var got []string
	for _, d := range listed {
		got = append(got, fmt.Sprintf("%s %s: %s; %s > %s", strings.Join(d.Handle, ","), d.Column, spelled(d.Local), spelled(d.Conflict.Earlier), spelled(d.Upstream)))
	}
	s.equal("conflicts", got, want)
	s.equal("conflicts among all differences", slices.DeleteFunc(s.overrides(couplet.Selection{}), func(d couplet.Difference) bool { return d.Conflict == nil }), listed)
	s.equal("conflicts in the status", counted, int64(len(want)))
	return listed
}

// keep reviews conflicts of hr.people, having checked that a dry run changes nothing and foretells the result.
func (s *site) keep(options couplet.KeepOptions) (report *couplet.Report) {
	s.t.Helper()
	options.Stream, options.Couple = "hr", "people"
	call := func(ctx context.Context, c *couplet.Client) (err error) {
		report, err = c.Keep(ctx, options)
		return err
	}
	options.DryRun = true
	s.must(s.harmless(call))
	foretold := report.Keep
	options.DryRun = false
	s.must(s.call(call))
	s.equal("dry run", foretold, report.Keep)
	return report
}

// opens checks how many new conflicts a run reports.
func (s *site) opens(report *couplet.Report, want int64) *couplet.Report {
	s.t.Helper()
	s.equal("new conflicts", report.Total().Conflicts, want)
	return report
}

const bergen = "1 city: Bergen; Oslo > Bern"

// eachConflictRoute is eachStaffedRoute once Ann's city is the conflict bergen.
func eachConflictRoute(t *testing.T, test func(*site)) {
	t.Helper()
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec("UPDATE person SET city = 'Bergen' WHERE emp = 1")
		s.opens(s.sync("hr", hrHeader, "1,Ann,Bern", bob, cy), 1)
		test(s)
	})
}

func TestConflictFollowsUpstreamUntilItIsKept(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec("UPDATE person SET city = 'Bergen' WHERE emp = 1; UPDATE person SET name = NULL WHERE emp = 2")
		s.opens(s.sync("hr", hrHeader, "1,Anne,Oslo", bob, cy), 0)
		s.conflicts()

		first := s.opens(s.sync("hr", hrHeader, "1,Anne,Bern", bob, cy), 1)
		s.opens(s.sync("hr", hrHeader, "1,Ann,Bern", bob, cy), 0)
		s.opens(s.run("hr", couplet.RunOptions{Full: true}), 0)
		s.equal("run", s.conflicts(bergen)[0].Conflict.Run, first.ID)

		second := s.opens(s.sync("hr", hrHeader, "1,Ann,", "2,Rob,Rome", cy), 1)
		s.conflicts("1 city: Bergen; Oslo > NULL", "2 name: NULL; Bob > Rob")
		s.expect("SELECT run_id, changed_at = finished_at FROM couplet.conflicts('hr') JOIN couplet.runs ON id = run_id", fmt.Sprint(second.ID, "|t"), fmt.Sprint(second.ID, "|t"))

		kept := s.keep(couplet.KeepOptions{Handle: couplet.Handle{"2"}, RequestedBy: "Sam", Note: "asked to be anonymous"})
		s.equal("items", kept.Keep.Items, []couplet.ReleaseItem{{Kind: "override", Handle: couplet.Handle{"2"}, Column: "name", Status: "done"}})
		s.expect(fmt.Sprint(`SELECT action, handle, "column", before IS NULL, after FROM couplet.changes('hr') WHERE run_id = `, kept.ID), "keep|{2}|name|t|Rob")
		s.expect("SELECT requested_by, note, keep -> 'done' FROM couplet.runs WHERE command = 'keep'", "Sam|asked to be anonymous|1")
		s.opens(s.run("hr", couplet.RunOptions{Full: true}), 0)
		s.conflicts("1 city: Bergen; Oslo > NULL")
		s.differs("override 1 city: Bergen, not NULL", "override 2 name: NULL, not Rob")

		s.opens(s.sync("hr", hrHeader, ann, "2,Robert,Rome", cy), 1)
		s.conflicts("2 name: NULL; Rob > Robert")
	})
}

func TestConflictEnds(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*site){
		"upstream agrees":    func(s *site) { s.sync("hr", hrHeader, "1,Ann,Bergen", bob, cy) },
		"upstream goes back": func(s *site) { s.sync("hr", hrHeader, ann, bob, cy) },
		"release by its pick": func(s *site) {
			s.release("hr.people", couplet.ReleaseOptions{Picks: []couplet.Pick{s.conflicts(bergen)[0].Pick()}})
		},
		"upstream's is typed": func(s *site) { s.Exec("UPDATE person SET city = 'Bern' WHERE emp = 1") },
		"edited again":        func(s *site) { s.Exec("UPDATE person SET city = 'Voss' WHERE emp = 1") },
		"deleted locally":     func(s *site) { s.Exec("DELETE FROM person WHERE emp = 1") },
		"held and released": func(s *site) {
			s.sync("hr", hrHeader, bob, cy)
			s.conflicts(bergen)
			s.release("hr.people", couplet.ReleaseOptions{Handle: couplet.Handle{"1"}})
			s.expect("TABLE couplet.conflicting_cells")
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachConflictRoute(t, func(s *site) {
				end(s)
				s.conflicts()
				s.opens(s.run("hr", couplet.RunOptions{Full: true}), 0)
				s.expect("TABLE couplet.conflicting_cells")
			})
		})
	}
}

func TestConflictAfterAnotherEditStartsAfresh(t *testing.T) {
	eachConflictRoute(t, func(s *site) {
		s.Exec("UPDATE person SET city = 'Voss', name = 'Mine' WHERE emp = 1")
		s.opens(s.sync("hr", hrHeader, "1,Anne,Oslo", bob, cy), 2)
		s.release("hr.people", couplet.ReleaseOptions{All: true, Column: "name"})
		s.conflicts("1 city: Voss; Bern > Oslo")
		s.run("hr")
		s.conflicts("1 city: Voss; Bern > Oslo")
	})
}

func TestAdoptionMakesNoConflict(t *testing.T) {
	eachRoute(t, "", func(s *site) {
		s.Exec("INSERT INTO person (emp, city) VALUES (1, 'Bergen')")
		s.opens(s.sync("hr", hrHeader, ann, bob, cy), 0)
		s.conflicts()
		s.opens(s.sync("hr", hrHeader, "1,Ann,Bern", bob, cy), 1)
		s.conflicts(bergen)
	})
}

func TestKeepLeavesWhatHasChangedOrIsNoConflict(t *testing.T) {
	eachConflictRoute(t, func(s *site) {
		seen := s.conflicts(bergen)[0].Pick()
		s.Exec("UPDATE person SET name = 'Mine'")
		s.sync("hr", hrHeader, "1,Ann,Graz", bob, cy)
		report := s.keep(couplet.KeepOptions{Picks: []couplet.Pick{seen, {Handle: couplet.Handle{"2"}}}})
		s.equal("items", report.Keep.Items, []couplet.ReleaseItem{
			{Kind: "override", Handle: couplet.Handle{"1"}, Column: "city", Status: "left", Reason: "it has changed since it was listed"},
			{Kind: "override", Handle: couplet.Handle{"2"}, Column: "name", Status: "left", Reason: "it is not a conflict"},
		})
		s.equal("kept", s.keep(couplet.KeepOptions{All: true, Column: "name"}).Keep, &couplet.ReleaseReport{})
		s.conflicts("1 city: Bergen; Oslo > Graz")
		report = s.keep(couplet.KeepOptions{All: true})
		s.equal("done and left", []int64{report.Keep.Done, report.Keep.Left}, []int64{1, 0})
		s.conflicts()
	})
}

func TestUndoRestoresConflicts(t *testing.T) {
	eachConflictRoute(t, func(s *site) {
		before := s.conflicts(bergen)
		s.Exec("UPDATE person SET name = 'Mine' WHERE emp = 2")
		for _, line := range []string{"1,Ann,Graz", "1,Ann,Bergen", ann} {
			s.undo(s.sync("hr", hrHeader, line, "2,Rob,Rome", cy))
			s.equal("conflicts", s.conflicts(bergen), before)
		}
		s.undo(s.release("hr.people", couplet.ReleaseOptions{All: true}))
		s.equal("conflicts", s.conflicts(bergen), before)
		undone := s.undo(s.keep(couplet.KeepOptions{All: true}))
		s.equal("conflicts", s.conflicts(bergen), before)
		s.undo(undone)
		s.conflicts()
	})
}

func TestConflictSurvivesMigrations(t *testing.T) {
	s := setup(t, "CREATE TABLE person (emp int UNIQUE, name text UNIQUE, pay int, seen timestamptz)", hr(""))
	const header = "emp,name,pay,seen"
	s.sync("hr", header, "1,Ann,10,2027-01-01 10:00Z")
	s.Exec("UPDATE person SET pay = 15, seen = '2027-01-05 10:00Z'")
	s.sync("hr", header, "1,Ann,20,2027-01-02 10:00Z")
	const inUTC = " seen: 2027-01-05 10:00:00+00; 2027-01-01 10:00:00+00 > 2027-01-02 10:00:00+00"
	s.conflicts("1 pay: 15; 10 > 20", "1"+inUTC)

	s.Exec("ALTER TABLE person RENAME pay TO salary; ALTER TABLE person ALTER salary TYPE numeric(6,2), ALTER emp TYPE bigint")
	const columns = "columns: {emp: emp, name: name, salary: pay, seen: seen}"
	s.configure(hr(columns))
	s.conflicts("1 salary: 15.00; 10.00 > 20.00", "1"+inUTC)
	s.opens(s.run("hr"), 0)
	s.conflicts("1 salary: 15.00; 10.00 > 20.00", "1"+inUTC)

	s.configure(fed("hr", "timezone: Europe/Oslo", "name: people, target: person, handle: [name], "+columns))
	s.opens(s.run("hr", couplet.RunOptions{Rehandle: true}), 0)
	s.conflicts("Ann salary: 15.00; 10.00 > 20.00", "Ann seen: 2027-01-05 11:00:00+01; 2027-01-01 11:00:00+01 > 2027-01-02 11:00:00+01")

	s.must(s.call(func(ctx context.Context, c *couplet.Client) error { return c.Rename(ctx, "hr.people", "staff") }))
	s.configure(fed("hr", "timezone: Europe/Oslo", "name: staff, target: person, handle: [name], columns: {emp: emp, name: name, salary: {sql: pay::numeric + 0}}"))
	s.opens(s.run("hr"), 0)
	s.conflicts("Ann salary: 15.00; 10.00 > 20.00")

	s.justRan = ""
	s.must(s.call(func(ctx context.Context, c *couplet.Client) error { return c.Forget(ctx, "hr", true) }))
	s.expect("TABLE couplet.conflicting_cells")
}

func TestConflictInALookup(t *testing.T) {
	s := organised(t)
	s.Exec("UPDATE person SET department_id = NULL WHERE emp = 1")
	s.opens(s.sync("hr", orgHeader, "1,Ann,B", "2,Bob,A", "3,Cy,B"), 1)
	s.conflicts("1 department_id: NULL; 1 > 2")
	s.sync("hr", orgHeader, "1,Ann,A", "2,Bob,A", "3,Cy,B")
	s.conflicts()
}

func TestConflictInAWaitingRow(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec("ALTER TABLE person ADD UNIQUE (name); INSERT INTO person (emp, name) VALUES (9, 'Anne'); UPDATE person SET city = 'Bergen' WHERE emp = 1")
		s.counts(s.opens(s.sync("hr", hrHeader, "1,Anne,Bern", bob, cy), 1), "waiting 1")
		s.opens(s.run("hr"), 0)
		s.conflicts(bergen)
		s.keep(couplet.KeepOptions{All: true})
		s.opens(s.run("hr"), 0)
		s.opens(s.sync("hr", hrHeader, "1,Anne,Graz", bob, cy), 1)
		s.Exec("DELETE FROM person WHERE emp = 9")
		s.opens(s.run("hr"), 0)
		s.conflicts("1 city: Bergen; Bern > Graz")
	})
}

func TestConflictOutlastsATriggerAndASoftDelete(t *testing.T) {
	s := setup(t, `CREATE TABLE person (emp int PRIMARY KEY, name text, city text, gone boolean NOT NULL DEFAULT false);
		CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.city := upper(NEW.city); RETURN NEW; END';
		CREATE TRIGGER shout BEFORE UPDATE ON person FOR EACH ROW WHEN (OLD.name <> NEW.name) EXECUTE FUNCTION shout()`,
		hr("target_where: NOT gone, missing: {set: {gone: true}}"))
	s.sync("hr", hrHeader, ann, bob)
	s.Exec("UPDATE person SET city = 'Bergen' WHERE emp = 1")
	s.opens(s.sync("hr", hrHeader, "1,Ann,Bern", bob), 1)
	s.opens(s.sync("hr", hrHeader, "1,Anne,Bern", bob), 0)
	s.conflicts("1 city: BERGEN; Oslo > Bern")
	s.sync("hr", hrHeader, bob)
	s.opens(s.sync("hr", hrHeader, "1,Anne,Bern", bob), 0)
	s.conflicts("1 city: BERGEN; Oslo > Bern")
	s.Exec("UPDATE person SET gone = true WHERE emp = 1")
	s.conflicts()
}

func TestConflictOnASharedTarget(t *testing.T) {
	s := setup(t, personTable, hr(""), fed("crm", "", people("")))
	s.sync("hr", hrHeader, ann, bob)
	s.sync("crm", hrHeader, "1,Ann,Voss", cy)
	s.Exec("UPDATE person SET city = 'Bergen' WHERE emp = 1")
	s.opens(s.sync("crm", hrHeader, "1,Ann,Graz", cy), 0)
	s.opens(s.sync("hr", hrHeader, "1,Ann,Bern", bob), 1)
	s.conflicts(bergen)
	s.sync("hr", hrHeader, bob)
	s.opens(s.run("crm"), 1)
	s.conflicts("1 city: Bergen; Bern > Graz")
}

func TestKeepInAScope(t *testing.T) {
	s := setup(t, "CREATE TABLE person (year int, emp int, city text, PRIMARY KEY (year, emp))", fed("hr", "scope: [year]", "name: people, target: person, handle: [year, emp]"))
	s.sync("hr", "year,emp,city", "2026,1,Oslo", "2027,1,Oslo")
	s.Exec("UPDATE person SET city = 'Bergen'")
	s.opens(s.sync("hr", "year,emp,city", "2026,1,Bern"), 1)
	s.opens(s.sync("hr", "year,emp,city", "2027,1,Graz"), 1)
	s.expect(`SELECT upstream FROM couplet.conflicts('hr', scope => '{"year": 2027}')`, "Graz")
	s.keep(couplet.KeepOptions{All: true, Scope: map[string]string{"year": "2027"}})
	s.conflicts("2026,1 city: Bergen; Oslo > Bern")
}

func TestListingConflictsReadsOnlyTheirRows(t *testing.T) {
	eachRoute(t, "", func(s *site) {
		lines := crowd(1, 5000)
		s.sync("hr", lines...)
		s.Exec("UPDATE person SET city = 'Bergen' WHERE emp <= 100; ANALYZE person")
		lines[1] = "1,Name 1,Bern"
		s.sync("hr", lines...)
		const read = "SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_xact_user_tables"
		s.Exec("BEGIN")
		before := s.Rows(read)[0]
		s.expect("SELECT handle FROM couplet.conflicts('hr')", "{1}")
		s.expect("SELECT ("+read+") - "+before+" < 50", "t")
		s.Exec("COMMIT")
	})
}

func TestConflictOfAKey(t *testing.T) {
	const header = "emp,settings,tags"
	s := setup(t, "CREATE TABLE person (emp int PRIMARY KEY, settings jsonb, tags text[])", hr("columns: {emp: emp, settings: {merge: keys}, tags: {merge: set}}"))
	deliver := func(settings, tags string) *couplet.Report {
		return s.sync("hr", header, `1,"`+strings.ReplaceAll(settings, `"`, `""`)+`",`+tags)
	}
	deliver(`{"font": {"size": 1, "bold": 1}, "zoom": 1, "lang": 1}`, "{a}")
	s.Exec(`UPDATE person SET settings = '{"font": {"size": 9, "bold": 9}, "lang": 1}', tags = '{a,mine}'`)
	s.opens(deliver(`{"font": {"size": 2, "bold": 1}, "zoom": 2, "lang": 2}`, "{b}"), 2)
	s.opens(deliver(`{"font": {"size": 3, "bold": 1}, "zoom": 2, "lang": 3}`, "{c}"), 0)
	s.Exec(`UPDATE person SET settings = settings || '{"other": 1}'`)
	listed := s.conflicts("1 settings.font.size: 9; 1 > 3", "1 settings.zoom: NULL; 1 > 2")

	s.release("hr.people", couplet.ReleaseOptions{Picks: []couplet.Pick{listed[1].Pick()}})
	s.Exec("ALTER TABLE person RENAME settings TO options")
	s.configure(hr("columns: {emp: emp, options: {from: settings, merge: keys}, tags: {merge: set}}"))
	s.opens(s.run("hr"), 0)
	s.conflicts("1 options.font.size: 9; 1 > 3")
	s.equal("kept", s.keep(couplet.KeepOptions{Handle: couplet.Handle{"1"}, Column: "options"}).Keep.Items,
		[]couplet.ReleaseItem{{Kind: "override", Handle: couplet.Handle{"1"}, Column: "options.font.size", Status: "done"}})
	s.opens(deliver(`{"font": {"size": 3, "bold": 2}, "zoom": 2, "lang": 3}`, "{c}"), 1)
	s.conflicts("1 options.font.bold: 9; 1 > 2")
}

func TestConflictSurvivesADump(t *testing.T) {
	eachConflictRoute(t, func(s *site) {
		copied := s.restored()
		copied.equal("conflicts", copied.conflicts(bergen), s.conflicts(bergen))
		copied.opens(copied.sync("hr", hrHeader, "1,Ann,Graz", bob, cy), 0)
		copied.conflicts("1 city: Bergen; Oslo > Graz")
	})
}
