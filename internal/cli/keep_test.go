package cli

import "testing"

func TestListAndKeepConflicts(t *testing.T) {
	s := newSite(t)
	s.couplet(0, "run")
	s.couplet(0, "overrides", "--conflicts").prints("0 conflicts")
	s.db.Exec("UPDATE person SET name = 'mine'")
	s.couplet(0, "run", "--file", s.write("next.csv", "id,name\n1,Adah\n2,Rob\n3,Cy\n")).prints("2 new conflicts")
	s.couplet(0, "status").prints("2 conflicts; see couplet overrides hr.people --conflicts")
	s.couplet(0, "overrides").prints("Adah      conflict", "3 overrides")
	s.couplet(0, "overrides", "--conflicts").prints("mine   Ada           Adah            2  20", "2 conflicts")
	s.couplet(0, "overrides", "--conflicts", "--json").prints(`"conflict":{"earlier":"Ada","changed_at":"`, `"run_id":2}`)

	s.stdin = s.couplet(0, "overrides", "--json").stdout
	s.db.Exec("UPDATE person SET name = 'newer' WHERE id = 2")
	s.couplet(0, "keep", "hr.people", "--all", "--dry-run").prints("1 kept, 0 left", "nothing was changed")
	s.couplet(0, "keep", "hr.people", "--from", "-", "--note", "checked").prints("1 kept, 1 left",
		"left: override 2 name: it has changed since it was listed", "done: override 1 name", "skipped 1 other difference")
	s.couplet(0, "runs", "--json").prints(`"command":"keep"`, `"note":"checked"`, `"keep":{"done":1,"left":1,`)
	equal(t, "1|mine 2|newer 3|mine", s.people())

	s.stdin = s.couplet(0, "overrides", "--json").stdout
	s.couplet(2, "keep", "hr.people", "--from", "-").complains("it has no conflict")
	s.couplet(2, "keep", "hr.people").complains("give either --handle")
	s.couplet(2, "keep", "hr.people", "--all", "--column", "nam").complains(`syncs no column "nam"`)
}
