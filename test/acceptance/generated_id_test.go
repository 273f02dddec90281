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

func TestFirstRunWithNoRowsCounts(t *testing.T) {
	s := setup(t, customerTables, fed("crm", "load: upsert, key: [k]", customers))
	s.sync("crm", "k,name")
	s.Exec(`INSERT INTO customer (name) VALUES ('Local')`)
	s.counts(s.sync("crm", "k,name", "1,Acme"), "waiting 1")
}

func TestNoOtherCoupleWritesIntoACollision(t *testing.T) {
	t.Parallel()
	for _, more := range []string{"insert: false", "insert: false, adopt: upstream", ""} {
		t.Run(more, func(t *testing.T) {
			s := withLocalCustomer(t, "", fed("bank", "", joined(customers, more)))
			s.Exec(`ALTER TABLE customer ADD credit int`)
			s.sync("crm", "k,name", "1,Acme", "2,Borg", "3,Cyber")
			s.counts(s.sync("bank", "k,credit", "1,10", "3,30"), "updated 1, adopted 1, waiting 1")
			s.counts(s.run("crm"), "waiting 1")

			s.Exec(`UPDATE customer SET k = 100 WHERE k = 3`)
			s.run("crm")
			s.run("bank")
			s.expect(`TABLE customer`, "1|Acme|10", "2|Borg|NULL", "3|Cyber|30", "100|Local|NULL")
		})
	}
}

func TestCoupleThatOnlyFillsPassesOverALocalRowsGeneratedID(t *testing.T) {
	s := withLocalCustomer(t, "", fed("bank", "", customers+", insert: false"))
	s.Exec(`ALTER TABLE customer ADD credit int`)
	s.counts(s.sync("bank", "k,credit", "3,"), "waiting 1")
	s.counts(s.sync("crm", "k,name", "1,Acme", "2,Borg", "3,Cyber"), "waiting 1")
}

func TestChildIsNotAttachedToALocalRowWithAGeneratedID(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ change, parent, child string }{
		"foreign key":   {child: "handle: [n], columns: {k: k}"},
		"lookup":        {child: "handle: [n], columns: {by_lookup: {lookup: customer, by: [k]}}"},
		"in the handle": {change: `INSERT INTO invoice VALUES (7, 3)`, child: "handle: [k], columns: {n: n}"},
		"soft-deleted":  {change: `UPDATE customer SET deleted = true WHERE k = 3`, parent: "target_where: NOT deleted", child: "handle: [n], columns: {k: k}"},
		"referenced_by": {change: `ALTER TABLE invoice DROP CONSTRAINT invoice_k_fkey`, parent: "referenced_by: [invoice.k]", child: "handle: [n], columns: {k: k}"},
	} {
		t.Run(name, func(t *testing.T) {
			s := setup(t, customerTables+`; ALTER TABLE customer ADD deleted bool DEFAULT false`,
				fed("crm", "", joined(customers, c.parent)), fed("billing", "", "name: invoices, target: invoice, "+c.child))
			s.sync("crm", "k,name", "1,Acme", "2,Borg")
			s.Exec(`INSERT INTO customer (name) VALUES ('Local');` + c.change)
			s.counts(s.sync("billing", "n,k", "1,1", "2,3"), "inserted 1, waiting 1")
			s.counts(s.sync("crm", "k,name", "1,Acme", "2,Borg", "3,Cyber"), "waiting 1")
			s.counts(s.run("billing"), "waiting 1")

			s.Exec(`DELETE FROM invoice WHERE n = 7; UPDATE customer SET k = 100 WHERE k = 3`)
			s.counts(s.run("crm"), "inserted 1")
			s.counts(s.run("billing"), "inserted 1")
		})
	}
}

func TestParentInTheSameTableMustBeUpstreams(t *testing.T) {
	s := setup(t, `CREATE TABLE customer (k serial PRIMARY KEY, name text, owner int REFERENCES customer); INSERT INTO customer (name) VALUES ('Acme')`,
		fed("crm", "", customers))
	s.counts(s.sync("crm", "k,name,owner", "1,Acme,", "2,Borg,1"), "inserted 1, adopted 1")
	s.Exec(`INSERT INTO customer (name) VALUES ('Local')`)
	s.counts(s.sync("crm", "k,name,owner", "1,Acme,", "2,Borg Ltd,1", "4,Dyn,2", "5,Eon,3", "6,Fab,5"), "inserted 1, updated 1, waiting 2")
}

func TestLocalParentServesWhereUpstreamGivesNoIDs(t *testing.T) {
	s := setup(t, customerTables+`; INSERT INTO customer (name) VALUES ('Local')`,
		fed("crm", "", "name: customers, target: customer, handle: [name]"), fed("billing", "", "name: invoices, target: invoice, handle: [n]"))
	s.sync("crm", "name", "Acme")
	s.counts(s.sync("billing", "n,k", "1,1"), "inserted 1")
}
