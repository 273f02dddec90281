package acceptance_test

import (
	"os"
	"testing"
)

func TestABadFileStopsTheStream(t *testing.T) {
	s := stocked(t, "archive: done", "load: append, protocol: bulk")
	s.arrive("1.csv", "1,10")
	s.arrive("2.csv", "2,20")
	s.arrive("3.csv", "3,30", "4,many")
	s.arrive("4.csv", "5,50")
	s.stops(2, "3.csv line 3", "many")
	s.expect(stockRows, "1|10", "2|20")
	s.contains("in", "3.csv", "4.csv")
	s.expect("SELECT status FROM couplet.runs", "done", "failed")
}

func TestBadFilesAreSetAside(t *testing.T) {
	s := stocked(t, "failed: bad", "load: append, protocol: bulk")
	s.arrive("1.csv", "1,10")
	s.arrive("2.csv", "2,many")
	s.arrive("3.csv", "3,-1")
	s.arriveAs("4.csv", "sku,other\n4,40\n")
	s.arriveAs("5.csv", "sku,qty\n5,\"50\n")
	s.arrive("6.csv", "6,60", "6,61")
	s.arrive("7.csv", "7,70")
	s.equal("failed", s.scan(2).FailedFiles, []string{"2.csv", "3.csv", "4.csv", "5.csv", "6.csv"})
	s.expect(stockRows, "1|10", "7|70")
	s.contains("in", "1.csv", "7.csv")
	reason, err := os.ReadFile(s.at("bad/2.csv.error"))
	s.must(err)
	s.mentions(string(reason), "2.csv line 2", "many")
}

func TestAFailedCommitIsTracedToItsFile(t *testing.T) {
	s := flowing(t, "CREATE TABLE known (sku int PRIMARY KEY); INSERT INTO known VALUES (1), (3);"+
		"CREATE TABLE own (sku int REFERENCES known DEFERRABLE INITIALLY DEFERRED, qty int)",
		flow("failed: bad", "table: own, load: append, protocol: bulk"))
	for _, sku := range []string{"1", "2", "3"} {
		s.arrive(sku+".csv", sku+",0")
	}
	s.equal("failed", s.scan(2).FailedFiles, []string{"2.csv"})
	s.expect("SELECT sku FROM own", "1", "3")
}

func TestOnlyBadDataCondemnsAFile(t *testing.T) {
	for fact, couple := range map[string]string{
		"max_insert": stockCouple + ", max_insert: 1",
		"nowhere":    "name: lost, target: nowhere, handle: [sku]",
		"qtty":       stockCouple + ", columns: {sku: sku, qty: qtty}",
	} {
		t.Run(fact, func(t *testing.T) {
			s := flowing(t, stockSchema, flow("failed: bad", "load: append", couple))
			s.arrive("1.csv", "1,10", "2,20")
			s.stops(0, fact)
			s.contains("in", "1.csv")
		})
	}
}

func TestALostConnectionCondemnsNoFile(t *testing.T) {
	s := stocked(t, "failed: bad", "load: append")
	s.arrive("1.csv", "1,10")
	s.scan(1, whileMerging(func() {
		s.Exec("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'couplet'")
	}))
	s.expect(stockRows, "1|10")
	s.contains("bad")
}

func TestRejectedRowsNameTheirOwnFile(t *testing.T) {
	s := stocked(t, "", "load: append, protocol: bulk, max_rejects: 1")
	s.arrive("1.csv", "1,10", "2,many")
	s.arrive("2.csv", "3,some", "4,40")
	s.scan(2)
	s.expect("SELECT source, line FROM couplet.rejected_rows", "1.csv|3", "2.csv|2")
}
