package cli

import (
	"strings"
	"testing"
)

// newDepartments is a site whose people each have a department, and are members of some.
func newDepartments(t *testing.T) *site {
	s := newSite(t)
	s.db.Exec(`CREATE TABLE dept (id int PRIMARY KEY, code text UNIQUE);
		INSERT INTO dept VALUES (17, 'D9'), (18, 'D10'), (19, '17');
		ALTER TABLE person ADD dept_id int;
		CREATE TABLE member (dept_id int, name text, role text, PRIMARY KEY (dept_id, name))`)
	s.configure(`  hr:
    source: {file: people.csv}
    couples:
      - {name: people, target: person, handle: [id], columns: {dept_id: {lookup: dept, by: {code: dept}}}}
      - {name: members, target: member, handle: [dept_id, name], columns: {dept_id: {lookup: dept, by: {code: dept}}, role: role}}
`)
	s.write("people.csv", "id,name,dept,role\n1,Ada,D9,head\n2,Bob,D9,clerk\n")
	s.couplet(0, "run")
	return s
}

func TestLookupsAreShownWithTheirKeys(t *testing.T) {
	s := newDepartments(t)
	s.write("people.csv", "id,name,dept,role\n1,Ada,D10,head\n2,Bob,D9,cook\n")
	shown := []string{"dept_id: dept D9 [17] → dept D10 [18]", "- delete (dept D9 [17], Ada)", "+ insert (dept D10 [18], Ada)"}
	s.couplet(0, "plan").prints(shown...)
	s.couplet(0, "run")
	s.couplet(0, "changes", "2").prints(shown...)
	s.couplet(0, "changes", "2", "--json").prints(`"before":"17","after":"18","before_key":{"table":"dept","columns":["code"],"values":["D9"]}`,
		`"handle":["18","Ada"],"handle_keys":[{"table":"dept","columns":["code"],"values":["D10"]},null]`)

	s.db.Exec("UPDATE person SET dept_id = 18 WHERE id = 2; INSERT INTO person VALUES (9, 'Zed', 17); UPDATE member SET role = 'mine' WHERE name = 'Bob'")
	s.couplet(0, "overrides").prints("dept D10 [18]  dept D9 [17]", "(dept D9 [17], Bob)", "local dept_id: dept D9")
	s.couplet(0, "undo", "2", "--dry-run").prints("+ insert (dept D9 [17], Ada)", "left: members (dept D9 [17], Bob)")
	s.couplet(0, "release", "hr.members", "--all").prints("done: override (dept D9 [17], Bob) role")

	s.db.Exec("DELETE FROM dept WHERE id = 17")
	s.couplet(0, "changes", "2").prints(shown...)
	s.couplet(0, "history", "hr.members", "--handle", "D9", "--handle", "Ada").prints("2 changes of (dept D9 [17], Ada)")
}

func TestTheJournalKnowsTheKeyOfADeletedParent(t *testing.T) {
	s := newSite(t)
	s.db.Exec("CREATE TABLE dept (id serial PRIMARY KEY, code text UNIQUE); ALTER TABLE person ADD dept_id int REFERENCES dept")
	s.configure(`  hr:
    source: {file: people.csv}
    couples:
      - {name: depts, target: dept, handle: [code], distinct: true, columns: {code: dept}}
      - {name: people, target: person, handle: [id], columns: {dept_id: {lookup: dept, by: {code: dept}}}}
`)
	s.write("people.csv", "id,dept\n1,D9\n")
	s.couplet(0, "run")
	s.write("people.csv", "id,dept\n1,D10\n")
	s.couplet(0, "plan").prints("dept D9 [1] → dept D10 [")
	s.couplet(0, "run")
	equal(t, []string{"D10"}, s.db.Rows("SELECT code FROM dept"))
	s.couplet(0, "history", "hr.people", "--handle", "1").prints("dept_id: dept D9 [1]\n", "dept D9 [1] → dept D10 [")
}

func TestHistoryPrefersIDsToKeys(t *testing.T) {
	s := newDepartments(t)
	s.write("people.csv", "id,name,dept,role\n1,Ada,17,head\n2,Bob,D9,clerk\n3,Cy,17,cook\n")
	s.couplet(0, "run")
	history := func(status int, dept, name string) output {
		return s.couplet(status, "history", "hr.members", "--handle", dept, "--handle", name)
	}
	history(0, "D9", "Bob").prints("1 change of (dept D9 [17], Bob)")
	history(0, "17", "Cy").prints("1 change of (dept 17 [19], Cy)")
	history(0, "17", "Ada").prints("2 changes of (dept D9 [17], Ada)", "as natural keys it would be the row with the ids (19, Ada)")
	history(2, "D77", "Ada").complains(`"D77" cannot be in the handle column "dept_id"`, "natural keys")
}

func TestKeysThatVariablesGaveStayHidden(t *testing.T) {
	s := newSite(t)
	s.db.Exec("CREATE TABLE dept (id int PRIMARY KEY, tenant text, code text); INSERT INTO dept VALUES (17, 'acme', 'D9'); ALTER TABLE person ADD dept_id int")
	s.configure(`  hr:
    source: {file: people.csv}
    couples:
      - {name: people, target: person, handle: [id], columns: {dept_id: {lookup: dept, by: {tenant: {value: "${TENANT}"}, code: dept}}}}
`)
	s.write("people.csv", "id,dept\n1,D9\n")
	s.couplet(0, "run", "--var", "TENANT=acme")
	listed := s.couplet(0, "changes", "1", "--json", "--var", "TENANT=acme")
	listed.prints(`"columns":["code"],"values":["D9"]`)
	equal(t, false, strings.Contains(listed.stdout, "acme"))
}

func TestAKeptConflictShowsItsKeysAndItsNote(t *testing.T) {
	s := newDepartments(t)
	s.db.Exec("UPDATE member SET role = 'mine' WHERE name = 'Bob'; UPDATE person SET dept_id = 19 WHERE id = 1")
	s.write("people.csv", "id,name,dept,role\n1,Ada,D10,head\n2,Bob,D9,cook\n")
	s.couplet(0, "run")
	s.couplet(0, "overrides", "hr.people", "--conflicts").prints("dept 17 [19]", "dept D9 [17]", "dept D10 [18]")
	s.couplet(0, "keep", "hr.members", "--all", "--note", "agreed with payroll").prints("(dept D9 [17], Bob)")
	s.couplet(0, "history", "hr.members", "--handle", "D9", "--handle", "Bob").prints("couplet keep", "note: agreed with payroll",
		"= keep (dept D9 [17], Bob)\n      role: stays mine, upstream has cook")
}
