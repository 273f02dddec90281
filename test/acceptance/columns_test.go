package acceptance_test

import (
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

func TestMappedColumnsAndWhere(t *testing.T) {
	eachStaffedRoute(t, `where: city <> 'Lima', columns: {emp: {sql: "emp::int * 10"}, name: city, note: {value: hr}}`, func(s *site) {
		const rows = `SELECT emp, name, city, note FROM person`
		s.expect(rows, "10|Oslo|NULL|hr", "20|Rome|NULL|hr")
		s.counts(s.sync("hr", hrHeader, "1,Anne,Oslo", "2,Bob,Lima", "3,Cy,Bern"), "inserted 1, deleted 1")
		s.counts(s.sync("hr", hrHeader, "1,Anne,Oslo", "3,Cy,"), "deleted 1")
	})
}

func TestColumnThatMatchesLaterIsReportedNotSynced(t *testing.T) {
	s := staffed(t, "")
	s.Exec(`ALTER TABLE person ADD tenant_id int`)
	report := s.sync("hr", hrHeader+",tenant_id,note", ann+",7,x", bob+",7,x", cy+",7,x")
	s.counts(report, "")
	s.mentions(strings.Join(report.Notices, "\n"), "tenant_id", "note")
	s.expect(`SELECT count(tenant_id), count(note) FROM person`, "0|0")
}

func TestUntilChanged(t *testing.T) {
	eachStaffedRoute(t, "local_edits: until_changed", func(s *site) {
		s.Exec(`UPDATE person SET name = 'Mine', city = 'Here'`)
		s.idle("hr")
		s.sync("hr", hrHeader, "1,Anne,Oslo", bob)
		s.expect(everyone, "1|Anne|Here", "2|Mine|Here", "3|Mine|Here")
	})
}

func TestOverwriteIsPutRightByEverySnapshot(t *testing.T) {
	eachStaffedRoute(t, "columns: {emp: emp, name: name, city: {from: city, local_edits: overwrite}}", func(s *site) {
		s.Exec(`UPDATE person SET name = 'Mine' WHERE emp = 1; UPDATE person SET city = 'Here'`)
		s.counts(s.run("hr"), "updated 3")
		s.expect(everyone, "1|Mine|Oslo", "2|Bob|Rome", "3|Cy|Lima")
		s.Exec(`UPDATE person SET city = 'Here' WHERE emp = 2; DELETE FROM person WHERE emp = 3`)
		s.counts(s.sync("hr", hrHeader, ann, cy), "deleted 1")
	})
}

func TestOverwriteInAnIncrementWaitsForItsRow(t *testing.T) {
	s := setup(t, personTable, fed("hr", "load: append", people("local_edits: overwrite, distinct: true")))
	s.sync("hr", hrHeader, ann, bob)
	s.Exec(`UPDATE person SET city = 'Here'`)
	s.sync("hr", hrHeader, ann, cy)
	s.expect(everyone, "1|Ann|Oslo", "2|Bob|Here", "3|Cy|Lima")
}

func TestOverwriteWithANormalisingTriggerWritesOnlyOnce(t *testing.T) {
	eachRoute(t, "local_edits: overwrite", func(s *site) {
		s.Exec(lowerCity)
		s.sync("hr", hrHeader, ann)
		s.Exec(`UPDATE person SET city = 'Here'`)
		s.counts(s.run("hr"), "updated 1")
		s.expect(everyone, "1|Ann|oslo")
	})
}

func TestOnInsertAndOnWrite(t *testing.T) {
	const more = `on_insert: {token: {sql: gen_random_uuid()}, origin: {value: hr}, first_city: city}, on_write: {stamp: {sql: "nextval('clock')"}}`
	eachRoute(t, more, func(s *site) {
		s.Exec(`CREATE SEQUENCE clock; ALTER TABLE person ADD token uuid NOT NULL UNIQUE, ADD origin text, ADD first_city text, ADD stamp int`)
		s.sync("hr", hrHeader, ann, bob, cy)
		s.expect(`SELECT stamp FROM person`, "1", "2", "3")
		s.Exec(`UPDATE person SET stamp = 0, origin = 'mine' WHERE emp < 3; UPDATE person SET city = 'Here' WHERE emp = 2`)
		s.counts(s.sync("hr", hrHeader, "1,Ann,Bern", "2,Bob,Bern"), "updated 1, deleted 1, overridden 1")
		s.expect(`SELECT emp, origin, first_city, stamp FROM person`, "1|mine|Oslo|4", "2|mine|Rome|0")
		s.differs("override 2 city: Here, not Bern")
	})
}

func TestOnWriteGoesWithMissingSetAndRelease(t *testing.T) {
	s := setup(t, personTable+`CREATE SEQUENCE clock; ALTER TABLE person ADD stamp int`,
		hr(`missing: {set: {note: gone}}, on_write: {stamp: {sql: "nextval('clock')"}}`))
	s.sync("hr", hrHeader, ann, bob)
	s.Exec(`UPDATE person SET city = 'Here' WHERE emp = 1`)
	s.sync("hr", hrHeader, ann)
	s.release("hr.people", couplet.ReleaseOptions{Handle: couplet.Handle{"1"}})
	s.expect(`SELECT emp, stamp FROM person`, "1|4", "2|3")
}

func TestConfigurationThatDoesNotFitTheDatabase(t *testing.T) {
	s := setup(t, personTable+`ALTER TABLE person ADD twice int GENERATED ALWAYS AS (emp * 2) STORED`, hr(""))
	s.deliver("hr", hrHeader, ann)
	for fact, couple := range map[string]string{
		"persn":    "name: people, target: persn, handle: [emp]",
		"empp":     "name: people, target: person, handle: [empp]",
		"nam":      people("columns: {emp: emp, nam: name}"),
		"twice":    people("columns: {emp: emp, twice: emp}"),
		"nothing":  people("disposable: [nothing]"),
		"active":   people("missing: {set: {active: false}}"),
		"made":     people("on_insert: {made: {sql: now()}}"),
		"place":    people("columns: {emp: emp, city: {lookup: place, by: {name: city}}}"),
		"nowhere":  people("from: nowhere"),
		"lowr":     people("columns: {emp: emp, name: {sql: lowr(name)}}"),
		"syntax":   people("where: emp >"),
		"not_here": people("from: {function: not_here}"),
	} {
		s.configure(fed("hr", "", couple))
		s.misconfigured("hr", "couplet.yaml", "line 3", fact)
	}
}
