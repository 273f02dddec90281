package acceptance_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

// listed picks all that can be released in hr.people, as it is now.
func (s *site) listed() (options couplet.ReleaseOptions) {
	s.t.Helper()
	for _, d := range s.overrides(couplet.Selection{Stream: "hr", Couple: "people"}) {
		if d.Releasable() {
			options.Picks = append(options.Picks, d.Pick())
		}
	}
	return options
}

// released compares a release's items, each as "KIND HANDLE COLUMN: done" or "KIND HANDLE COLUMN: left: REASON".
func (s *site) released(report *couplet.Report, want ...string) {
	s.t.Helper()
	var got []string
	statuses := map[string]int64{}
	for _, item := range report.Release.Items {
		name := strings.TrimSpace(fmt.Sprint(item.Kind, " ", strings.Join(item.Handle, ","), " ", item.Column))
		got = append(got, strings.TrimSuffix(name+": "+item.Status+": "+item.Reason, ": "))
		statuses[item.Status]++
	}
	s.equalInAnyOrder("items", got, want)
	s.equal("done and left", []int64{report.Release.Done, report.Release.Left}, []int64{statuses["done"], statuses["left"]})
}

func TestReleaseOfWhatWasListed(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`UPDATE person SET name = 'Mine', city = NULL WHERE emp = 1; DELETE FROM person WHERE emp = 2; UPDATE person SET note = 'x' WHERE emp = 3`)
		s.sync("hr", hrHeader, ann, bob)
		picks := s.listed()
		s.Exec(`UPDATE person SET note = 'no part of the cells' WHERE emp = 1`)
		s.run("hr")
		report := s.release("hr.people", picks)
		s.released(report, "override 1 name: done", "override 1 city: done", "exclusion 2: done", "held 3: done")
		s.counts(report, "inserted 1, updated 1, deleted 1")
		s.equal("history", s.history("hr", 1)[0].Release, report.Release)
		s.differs()

		s.released(s.release("hr.people", picks), "override 1 name: left: the cell has no override now", "override 1 city: left: the cell has no override now",
			"exclusion 2: left: the row is in the target again", "held 3: left: the couple has no such row")
	})
}

func TestReleaseLeavesWhatChangedAfterItWasListed(t *testing.T) {
	eachRoute(t, "", func(s *site) {
		s.sync("hr", crowd(1, 7)...)
		s.Exec(`UPDATE person SET name = 'Mine' WHERE emp < 4; UPDATE person SET city = 'Here' WHERE emp = 1;
			DELETE FROM person WHERE emp IN (4, 5); UPDATE person SET note = 'x' WHERE emp > 5`)
		s.sync("hr", crowd(1, 5)...)
		picks := s.listed()
		s.Exec(`UPDATE person SET name = 'Newer' WHERE emp = 1; DELETE FROM person WHERE emp = 3;
			INSERT INTO person (emp, name) VALUES (4, 'Again'); UPDATE person SET note = 'not shown' WHERE emp = 6`)
		s.sync("hr", hrHeader, "1,Name 1,Oslo", "2,Unseen,Oslo", "3,Name 3,Oslo", "4,Name 4,Oslo", "5,Unseen,Oslo", "7,Name 7,Oslo")
		s.released(s.release("hr.people", picks),
			"override 1 city: done",
			"override 1 name: left: it has changed since it was listed",
			"override 2 name: left: it has changed since it was listed",
			"override 3 name: left: the row is not in the target",
			"exclusion 4: left: the row is in the target again",
			"exclusion 5: left: it has changed since it was listed",
			"held 6: left: it has changed since it was listed",
			"held 7: left: the row is upstream again")
		s.expect(everyone, "1|Newer|Oslo", "2|Mine|Oslo", "4|Again|NULL", "6|Name 6|Oslo", "7|Name 7|Oslo")
	})
}

func TestReleaseLeavesWhatChangesWhileItWaits(t *testing.T) {
	for sql, left := range map[string]string{
		`UPDATE person SET name = 'Newer' WHERE emp = 1`:     "override 1 name: left: it has changed since it was listed",
		`INSERT INTO person (emp, name) VALUES (2, 'Newer')`: "exclusion 2: left: the row is in the target again",
		`UPDATE person SET note = 'Newer' WHERE emp = 3`:     "held 3: left: it has changed since it was listed",
	} {
		t.Run(left, func(t *testing.T) {
			s := edited(t, "")
			s.Exec(`UPDATE person SET note = 'x' WHERE emp = 3`)
			s.sync("hr", hrHeader, ann, bob)
			picks := s.listed()
			end := s.begin(sql)
			var report *couplet.Report
			done := make(chan error, 1)
			go func() { done <- s.call(releasing(picks, &report)) }()
			s.WaitForLock()
			end("COMMIT")
			s.must(<-done)
			want := []string{left}
			for _, item := range []string{"override 1 name", "exclusion 2", "held 3"} {
				if !strings.HasPrefix(left, item) {
					want = append(want, item+": done")
				}
			}
			s.released(report, want...)
			s.expect(`SELECT count(*) FROM person WHERE 'Newer' IN (name, note)`, "1")
		})
	}
}

func TestReleaseHoldsNoRowWhileItWaitsForAnother(t *testing.T) {
	s := staffed(t, "")
	s.Exec(`UPDATE person SET name = 'Mine'`)
	picks := s.listed()
	end := s.begin(`UPDATE person SET note = 'x' WHERE emp = 3`)
	var report *couplet.Report
	done := make(chan error, 1)
	go func() { done <- s.call(releasing(picks, &report)) }()
	s.WaitForLock()
	endOther := s.begin(`SELECT FROM person WHERE emp < 3 FOR UPDATE NOWAIT`)
	end("COMMIT")
	s.must(<-done)
	endOther("COMMIT")
	s.released(report, "override 1 name: left: another transaction is changing the row",
		"override 2 name: left: another transaction is changing the row", "override 3 name: done")
}

func TestReleaseOfOneCellOfAHeldRowKeepsTheRow(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`UPDATE person SET name = 'Mine' WHERE emp = 1; UPDATE person SET name = 'Mine', note = 'x' WHERE emp > 1`)
		s.sync("hr", hrHeader, "4,Di,Pisa")
		report := s.release("hr.people", couplet.ReleaseOptions{Picks: []couplet.Pick{
			{Handle: couplet.Handle{"1"}, Column: "name"}, {Handle: couplet.Handle{"02"}, Column: "name"}, {Handle: couplet.Handle{"3"}},
		}})
		s.released(report, "override 1 name: done", "override 2 name: done", "override 3 name: done", "held 3: done")
		s.expect(everyone, "1|Ann|Oslo", "2|Bob|Rome", "4|Di|Pisa")
		s.equalInAnyOrder("reasons", []string{report.Couples[0].Reasons[0].Reason, report.Couples[0].Reasons[1].Reason},
			[]string{`local data in "note"`, "the next run deletes it"})
		s.counts(s.run("hr"), "deleted 1, held 1")
	})
}

func TestReleaseLeavesAReferencedHeldRowAsItIs(t *testing.T) {
	s := staffed(t, "")
	s.Exec(`CREATE TABLE badge (owner int REFERENCES person (emp)); INSERT INTO badge VALUES (3); UPDATE person SET name = 'Mine' WHERE emp = 3`)
	s.sync("hr", hrHeader, ann, bob)
	picks := s.listed()
	picks.Picks = picks.Picks[:1]
	s.released(s.release("hr.people", picks), "held 3: left: referred to by badge")
	s.expect(`SELECT name FROM person WHERE emp = 3`, "Mine")
}

func TestReleaseWritesTheCellsOfARowTogether(t *testing.T) {
	s := setup(t, `CREATE TABLE person (emp int PRIMARY KEY, lo int, hi int, name text, CHECK (lo <= hi))`, fed("hr", "", people("")))
	s.sync("hr", "emp,lo,hi,name", "1,1,2,Ann", "2,30,40,Bob")
	s.Exec(`UPDATE person SET lo = 10, hi = 20, name = 'Mine'`)
	var options couplet.ReleaseOptions
	for _, pick := range s.listed().Picks {
		if pick.Column != "name" || pick.Handle[0] == "2" {
			options.Picks = append(options.Picks, pick)
		}
	}
	s.counts(s.release("hr.people", options), "updated 2")
	s.expect(`TABLE person`, "1|1|2|Mine", "2|30|40|Bob")
}

func TestReleaseGivesTheNewIDOfARestoredParent(t *testing.T) {
	s := organised(t)
	s.Exec(`UPDATE person SET department_id = NULL WHERE emp = 1; UPDATE person SET department_id = NULL, name = 'Mine' WHERE emp = 3;
		DELETE FROM person WHERE emp = 2; DELETE FROM department`)
	s.released(s.release("hr.people", couplet.ReleaseOptions{Handle: couplet.Handle{"1"}}),
		"override 1 department_id: left: the row that its lookup gave no longer exists")
	s.release("hr.departments", couplet.ReleaseOptions{All: true, Exclusions: true})
	picks := s.listed()
	s.equal("the pick that is dropped", picks.Picks[2].Column, "department_id")
	picks.Picks = append(picks.Picks[:2], picks.Picks[3])
	s.released(s.release("hr.people", picks), "override 1 department_id: done", "exclusion 2: done", "override 3 name: done")
	s.expect(placements, "1|A", "2|A", "3|NULL")
	s.counts(s.run("hr"), "", "")
	s.released(s.release("hr.people", couplet.ReleaseOptions{All: true}), "override 3 department_id: done")
	s.expect(placements, "1|A", "2|A", "3|B")
	s.counts(s.run("hr"), "", "")
	s.differs()
}

func TestReleaseRestoresARowWhoseHandleHasARestoredParent(t *testing.T) {
	s := setup(t, `CREATE TABLE team (id serial PRIMARY KEY, code text UNIQUE); INSERT INTO team (code) VALUES ('A'), ('B');
		CREATE TABLE person (emp int, team_id int REFERENCES team ON DELETE CASCADE, PRIMARY KEY (emp, team_id))`,
		fed("hr", "", `name: people, target: person, handle: [emp, team_id], columns: {emp: emp, team_id: {lookup: team, by: {code: team}}}`))
	s.sync("hr", "emp,team", "1,A", "2,B")
	s.Exec(`DELETE FROM team; INSERT INTO team (code) VALUES ('A')`)
	s.released(s.release("hr.people", s.listed()), "exclusion 1,1: done", `exclusion 2,2: left: team has no row for its "team_id", so the row now waits`)
	s.expect(`TABLE person`, "1|3")
}

func TestReleaseLeavesACellWhoseUniqueValueIsTaken(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`CREATE UNIQUE INDEX one_name ON person (name); UPDATE person SET name = 'Mine ' || emp WHERE emp < 3; INSERT INTO person (emp, name) VALUES (9, 'Ann')`)
		s.run("hr")
		report := s.release("hr.people", couplet.ReleaseOptions{All: true})
		s.released(report, "override 1 name: left: another row has its value in one_name", "override 2 name: done")
		s.counts(report, "updated 1")
		s.differs("override 1 name: Mine 1, not Ann", "local 9")
	})
}

func TestReleaseOfManyReportsTheLeftFirstAndEveryPick(t *testing.T) {
	s := setup(t, personTable, hr(""))
	s.sync("hr", crowd(1, 3000)...)
	s.Exec(`CREATE UNIQUE INDEX ON person (name); UPDATE person SET name = 'Mine ' || emp WHERE emp <= 1200; INSERT INTO person (emp, name) VALUES (0, 'Name 1200')`)
	s.run("hr")
	all := s.release("hr.people", couplet.ReleaseOptions{All: true, DryRun: true}).Release
	s.equal("all", []any{all.Done, all.Left, len(all.Items), all.Items[0].Handle}, []any{int64(1199), int64(1), 1000, couplet.Handle{"1200"}})
	picked := s.release("hr.people", s.listed()).Release
	s.equal("picked", []any{picked.Done, picked.Left, len(picked.Items)}, []any{int64(1199), int64(1), 1200})
}

func TestReleasePicksByHandlesOfAnyType(t *testing.T) {
	s := setup(t, `CREATE EXTENSION citext;
		CREATE TABLE person (code citext, at timestamptz, tag text COLLATE "C", target json, PRIMARY KEY (code, at, tag)) PARTITION BY HASH (tag);
		CREATE TABLE everybody PARTITION OF person FOR VALUES WITH (MODULUS 1, REMAINDER 0)`,
		fed("hr", "", `name: people, target: person, handle: [code, at, tag]`))
	rows := []string{"code,at,tag,target", `Ann,2027-01-01 10:00+09,"a,""b""",1`, "Bob,2027-01-02 10:00+09,NULL,2", "Cy,2027-01-03 10:00+09,{c},3"}
	s.sync("hr", rows...)
	s.Exec(`UPDATE person SET target = '[]', code = upper(code); DELETE FROM person WHERE code = 'Bob'`)
	s.sync("hr", rows[:3]...)
	report := s.release("hr.people", s.listed())
	s.equal("done and left", []int64{report.Release.Done, report.Release.Left}, []int64{6, 0})
	s.expect(`SELECT code, target FROM person`, "Ann|1", "Bob|2")
}

func TestReleaseLeavesAHeldRowThatChangedInAnInheritingTable(t *testing.T) {
	s := staffed(t, "")
	s.Exec(`CREATE TABLE manager (bonus int) INHERITS (person);
		WITH moved AS (DELETE FROM person WHERE emp = 3 RETURNING id, emp, name, city) INSERT INTO manager SELECT *, 'x' FROM moved`)
	s.sync("hr", hrHeader, ann, bob)
	picks := s.listed()
	s.Exec(`UPDATE manager SET bonus = 5`)
	s.released(s.release("hr.people", picks), "held 3: left: it has changed since it was listed")
	s.released(s.release("hr.people", s.listed()), "held 3: done")
}

func TestExclusionIsReleasedWhileItsRecordIsRejected(t *testing.T) {
	s := setup(t, thingWith("int"), fed("in", "max_rejects: 1", things))
	s.sync("in", "k,v", "1,1", "2,2", "3,3")
	s.Exec(`DELETE FROM thing WHERE k = 1`)
	s.sync("in", "k,v", "1,many", "2,2", "3,3")
	s.counts(s.release("in.things", couplet.ReleaseOptions{All: true, Exclusions: true}), "inserted 1")
	s.counts(s.run("in"), "waiting 1")
	s.expect(`TABLE thing`, "1|1", "2|2", "3|3")
}
