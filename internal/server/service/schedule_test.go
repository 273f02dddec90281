package service_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/couplet-db/couplet"
)

const (
	onRequest = "hr: {source: {file: people.csv}, " + people + "}"
	hourly    = "hr: {source: {file: people.csv}, schedule: 1h, " + people + "}"
)

func TestAScheduleRunsUntilItIsPaused(t *testing.T) {
	s := newSite(t, "", "hr: {source: {file: people.csv}, schedule: '@every 1s', "+people+"}")
	s.start()
	s.awaitRuns(2, "status = 'done'")
	s.api(200, "POST /api/streams/hr/pause")
	s.awaitJobs(1, putOff)
	s.deliver(4, "Oslo")
	s.mentions(s.api(200, "GET /api/streams/hr"), `"health":"paused"`)
	s.equal(s.Value("SELECT count(*) FROM person"), "3")
	s.api(200, "POST /api/streams/hr/resume")
	s.Await("(SELECT count(*) FROM person) = 4")
}

func TestRunsThatWereMissedHappenOnce(t *testing.T) {
	s := newSite(t, "", "hr: {source: {file: people.csv}, schedule: {at: '0 2 29 2 *', timezone: Asia/Tokyo}, "+people+"}")
	s.start()
	first := s.awaitJobs(1, scheduled)[0]
	s.stop()
	queue := s.queue()
	_, err := queue.JobDelete(t.Context(), first.ID)
	s.must(err)
	missed, err := queue.Insert(t.Context(), decode[storedRun](s, string(first.EncodedArgs)), &river.InsertOpts{
		Queue: "runs", ScheduledAt: first.ScheduledAt.AddDate(-12, 0, 0), UniqueOpts: river.UniqueOpts{ByArgs: true, ByState: first.UniqueStates},
	})
	s.must(err)
	s.equal(missed.Job.UniqueKey, first.UniqueKey)
	s.start()
	next := s.awaitJobs(1, func(job *rivertype.JobRow) bool { return job.ID > missed.Job.ID })
	s.equal(len(next), 1)
	s.equal(next[0].ScheduledAt.In(time.FixedZone("Tokyo", 9*60*60)).Format("01-02 15:04"), "02-29 02:00")
	s.equal(s.Rows("SELECT status FROM couplet.runs"), []string{"done"})
}

func TestAfterOrdersStreams(t *testing.T) {
	copies := func(name, more string) string {
		return name + ": {source: none, after: [hr], " + more + "couples: [{name: c, from: person, target: " + name + ", handle: [id]}]}"
	}
	s := newSite(t, "", copies("timed", "schedule: 1h, "), copies("led", ""), hourly)
	s.Exec("CREATE TABLE timed (LIKE person INCLUDING ALL); CREATE TABLE led (LIKE person INCLUDING ALL)")
	s.write("people.csv", "id,name\nx,y\n")
	s.start()
	s.awaitRuns(1, "status = 'failed'")
	s.awaitJobs(1, putOff)
	s.deliver(3, "Oslo")
	s.api(202, "POST /api/streams/hr/run")
	s.awaitRuns(4, "true")
	s.deliver(4, "Oslo")
	s.must(s.run())
	s.Await("(SELECT count(*) FROM led) = 4")
	s.equal(s.Rows("SELECT stream, string_agg(status, ' ' ORDER BY id) FROM couplet.runs GROUP BY stream ORDER BY stream"),
		[]string{"hr|failed done done", "led|done done", "timed|done"})
}

func TestOnlyTransientFailuresAreTriedAgain(t *testing.T) {
	var asked atomic.Int32
	feed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/bad.csv":
			_, _ = w.Write([]byte("id\nx\n"))
		case asked.Add(1) == 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			_, _ = w.Write([]byte("id\n1\n"))
		}
	}))
	t.Cleanup(feed.Close)
	s := newSite(t, "", "busy: {source: {file: '"+feed.URL+"/busy.csv'}, schedule: 1h}",
		"bad: {source: {file: '"+feed.URL+"/bad.csv'}, schedule: 1h, columns: {id: int}}")
	s.start()
	s.awaitJobs(2, func(job *rivertype.JobRow) bool { return time.Until(job.ScheduledAt) > 50*time.Minute })
	s.equal(s.Rows("SELECT stream, status FROM couplet.runs ORDER BY stream, id"), []string{"bad|failed", "busy|failed", "busy|done"})
}

func TestWebhooksAnnounceEachChangeOnce(t *testing.T) {
	s := newSite(t, "", onRequest)
	url, next := s.receiver()
	s.configure("webhook: '"+url+"', url: 'https://sync.example.org/'", "hr: {source: {file: people.csv}, stale_after: 1h, "+people+"}")
	s.deliver(30, "Oslo")
	s.must(s.run())
	s.start()
	s.start() // A second process must not say anything twice.
	s.Await("EXISTS (SELECT FROM couplet.alerts)")

	s.deliver(5, "Oslo")
	_ = s.run()
	_ = s.run()
	n := next()
	s.equal([]string{n.Event, n.Stream, n.URL}, []string{"guard", "hr", "https://sync.example.org/runs/2"})
	s.equal(n.Text, "hr was stopped by a guard: "+n.URL)
	s.write("people.csv", "id,name,city\nx,,\n")
	_ = s.run()
	n = next()
	s.equal(n.Event, "failure")
	s.mentions(n.Run.Error, "people.csv")
	s.deliver(30, "Rome")
	s.must(s.run())
	s.equal(next().Event, "recovery")
	s.Exec("UPDATE couplet.runs SET finished_at = finished_at - interval '2 h'")
	s.equal(next().Event, "stale")
	s.must(s.run())
	s.equal(next().Event, "recovery")

	var stored string
	for _, job := range s.awaitJobs(5, finished) {
		stored += fmt.Sprintf("%s %s %v\n", job.EncodedArgs, job.Metadata, job.Errors)
	}
	if s.mentions(stored, "502"); strings.Contains(stored+s.log.String(), "hook-secret") || strings.Contains(stored+s.log.String(), s.token) {
		t.Errorf("a secret is in the queue or the log:\n%s\n%s", stored, s.log)
	}
}

func TestTeamsGetsAnAdaptiveCard(t *testing.T) {
	s := newSite(t, "", onRequest)
	var body atomic.Value
	teams := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text, _ := io.ReadAll(r.Body)
		body.Store(string(text))
		w.WriteHeader(http.StatusAccepted)
	}))
	t.Cleanup(teams.Close)
	s.configure("webhook: '"+teams.URL+"', webhook_format: teams, url: 'https://sync.example.org'", onRequest)
	s.write("people.csv", "id,name,city\nx,,\n")
	_ = s.run()
	s.start()
	s.awaitJobs(1, finished)
	s.equal(decode[any](s, body.Load().(string)), decode[any](s, `{"type": "message", "attachments": [{
		"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": null,
		"content": {"$schema": "http://adaptivecards.io/schemas/adaptive-card.json", "type": "AdaptiveCard", "version": "1.2", "body": [
			{"type": "TextBlock", "wrap": true, "text": "hr has failed: [https://sync.example.org/runs/1](https://sync.example.org/runs/1)"}]}}]}`))
}

func TestADirectoryIsWatchedAndMeasured(t *testing.T) {
	s := newSite(t, "", "hr: {source: {directory: in, settle: 0s}, load: upsert, key: [id], max_rejects: 1, "+people+"}")
	s.must(os.Mkdir(filepath.Join(s.dir, "in"), 0o700))
	s.start()
	s.write("in/1.csv", "id,name\n1,Ann\nx,Bob\n")
	s.awaitLog("run done")
	s.api(200, "POST /api/streams/hr/pause")
	s.write("in/2.csv", "id,name\n2,Cy\n")
	metrics, _ := s.ask(200, "GET /metrics", "")
	s.mentions(metrics, "couplet_up 1", `couplet_backlog_files{stream="hr"} 1`, `couplet_rejected_rows{stream="hr"} 1`,
		`couplet_rows_total{action="inserted",couple="people",stream="hr"} 1`, `couplet_held_rows{couple="people",stream="hr"} 0`,
		`couplet_runs_total{status="failed",stream="hr"} 0`, `couplet_run_duration_seconds_count{stream="hr"} 1`, `couplet_last_success_timestamp_seconds{stream="hr"} 1.`)
	s.equal(decode[couplet.RunDetail](s, s.api(200, "GET /api/runs/1")).Rejects[0].Raw, "x,Bob")
}

func TestTheQueueIsMadeAnewInASchemaWithoutData(t *testing.T) {
	s := newSite(t, "", hourly)
	s.start()
	s.awaitRuns(1, "true")
	s.stop()
	s.Exec(`DO $$ BEGIN
		ALTER TABLE couplet_data.hr DISABLE TRIGGER couplet_guard;
		EXECUTE 'TRUNCATE person, ' || (SELECT string_agg(format('%I.%I', schemaname, tablename), ', ') FROM pg_tables WHERE schemaname ~ '^couplet');
	END $$`)
	s.start()
	s.awaitRuns(1, "status = 'done'")
	s.equal(s.Value("SELECT count(*) FROM person"), "3")
}

func TestReloadKeepsTheOldConfigurationIfTheNewIsWrong(t *testing.T) {
	s := newSite(t, "", hourly)
	s.start()
	s.awaitRuns(1, "true")
	for wrong, complaint := range map[string]string{
		strings.Replace(hourly, "1h", "often", 1):             "is not a schedule",
		strings.Replace(hourly, "person", "persons", 1):       "there is no table",
		strings.Replace(hourly, "people.csv", "'${NONE}'", 1): "NONE is not set",
	} {
		s.configure("", wrong)
		s.hangUp()
		s.awaitLog(complaint)
		s.mentions(s.api(200, "GET /api/streams"), `"schedule":"1h"`)
	}
	s.configure("", strings.Replace(hourly, "1h", "1s", 1))
	s.hangUp()
	s.awaitRuns(2, "true")
	s.mentions(s.api(200, "GET /api/streams"), `"schedule":"1s"`)
}

func TestRemovingAScheduleDropsItsQueuedRun(t *testing.T) {
	s := newSite(t, "", hourly)
	s.start()
	s.awaitJobs(1, scheduled)
	s.stop()
	s.configure("", onRequest)
	s.start()
	s.equal(len(s.awaitJobs(0, scheduled)), 0)
}

// stuck is a site whose service is in the middle of a run.
func stuck(t *testing.T, serve string) (s *site, unlock func()) {
	s = newSite(t, serve, onRequest)
	s.must(s.run())
	s.deliver(3, "Rome")
	unlock = s.lockPerson()
	s.start()
	s.api(202, "POST /api/streams/hr/run")
	s.WaitForLock()
	return s, unlock
}

func TestDrainingLetsARunFinish(t *testing.T) {
	s, unlock := stuck(t, "")
	s.ask(200, "GET /readyz", "")
	go s.stop()
	s.awaitLog("draining")
	s.ask(503, "GET /readyz", "")
	s.ask(200, "GET /healthz", "")
	unlock()
	s.stop()
	s.equal(s.Rows("SELECT status, requested_by FROM couplet.runs WHERE id > 1"), []string{"done|Dana (shared token)"})
}

func TestARunThatOutlastsTheDrainIsQueuedAgain(t *testing.T) {
	s, unlock := stuck(t, "drain: 50ms")
	s.stop()
	unlock()
	s.start()
	s.awaitRuns(3, "true")
	s.equal(s.Rows("SELECT status FROM couplet.runs ORDER BY id"), []string{"done", "cancelled", "done"})
}

func TestARunShowsItsProgressAndCanBeCancelled(t *testing.T) {
	s, _ := stuck(t, "")
	s.Await("EXISTS (SELECT FROM couplet.progress WHERE progress ->> 'phase' = 'coupling')")
	s.mentions(s.api(200, "GET /api/streams/hr"), `"health":"running"`, `"phase":"coupling"`)
	s.api(200, "POST /api/streams/hr/cancel")
	s.awaitJobs(1, finished)
	s.equal(s.Rows("SELECT status FROM couplet.runs ORDER BY id"), []string{"done", "cancelled"})
	s.equal(s.Rows("SELECT DISTINCT city FROM person"), []string{"Oslo"})
}
