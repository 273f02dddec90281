package acceptance_test

import (
	"context"
	"testing"

	"github.com/couplet-db/couplet"
)

// edited is staffed with an override of Ann's name, and Bob excluded. No run has seen either.
func edited(t *testing.T, more string) *site {
	t.Helper()
	s := staffed(t, more)
	s.Exec(`UPDATE person SET name = 'Mine' WHERE emp = 1; DELETE FROM person WHERE emp = 2`)
	return s
}

func TestNewlyMappedColumnIsAdopted(t *testing.T) {
	s := edited(t, "columns: {emp: emp, name: name}")
	s.Exec(`UPDATE person SET city = 'Here' WHERE emp = 3`)
	s.configure(hr("columns: {emp: emp, name: name, city: city}"))
	s.run("hr")
	s.expect(everyone, "1|Mine|Oslo", "3|Cy|Here")
	s.differs("override 1 name: Mine, not Ann", "exclusion 2", "override 3 city: Here, not Lima")
}

func TestNewColumnInTheFeedTheTargetAndTheMapping(t *testing.T) {
	s := edited(t, "")
	s.Exec(`ALTER TABLE person ADD shoe int NOT NULL DEFAULT 0`)
	s.configure(hr("columns: {emp: emp, name: name, city: city, shoe: shoe}"))
	s.sync("hr", hrHeader+",shoe", ann+",38", bob+",44", "3,Cy,Bern,41")
	s.expect(`SELECT name, city, shoe FROM person`, "Mine|Oslo|38", "Cy|Bern|41")
}

func TestColumnOfTheFeedIsMappedLaterToAnotherType(t *testing.T) {
	s := setup(t, thingWith("date"), fed("in", "", things+", columns: {k: k}"))
	s.sync("in", "k,v", "1,2024-01-02")
	s.configure(fed("in", "", things+", columns: {k: k, v: v}"))
	s.run("in")
	s.expect(`TABLE thing`, "1|2024-01-02")
}

func TestUnmappedColumnIsLeftAlone(t *testing.T) {
	s := edited(t, "")
	s.configure(hr("columns: {emp: emp, name: name}"))
	s.sync("hr", "emp,name", "1,Anne", "2,Bob", "3,Cyril")
	s.expect(everyone, "1|Mine|Oslo", "3|Cyril|Lima")
}

func TestRemappedColumnFollowsWhereUpstreamOwnsIt(t *testing.T) {
	s := edited(t, "")
	s.configure(hr("columns: {emp: emp, name: {sql: upper(name)}, city: name}"))
	s.sync("hr", hrHeader, ann, bob, "3,Cyril,Lima")
	s.expect(everyone, "1|Mine|Ann", "3|CYRIL|Cyril")
	s.differs("override 1 name: Mine, not ANN", "exclusion 2")
}

func TestRemappingBetweenARefreshAndItsCouple(t *testing.T) {
	s := edited(t, "")
	s.deliver("hr", hrHeader, ann, bob, "3,Cyril,Bern")
	s.run("hr", refreshOnly)
	s.configure(hr("columns: {emp: emp, name: {sql: upper(name)}, city: city}"))
	s.run("hr", refreshOnly)
	s.run("hr")
	s.expect(everyone, "1|Mine|Oslo", "3|CYRIL|Bern")
}

func TestChangedWhere(t *testing.T) {
	s := edited(t, "")
	s.configure(hr("where: emp > 3"))
	s.counts(s.sync("hr", hrHeader, ann, bob, cy, "4,Di,Pisa"), "inserted 1, deleted 1, held 1")
	s.configure(hr(""))
	s.run("hr")
	s.expect(everyone, "1|Mine|Oslo", "3|Cy|Lima", "4|Di|Pisa")
}

func TestChangedCoupleSource(t *testing.T) {
	s := edited(t, "")
	s.configure(hr(`from: {query: "SELECT emp::int, name, upper(city) AS city FROM couplet_data.hr"}`))
	s.run("hr")
	s.expect(everyone, "1|Mine|OSLO", "3|Cy|LIMA")
	s.configure(hr(""))
	s.sync("hr", hrHeader, ann, bob, "3,Cyril,Lima")
	s.expect(everyone, "1|Mine|Oslo", "3|Cyril|Lima")
}

func TestChangedStreamTable(t *testing.T) {
	s := edited(t, "")
	s.Exec(userMadeTable)
	s.configure(fed("hr", "table: staging.hr", people("")))
	s.sync("hr", hrHeader, "1,Anne,Bern", bob, cy)
	s.expect(everyone, "1|Mine|Bern", "3|Cy|Lima")
}

func TestChangedMissingAppliesToRowsThatLeftBefore(t *testing.T) {
	s := staffed(t, "missing: keep")
	s.sync("hr", hrHeader, ann, bob)
	s.configure(hr(""))
	s.counts(s.run("hr"), "deleted 1")
}

func TestRenamedTargetColumnKeepsItsOverrides(t *testing.T) {
	s := edited(t, "")
	s.Exec(`ALTER TABLE person RENAME name TO called; ALTER TABLE person RENAME emp TO number`)
	s.configure(fed("hr", "", "name: people, target: person, handle: [number], columns: {number: emp, called: name, city: city}"))
	s.sync("hr", hrHeader, "1,Anne,Oslo", bob, "3,Cyril,Lima")
	s.expect(`SELECT number, called FROM person`, "1|Mine", "3|Cyril")
}

func TestColumnRenamedInTheTargetAndTheFeed(t *testing.T) {
	s := edited(t, "")
	s.Exec(`ALTER TABLE person RENAME name TO called`)
	s.sync("hr", "emp,called,city", "1,Anne,Oslo", bob, "3,Cyril,Lima")
	s.expect(`SELECT emp, called FROM person`, "1|Mine", "3|Cyril")
}

func TestRenamedTarget(t *testing.T) {
	s := edited(t, "")
	s.Exec(`ALTER TABLE person RENAME TO staff`)
	s.configure(fed("hr", "", "name: people, target: staff, handle: [emp]"))
	s.sync("hr", hrHeader, "1,Anne,Bern", bob, cy)
	s.expect(`SELECT emp, name, city FROM staff`, "1|Mine|Bern", "3|Cy|Lima")
}

func TestTargetRebuiltWithItsColumnsInAnotherOrder(t *testing.T) {
	s := edited(t, "")
	s.Exec(`CREATE TABLE rebuilt AS SELECT city, name, emp FROM person; DROP TABLE person; ALTER TABLE rebuilt RENAME TO person`)
	s.deliver("hr", hrHeader, "1,Anne,Bern", bob, "3,Cyril,Lima")
	s.fails("hr", "--rebuilt")
	s.run("hr", couplet.RunOptions{Rebuilt: true})
	s.expect(everyone, "1|Mine|Bern", "3|Cyril|Lima")
}

func TestWiderTypes(t *testing.T) {
	s := setup(t, `CREATE TABLE thing (k smallint PRIMARY KEY, v numeric(4,1), w varchar(2))`, fed("in", "", things))
	s.sync("in", "k,v,w", "1,1.26,a", "2,2,b", "3,3,c")
	s.Exec(`UPDATE thing SET v = 9 WHERE k = 2; DELETE FROM thing WHERE k = 3;
		ALTER TABLE thing ALTER k TYPE bigint, ALTER v TYPE numeric(8,2), ALTER w TYPE text`)
	s.sync("in", "k,v,w", "1,1.26,a", "2,2,longer", "3,3,c", "5000000000,4,d")
	s.expect(`TABLE thing`, "1|1.26|a", "2|9.00|longer", "5000000000|4.00|d")
}

func TestChangedHandleNeedsConsentAndKeepsLocalEdits(t *testing.T) {
	s := edited(t, "")
	s.configure(fed("hr", "", "name: people, target: person, handle: [city]"))
	_ = s.refuses("hr", couplet.RunOptions{}, "people", "handle", "--rehandle")
	s.counts(s.run("hr", couplet.RunOptions{Rehandle: true}), "")
	s.differs("override Oslo name: Mine, not Ann", "exclusion Rome")
	s.counts(s.sync("hr", hrHeader, ann, bob, "30,Cy,Lima"), "updated 1")
}

func TestOverrideOfTheNewHandleIsNotDiscardedSilently(t *testing.T) {
	s := edited(t, "")
	s.configure(fed("hr", "", "name: people, target: person, handle: [name]"))
	// The run may refuse, or treat the edit as one of a handle. It may not insert Ann again.
	_, _ = s.try("hr", couplet.RunOptions{Rehandle: true})
	s.expect(everyone, "1|Mine|Oslo", "3|Cy|Lima")
}

func rename(from, to string) func(context.Context, *couplet.Client) error {
	return func(ctx context.Context, c *couplet.Client) error { return c.Rename(ctx, from, to) }
}

func forget(name string, discard bool) func(context.Context, *couplet.Client) error {
	return func(ctx context.Context, c *couplet.Client) error { return c.Forget(ctx, name, discard) }
}

func TestRenamedCoupleOrStream(t *testing.T) {
	t.Parallel()
	for from, test := range map[string]struct{ to, stream, couple string }{
		"hr.people": {"hr.staff", "hr", "staff"},
		"hr":        {"payroll", "payroll", "people"},
	} {
		t.Run(from, func(t *testing.T) {
			s := edited(t, "")
			s.configure(fed(test.stream, "", "name: "+test.couple+", target: person, handle: [emp]"))
			s.deliver(test.stream, hrHeader, "1,Anne,Bern", bob, cy)
			_ = s.refuses(test.stream, couplet.RunOptions{}, "hr", "couplet rename", "couplet forget")
			s.must(s.call(rename(from, test.to)))
			s.run(test.stream)
			s.expect(everyone, "1|Mine|Bern", "3|Cy|Lima")
		})
	}
}

func TestRenameRefusesWhatIsNotThereOrIsTaken(t *testing.T) {
	s := twoFeeds(t)
	_ = s.rejects(rename("hx", "payroll"), "hx")
	_ = s.rejects(rename("hr", "agency"), "agency")
	_ = s.rejects(forget("hr.peple", true), "peple")
}

func TestForgettingLocalEditsNeedsConsent(t *testing.T) {
	s := edited(t, "")
	s.configure(fed("hr", ""))
	_ = s.refuses("hr", couplet.RunOptions{}, "people", "couplet forget")
	_ = s.rejects(forget("hr.people", false), "--discard-edits")
	s.must(s.call(forget("hr.people", true)))
	s.sync("hr", hrHeader, ann)
	s.expect(everyone, "1|Mine|Oslo", "3|Cy|Lima")
	s.expect(`TABLE couplet.couples`)
}

func TestForgottenStreamLeavesItsRowsAsLocal(t *testing.T) {
	s := twoFeeds(t)
	s.configure(hr(""))
	s.must(s.call(forget("agency", false)))
	s.counts(s.run("hr"), "")
	s.differs("local 3")
	s.expect(`SELECT to_regclass('couplet_data.agency')`, "NULL")
}
