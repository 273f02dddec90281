package acceptance_test

import (
	"os"
	"strings"
	"testing"
)

// The grants are those of docs/applications.md.
func TestReviewerReadsEverythingAndChangesNothing(t *testing.T) {
	s := setup(t, orgTables, fed("hr", "max_rejects: 1", departments))
	loader := s.createRole("loader")
	reviewer := "reviewer_" + loader
	s.Exec("GRANT SELECT, INSERT, UPDATE, DELETE ON person, department TO " + loader)
	s.sync("hr", orgHeader, "1,Ann,A", "2,Bob,A", "3,Cy,B")
	documented, err := os.ReadFile("../../examples/application/reviewer.sql")
	s.must(err)
	s.as("admin_"+loader, strings.ReplaceAll(string(documented), "reviewer", reviewer))

	// The grants outlast another build's functions, and cover a new couple.
	s.Exec(`UPDATE couplet.version SET routines = 'of another build'`)
	s.configure(fed("hr", "max_rejects: 1", departments, members("")))
	s.run("hr")
	s.Exec(`UPDATE person SET name = 'Mine' WHERE emp = 1; DELETE FROM person WHERE emp = 2`)
	s.sync("hr", orgHeader, "1,Anne,A", "2,Bob,A", "3,Cy,B", "x,Bad,B")

	for _, relation := range []string{"overrides('hr')", "conflicts('hr')", "changes('hr')", "streams", "couples", "runs", "rejects"} {
		query := "SELECT * FROM couplet." + relation
		want := s.Rows(query)
		if len(want) == 0 {
			t.Fatalf("couplet.%s is empty", relation)
		}
		s.Exec("BEGIN READ ONLY; SET LOCAL ROLE " + reviewer)
		s.expect(query, want...)
		s.Exec("COMMIT")
	}
	for _, sql := range []string{
		"SELECT couplet.couple('hr')", "DELETE FROM couplet.runs", "TABLE couplet.couple_state", "SELECT couplet.find_couples('hr', NULL)", "TABLE couplet.stream_state",
	} {
		s.raises("SET ROLE "+reviewer+"; "+sql, "permission denied")
	}

	// A role that only monitors the runs sees no cell.
	monitor := "monitor_" + loader
	s.Exec("CREATE ROLE " + monitor + "; GRANT USAGE ON SCHEMA couplet TO " + monitor)
	for _, function := range []string{"overrides", "conflicts", "changes"} {
		s.raises("SET ROLE "+monitor+"; SELECT * FROM couplet."+function+"('hr')", "permission denied")
	}
}
