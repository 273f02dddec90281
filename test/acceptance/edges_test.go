package acceptance_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

func TestRowMovesBetweenCouplesThatReadQueries(t *testing.T) {
	from := func(name, condition string) string {
		return fmt.Sprintf(`name: %s, target: person, handle: [emp], from: {query: "SELECT * FROM couplet_data.hr WHERE city %s 'Oslo'"}`, name, condition)
	}
	s := setup(t, personTable, fed("hr", "", from("north", "="), from("south", "<>")))
	s.sync("hr", hrHeader, ann, bob, "4,Di,Oslo")
	id := s.Value(`SELECT id FROM person WHERE emp = 1`)
	s.sync("hr", hrHeader, "1,Ann,Rome", bob, "4,Di,Oslo")
	s.expect(`SELECT id, city FROM person WHERE emp = 1`, id+"|Rome")
}

func TestYieldedCellIsAdoptedByTheCoupleThatWinsIt(t *testing.T) {
	s := setup(t, personTable, fed("homes", "", people("insert: false, columns: {city: city}")), hr(""))
	s.sync("homes", "emp,city", "1,Bern")
	s.Exec(`INSERT INTO person (emp) VALUES (1)`)
	s.sync("hr", hrHeader, "1,Ann,")
	s.run("homes")
	s.expect(everyone, "1|Ann|Bern")
}

func TestKeptRowThatIsDeletedLocallyIsForgotten(t *testing.T) {
	s := setup(t, personTable, fed("hr", "allow_empty: true", people("missing: keep, allow_empty: true")))
	s.sync("hr", hrHeader, ann)
	s.sync("hr", hrHeader)
	s.Exec(`DELETE FROM person`)
	s.run("hr")
	s.Exec(`INSERT INTO person (emp) VALUES (1)`)
	s.sync("hr", hrHeader, ann)
	s.expect(everyone, "1|Ann|Oslo")
}

func TestIncrementOverwritesOnlyTheRowsThatArrive(t *testing.T) {
	s := setup(t, personTable, fed("hr", "load: append, allow_empty: true", people("local_edits: overwrite")))
	s.sync("hr", hrHeader, ann)
	s.Exec(`DELETE FROM person`)
	s.sync("hr", hrHeader)
	s.Exec(`INSERT INTO person (emp, name) VALUES (1, 'Mine')`)
	s.run("hr")
	s.run("hr", couplet.RunOptions{Full: true})
	s.expect(`SELECT name FROM person`, "Mine")
}

func TestReleaseLeavesACellWhoseParentIsGone(t *testing.T) {
	s := setup(t, `CREATE TABLE city (id serial PRIMARY KEY, name text UNIQUE); INSERT INTO city (name) VALUES ('Oslo');
		CREATE TABLE person (emp int PRIMARY KEY, name text, city_id int REFERENCES city)`,
		fed("hr", "", people("columns: {name: name, city_id: {lookup: city, by: {name: city}}}")))
	s.sync("hr", hrHeader, ann)
	s.Exec(`UPDATE person SET name = 'Mine', city_id = NULL; DELETE FROM city`)
	s.must(s.call(func(ctx context.Context, c *couplet.Client) error {
		report, err := c.Release(ctx, couplet.ReleaseOptions{Selection: couplet.Selection{Stream: "hr", Couple: "people"}, All: true})
		if err == nil {
			s.counts(report, "updated 1, overridden 1")
		}
		return err
	}))
	s.expect(`SELECT name, city_id FROM person`, "Ann|NULL")
}

// A first load this large goes straight into an empty target.
func TestLargeFirstLoad(t *testing.T) {
	rows := []string{hrHeader}
	for i := range 6000 {
		rows = append(rows, fmt.Sprintf("%d,Name,Oslo", i))
	}
	whole := strings.Join(rows, "\n")
	s := setup(t, personTable, hr(""))
	for last, words := range map[string][]string{"7,Twin,Oslo": {"line 9", "line 6002"}, ",Nobody,Oslo": {"line 6002", "NULL"}} {
		s.deliver("hr", whole, last)
		_ = s.refuses("hr", couplet.RunOptions{}, words...)
	}
	s.counts(s.sync("hr", whole), "inserted 6000")
	s.Exec(`UPDATE person SET name = 'Mine' WHERE emp = 5`)
	s.counts(s.sync("hr", strings.ReplaceAll(whole, "\n5,Name,Oslo", "\n5,Other,Rome")), "updated 1, overridden 1")
	s.Exec(`DELETE FROM person WHERE emp >= 4500`)
	_ = s.refuses("hr", couplet.RunOptions{}, "1500", "--exclusions")
}

func TestRejectedRowSparesOnlyItsOwnTargetRow(t *testing.T) {
	s := setup(t, personTable+`ALTER TABLE person ADD age int`, fed("hr", "max_rejects: 2", people("")))
	s.sync("hr", "emp,age", "1,30", "2,40", "3,50")
	s.counts(s.sync("hr", "emp,age", "1,30", "2,old"), "deleted 1, waiting 1")
	s.expect(emps, "1", "2")
	s.counts(s.sync("hr", "emp,age", "2,41", "x,1"), "updated 1, waiting 1")
	s.counts(s.sync("hr", "emp,age", "2,41"), "deleted 1")
}

func TestUnreadableRowHoldsOnlyItsTenantsDeletes(t *testing.T) {
	s := setup(t, personTable, fed("hr", `max_rejects: 1, scope: {city: "${CITY}"}`, people("")))
	deliver := func(city string, lines ...string) *couplet.Report {
		s.options.Vars = map[string]string{"CITY": city}
		return s.sync("hr", append([]string{"emp,name"}, lines...)...)
	}
	deliver("Oslo", "1,Ann", "2,Bob")
	deliver("Rome", "3,Cy", "4,Di")
	s.counts(deliver("Oslo", "1,Ann", "2,Bob,extra"), "waiting 1")
	s.counts(deliver("Rome", "3,Cy"), "deleted 1, waiting 1")
	s.expect(emps, "1", "2", "3")
}

func TestRejectedRowIsNotMissingFromAnotherStreamsView(t *testing.T) {
	s := setup(t, personTable, fed("raw", "max_rejects: 1, columns: {emp: int}"), stream("hr", "source: none", people("from: staff")))
	s.sync("raw", hrHeader, ann, bob)
	s.Exec(`CREATE VIEW staff AS SELECT emp, name, city FROM couplet_data.raw`)
	s.run("hr")
	s.sync("raw", hrHeader, ann, "two,Bob,Rome")
	s.counts(s.run("hr"), "waiting 1")
}

func TestZeroAndOneGoIntoABoolean(t *testing.T) {
	s := setup(t, `CREATE TABLE thing (k int PRIMARY KEY, yes boolean)`, fed("in", "columns: {yes: smallint}", things))
	s.sync("in", "k,yes", "1,0", "2,1")
	s.expect(`SELECT k, yes FROM thing`, "1|f", "2|t")
	s.deliver("in", "k,yes", "1,0", "2,5")
	_ = s.refuses("in", couplet.RunOptions{}, "line 3", `"5"`)
}

func TestCouplesWithOneHandleEachRefuseATwin(t *testing.T) {
	s := setup(t, personTable+`CREATE TABLE badge (emp int PRIMARY KEY, name text)`, fed("hr", "", people(""), "name: badges, target: badge, handle: [emp]"))
	s.sync("hr", hrHeader, ann, bob)
	s.deliver("hr", hrHeader, ann, bob, "1,Twin,Rome")
	_ = s.refuses("hr", couplet.RunOptions{}, "line 2", "line 4")
	_ = s.refuses("hr", couplet.RunOptions{Couples: []string{"badges"}}, "line 2", "line 4")
	s.counts(s.sync("hr", hrHeader, bob, cy), "inserted 1, deleted 1", "inserted 1, deleted 1")
}

func TestLongIntervalIsNoTimeOfDay(t *testing.T) {
	s := setup(t, `CREATE TABLE thing (k int PRIMARY KEY, span time)`, fed("in", "columns: {span: interval}", things))
	s.sync("in", "k,span", "1,90 minutes")
	s.expect(`SELECT span FROM thing`, "01:30:00")
	s.deliver("in", "k,span", "1,30:00:00")
	_ = s.refuses("in", couplet.RunOptions{}, "line 2", "30:00:00")
}
