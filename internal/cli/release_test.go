package cli

import (
	"strings"
	"testing"
)

func TestReleaseFromAList(t *testing.T) {
	s := newSite(t)
	s.couplet(0, "run")
	s.db.Exec("UPDATE person SET name = 'mine' WHERE id < 3; DELETE FROM person WHERE id = 3; INSERT INTO person VALUES (9, 'local')")
	s.stdin = s.couplet(0, "overrides", "--json").stdout
	s.db.Exec("UPDATE person SET name = 'newer' WHERE id = 2")

	s.couplet(0, "release", "hr.people", "--from", "-", "--dry-run", "--json").prints(`"release":{"done":2,"left":1,`, `"status":"left"`)
	s.couplet(0, "release", "hr.people", "--from", s.write("listed.json", s.stdin)).prints("2 released, 1 left",
		"left: override 2 name: it has changed since it was listed", "done: override 1 name", "done: exclusion 3", "skipped 1 waiting or local row")
	equal(t, "1|Ada 2|newer 3|Cy 9|local", s.people())

	s.couplet(2, "release", "hr.people", "--from", "-", "--all").complains("goes with no")
	listed := s.stdin
	for complaint, input := range map[string]string{
		"nothing was released": "",
		"object 5 is not":      listed + "{",
		"has no digest":        strings.ReplaceAll(listed, `"digest"`, `"other"`),
		"is of hr.others":      strings.ReplaceAll(listed, `"people"`, `"others"`),
	} {
		s.stdin = input
		s.couplet(2, "release", "hr.people", "--from", "-").complains(complaint)
	}
}
