package acceptance_test

import (
	"fmt"
	"regexp"
	"testing"
)

const (
	customerTables = `CREATE TABLE customer (k serial PRIMARY KEY, name text);
		CREATE TABLE invoice (n int PRIMARY KEY, k int REFERENCES customer, by_lookup int REFERENCES customer)`
	customers = "name: customers, target: customer, handle: [k]"
)

// withLocalCustomer is a site where the application has drawn the id 3 after the first run.
func withLocalCustomer(t *testing.T, more string, streams ...string) *site {
	t.Helper()
	s := setup(t, customerTables, append([]string{fed("crm", "", joined(customers, more))}, streams...)...)
	s.sync("crm", "k,name", "1,Acme", "2,Borg")
	s.Exec(`INSERT INTO customer (name) VALUES ('Local')`)
	return s
}

func TestRowWithALocalRowsGeneratedIDWaitsWithItsChildren(t *testing.T) {
	t.Parallel()
	for name, column := range map[string]string{"foreign key": "k: k", "lookup": "by_lookup: {lookup: customer, by: [k]}"} {
		t.Run(name, func(t *testing.T) {
			s := withLocalCustomer(t, "", fed("billing", "", "name: invoices, target: invoice, handle: [n], columns: {"+column+"}"))
			s.counts(s.sync("crm", "k,name", "1,Acme", "2,Borg", "3,Cyber"), "waiting 1")
			s.idle("crm")
			s.counts(s.sync("billing", "n,k", "1,1", "2,3"), "inserted 1, waiting 1")
			s.expect(`SELECT name FROM customer WHERE k = 3`, "Local")

			s.Exec(`UPDATE customer SET k = 100 WHERE k = 3`)
			s.counts(s.run("crm"), "inserted 1")
			s.counts(s.run("billing"), "inserted 1")
		})
	}
}

func TestCollidingRowThatLeavesUpstreamIsForgotten(t *testing.T) {
	s := withLocalCustomer(t, "")
	s.sync("crm", "k,name", "1,Acme", "2,Borg", "3,Cyber")
	s.counts(s.sync("crm", "k,name", "1,Acme", "2,Borg"), "")
	s.differs("local 3")
}

func TestRowWithAGeneratedIDIsAdoptedIfItAgrees(t *testing.T) {
	s := withLocalCustomer(t, "")
	s.counts(s.sync("crm", "k,name", "1,Acme", "2,Borg", "3,Local"), "adopted 1")
}

func TestRowWithAGeneratedIDIsAdoptedOnRequest(t *testing.T) {
	s := withLocalCustomer(t, "adopt: local")
	s.counts(s.sync("crm", "k,name", "1,Acme", "2,Borg", "3,Cyber"), "adopted 1, overridden 1")
}

func TestCheckGivesTheSQLThatMovesASequence(t *testing.T) {
	s := withLocalCustomer(t, "")
	remedy := regexp.MustCompile(`SELECT setval\(.*?\);`)
	s.Exec(remedy.FindString(fmt.Sprint(s.check())))
	s.expect(`INSERT INTO customer (name) VALUES ('Next') RETURNING k`, "1000000001")
	s.equal("warning", remedy.FindString(fmt.Sprint(s.check())), "")
}
