package acceptance_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/couplet-db/couplet"
)

var (
	allowDeletes = couplet.RunOptions{AllowDeletes: true}
	forced       = couplet.RunOptions{Force: true}
)

func TestEmptyFeed(t *testing.T) {
	s := staffed(t, "")
	for _, content := range []string{"", hrHeader, hrHeader + "\n", hrHeader + "\n\n\n"} {
		s.write("hr.csv", content)
		s.failsWith("hr", couplet.RunOptions{AllowDeletes: true, Force: true}, "hr.csv", "allow_empty")
	}
}

func TestAllowEmpty(t *testing.T) {
	s := setup(t, personTable, fed("hr", "allow_empty: true", people("allow_empty: true")))
	for _, content := range []string{"", hrHeader + "\n"} {
		s.sync("hr", hrHeader, ann, bob)
		s.write("hr.csv", content)
		s.counts(s.run("hr"), "deleted 2")
	}
}

func TestEmptyCoupleSource(t *testing.T) {
	eachStaffedRoute(t, "where: city <> 'none'", func(s *site) {
		s.deliver("hr", hrHeader, "1,Ann,none", "2,Bob,none")
		s.fails("hr", "people", "allow_empty")
	})
}

func TestMissingFile(t *testing.T) {
	s := staffed(t, "")
	s.must(os.Remove(filepath.Join(s.Dir, "hr.csv")))
	s.fails("hr", "hr.csv")
}

func TestFeedThatLosesASyncedColumn(t *testing.T) {
	t.Parallel()
	for name, more := range map[string]string{"by name": "", "listed": "columns: {emp: emp, city: city}"} {
		t.Run(name, func(t *testing.T) {
			s := staffed(t, more)
			s.deliver("hr", "emp,name", "1,Ann", "2,Bob", "3,Cy")
			s.fails("hr", "city")
		})
	}
}

func TestMaxDeleteByDefault(t *testing.T) {
	eachRoute(t, "", func(s *site) {
		s.sync("hr", crowd(1, 100)...)
		s.deliver("hr", crowd(22, 300)...)
		s.failsWith("hr", forced, "people", "21", "max_delete", "--allow-deletes")
		s.counts(s.sync("hr", crowd(1, 80)...), "deleted 20")
		s.deliver("hr", crowd(1, 11)...)
		s.counts(s.run("hr", allowDeletes), "deleted 69")
		s.counts(s.sync("hr", crowd(1, 1)...), "deleted 10")
	})
}

func TestMaxDeleteAsACountStopsFewRows(t *testing.T) {
	s := staffed(t, "max_delete: 1")
	s.deliver("hr", hrHeader, ann)
	s.fails("hr", "max_delete")
	s.counts(s.sync("hr", hrHeader, ann, bob), "deleted 1")
}

func TestMaxDeleteCountsRowsAsTheyLeave(t *testing.T) {
	s := staffed(t, "max_delete: 1")
	s.Exec(`UPDATE person SET note = 'x'`)
	s.deliver("hr", hrHeader, ann)
	s.fails("hr", "max_delete")
	s.counts(s.run("hr", allowDeletes), "held 2")
	s.Exec(`UPDATE person SET note = NULL`)
	s.counts(s.run("hr"), "deleted 2")
}

func TestMaxDeleteUnderMissingSetAndKeep(t *testing.T) {
	s := staffed(t, "max_delete: 1, missing: {set: {note: gone}}")
	s.deliver("hr", hrHeader, ann)
	s.fails("hr", "max_delete")
	s.configure(hr("max_delete: 1, missing: keep"))
	s.counts(s.run("hr"), "")
}

func TestMassExclusionIsRefused(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]string{
		"truncated": `TRUNCATE person`,
		"deleted":   `DELETE FROM person WHERE emp > 20`,
		"reseeded":  `TRUNCATE person; INSERT INTO person (emp) SELECT generate_series(101, 150)`,
	} {
		t.Run(name, func(t *testing.T) {
			eachRoute(t, "", func(s *site) {
				s.sync("hr", crowd(1, 50)...)
				s.Exec(damage)
				s.fails("hr", "person", "release", "--exclusions", "--allow-deletes")
				s.release("hr.people", couplet.ReleaseOptions{All: true, Exclusions: true})
				s.expect(`SELECT count(*) FROM person WHERE emp <= 50`, "50")
				s.counts(s.run("hr"), "")
			})
		})
	}
}

func TestMassExclusionIsAcceptedOnce(t *testing.T) {
	eachRoute(t, "", func(s *site) {
		s.sync("hr", crowd(1, 50)...)
		s.Exec(`DELETE FROM person WHERE emp > 5`)
		s.run("hr", allowDeletes)
		s.counts(s.sync("hr", crowd(1, 51)...), "inserted 1")
		s.expect(`SELECT count(*) FROM person`, "6")
	})
}

func TestExclusionsMadeAFewAtATimeDoNotAddUp(t *testing.T) {
	s := setup(t, personTable, hr(""))
	s.sync("hr", crowd(1, 50)...)
	for _, last := range []int{8, 16, 24} {
		s.Exec(`DELETE FROM person WHERE emp <= $1`, last)
		s.counts(s.run("hr"), "")
	}
}

func TestDuplicateHandleNamesBothLines(t *testing.T) {
	s := setup(t, personTable, hr(""))
	s.deliver("hr", hrHeader, "7,a,", ann, "7,b,")
	s.fails("hr", "hr.csv", "7", "2", "4")
	s.sync("hr", hrHeader, "7,a,", ann)
	for _, repeat := range []string{"7,b,", "7,a,", "007,a,"} {
		s.deliver("hr", hrHeader, "1,\"two\nlines\",", "7,a,", "9,,", repeat)
		s.fails("hr", "hr.csv", "7", "4", "6")
	}
}

func TestDistinctCountsEqualRowsOnce(t *testing.T) {
	eachRoute(t, "distinct: true, columns: {emp: emp, name: name}", func(s *site) {
		s.counts(s.sync("hr", hrHeader, ann, ann, "1,Ann,Bern", bob), "inserted 2")
		s.counts(s.sync("hr", hrHeader, ann, bob), "")
		s.deliver("hr", hrHeader, ann, bob, "1,Anne,Oslo")
		s.fails("hr", "emp", "1")
	})
}

func TestNullHandleNamesTheLine(t *testing.T) {
	s := staffed(t, "")
	s.deliver("hr", hrHeader, ann, bob, cy, ",Di,Pisa")
	s.fails("hr", "hr.csv", "line 5", "emp")
}

func TestRowsLeftOutByWhereNeedNoHandle(t *testing.T) {
	s := staffed(t, "where: city <> 'none'")
	s.counts(s.sync("hr", hrHeader, ann, bob, cy, ",Di,none", "1,Old,none"), "")
}

func TestMaxUpdateAndMaxInsert(t *testing.T) {
	eachRoute(t, "max_update: 50%, max_insert: 30", func(s *site) {
		s.sync("hr", crowd(1, 30)...)
		s.deliver("hr", numbered(hrHeader, "#,Oslo,Name #", 1, 30)...)
		s.failsWith("hr", allowDeletes, "people", "30", "max_update", "--force")
		s.counts(s.run("hr", forced), "updated 30")
		s.deliver("hr", numbered(hrHeader, "#,Oslo,Name #", 1, 61)...)
		s.fails("hr", "31", "max_insert", "--force")
		s.counts(s.run("hr", forced), "inserted 31")
	})
}

func TestAssertSeesTheResult(t *testing.T) {
	const assertion = "SELECT max(emp) < 10 FROM person"
	s := setup(t, personTable, fed("hr", `assert: ["SELECT true", "`+assertion+`"]`, people("")))
	s.sync("hr", hrHeader, ann)
	s.deliver("hr", hrHeader, ann, "10,Jo,")
	s.fails("hr", assertion, "--force")
	s.counts(s.run("hr", forced), "inserted 1")
	s.fails("hr", assertion)
}

func TestAssertMustBeTrueNotMerelyNotFalse(t *testing.T) {
	s := staffed(t, "")
	for _, assertion := range []string{"SELECT NULL::bool", "SELECT true WHERE false", "VALUES (true), (false)"} {
		s.configure(fed("hr", `assert: ["`+assertion+`"]`, people("")))
		_ = s.refuses("hr", couplet.RunOptions{}, assertion)
	}
}

func TestADuplicateOfAChangedRowIsRefused(t *testing.T) {
	s := staffed(t, "")
	s.deliver("hr", hrHeader, "1,Ann,Bern", bob, cy, "1,Ann,Graz")
	s.fails("hr", "line 2", "line 5")
}

func TestARecreatedTargetStopsTheRun(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec("DROP TABLE person;" + personTable)
		s.fails("hr", "person was dropped and re-created", "--rebuilt", "couplet release hr.people --all --exclusions")
		s.failsWith("hr", couplet.RunOptions{Force: true, AllowDeletes: true}, "re-created")
		s.raises("SELECT couplet.couple('hr')", "has changed")
		s.differs("exclusion 1", "exclusion 2", "exclusion 3")
		s.counts(s.release("hr.people", couplet.ReleaseOptions{All: true, Exclusions: true}), "inserted 3")
		s.counts(s.run("hr"), "")
	})
}

func TestCouplesWithOneHandleEachRefuseADuplicate(t *testing.T) {
	s := setup(t, personTable+`CREATE TABLE badge (emp int PRIMARY KEY, name text)`, fed("hr", "", people(""), "name: badges, target: badge, handle: [emp]"))
	s.sync("hr", hrHeader, ann, bob)
	s.deliver("hr", hrHeader, ann, bob, "1,Duplicate,Rome")
	_ = s.refuses("hr", couplet.RunOptions{}, "line 2", "line 4")
	_ = s.refuses("hr", couplet.RunOptions{Couples: []string{"badges"}}, "line 2", "line 4")
	s.counts(s.sync("hr", hrHeader, bob, cy), "inserted 1, deleted 1", "inserted 1, deleted 1")
}
