package cli

import (
	"encoding/csv"
	"fmt"
	"strings"
	"testing"
)

func TestChangesOfARun(t *testing.T) {
	s := newSite(t)
	s.couplet(2, "changes", "1").complains("there is no run 1")
	s.couplet(0, "run")
	s.db.Exec("UPDATE person SET name = 'mine' WHERE id = 2")
	s.write("people.csv", "id,name\n1,=1+1\n2,Bobby\n4,\n")
	s.couplet(0, "run").prints("    cells changed: name 1\n")

	s.couplet(0, "changes", "2").prints("run 2, ", "couplet run from people.csv, by the role ", `hr.people
  - delete 3
      id: 3
      name: Cy
  + insert 4
      name: NULL
  ~ update 1
      name: Ada → =1+1
  = override 2
      name: stays mine, upstream has Bobby
4 changes
`)
	equal(t, []string{"2 delete [3]"}, s.couplet(0, "changes", "2", "--column", "id", "--json").fields("run", "action", "handle"))
	records, err := csv.NewReader(strings.NewReader(s.couplet(0, "changes", "2", "--csv", "--couple", "people", "--column", "name").stdout)).ReadAll()
	equal(t, nil, err)
	var lines []string
	for _, record := range records {
		lines = append(lines, strings.Join(record[5:], "|"))
	}
	equal(t, []string{
		"action|handle|handle_key|column|before|after|before_key|after_key|null|remark",
		"delete|3||name|Cy|||||", "insert|4||name|||||after|", "update|1||name|Ada|'=1+1||||", "override|2||name|mine|Bobby||||",
	}, lines)

	s.couplet(2, "changes", "2", "--column", "nmae").complains(`no column "nmae"`, `"name"`)
	s.couplet(2, "changes", "2", "--couple", "peeple").complains(`no couple "peeple"`)
	s.couplet(2, "changes", "2", "--csv", "--json").complains("either")
	s.couplet(2, "changes", "last").complains("not the number of a run")

	s.db.Exec("DELETE FROM couplet.runs")
	s.couplet(0, "history", "hr.people", "--handle", "001").prints("run 1, ", "+ insert 1\n      name: Ada\nrun 2, ", "from people.csv", "Ada → =1+1", "2 changes of 1\n")
	s.couplet(2, "history", "hr.people", "--handle", "x").complains(`"x" cannot be in the handle column "id"`)
	s.couplet(2, "history", "hr.people", "--handle", "1", "--handle", "2").complains("the handle is [id]")
	s.couplet(2, "history", "hr.people").complains("--handle")
}

func TestAnExpiredOrAbsentJournalSaysSo(t *testing.T) {
	s := newSite(t)
	s.couplet(1, "history", "hr.people", "--handle", "1").complains("never run")
	s.couplet(0, "run")
	equal(t, "the journal has 0 changes of 9\n", s.couplet(0, "history", "hr.people", "--handle", "9").stdout)
	s.db.Exec("UPDATE couplet.journal_merges SET at = at - interval '1 year'; UPDATE couplet.journal_steps SET at = at - interval '1 year'")
	s.couplet(0, "run")
	s.couplet(0, "changes", "2").prints("0 changes")
	s.couplet(1, "changes", "1").complains("does not have run 1: it has expired", "begins with run 2")
	s.couplet(0, "history", "hr.people", "--handle", "1").prints("0 changes of 1", "begins with run 2", "expired")

	s.configure(hrStream + "    journal: off\n")
	s.couplet(0, "run")
	s.couplet(1, "changes", "3").complains("journal: off")
	s.couplet(1, "history", "hr.people", "--handle", "1").complains("journal: off")
}

func TestALargeLoadHasOnlyHandles(t *testing.T) {
	s := newSite(t)
	var file strings.Builder
	for id := range 10_001 {
		fmt.Fprintf(&file, "%d,Ada\n", id)
	}
	s.write("people.csv", "id,name\n"+file.String())
	s.couplet(0, "run")
	s.couplet(0, "history", "hr.people", "--handle", "9999", "--column", "name").prints("+ insert 9999: the journal has only its handle")
	s.couplet(0, "changes", "1").prints("+ insert 0: the journal has only its handle", "10,001 changes")
}

func TestChangesNameTheFileOfADirectory(t *testing.T) {
	s := newInbox(t, "")
	s.db.Exec("CREATE UNIQUE INDEX ON person (name)") // Each file is then merged by itself.
	s.write("in/1.csv", "id,name\n1,Ada\n")
	s.write("in/2.csv", "id,name\n1,Ann\n2,Bob\n")
	s.write("in/3.csv", "id,name\n1,Amy\n")
	s.couplet(0, "run").prints("cells changed: name 2")
	equal(t, []string{"1.csv insert", "2.csv update", "3.csv update"}, s.couplet(0, "history", "hr.people", "--handle", "1", "--json").fields("source", "action"))
}

func TestHandlesAreMatchedByType(t *testing.T) {
	s := newSite(t)
	s.db.Exec("CREATE EXTENSION citext; CREATE TABLE price (code citext, size numeric, since timestamptz, shop int, cents int, PRIMARY KEY (code, size, since, shop))")
	s.configure("  hr: {source: {file: people.csv}, couples: [{name: prices, target: price, handle: [code, size, since, shop]}]}\n")
	s.write("people.csv", "code,size,since,shop,cents\nAb,1.0,2027-01-01 12:00Z,7,10\nAb,7,2027-01-01 12:00Z,1,20\nCd,1.0,2027-01-01 12:00Z,7,30\n")
	s.couplet(0, "run")
	equal(t, []string{"[map[after:10 before:<nil> column:cents]]"}, s.couplet(0, "history", "hr.prices", "--json", "--column", "cents",
		"--handle", "aB", "--handle", "1.00", "--handle", "2027-01-01 13:00+01", "--handle", "007").fields("cells"))
}

func TestChangesListWhatADeleteCascadedTo(t *testing.T) {
	s := newSite(t)
	s.db.Exec("CREATE TABLE badge (id int PRIMARY KEY, person_id int REFERENCES person ON DELETE CASCADE)")
	s.configure(strings.Replace(hrStream, "[id]}", "[id], missing: force}", 1))
	s.couplet(0, "run")
	s.db.Exec("INSERT INTO badge VALUES (1, 3)")
	s.write("people.csv", "id,name\n1,Ada\n2,Bob\n")
	s.couplet(0, "run")
	s.couplet(0, "changes", "2").prints("- delete 1: in badge, which refers to the target\n      id: 1\n      person_id: 3\n", "- delete 3\n")
	equal(t, []string{"insert"}, s.couplet(0, "history", "hr.people", "--handle", "1", "--json").fields("action"))
}
