package acceptance_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/testdb/pgtest"
	"github.com/couplet-db/couplet/internal/testdb/testsite"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// site is one installation, and what the checks remember of it.
type site struct {
	*testsite.Site
	t *testing.T
	// url and options are those with which Couplet is next opened.
	url     string
	options couplet.Options
	// role is Couplet's on a managed site.
	role string
	// justRan names the stream whose whole run is the last thing that happened, if any.
	justRan string
	appends bool
}

// setup is newSite for a parallel test.
func setup(t *testing.T, schema string, streams ...string) *site {
	t.Helper()
	t.Parallel()
	return newSite(t, schema, streams...)
}

// newSite creates the schema and the configuration. A test that ends on a successful run is then checked with idle.
func newSite(t *testing.T, schema string, streams ...string) *site {
	t.Helper()
	s := newSiteIn(t, pgtest.New(t), "", streams...)
	if managedService {
		s.manage()
	}
	s.Exec(schema)
	return s
}

// newSiteIn is newSite for a given database, to which Couplet connects as the superuser.
func newSiteIn(t *testing.T, db *pgtest.DB, schema string, streams ...string) *site {
	t.Helper()
	s := &site{Site: testsite.NewIn(t, db), t: t}
	s.url = s.URL
	t.Cleanup(func() {
		if s.justRan != "" && !t.Failed() {
			s.idle(s.justRan)
		}
	})
	s.Exec(schema)
	s.configure(streams...)
	return s
}

var (
	fed    = testsite.FileStream
	stream = testsite.Stream
	joined = testsite.Join
)

func (s *site) configure(streams ...string) {
	s.t.Helper()
	s.justRan, s.appends = "", strings.Contains(strings.Join(streams, ""), "load: append")
	s.Configure(streams...)
}

func (s *site) write(name, content string) string {
	s.t.Helper()
	s.justRan = ""
	return s.Write(name, content)
}

func (s *site) deliver(stream string, lines ...string) {
	s.t.Helper()
	s.justRan = ""
	s.Deliver(stream, lines...)
}

// Exec is what an application or a DBA does between runs.
func (s *site) Exec(sql string, args ...any) {
	s.t.Helper()
	s.justRan = ""
	s.DB.Exec(sql, args...)
}

// call opens Couplet afresh, as each command does.
func (s *site) call(use func(context.Context, *couplet.Client) error) error {
	client, err := s.Open(s.url, s.options)
	if err != nil {
		return err
	}
	defer client.Close()
	return use(context.Background(), client)
}

// try runs a stream, with at most one set of options. It may be called from any goroutine.
func (s *site) try(stream string, options ...couplet.RunOptions) (report *couplet.Report, err error) {
	err = s.call(func(ctx context.Context, c *couplet.Client) (err error) {
		report, err = c.Run(ctx, stream, only(options))
		return err
	})
	return report, err
}

// run is try for a run that must succeed.
func (s *site) run(stream string, options ...couplet.RunOptions) *couplet.Report {
	s.t.Helper()
	s.justRan = ""
	report, err := s.try(stream, options...)
	s.must(err)
	if o := only(options); !o.RefreshOnly && !o.CoupleOnly && o.Couples == nil && o.File == "" {
		s.justRan = stream
	}
	return report
}

// sync delivers and runs.
func (s *site) sync(stream string, lines ...string) *couplet.Report {
	s.t.Helper()
	s.deliver(stream, lines...)
	return s.run(stream)
}

// plan returns what a run would do, having checked that it did none of it.
func (s *site) plan(stream string, options ...couplet.RunOptions) (report *couplet.Report, changes []couplet.Change) {
	s.t.Helper()
	s.must(s.harmless(func(ctx context.Context, c *couplet.Client) (err error) {
		report, err = c.Plan(ctx, stream, only(options), collect(&changes))
		return err
	}))
	return report, changes
}

func (s *site) overrides(selection couplet.Selection) (differences []couplet.Difference) {
	s.t.Helper()
	s.must(s.call(func(ctx context.Context, c *couplet.Client) error {
		return c.Overrides(ctx, selection, collect(&differences))
	}))
	return differences
}

// release hands back rows of the couple named STREAM.COUPLE.
func (s *site) release(name string, options couplet.ReleaseOptions) (report *couplet.Report) {
	s.t.Helper()
	options.Stream, options.Couple, _ = strings.Cut(name, ".")
	s.must(s.call(func(ctx context.Context, c *couplet.Client) (err error) {
		report, err = c.Release(ctx, options)
		return err
	}))
	return report
}

func (s *site) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("unexpected error: %v", err)
	}
}

func only(options []couplet.RunOptions) couplet.RunOptions {
	if len(options) == 0 {
		return couplet.RunOptions{}
	}
	return options[0]
}

func collect[T any](into *[]T) func(T) error {
	return func(item T) error {
		*into = append(*into, item)
		return nil
	}
}

// numbered returns a header, and a line for each number from first to last, which stands for each # in the pattern.
func numbered(header, pattern string, first, last int) []string {
	lines := []string{header}
	for n := first; n <= last; n++ {
		lines = append(lines, strings.ReplaceAll(pattern, "#", fmt.Sprint(n)))
	}
	return lines
}
