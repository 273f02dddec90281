package acceptance_test

import (
	"os"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

// The grants are those of docs/applications.md, and come before Couplet has made any table.
func TestReviewerReadsEverythingAndChangesNothing(t *testing.T) {
	s := setup(t, orgTables, fed("hr", "max_rejects: 1", departments, members("")))
	loader := s.createRole("loader")
	reviewer := "reviewer_" + loader
	documented, err := os.ReadFile("../../examples/application/reviewer.sql")
	s.must(err)
	s.Exec("GRANT ALL ON person, department TO admin_" + loader + " WITH GRANT OPTION")
	s.as("admin_"+loader, "GRANT SELECT, INSERT, UPDATE, DELETE ON person, department TO "+loader+";"+
		strings.NewReplacer("shop_loader", loader, "reviewer", reviewer, "products", "person, department").Replace(string(documented)))

	s.sync("hr", orgHeader, "1,Ann,A", "2,Bob,A", "3,Cy,B")
	s.Exec(`UPDATE person SET name = 'Mine' WHERE emp = 1; DELETE FROM person WHERE emp = 2`)
	s.configure(fed("hr", "max_rejects: 1", departments, members(""), "name: names, target: person, handle: [emp], insert: false, missing: keep, columns: [emp]"))
	s.sync("hr", orgHeader, "1,Anne,A", "2,Bob,A", "3,Cy,B", "x,Bad,B")

	for _, relation := range []string{"overrides('hr')", "changes('hr')", "streams", "couples", "runs", "rejects"} {
		query := "SELECT * FROM couplet." + relation
		want := s.Rows(query)
		if len(want) == 0 {
			t.Fatalf("couplet.%s is empty", relation)
		}
		s.Exec("BEGIN READ ONLY; SET LOCAL ROLE " + reviewer)
		s.expect(query, want...)
		s.Exec("COMMIT")
	}
	s.raises("SET ROLE "+reviewer+"; SELECT couplet.couple('hr')", "lacks privileges")
	s.url = s.URLFor(reviewer)
	s.differsIn(couplet.Selection{Stream: "hr", Couple: "people"}, "override 1 name: Mine, not Anne", "exclusion 2")
	_ = s.refuses("hr", couplet.RunOptions{}, "lacks privileges")
}
