package acceptance_test

import (
	"context"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

func (s *site) history(stream string, limit int) (runs []couplet.Report) {
	s.t.Helper()
	s.must(s.harmless(func(ctx context.Context, c *couplet.Client) (err error) {
		runs, err = c.Runs(ctx, couplet.RunQuery{Streams: strings.Fields(stream), Limit: limit})
		return err
	}))
	return runs
}

func (s *site) status() (streams []couplet.StreamStatus) {
	s.t.Helper()
	s.must(s.harmless(func(ctx context.Context, c *couplet.Client) (err error) {
		streams, err = c.Status(ctx)
		return err
	}))
	return streams
}

func TestHistoryHasSuccessesAndFailuresNewestFirst(t *testing.T) {
	s := setup(t, personTable, fed("hr", `version: "2027-1"`, people("")), fed("log", ""))
	done := s.sync("hr", hrHeader, ann, bob)
	s.plan("hr")
	s.deliver("hr", hrHeader, "x,Ann,Oslo")
	s.fails("hr")
	s.sync("log", "v", "a")

	runs := s.history("hr", 10)
	s.equal("runs of hr", len(runs), 2)
	s.equal("failure", []string{runs[0].Status, runs[0].Version}, []string{couplet.Failed, "2027-1"})
	s.mentions(runs[0].Error, "hr.csv", "line 2")
	s.equal("success", []any{runs[1].ID, runs[1].Command, runs[1].Status, runs[1].Version, runs[1].Refresh, runs[1].Couples},
		[]any{done.ID, "run", couplet.Done, "2027-1", done.Refresh, done.Couples})
	s.equal("runs of all streams", len(s.history("", 10)), 3)
	s.equal("the newest run", s.history("", 1)[0].Stream, "log")
}

func TestReportsOnAFreshDatabaseInstallNothing(t *testing.T) {
	s := setup(t, personTable, hr(""))
	s.superuser()
	s.deliver("hr", hrHeader, ann)
	s.equal("history", s.history("", 10), []couplet.Report{})
	s.equal("last run", s.status()[0].Last == nil, true)
	s.differs()
	s.equal("findings", s.check(), []couplet.Finding{})
	report, _ := s.plan("hr")
	s.counts(report, "inserted 1")
	s.expect(`SELECT nspname FROM pg_namespace WHERE nspname LIKE 'couplet%'`)
}

func TestStatus(t *testing.T) {
	s := staffed(t, "")
	s.Exec(`UPDATE person SET note = 'x'`)
	done := s.sync("hr", hrHeader, ann, bob)
	s.deliver("hr", hrHeader)
	s.fails("hr")
	got := s.status()[0]
	s.equal("running, last, last success", []any{got.Running, got.Last.Status, got.LastSuccess.ID}, []any{false, couplet.Failed, done.ID})
	s.mentions(got.Couples[0].Target, "person")
	s.equal("couples", got.Couples, []couplet.CoupleStatus{{Name: "people", Target: got.Couples[0].Target, Rows: 2, Held: 1}})

	s.deliver("hr", hrHeader, ann)
	s.run("hr", refreshOnly)
	s.equal("behind", s.status()[0].Couples[0].Behind, true)
	s.run("hr", coupleOnly)
	s.equal("behind", s.status()[0].Couples[0].Behind, false)
}

func TestNewerFormatIsRefused(t *testing.T) {
	s := staffed(t, "")
	s.Exec(`UPDATE couplet.version SET format = 9999`)
	s.deliver("hr", hrHeader, ann)
	_ = s.refuses("hr", couplet.RunOptions{}, "9999", "upgrade")
	s.expect(`SELECT format FROM couplet.version`, "9999")
}

func TestProgressReachesTheEndOfTheFile(t *testing.T) {
	s := setup(t, personTable, hr(""))
	s.deliver("hr", hrHeader, ann, bob)
	last := map[string]couplet.Progress{}
	s.run("hr", couplet.RunOptions{Progress: func(p couplet.Progress) { last[p.Phase] = p }})
	s.equal("reading", last["reading"], couplet.Progress{Phase: "reading", Bytes: 36, Total: 36, Rows: 2})
	s.equal("coupling", last["coupling"].Phase, "coupling")
}

func TestOldRunsAreForgottenButNotTheLastSuccess(t *testing.T) {
	const statuses = "SELECT stream, status, count(*) FROM couplet.runs GROUP BY 1, 2"
	s := setup(t, personTable, fed("hr", "history: 30d", people("")), fed("log", ""))
	s.sync("log", "v", "a")
	s.sync("hr", hrHeader, ann)
	s.sync("hr", hrHeader, ann, bob)
	s.deliver("hr", hrHeader, "x,Ann,Oslo")
	s.fails("hr")
	s.Exec("UPDATE couplet.runs SET finished_at = finished_at - interval '31 days'")

	s.fails("hr")
	s.expect(statuses, "hr|done|1", "hr|failed|1", "log|done|1")
	s.sync("log", "v", "b")
	s.Exec("SELECT couplet.couple('hr')")
	s.expect(statuses, "hr|done|1", "hr|failed|1", "log|done|2")
	s.expect("SELECT command FROM couplet.runs WHERE stream = 'hr' AND status = 'done'", "sql")
}
