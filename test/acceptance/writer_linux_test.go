package acceptance_test

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/couplet-db/couplet"
)

// pausedWriter writes the head of a file and keeps it open. The function writes the rest and closes it.
func (s *site) pausedWriter(name, head, rest string) (finish func()) {
	s.t.Helper()
	s.justRan = ""
	f, err := os.Create(s.at(name))
	s.must(err)
	_, err = f.WriteString(head)
	s.must(err)
	s.must(os.Chtimes(f.Name(), time.Time{}, time.Now().Add(-time.Hour)))
	return func() {
		_, err := f.WriteString(rest)
		if err = errors.Join(err, f.Close()); err != nil {
			s.t.Error(err)
		}
	}
}

// writerPause is long enough for a run that does not wait to have read the file.
const writerPause = 1500 * time.Millisecond

func TestARunWaitsForTheWriterOfItsFile(t *testing.T) {
	s := setup(t, stockSchema, stream("in", "source: {file: stock.csv}", stockCouple))
	s.write("stock.csv", "sku,qty\n1,1\n2,2\n3,3\n")
	s.run("in")
	time.AfterFunc(writerPause, s.pausedWriter("stock.csv", "sku,qty\n1,1\n2,12", "3456\n3,3\n"))
	s.counts(s.run("in"), "updated 1")
	s.expect(stockRows, "1|1", "2|123456", "3|3")
}

func TestAScanWaitsForAWriter(t *testing.T) {
	s := stocked(t, "archive: done", stockUpsert)
	s.arrive("1.csv", "1,1")
	s.arrive("3.csv", "3,4")
	finish := s.pausedWriter("in/2.csv", "sku,qty\n2,12", "3456\n3,3\n")
	s.scan(3, couplet.RunOptions{OnEvent: func(e couplet.Event) {
		if e.Kind == "loaded" && e.Files[0] == "1.csv" {
			time.AfterFunc(writerPause, finish)
		}
	}})
	s.expect(stockRows, "1|1", "2|123456", "3|4")
	s.contains("done", "1.csv", "2.csv", "3.csv")
}

func TestAPlanWaitsForAWriter(t *testing.T) {
	s := stocked(t, "", stockUpsert)
	s.arrive("1.csv", "1,1")
	s.scan(1)
	time.AfterFunc(writerPause, s.pausedWriter("in/2.csv", "sku,qty\n2,12", "3456\n3,3\n"))
	s.must(s.call(func(ctx context.Context, c *couplet.Client) error {
		report, err := c.Plan(ctx, "flow", couplet.RunOptions{}, collect(new([]couplet.Change)))
		if err == nil {
			s.counts(report, "inserted 2")
		}
		return err
	}))
}

func TestAWatchReportsAWriterAndWaitsForIt(t *testing.T) {
	s := stocked(t, "archive: done", stockUpsert)
	finish := s.pausedWriter("in/1.csv", "sku,qty\n1,12", "3456\n")
	next := s.watching(time.Hour)
	s.mentions(next("stopped").Message, "1.csv is open for writing")
	s.contains("done")
	finish()
	next("loaded")
	s.expect(stockRows, "1|123456")
}
