package acceptance_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/testdb/seed"
)

const numberedStock = "CREATE TABLE stock (id serial, sku int PRIMARY KEY, qty int CHECK (qty >= 0));"

// merges scans, and counts how often the couples ran.
func (s *site) merges(files int) (report *couplet.Report, merges int) {
	s.t.Helper()
	report = s.scan(files, couplet.RunOptions{Progress: func(p couplet.Progress) {
		if p.Phase == "coupling" {
			merges++
		}
	}})
	return report, merges
}

func TestFilesMergedTogetherEndAsOneByOne(t *testing.T) {
	for n := range uint64(3) {
		t.Run(fmt.Sprint("flow ", n), func(t *testing.T) {
			t.Parallel()
			var ends [2][]any
			t.Run("protocols", func(t *testing.T) {
				t.Run("stream", func(t *testing.T) { ends[0] = randomFlow(t, n, "stream", 30) })
				t.Run("bulk", func(t *testing.T) { ends[1] = randomFlow(t, n, "bulk", 15) })
			})
			if diff := cmp.Diff(ends[0], ends[1]); diff != "" {
				t.Errorf("-stream +bulk:\n%s", diff)
			}
		})
	}
}

// randomFlow loads files whose keys often repeat, with local edits part of the way, and returns all that can be seen of the end.
func randomFlow(t *testing.T, number uint64, protocol string, maxMerges int) []any {
	t.Helper()
	s := flowing(t, numberedStock, flow("", stockUpsert+", protocol: "+protocol, stockCouple))
	draws := seed.Rand(t, number)
	deliver := func(first, end int) {
		for n := first; n < end; n++ {
			rows := make([]string, draws.IntN(8))
			for i := range rows {
				rows[i] = fmt.Sprint(draws.IntN(20+2*n), ",", draws.IntN(4))
			}
			s.arrive(fmt.Sprintf("%02d.csv", n), rows...)
		}
	}
	deliver(0, 10)
	s.scan(10)
	s.Exec("UPDATE stock SET qty = 3 WHERE sku % 3 = 0; DELETE FROM stock WHERE sku % 7 = 1")
	deliver(10, 40)
	report, merges := s.merges(30)
	if merges > maxMerges {
		t.Errorf("30 files took %d merges", merges)
	}
	return []any{
		report.Refresh, report.Couples, s.Rows("SELECT * FROM stock ORDER BY id"),
		s.Rows("SELECT * FROM couplet.overrides('flow')"), s.Rows("SELECT sku, qty FROM couplet_data.flow ORDER BY sku"),
	}
}

func TestAKeySpelledTwoWaysKeepsItsVersions(t *testing.T) {
	s := stocked(t, "", stockUpsert+", protocol: bulk")
	s.arrive("0.csv", "1,0")
	s.scan(1)
	s.Exec("UPDATE stock SET qty = 5")
	s.arrive("1.csv", "2,0")
	s.arrive("2.csv", "01,5")
	s.arrive("3.csv", "1,6")
	s.scan(3)
	s.expect(stockRows, "1|6", "2|0")
}

func TestABadVersionIsNotHiddenByALaterOne(t *testing.T) {
	s := stocked(t, "", stockUpsert+", protocol: bulk")
	s.backlog(1, 3)
	s.arrive("004.csv", "4,0", "2,-1")
	s.arrive("005.csv", "2,7")
	report, err := s.try("flow")
	s.mentions(fmt.Sprint(err), "004.csv line 3")
	s.equal("files", report.Files, 3)
	s.expect(stockRows, "1|0", "2|0", "3|0")
}

func TestRowsThatBearOnEachOtherAreMergedFileByFile(t *testing.T) {
	s := flowing(t, stockSchema+"CREATE UNIQUE INDEX ON stock (qty)", flow("", stockUpsert+", protocol: bulk", stockCouple))
	s.arrive("1.csv", "1,1", "2,2")
	s.arrive("2.csv", "1,3")
	s.arrive("3.csv", "2,1")
	s.arrive("4.csv", "1,2")
	_, merges := s.merges(4)
	s.equal("merges", merges, 4)
	s.expect(stockRows, "1|2", "2|1")
}
