package acceptance_test

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
	"github.com/couplet-db/couplet/internal/testdb/pgtest"
)

// hasReplicaIdentities checks that each of Couplet's tables has one that is an index.
func (s *site) hasReplicaIdentities() {
	s.t.Helper()
	s.expect(`SELECT oid::regclass FROM pg_class c
		WHERE relkind = 'r' AND (relnamespace = 'couplet'::regnamespace OR oid IN (SELECT couplet.relation_of(t) FROM couplet.table_state t WHERE managed))
		AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = c.oid AND (indisprimary AND relreplident = 'd' OR indisreplident))`)
}

// published makes a publication of all tables, unless the site has one already.
func (s *site) published() {
	s.t.Helper()
	if !managedService {
		s.publish()
	}
}

func TestPublicationOfAllTables(t *testing.T) {
	t.Parallel()
	for _, load := range []string{"", ", load: upsert, key: [emp]", ", scope: [city]"} {
		for _, later := range []bool{false, true} {
			t.Run(fmt.Sprint(load, later), func(t *testing.T) {
				s := setup(t, personTable, fed("hr", "max_rejects: 1"+load, people("")))
				if !later {
					s.published()
				}
				s.counts(s.sync("hr", hrHeader, ann, bob, "x,Bad,Oslo"), "inserted 2")
				if later {
					s.published()
				}
				s.Exec(`UPDATE person SET name = 'Mine' WHERE emp = 1`)
				s.counts(s.sync("hr", hrHeader+",badge", "1,Anne,Oslo,a", "2,Rob,Rome,b"), "updated 1, overridden 1")
				s.counts(s.release("hr.people", couplet.ReleaseOptions{All: true}), "updated 1")
				s.equal("findings", s.check(), []couplet.Finding{})
				s.hasReplicaIdentities()
				s.justRan = ""
				s.must(s.call(func(ctx context.Context, c *couplet.Client) error { return c.Uninstall(ctx, false) }))
			})
		}
	}
}

func TestEarlierFormatsAreUpgradedUnderAPublication(t *testing.T) {
	t.Parallel()
	for _, format := range []int{1, 2} {
		t.Run(fmt.Sprint(format), func(t *testing.T) {
			s := restored(t, format)
			s.published()
			s.arrive("3.csv", "1,12")
			s.scan(1)
			s.hasReplicaIdentities()
			s.expect(`SELECT indisunique FROM pg_index WHERE indrelid = 'couplet_data.hr'::regclass AND pg_get_indexdef(indexrelid, 1, false) = '_couplet_row'`, "t")
		})
	}
}

func TestLiveSubscriber(t *testing.T) {
	t.Parallel()
	// Making a slot waits for every open transaction of its server, so the other tests must not share it.
	server := pgtest.OwnServer(t, nil)
	s := newSiteIn(t, pgtest.NewOn(t, server), personTable, hr(""))
	subscriber := newSiteIn(t, pgtest.NewOn(t, pgtest.OwnServer(t, nil)), personTable)
	s.Exec(`CREATE PUBLICATION p FOR ALL TABLES; GRANT ALL ON person TO ` + s.createRole("loader"))
	subscriber.Exec(`CREATE SUBSCRIPTION reports CONNECTION ` + sqltext.Literal(s.URL) + ` PUBLICATION p`)
	replicates := func(query string) {
		t.Helper()
		subscriber.Await(`NOT EXISTS (SELECT FROM pg_subscription_rel WHERE srsubstate <> 'r')`)
		rows := `(SELECT coalesce(string_agg(r::text, ';' ORDER BY r::text), '') FROM (` + query + `) r)`
		subscriber.Await(rows + " = " + sqltext.Literal(s.Value("SELECT "+rows)))
		s.Await(`EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = 'reports' AND active)`)
	}
	follow := func(message string) {
		t.Helper()
		s.mentions(message, "BEGIN; DROP PUBLICATION p; CREATE PUBLICATION p FOR TABLES IN SCHEMA public; COMMIT;")
		s.Exec(regexp.MustCompile(`BEGIN;.*`).FindString(message))
	}
	replicates(everyone)

	// The installation is refused before it reaches the subscriber, and works as soon as the advice is followed.
	s.deliver("hr", hrHeader, ann, bob)
	_ = s.rejects(func(ctx context.Context, c *couplet.Client) error {
		_, err := c.Check(ctx)
		return err
	}, "would stop the subscription reports", "CREATE PUBLICATION p")
	follow(s.refuses("hr", couplet.RunOptions{}, "would stop the subscription reports").Error())
	s.equal("findings", s.check(), []couplet.Finding{})
	s.counts(s.run("hr"), "inserted 2")
	s.counts(s.sync("hr", hrHeader+",badge", "1,Anne,Oslo,a", "3,Cy,Lima,c"), "inserted 1, updated 1, deleted 1")
	replicates("TABLE person")

	// A subscriber that is to take over gets Couplet's tables too, as docs/replication.md says.
	dump := s.at("couplet.sql")
	for _, command := range [][]string{
		{"pg_dump", "--schema-only", "--no-owner", "--schema=couplet", "--schema=couplet_data", "--file", dump, s.URL},
		{"psql", "-X", "--set", "ON_ERROR_STOP=1", "--file", dump, subscriber.URL},
	} {
		if output, err := exec.Command(server.Program(command[0]), command[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", command[0], err, output)
		}
	}
	s.Exec(`BEGIN; DROP PUBLICATION p; CREATE PUBLICATION p FOR ALL TABLES; COMMIT`)
	subscriber.Exec(`ALTER SUBSCRIPTION reports REFRESH PUBLICATION`)
	replicates("TABLE couplet_data.hr")
	s.Exec(`UPDATE person SET name = 'Mine' WHERE emp = 1`)
	report := s.sync("hr", hrHeader+",badge", "1,Anna,Oslo,a", "2,Bob,Rome,b")
	s.counts(report, "inserted 1, deleted 1, overridden 1")
	s.equal("notices", report.Notices, []string{})
	replicates("TABLE couplet_data.hr")
	subscriber.expect(`SELECT local, upstream FROM couplet.overrides('hr')`, "Mine|Anna")
	s.found(s.check(), "warning", 0, "publication p", "subscription reports", "CREATE PUBLICATION p")

	// Each way in which Couplet changes its tables is then refused.
	_ = s.rejects(func(ctx context.Context, c *couplet.Client) error { return c.Rename(ctx, "hr", "staff") }, "couplet_data.staff", "subscription reports")
	s.raises(`SELECT couplet.protect_subscribers('the queue')`, "the queue", "subscription reports")
	s.configure(hr("columns: [emp, name]"))
	_ = s.refuses("hr", couplet.RunOptions{}, "couplet.base_", "subscription reports")
	s.configure(hr(""))
	s.deliver("hr", hrHeader+",badge,phone", "1,Anna,Oslo,a,1", "2,Bob,Bern,b,2")
	s.found(s.check(), "error", 0, "couplet_data.hr", "subscription reports")
	_ = s.refuses("hr", couplet.RunOptions{}, "couplet_data.hr", "subscription reports")
	replicates("SELECT id, status FROM couplet.runs")
	subscriber.expect(`SELECT apply_error_count, sync_error_count FROM pg_stat_subscription_stats`, "0|0")

	// A slot without a connection may be anyone's, so the run goes ahead and says what it did. The subscription does stop.
	subscriber.Exec(`ALTER SUBSCRIPTION reports SET (disable_on_error = true); ALTER SUBSCRIPTION reports DISABLE`)
	s.Await(`NOT EXISTS (SELECT FROM pg_replication_slots WHERE active)`)
	s.found(s.check(), "warning", 0, "publication p", "slot reports")
	s.mentions(strings.Join(s.run("hr").Notices, "\n"), "couplet_data.hr", "slot reports")
	subscriber.Exec(`ALTER SUBSCRIPTION reports ENABLE`)
	subscriber.Await(`NOT (SELECT subenabled FROM pg_subscription)`)
	subscriber.Exec(`ALTER TABLE couplet_data.hr ADD phone text; ALTER SUBSCRIPTION reports ENABLE`)
	replicates("TABLE person")
	s.justRan = ""
}

func TestAdviceTakesCoupletsTablesOutOfAnyPublication(t *testing.T) {
	t.Parallel()
	s := newSiteIn(t, pgtest.NewOn(t, pgtest.OwnServer(t, nil)), personTable+`CREATE SCHEMA app; CREATE TABLE app.log ()`,
		fed("hr", "table: public.feed", people("")))
	s.sync("hr", hrHeader, ann)
	s.Exec(`SELECT pg_create_logical_replication_slot('warehouse', 'pgoutput')`)
	for publication, want := range map[string]string{
		`ALL TABLES WITH (publish = 'insert, update', publish_via_partition_root)`: "log person|f|t",
		`TABLES IN SCHEMA app, couplet, TABLE person, feed`:                        "log person|t|f",
	} {
		s.Exec(`CREATE PUBLICATION "My tables" FOR ` + publication)
		findings := s.check()
		s.found(findings, "warning", 0, "slot warehouse")
		s.Exec(regexp.MustCompile(`(BEGIN;|ALTER).*`).FindString(findings[0].Message))
		s.equal("findings", s.check(), []couplet.Finding{})
		s.expect(`SELECT string_agg(tablename, ' ' ORDER BY tablename), pubdelete, pubviaroot FROM pg_publication_tables NATURAL JOIN pg_publication GROUP BY 2, 3`, want)
		s.Exec(`DROP PUBLICATION "My tables"`)
	}
}
