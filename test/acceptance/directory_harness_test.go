package acceptance_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/couplet-db/couplet"
)

const (
	stockSchema = "CREATE TABLE stock (sku int PRIMARY KEY, qty int CHECK (qty >= 0));"
	stockCouple = "name: stock, target: stock, handle: [sku]"
	stockUpsert = "load: upsert, key: [sku]"
	stockRows   = "SELECT * FROM stock"
	// stockCommits lists the files of each transaction that loaded any.
	stockCommits = "SELECT refresh ->> 'source' FROM couplet.runs WHERE status = 'done'"
)

// flow spells the stream "flow", which reads the directory "in" and by default takes files to be complete at once.
func flow(source, settings string, couples ...string) string {
	if !strings.Contains(source, "settle") {
		source = joined("settle: 0s", source)
	}
	return stream("flow", "source: {directory: in, "+source+"}, "+settings, couples...)
}

func stocked(t *testing.T, source, settings string) *site {
	t.Helper()
	return flowing(t, stockSchema, flow(source, settings, stockCouple))
}

func flowing(t *testing.T, schema, stream string) *site {
	t.Helper()
	s := setup(t, schema, stream)
	s.must(os.Mkdir(s.at("in"), 0o700))
	return s
}

func (s *site) at(path string) string { return filepath.Join(s.Dir, path) }

// arrive renames a file of stock into the directory.
func (s *site) arrive(name string, rows ...string) {
	s.t.Helper()
	s.arriveAs(name, "sku,qty\n"+strings.Join(append(rows, ""), "\n"))
}

func (s *site) arriveAs(name, content string) {
	s.t.Helper()
	s.must(os.Rename(s.write("arriving", content), s.at("in/"+name)))
}

func (s *site) contains(dir string, want ...string) {
	s.t.Helper()
	entries, _ := os.ReadDir(s.at(dir))
	var got []string
	for _, entry := range entries {
		got = append(got, entry.Name())
	}
	s.equalInAnyOrder("files in "+dir, got, want)
}

// scan runs the stream, and checks how many files it loaded.
func (s *site) scan(files int, options ...couplet.RunOptions) *couplet.Report {
	s.t.Helper()
	report, err := s.try("flow", options...)
	s.must(err)
	s.equal("files loaded", report.Files, files)
	return report
}

// stops is scan for a run that fails.
func (s *site) stops(files int, facts ...string) {
	s.t.Helper()
	report, err := s.try("flow")
	if err == nil {
		s.t.Fatalf("no error; want one that mentions %q", facts)
	}
	s.mentions(err.Error(), facts...)
	s.equal("files loaded", report.Files, files)
}

// whileMerging calls act once, when a run has read its first file.
func whileMerging(act func()) couplet.RunOptions {
	acted := false
	return couplet.RunOptions{Progress: func(p couplet.Progress) {
		if p.Phase == "coupling" && !acted {
			acted = true
			act()
		}
	}}
}

// watching starts a watcher that lasts until the test ends. The function waits for its next event of a kind.
func (s *site) watching(every time.Duration) func(kind string) couplet.Event {
	ctx, cancel := context.WithCancel(context.Background())
	events, ended := make(chan couplet.Event, 1000), make(chan error, 1)
	go func() {
		defer close(events)
		ended <- s.call(func(_ context.Context, c *couplet.Client) error {
			return c.Watch(ctx, "flow", couplet.WatchOptions{Every: every, OnEvent: func(e couplet.Event) { events <- e }})
		})
	}()
	s.t.Cleanup(func() {
		cancel()
		s.must(<-ended)
	})
	return func(kind string) couplet.Event {
		s.t.Helper()
		defer time.AfterFunc(30*time.Second, cancel).Stop()
		var passed []couplet.Event
		for e := range events {
			if e.Kind == kind {
				return e
			}
			passed = append(passed, e)
		}
		s.t.Fatalf("no event %q, only %+v", kind, passed)
		return couplet.Event{}
	}
}
