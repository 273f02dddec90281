//go:build long && linux

package faults

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/couplet-db/couplet/internal/localdb/localpg"
)

// await returns once a condition on the database "work" holds.
func (l *lab) await(condition string) {
	l.Helper()
	for deadline := time.Now().Add(2 * time.Minute); l.sql("work", "SELECT "+condition)[0] != "t"; <-time.After(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			l.Fatalf("this never came true: %s", condition)
		}
	}
}

// serve starts a service, whose sessions have the name as their application_name.
func (l *lab) serve(name string, env ...string) *process {
	service := l.command("serve", "--listen", "127.0.0.1:0")
	service.Env = append(append(service.Env, "PGAPPNAME="+name), env...)
	l.must(service.Start())
	l.Cleanup(func() {
		if l.kill(service); l.Failed() {
			l.Logf("%s logged:\n%s", name, &service.output)
		}
	})
	return service
}

// kill does nothing to a service that has ended.
func (l *lab) kill(service *process) {
	_ = service.Process.Kill()
	_ = service.Wait()
}

// stop drains a service, which must not have logged an error.
func (l *lab) stop(service *process) {
	l.Helper()
	l.must(service.Process.Signal(syscall.SIGTERM))
	if err := service.Wait(); err != nil || strings.Contains(service.output.String(), "level=ERROR") {
		l.Fatalf("%v\n%s", err, &service.output)
	}
}

// Each run inserts a row, whose trigger notes when the run had the stream. Sequences count the runs that were rolled back too.
const takeoverSchema = `
CREATE TABLE spell (stream text, process text, during tstzrange);
CREATE SEQUENCE stalls;
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    began constant timestamptz := clock_timestamp();
BEGIN
    PERFORM pg_sleep(CASE WHEN TG_TABLE_NAME <> 's7' THEN 0.05 WHEN nextval('stalls') = 1 THEN 600 ELSE 0.05 END);
    INSERT INTO spell VALUES (TG_TABLE_NAME, current_setting('application_name'), tstzrange(began, clock_timestamp()));
    RETURN NULL;
END $$`

func TestThreeProcessesShareFiftyStreamsAndOutliveOne(t *testing.T) {
	l := newLab(t, localpg.Options{})
	l.sql("postgres", "CREATE DATABASE work")
	schema, config := takeoverSchema, "streams:\n"
	for n := range 50 {
		schema += fmt.Sprintf(`; CREATE TABLE s%d (id bigint PRIMARY KEY); CREATE TRIGGER note AFTER INSERT ON s%[1]d FOR EACH ROW EXECUTE FUNCTION note()`, n)
		config += fmt.Sprintf("  s%d: {source: none, schedule: 1h, couples: [{name: c, from: {query: SELECT txid_current() AS id}, target: s%[1]d, handle: [id]}]}\n", n)
	}
	l.sql("work", schema)
	l.write("couplet.yaml", config)
	services := map[string]*process{}
	for _, name := range []string{"first", "second", "third"} {
		services[name] = l.serve(name)
	}

	l.await("(SELECT is_called FROM stalls)")
	victim := l.sql("work", `SELECT application_name FROM pg_stat_activity JOIN pg_locks USING (pid)
		WHERE locktype = 'advisory' AND granted AND objid = hashtext('s7')::oid`)[0]
	l.kill(services[victim])
	killed := l.sql("work", "SELECT now()")[0]
	delete(services, victim)

	l.await("(SELECT count(DISTINCT stream) = 50 FROM spell)")
	for _, service := range services {
		l.stop(service)
	}
	l.equal("streams that ran", l.sql("work", "SELECT count(DISTINCT stream) FROM spell"), []string{"50"})
	l.equal("runs at once", l.sql("work", "SELECT a.* FROM spell a JOIN spell b ON a.stream = b.stream AND a.ctid < b.ctid AND a.during && b.during"), []string(nil))
	// Only a run that committed just before its process died may be done again.
	l.equal("repeats", l.sql("work", "SELECT stream FROM spell WHERE process <> '"+victim+"' GROUP BY stream HAVING count(*) > 1"), []string(nil))
	l.equal("processes that shared the work", l.sql("work", "SELECT count(DISTINCT process) FROM spell WHERE process <> '"+victim+"'"), []string{"2"})
	takeover := l.sql("work", "SELECT lower(during) - '"+killed+"', lower(during) - '"+killed+"' < '60 s' FROM spell WHERE stream = 's7'")[0]
	l.Log("taken over after", takeover)
	l.mentions(takeover, "|t")
}

func TestARunIsTakenOverFromALostMachine(t *testing.T) {
	t.Parallel()
	n := newNetwork(t)
	n.sql("work", takeoverSchema, "CREATE TABLE s7 (id bigint PRIMARY KEY); CREATE TRIGGER note AFTER INSERT ON s7 FOR EACH ROW EXECUTE FUNCTION note()")
	n.write("couplet.yaml", "streams: {s7: {source: none, schedule: 1s, couples: [{name: c, from: {query: SELECT txid_current() AS id}, target: s7, handle: [id], missing: keep}]}}")
	first := n.serve("lost", "DATABASE_URL="+n.url)
	n.await("(SELECT is_called FROM stalls)")
	survivor := n.serve("survivor")

	// A run that outlasts its first lease is left alone while its process lives.
	n.await("EXISTS (SELECT FROM pg_stat_activity WHERE application_name = 'lost' AND xact_start < now() - interval '30 s')")
	n.lose()
	lost := n.sql("work", "SELECT now()")[0]
	n.await("EXISTS (SELECT FROM spell WHERE process = 'survivor')")
	takeover := n.sql("work", "SELECT after, after < '60 s' FROM (SELECT min(lower(during)) - '"+lost+"' AS after FROM spell) s")[0]
	n.Log("taken over after", takeover)
	n.mentions(takeover, "|t")
	n.stop(survivor)

	n.restore()
	n.await("EXISTS (SELECT FROM spell WHERE process = 'lost')")
	n.kill(first)
	n.equal("takeovers", strings.Count(first.output.String()+survivor.output.String(), "stopped responding"), 1)
}
