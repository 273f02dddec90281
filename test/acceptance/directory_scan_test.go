package acceptance_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/couplet-db/couplet"
)

func TestScanLoadsWhatItFoundOnce(t *testing.T) {
	s := stocked(t, "", "load: append")
	s.scan(0)
	s.arrive("1.csv", "1,10")
	s.arrive("2.csv")
	s.arriveAs("3.jsonl", `{"qty": 30, "sku": 3}`)
	s.arrive(".4.csv", "4,40")
	s.arrive("5.csv.tmp", "5,50")
	s.counts(s.scan(3, whileMerging(func() { s.arrive("6.csv", "6,60") })), "inserted 2")
	s.scan(1)
	s.scan(0)
	s.expect(stockRows, "1|10", "3|30", "6|60")
	s.expect(stockCommits, "1.csv", "2.csv", "3.jsonl", "6.csv")

	// A file that was read again would not match this hash.
	s.Exec("UPDATE couplet.ledger SET hash = ''")
	s.scan(0)
}

func TestScanBeginsWithAQuietPeriod(t *testing.T) {
	for _, load := range []string{"load: append", stockUpsert} {
		t.Run(load, func(t *testing.T) {
			s := stocked(t, "", load+", protocol: bulk")
			s.arrive("1.csv")
			s.arrive("2.csv", "1,10")
			s.arriveAs("3.csv", "")
			s.stops(2, "3.csv is empty")
			s.expect(stockRows, "1|10")
		})
	}
}

func TestScanOrdersBeforeItBatches(t *testing.T) {
	s := stocked(t, "order: mtime", stockUpsert+", protocol: bulk, batch_files: 2")
	for i, name := range []string{"a", "b", "c"} {
		s.arrive(name, "1,"+strings.Repeat("1", i+1))
		s.must(os.Chtimes(s.at("in/"+name), time.Time{}, time.Now().Add(-time.Duration(i)*time.Hour)))
	}
	s.scan(3)
	s.expect(stockRows, "1|1")
	s.expect(stockCommits, "c ... b", "a")
}

func TestScanGivesTheOriginOfRows(t *testing.T) {
	for load, want := range map[string][]string{"append": {"1|a.csv|2", "2|b.csv|2", "3|b.csv|3"}, "snapshot": {"1|b.csv|2", "3|b.csv|3"}} {
		t.Run(load, func(t *testing.T) {
			s := flowing(t, "CREATE TABLE seen (sku int PRIMARY KEY, file text, line int)",
				flow("", "protocol: bulk, load: "+load, "name: seen, target: seen, handle: [sku], columns: {sku: sku, file: source_file, line: source_line}"))
			s.arrive("a.csv", "1,0")
			s.arrive("b.csv", want[len(want)-2][:1]+",0", "3,0")
			s.scan(2)
			s.expect("SELECT * FROM seen", want...)
		})
	}
}

func TestScanWaitsForMarkersAndSettling(t *testing.T) {
	s := stocked(t, "done_marker: .ok, archive: done, settle: 50ms", "load: append")
	s.arrive("1.csv", "1,10")
	s.arrive("2.csv", "2,20")
	s.write("in/2.csv.ok", "")
	s.mentions(strings.Join(s.scan(0).Notices, "\n"), "no 1.csv.ok")
	s.write("in/1.csv.ok", "")
	s.scan(2)
	s.contains("in")
	s.contains("done", "1.csv", "2.csv")
}

func TestScanNeverCommitsAFileThatChanged(t *testing.T) {
	s := stocked(t, "failed: bad", "load: append, protocol: bulk")
	s.arrive("1.csv", "1,10")
	s.arrive("2.csv", "2,20")
	s.arrive("3.csv", "3,30")
	report := s.scan(0, whileMerging(func() { s.arrive("1.csv", "1,11") }))
	s.mentions(strings.Join(report.Notices, "\n"), "1.csv is still being written")
	s.expect(stockRows)
	s.scan(2, whileMerging(func() { s.must(os.Remove(s.at("in/2.csv"))) }))
	s.expect(stockRows, "1|11", "3|30")
	s.contains("bad")
}

func TestLedgerGoesByNameAndContent(t *testing.T) {
	s := stocked(t, "archive: old/done", "load: snapshot")
	for _, step := range []struct {
		row   string
		files int
	}{{"1,10", 1}, {"1,10", 0}, {"1,20", 1}, {"1,10", 1}} {
		s.arrive("a.csv", step.row)
		s.scan(step.files)
		s.expect("SELECT sku || ',' || qty FROM stock", step.row)
		s.contains("in")
	}
	archived, err := os.ReadDir(s.at("old/done"))
	s.must(err)
	s.equal("files archived", len(archived), 4)
}

func TestOnlyTheMoveIsRepeated(t *testing.T) {
	s := stocked(t, "archive: done", "load: append")
	s.arrive("a.csv", "1,10")
	s.write("done", "in the way")
	s.stops(1, "cannot move a.csv")
	s.must(os.Remove(s.at("done")))
	s.scan(0)
	s.contains("done", "a.csv")
	s.expect("SELECT count(*) FROM couplet_data.flow", "1")
}

func TestANamedFileIgnoresTheLedger(t *testing.T) {
	s := flowing(t, "", flow("", "load: append"))
	s.arrive("a.csv", "1,10")
	named := couplet.RunOptions{File: s.at("in/a.csv")}
	s.scan(1, named)
	s.scan(0)
	s.scan(1, named)
	s.run("flow", couplet.RunOptions{File: s.write("elsewhere.csv", "sku,qty\n2,20\n")})
	s.arrive("b.csv", "3,30")
	s.scan(0, couplet.RunOptions{CoupleOnly: true})
	s.expect("SELECT sku FROM couplet_data.flow", "1", "1", "2")
}

func TestRetainKeepsTheLedgerOfFilesThatStay(t *testing.T) {
	s := stocked(t, "", "load: append, retain: 1h")
	s.arrive("1.csv", "1,10")
	s.arrive("2\xff.csv", "2,20")
	s.scan(2)
	s.must(os.Remove(s.at("in/1.csv")))
	s.Exec("UPDATE couplet.ledger SET seen_at = now() - interval '2h'; UPDATE couplet.runs SET finished_at = now() - interval '2h'")
	s.arrive("3.csv", "3,30")
	s.scan(1)
	s.scan(0)
	s.expect("SELECT name FROM couplet.ledger", `/"2\xff.csv"`, "3.csv")
	s.expect(stockCommits, "3.csv")
}

func TestLookingAtADirectoryChangesNothing(t *testing.T) {
	s := stocked(t, "archive: done", stockUpsert)
	severities := func() (found []string) {
		s.must(s.harmless(func(ctx context.Context, c *couplet.Client) error {
			findings, err := c.Check(ctx)
			for _, f := range findings {
				found = append(found, f.Severity)
			}
			return err
		}))
		return found
	}
	s.equal("findings with no file", severities(), []string{"warning"})
	s.arrive("1.csv", "1,10")
	s.arrive("2.csv", "1,11", "2,20")
	s.equal("findings", severities(), []string{})
	report, changes := s.plan("flow")
	s.counts(report, "inserted 2, updated 1")
	s.equal("changes", len(changes), 3)
	s.must(s.harmless(func(ctx context.Context, c *couplet.Client) error {
		columns, err := c.Discover(ctx, "flow", couplet.DiscoverOptions{})
		s.equal("columns", len(columns), 2)
		return err
	}))
	s.contains("in", "1.csv", "2.csv")
	s.contains(".", "couplet.yaml", "in")
	s.write("done", "in the way")
	s.equal("findings with no archive", severities(), []string{"error"})
}
