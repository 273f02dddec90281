package acceptance_test

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/couplet-db/couplet"
)

func (s *site) backlog(first, last int) {
	s.t.Helper()
	for n := first; n <= last; n++ {
		s.arrive(fmt.Sprintf("%03d.csv", n), fmt.Sprint(n, ",0"))
	}
}

func TestProtocolsEndAlike(t *testing.T) {
	for _, load := range []string{stockUpsert, "load: snapshot"} {
		for _, protocol := range []string{"stream", "bulk", "auto"} {
			t.Run(load+" "+protocol, func(t *testing.T) {
				s := stocked(t, "", load+", protocol: "+protocol)
				s.arrive("00.csv", "1,0", "2,0", "3,0")
				s.scan(1)
				s.Exec("UPDATE stock SET qty = CASE sku WHEN 1 THEN 5 ELSE 99 END; DELETE FROM stock WHERE sku = 3")
				for n := 1; n <= 12; n++ {
					s.arrive(fmt.Sprintf("%02d.csv", n), fmt.Sprint("1,", n), fmt.Sprint("2,", n), fmt.Sprint("3,", n))
				}
				s.scan(12)
				s.expect(stockRows, "1|12", "2|99")
				s.equal("transactions", len(s.Rows(stockCommits)), map[string]int{"stream": 13, "bulk": 2, "auto": 2}[protocol])
			})
		}
	}
}

func TestStreamingAddsNothingToTheCatalog(t *testing.T) {
	s := stocked(t, "", stockUpsert+", protocol: stream")
	s.backlog(1, 12)
	var versions []string
	s.scan(12, couplet.RunOptions{OnEvent: func(couplet.Event) {
		versions = append(versions, s.Value(`SELECT max(xmin::text::bigint)
			FROM (SELECT xmin FROM pg_class UNION ALL SELECT xmin FROM pg_attribute UNION ALL SELECT xmin FROM pg_proc) c`))
	}})
	s.equal("the catalog's newest row", versions[11], versions[3])
}

func TestLoadSlots(t *testing.T) {
	s := stocked(t, "", "load: append, load_slots: 1")
	s.backlog(0, 0)
	s.scan(1)
	s.Exec("BEGIN; SELECT couplet.take_load_slot(1)")
	s.backlog(1, 12)
	s.scan(12)
	s.equal("transactions of auto with no slot", len(s.Rows(stockCommits)), 13)

	s.configure(flow("", "load: append, load_slots: 1, protocol: bulk", stockCouple))
	s.backlog(13, 15)
	next := s.watching(time.Hour)
	s.mentions(next("protocol").Message, "waiting for a load slot")
	s.expect("SELECT count(*) FROM stock", "13")
	s.Exec("COMMIT")
	s.equal("files", next("loaded").Report.Files, 3)
}

func TestAutoFollowsTheBacklog(t *testing.T) {
	s := stocked(t, "", "load: append")
	s.backlog(1, 12)
	next := s.watching(time.Hour)
	s.equal("switch", next("protocol").Message, "bulk: 12 files are waiting")
	s.equal("files", next("loaded").Report.Files, 12)
	s.backlog(13, 13) // Only a notification can wake the watcher.
	s.equal("switch", next("protocol").Message, "stream: the backlog is cleared")
	s.equal("files", next("loaded").Files, []string{"013.csv"})
}

func TestWatchResumesAfterABadFile(t *testing.T) {
	s := stocked(t, "", "load: append")
	s.arrive("1.csv", "1,many")
	s.arrive("2.csv", "2,some")
	s.arrive("3.csv", "3,30")
	next := s.watching(10 * time.Millisecond)
	s.equal("stopped at", next("stopped").Files, []string{"1.csv"})
	s.arrive("1.csv", "1,10")
	next("resumed")
	s.equal("stopped at", next("stopped").Files, []string{"2.csv"})
	s.must(os.Remove(s.at("in/2.csv")))
	next("loaded")
	s.expect(stockRows, "1|10", "3|30")
	s.expect("SELECT count(*) FROM couplet.runs WHERE status = 'failed'", "2")

	s.Exec("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'couplet'")
	s.arrive("4.csv", "4,40")
	s.equal("files", next("loaded").Files, []string{"4.csv"})
}

func TestSteeringAWatcher(t *testing.T) {
	s := stocked(t, "", "load: append, protocol: stream")
	tune := func(opts couplet.TuneOptions) {
		s.must(s.call(func(ctx context.Context, c *couplet.Client) error { return c.Tune(ctx, "flow", opts) }))
	}
	s.must(s.call(func(ctx context.Context, c *couplet.Client) error { return c.Pause(ctx, "flow") }))
	tune(couplet.TuneOptions{Protocol: "bulk"})
	s.backlog(1, 3)
	next := s.watching(10 * time.Millisecond)
	next("paused")
	s.expect(stockRows)
	s.must(s.call(func(ctx context.Context, c *couplet.Client) error {
		status, err := c.Status(ctx)
		s.must(err)
		s.equal("status", []any{status[0].Paused, status[0].Protocol}, []any{true, "bulk"})
		return c.Resume(ctx, "flow")
	}))
	s.equal("switch", next("protocol").Message, "bulk: set by couplet tune")
	s.equal("files", next("loaded").Report.Files, 3)

	tune(couplet.TuneOptions{Reset: true, Rate: new(10)})
	s.backlog(4, 5)
	first, second := next("loaded").Report, next("loaded").Report
	if gap := second.Finished.Sub(first.Started); gap < time.Second/10 {
		t.Errorf("at 10 rows a second, two rows took %v", gap)
	}
}

func TestWatchKeepsToItsHours(t *testing.T) {
	s := stocked(t, "", "load: append")
	s.backlog(1, 1)
	s.must(s.harmless(func(ctx context.Context, c *couplet.Client) error {
		return c.Watch(ctx, "flow", couplet.WatchOptions{From: time.Now().Add(time.Hour), Until: time.Now().Add(50 * time.Millisecond)})
	}))
}

func TestPauseDoesNotWaitForTheBatchInHand(t *testing.T) {
	s := stocked(t, "", "load: append, protocol: stream")
	s.backlog(1, 2)
	report := s.scan(1, whileMerging(func() {
		s.must(s.call(func(ctx context.Context, c *couplet.Client) error { return c.Pause(ctx, "flow") }))
	}))
	s.mentions(fmt.Sprint(report.Notices), "paused")
}

func TestAWatcherSeesWhatChangesBetweenFiles(t *testing.T) {
	s := flowing(t, "CREATE TABLE stock (sku int PRIMARY KEY, qty int, at timestamptz)",
		flow("", "load: append, protocol: stream, timezone: Asia/Tokyo", stockCouple))
	next, sku := s.watching(time.Hour), 0
	feed := func(qty string) {
		for range 3 {
			sku++
			s.arriveAs(fmt.Sprintf("%02d.csv", sku), fmt.Sprintf("sku,qty,at\n%d,%s,2020-01-01 09:00\n", sku, qty))
			next("loaded")
		}
	}
	feed("1")
	s.run("flow", couplet.RunOptions{File: s.write("other.csv", "sku,qty,at\n99,1,2020-01-01 09:00\n")})
	feed("1")
	s.Exec("ALTER TABLE stock ALTER qty TYPE numeric")
	feed("1.5")
	s.expect("SELECT qty, at = '2020-01-01 00:00Z', count(*) FROM stock GROUP BY 1, 2", "1|t|7", "1.5|t|3")
	s.expect("SELECT count(DISTINCT _couplet_row) FROM couplet_data.flow", "10")
	s.arriveAs("99.csv", "sku,qty,at\n98,many,\n")
	s.mentions(next("stopped").Message, "99.csv line 2")
}
