package cli

import (
	"strings"
	"testing"
)

func TestPlanShowsChangesAndMakesNone(t *testing.T) {
	s := newSite(t)
	s.couplet(0, "run")
	s.db.Exec("UPDATE person SET name = 'mine' WHERE id = 1")
	s.write("people.csv", "id,name\n1,Ada L\n2,Bobby\n4,Di\n")
	s.couplet(0, "plan").prints("+ insert 4", "name: Bob → Bobby", "- delete 3", "name: stays mine, upstream has Ada L",
		"1 inserted, 1 updated, 1 deleted", "nothing was changed")
	lines := s.couplet(0, "plan", "--json").fields("action", "handle", "command")
	equal(t, 5, len(lines))
	equal(t, "plan", lines[len(lines)-1])
	contains(t, strings.Join(lines, "\n"), "insert [4]", "update [2]", "delete [3]", "override [1]")
	equal(t, "1|mine 2|Bob 3|Cy", s.people())
}

func TestOverridesAndRelease(t *testing.T) {
	s := newSite(t)
	s.couplet(0, "run")
	s.couplet(0, "overrides").prints("no differences from upstream")
	s.db.Exec("UPDATE person SET name = 'mine' WHERE id < 3; DELETE FROM person WHERE id = 3; INSERT INTO person VALUES (9, 'local')")
	s.couplet(0, "overrides", "hr.people").prints("hr.people  override   1       name    mine", "2 overrides, 1 exclusion, 1 local row")
	contains(t, strings.Join(s.couplet(0, "overrides", "hr", "--json").fields("kind", "handle", "upstream"), "\n"), "override [2] Bob", "exclusion [3]")

	s.couplet(0, "release", "hr.people", "--all", "--dry-run").prints("2 updated", "nothing was changed")
	s.couplet(0, "release", "hr.people", "--handle", "1", "--column", "name").prints("1 updated")
	equal(t, "1|Ada 2|mine 9|local", s.people())
	equal(t, []string{"release done"}, s.couplet(0, "release", "hr.people", "--all", "--exclusions", "--json").fields("command", "status"))
	equal(t, "1|Ada 2|Bob 3|Cy 9|local", s.people())
}

func TestScopeSelectsASlice(t *testing.T) {
	s := newSite(t)
	s.db.Exec("ALTER TABLE person ADD year int")
	s.configure(hrStream + "    scope: [year]\n")
	s.write("people.csv", "id,name,year\n1,Ada,2026\n2,Bob,2027\n")
	s.couplet(0, "run")
	s.db.Exec("UPDATE person SET name = 'mine'")
	equal(t, []string{"[2]"}, s.couplet(0, "overrides", "hr", "--scope", "year=2027", "--json").fields("handle"))
	s.couplet(0, "release", "hr.people", "--all", "--scope", "year=2026")
	equal(t, "1|Ada 2|mine", s.people())
}

func TestCheck(t *testing.T) {
	s := newSite(t)
	s.couplet(0, "check").prints("no problems found")

	s.db.Exec("ALTER TABLE person DROP CONSTRAINT person_pkey")
	equal(t, []string{"warning 6"}, s.couplet(0, "check", "--json").fields("severity", "line"))

	s.configure(strings.Replace(hrStream, "person", "persom", 1))
	s.couplet(2, "check").prints("couplet.yaml line 6: error: hr: ", "did you mean", "1 error")

	s.configure(hrStream + "    laod: append\n    allow_empty: maybe\n")
	equal(t, []string{"error 7", "error 8"}, s.couplet(2, "check", "--json").fields("severity", "line"))
	s.couplet(2, "run").complains("couplet.yaml line 7: ", "couplet.yaml line 8: ")
	s.couplet(2, "check", "--vars", s.write("vars.env", "A=1\nB\n")).prints("vars.env line 2: ")
}

func TestCheckOffline(t *testing.T) {
	s := newSite(t)
	const valid = "database: ${NO_SUCH_URL}\nstreams:\n  crm:\n    source: {postgres: \"${NO_SUCH_SOURCE}\", table: t}\n    max_rejects: ${NO_SUCH_COUNT}\n"
	s.write("couplet.yaml", valid)
	s.couplet(0, "check", "--offline").prints("no problems found")
	s.couplet(2, "check").prints("NO_SUCH_URL")
	s.write("couplet.yaml", valid+"    after: [nothing]\n    laod: append\n")
	s.couplet(2, "check", "--offline").prints("line 7: error: ", "did you mean")
}

func TestRenameAndForget(t *testing.T) {
	s := newSite(t)
	s.couplet(0, "run")
	s.db.Exec("DELETE FROM person WHERE id = 3")
	s.configure(strings.Replace(hrStream, "name: people", "name: staff", 1))
	s.couplet(0, "rename", "hr.people", "hr.staff").prints("hr.people is now hr.staff")
	s.couplet(0, "run")
	equal(t, "1|Ada 2|Bob", s.people())

	s.couplet(1, "forget", "hr.staff").complains("--discard-edits", "nothing was changed")
	equal(t, []string{"forget done"}, s.couplet(0, "forget", "hr.staff", "--discard-edits", "--json").fields("command", "status"))
	equal(t, "1|Ada 2|Bob", s.people())
}
