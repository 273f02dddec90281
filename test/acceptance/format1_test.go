package acceptance_test

import (
	"testing"

	"github.com/couplet-db/couplet"
)

var formatOneDifferences = []string{
	"override 1 name: Annie, not Anne", "exclusion 2", "held 3", "exclusion 5", "local 99",
	"override 2 qty: 0, not 20", "exclusion 3", "override 1 name: ACME, not Acme",
}

func TestFormatOneOpensWhole(t *testing.T) {
	s := restored(t, 1)
	s.differs(formatOneDifferences...)
	s.expect("SELECT format FROM couplet.version", "1") // Reading changes nothing.

	s.scan(0) // The ledger has both files.
	s.expect("SELECT format > 1, (SELECT rate FROM couplet.controls), (SELECT count(*) FROM couplet.rejects) FROM couplet.version", "t|5000|1")
	s.expect("SELECT stream, count(*) FROM couplet.runs GROUP BY stream", "hr|3", "flow|2", "crm|1")
	s.expect("SELECT name, held FROM couplet.couple('hr')", "departments|0", "people|1") // The upgrade generated its functions.
	s.differs(formatOneDifferences...)

	s.run("crm")
	s.expect("TABLE customer", "1|ACME", "2|Borg", "3|after 20")
	s.arrive("3.csv", "2,21", "3,31", "4,41")
	s.scan(1)
	s.expect(stockRows, "1|11", "2|0", "4|41")
	s.sync("hr", orgHeader, "1,Anna,B", "2,Rob,A", "4,Dee,B", "5,Ed,B")
	s.expect("SELECT emp, name, code FROM person LEFT JOIN department d ON d.id = department_id", "1|Annie|B", "3|Cy|B", "4|Dee|B", "99|Local|NULL")
}

func TestFormatOneReleasesOnlyWhatIsPicked(t *testing.T) {
	s := restored(t, 1)
	s.release("hr.people", couplet.ReleaseOptions{Picks: []couplet.Pick{{Handle: couplet.Handle{"2"}, Exclusion: true}}})
	s.expect("SELECT emp, name FROM person", "1|Annie", "2|Bob", "3|Cy", "4|Di", "6|Flo", "99|Local")
}
