package acceptance_test

import (
	"context"
	"testing"

	"github.com/couplet-db/couplet"
)

func TestOverridesGivesWholeRowsAndReasons(t *testing.T) {
	s := staffed(t, "")
	s.Exec(`UPDATE person SET note = 'x' WHERE emp = 3; DELETE FROM person WHERE emp = 2; INSERT INTO person (emp, name) VALUES (9, 'Ida')`)
	s.sync("hr", hrHeader, ann, bob)
	got := map[string]couplet.Difference{}
	for _, d := range s.overrides(couplet.Selection{Stream: "hr", Couple: "people"}) {
		s.equal("couple", d.Stream+"."+d.Couple, "hr.people")
		got[d.Kind] = d
	}
	s.mentions(spelled(got["exclusion"].Upstream), `"Bob"`, `"Rome"`)
	s.mentions(spelled(got["local"].Local), `"Ida"`)
	s.mentions(spelled(got["held"].Local)+got["held"].Reason, `"Cy"`, "note")
}

func TestOverridesOfOneStream(t *testing.T) {
	s := twoFeeds(t)
	s.Exec(`DELETE FROM person WHERE emp > 1`)
	s.differsIn(couplet.Selection{Stream: "agency"}, "exclusion 3")
	for fact, selection := range map[string]couplet.Selection{
		"hx":     {Stream: "hx"},
		"peple":  {Stream: "hr", Couple: "peple"},
		"tenant": {Stream: "hr", Scope: map[string]string{"tenant": "1"}},
	} {
		err := s.rejects(func(ctx context.Context, c *couplet.Client) error {
			return c.Overrides(ctx, selection, func(couplet.Difference) error { return nil })
		}, fact)
		s.equal("is a configuration error", isConfigError(err), true)
	}
}

func TestReleaseACellARowAColumnAndEverything(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`UPDATE person SET name = 'Mine', city = NULL, note = 'x'`)
		s.sync("hr", hrHeader, "1,Anne,Oslo", bob, cy)
		s.counts(s.release("hr.people", couplet.ReleaseOptions{Handle: couplet.Handle{"1"}, Column: "name"}), "updated 1")
		s.counts(s.release("hr.people", couplet.ReleaseOptions{Handle: couplet.Handle{"02"}}), "updated 1")
		s.expect(everyone, "1|Anne|NULL", "2|Bob|Rome", "3|Mine|NULL")
		s.counts(s.release("hr.people", couplet.ReleaseOptions{All: true, Column: "city"}), "updated 2")
		s.differs("override 3 name: Mine, not Cy")
		s.counts(s.release("hr.people", couplet.ReleaseOptions{All: true}), "updated 1")
		s.equal("command", s.history("hr", 1)[0].Command, "release")
		s.counts(s.sync("hr", hrHeader, ann, bob, "3,Cyril,Lima"), "updated 2")
		s.expect(`SELECT count(note) FROM person`, "3")
	})
}

func TestReleaseRestoresExclusionsOnlyWhenAsked(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`DELETE FROM person`)
		s.deliver("hr", hrHeader, "1,Anne,Oslo", bob)
		s.run("hr", allowDeletes)
		s.counts(s.release("hr.people", couplet.ReleaseOptions{All: true}), "")
		s.counts(s.release("hr.people", couplet.ReleaseOptions{Handle: couplet.Handle{"1"}, Exclusions: true}), "inserted 1")
		s.expect(everyone, "1|Anne|Oslo")
		s.counts(s.release("hr.people", couplet.ReleaseOptions{All: true, Exclusions: true}), "inserted 1")
		s.counts(s.sync("hr", hrHeader, "1,Anne,Oslo", bob, cy), "inserted 1")
	})
}

func TestReleaseDeletesHeldRowsButNotLocalOrReferencedOnes(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`CREATE TABLE badge (owner int REFERENCES person (emp) ON DELETE CASCADE); INSERT INTO badge VALUES (3);
			UPDATE person SET note = 'x'; INSERT INTO person (emp) VALUES (9)`)
		s.sync("hr", hrHeader, ann)
		s.counts(s.release("hr.people", couplet.ReleaseOptions{All: true, Column: "name"}), "held 2")
		s.counts(s.release("hr.people", couplet.ReleaseOptions{All: true, Exclusions: true}), "deleted 1, held 1")
		s.differs("held 3", "local 9")
	})
}

func TestReleaseSeesAReferenceAddedSinceTheLastRun(t *testing.T) {
	s := staffed(t, "")
	s.Exec(`UPDATE person SET note = 'x'`)
	s.sync("hr", hrHeader, ann, bob)
	s.Exec(`CREATE TABLE badge (owner int REFERENCES person (emp) ON DELETE CASCADE); INSERT INTO badge VALUES (3)`)
	s.counts(s.release("hr.people", couplet.ReleaseOptions{All: true}), "held 1")
}

func TestReleaseRestoresARowWithItsLookupsAndOnInsert(t *testing.T) {
	s := setup(t, orgTables+`ALTER TABLE person ADD origin text NOT NULL`,
		fed("hr", "", departments, members("")+", on_insert: {origin: dept}"))
	s.sync("hr", orgHeader, "1,Ann,A", "2,Bob,B")
	s.Exec(`DELETE FROM person WHERE emp = 2; DELETE FROM department WHERE code = 'B'`)
	for _, name := range []string{"hr.departments", "hr.people"} {
		s.release(name, couplet.ReleaseOptions{All: true, Exclusions: true})
	}
	s.expect(placements+` WHERE origin = code`, "1|A", "2|B")
}

func TestReleaseOfOneRowAppliesNothingElse(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`UPDATE person SET name = 'Mine' WHERE emp = 1`)
		s.deliver("hr", hrHeader, ann, "2,Bob,Bern", "4,Di,Pisa")
		s.run("hr", refreshOnly)
		s.counts(s.release("hr.people", couplet.ReleaseOptions{Handle: couplet.Handle{"1"}}), "updated 1")
		s.counts(s.run("hr"), "inserted 1, updated 1, deleted 1")
	})
}

func releasing(options couplet.ReleaseOptions, report **couplet.Report) func(context.Context, *couplet.Client) error {
	options.Stream, options.Couple = "hr", "people"
	return func(ctx context.Context, c *couplet.Client) (err error) {
		*report, err = c.Release(ctx, options)
		return err
	}
}

func TestReleaseDryRun(t *testing.T) {
	s := edited(t, "")
	var report *couplet.Report
	s.must(s.harmless(releasing(couplet.ReleaseOptions{All: true, Exclusions: true, DryRun: true}, &report)))
	s.counts(report, "inserted 1, updated 1")
}

func TestReleaseRefusesWhatItCannotFind(t *testing.T) {
	s := edited(t, "")
	var report *couplet.Report
	for fact, options := range map[string]couplet.ReleaseOptions{
		"--all":    {},
		"--handle": {All: true, Handle: couplet.Handle{"1"}},
		"emp":      {Handle: couplet.Handle{"1", "2"}},
		"404":      {Handle: couplet.Handle{"404"}},
		"note":     {All: true, Column: "note"},
	} {
		_ = s.rejects(releasing(options, &report), fact)
	}
}

func TestReleaseLeavesACellWhoseParentIsGone(t *testing.T) {
	s := setup(t, `CREATE TABLE city (id serial PRIMARY KEY, name text UNIQUE); INSERT INTO city (name) VALUES ('Oslo');
		CREATE TABLE person (emp int PRIMARY KEY, name text, city_id int REFERENCES city)`,
		fed("hr", "", people("columns: {name: name, city_id: {lookup: city, by: {name: city}}}")))
	s.sync("hr", hrHeader, ann)
	s.Exec(`UPDATE person SET name = 'Mine', city_id = NULL; DELETE FROM city`)
	s.must(s.call(func(ctx context.Context, c *couplet.Client) error {
		report, err := c.Release(ctx, couplet.ReleaseOptions{Stream: "hr", Couple: "people", All: true})
		if err == nil {
			s.counts(report, "updated 1, overridden 1")
		}
		return err
	}))
	s.expect(`SELECT name, city_id FROM person`, "Ann|NULL")
}
