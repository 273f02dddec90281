package acceptance_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

const (
	softDeleted = `CREATE TABLE thing (id serial PRIMARY KEY, k int NOT NULL, v text, state text, deleted_at timestamptz);
		CREATE UNIQUE INDEX ON thing (k) WHERE deleted_at IS NULL;`
	liveThings = things + ", target_where: deleted_at IS NULL AND state IS DISTINCT FROM 'void'"
	allThings  = `SELECT id, k, v, deleted_at IS NULL FROM thing`
)

func TestSoftDeletedRowCountsAsDeletedLocally(t *testing.T) {
	s := setup(t, softDeleted+`INSERT INTO thing (k, v, deleted_at) VALUES (1, 'old', now()), (1, NULL, NULL), (2, 'old', now())`, fed("in", "", liveThings))
	s.counts(s.sync("in", "k,v", "1,a", "2,b", "3,c"), "inserted 2, updated 1, adopted 1")
	s.differs()

	s.Exec(`UPDATE thing SET deleted_at = now() WHERE k = 3`)
	s.counts(s.sync("in", "k,v", "1,x", "3,z"), "updated 1, deleted 1, excluded 1")
	s.expect(allThings, "1|1|old|f", "2|1|x|t", "3|2|old|f", "5|3|c|f")
	s.differs("exclusion 3")
}

func TestPartialUniqueIndexServesTargetWhere(t *testing.T) {
	s := setup(t, softDeleted, fed("in", "", things+", target_where: deleted_at is null"))
	s.deliver("in", "k,v", "1,a")
	for _, finding := range s.check() {
		s.equal("warning about the index", strings.Contains(finding.Message, "index"), false)
	}
	s.counts(s.run("in"), "inserted 1")
}

func TestRowThatMissingSetSoftDeletedComesBack(t *testing.T) {
	s := setup(t, softDeleted+`INSERT INTO thing (k, v, deleted_at) VALUES (2, 'old', '2020-01-01')`,
		fed("in", "", liveThings+", missing: {set: {deleted_at: {sql: now()}}}"))
	s.sync("in", "k,v", "1,a", "2,b", "3,c")
	s.counts(s.sync("in", "k,v", "1,a"), "updated 2")
	s.idle("in")
	s.Exec(`INSERT INTO thing (k, v) VALUES (3, 'mine')`)
	s.sync("in", "k,v", "1,a", "2,x", "3,c")
	s.expect(allThings, "1|2|old|f", "2|1|a|t", "3|2|x|t", "4|3|c|f", "5|3|mine|t")
}

func TestSoftDeletedRowWithItsUniqueHandleMakesANewRowWait(t *testing.T) {
	s := setup(t, softDeleted+`ALTER TABLE thing ADD UNIQUE (k); INSERT INTO thing (k, deleted_at) VALUES (1, now())`, fed("in", "", liveThings))
	s.counts(s.sync("in", "k,v", "1,a", "2,b"), "inserted 1, waiting 1")
}

func TestTargetWhereIsChecked(t *testing.T) {
	s := setup(t, softDeleted, fed("in", "", things+", target_where: deleted IS NULL"))
	s.deliver("in", "k,v", "1,a")
	s.misconfigured("in", "target_where", "deleted")
	s.configure(fed("in", "", things+", target_where: v <> 'gone'"))
	s.misconfigured("in", "target_where", `"v"`, "syncs")
}

func TestLookupPassesOverSoftDeletedParents(t *testing.T) {
	placed := func(lookup string) string {
		return hr("columns: {emp: emp, thing_id: {lookup: thing, " + lookup + "}}")
	}
	s := setup(t, softDeleted+`CREATE TABLE person (emp int PRIMARY KEY, thing_id int REFERENCES thing);
		INSERT INTO thing (k, deleted_at) VALUES (1, now()), (1, NULL), (2, now()), (2, now())`, placed("by: {k: k, deleted_at: {value: null}}"))
	s.deliver("hr", "emp,k", "1,1", "2,2")
	s.misconfigured("hr", "where: deleted_at IS NULL")
	s.configure(placed("by: [k], where: deleted_at IS NULL, unresolved: wait"))
	s.counts(s.run("hr"), "inserted 1, waiting 1")
	s.expect(`TABLE person`, "1|2")
}

func TestInsertedRowMustMeetTargetWhere(t *testing.T) {
	live := things + ", target_where: state = 'live'"
	s := setup(t, softDeleted, fed("in", "", live))
	s.deliver("in", "k,v", "1,a")
	s.mentions(fmt.Sprint(s.check()), "would not meet target_where", "on_insert")
	s.fails("in", `k = "1"`, "target_where", "on_insert")

	s.configure(fed("in", "", live+", on_insert: {state: v}"))
	s.fails("in", `k = "1"`, "target_where")

	s.configure(fed("in", "", live+", on_insert: {state: {value: live}}"))
	s.equal("complaint about target_where", strings.Contains(fmt.Sprint(s.check()), "target_where"), false)
	s.counts(s.run("in"), "inserted 1")
}

func TestRestoredRowTakesTheChangesThatItMissed(t *testing.T) {
	eachRoute(t, "target_where: note IS NULL", func(s *site) {
		s.sync("hr", hrHeader, ann, bob, cy)
		s.Exec(`UPDATE person SET note = 'deleted', city = CASE emp WHEN 2 THEN 'Bergen' ELSE city END WHERE emp > 1`)
		s.deliver("hr", hrHeader, ann, "2,Rob,Pisa", "3,Cy,")
		s.run("hr", allowDeletes)
		s.sync("hr", hrHeader, ann, "2,Robert,Pisa", "3,Cy,")
		s.Exec(`UPDATE person SET note = NULL`)
		s.counts(s.run("hr"), "updated 2")
		s.expect(everyone, "1|Ann|Oslo", "2|Robert|Bergen", "3|Cy|NULL")
		s.equal("differences", len(s.overrides(couplet.Selection{})), 1)
		s.idle("hr")
	})
}

func TestRowInsertedBesideASoftDeletedOneKeepsItsValues(t *testing.T) {
	s := setup(t, softDeleted, fed("in", "", liveThings))
	s.sync("in", "k,v", "1,a", "2,b")
	s.Exec(`UPDATE thing SET deleted_at = now() WHERE k = 2`)
	s.sync("in", "k,v", "1,a", "2,x")
	s.Exec(`INSERT INTO thing (k, v) VALUES (2, 'b')`)
	s.counts(s.run("in"), "")
	s.equal("differences", len(s.overrides(couplet.Selection{})), 1)
}

func TestRestoredRowRepeatsItsLookup(t *testing.T) {
	s := setup(t, softDeleted+`INSERT INTO thing (k) VALUES (10), (20); CREATE TABLE person (emp int PRIMARY KEY, thing_id int, deleted bool)`,
		hr("target_where: deleted IS NULL, columns: {thing_id: {lookup: thing, by: [k]}}"))
	s.sync("hr", "emp,k", "1,10", "2,10", "3,10")
	s.Exec(`UPDATE person SET deleted = true WHERE emp > 1`)
	s.sync("hr", "emp,k", "1,10", "2,20", "3,")
	s.Exec(`UPDATE person SET deleted = NULL`)
	s.run("hr")
	s.expect(`SELECT emp, thing_id FROM person`, "1|1", "2|2", "3|NULL")
	s.differs()
}

func TestReleaseLeavesASoftDeletedRowThatIsInItsOwnWay(t *testing.T) {
	s := staffed(t, "target_where: note IS NULL")
	s.Exec(`UPDATE person SET note = 'deleted' WHERE emp = 2`)
	s.sync("hr", hrHeader, ann, "2,Rob,Rome", cy)
	s.mentions(fmt.Sprintf("%+v", s.release("hr.people", couplet.ReleaseOptions{All: true, Exclusions: true}).Release), "to restore it, make it meet target_where")
	s.differs("exclusion 2")
	s.counts(s.run("hr"), "")

	s.Exec(`UPDATE person SET note = NULL`)
	s.counts(s.run("hr"), "updated 1")
	s.differs()
}

func TestMarkedRowWhoseMarkIsChangedIsAnExclusion(t *testing.T) {
	s := setup(t, softDeleted, fed("in", "", liveThings+", missing: {set: {deleted_at: {sql: now()}}}"))
	s.sync("in", "k,v", "1,a", "2,b")
	s.sync("in", "k,v", "1,a")
	s.Exec(`UPDATE thing SET deleted_at = '2020-01-01' WHERE k = 2`)
	s.counts(s.sync("in", "k,v", "1,a", "2,x"), "excluded 1")
	s.differs("exclusion 2")

	s.Exec(`UPDATE thing SET deleted_at = NULL`)
	s.run("in")
	s.expect(allThings, "1|1|a|t", "2|2|x|t")
}
