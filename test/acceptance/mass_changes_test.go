package acceptance_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

// stoppedBy checks which guard stops the stream hr, and that it changes nothing. It returns the options that approve the run.
func (s *site) stoppedBy(code couplet.GuardCode, facts ...string) couplet.RunOptions {
	s.t.Helper()
	guard, ok := errors.AsType[*couplet.GuardError](s.refuses("hr", couplet.RunOptions{}, facts...))
	if !ok || guard.Code != code {
		s.t.Fatalf("the guard is %+v; want %s", guard, code)
	}
	return couplet.RunOptions{Approve: s.history("hr", 1)[0].ID}
}

// homeless is crowd with no cities.
func homeless(first, last int) []string { return numbered(hrHeader, "#,Name #,", first, last) }

// together joins deliveries under the first one's header.
func together(first []string, others ...[]string) []string {
	for _, lines := range others {
		first = slices.Concat(first, lines[1:])
	}
	return first
}

// byCity is the stream hr with a slice for each city.
var byCity = fed("hr", "scope: [city]", people(""))

// towns is a delivery of some cities with ten people each, whose numbers start with the city's.
func towns(name string, first, last int) []string {
	lines := []string{hrHeader}
	for _, digit := range "0123456789" {
		lines = together(lines, numbered(hrHeader, "#"+string(digit)+","+name+",Town #", first, last))
	}
	return lines
}

func TestABlankColumnDoesNotBringErasedValuesBack(t *testing.T) {
	eachRoute(t, "", func(s *site) {
		s.sync("hr", together(crowd(1, 50), homeless(51, 1000))...)
		s.Exec("UPDATE person SET city = NULL")
		s.deliver("hr", homeless(1, 1000)...)
		s.stoppedBy(couplet.MaxBlank, `"city" in 50 of the 50 rows`, "max_blank (50%)", "--force")
		s.counts(s.sync("hr", together(crowd(1, 50), homeless(51, 1000))...), "")
		s.expect("SELECT count(city) FROM person", "0")
	})
}

func TestMaxBlankIsAShareOfTheRowsWithAValue(t *testing.T) {
	eachRoute(t, "", func(s *site) {
		s.sync("hr", crowd(1, 80)...)
		s.counts(s.sync("hr", together(homeless(1, 40), crowd(41, 80))...), "updated 40")
		s.deliver("hr", together(homeless(1, 61), numbered(hrHeader, "#,Name #,Rome", 62, 70), crowd(71, 200))...)
		s.failsWith("hr", allowDeletes, "max_blank")
		approval := s.stoppedBy(couplet.MaxBlank, "21 of the 40 rows")
		s.equal("first affected row", s.sampled(approval.Approve)[0], "update 41 city: Oslo > NULL")
		s.counts(s.run("hr", approval), "inserted 120, updated 30")
		s.deliver("hr", homeless(1, 200)...)
		s.counts(s.run("hr", forced), "updated 139")
	})
}

func TestMaxBlankSettings(t *testing.T) {
	s := setup(t, personTable, hr(""))
	s.sync("hr", crowd(1, 10)...)
	s.counts(s.sync("hr", homeless(1, 10)...), "updated 10")
	s.sync("hr", crowd(1, 30)...)
	s.configure(hr("max_blank: 1"))
	s.deliver("hr", together(homeless(1, 2), crowd(3, 30))...)
	s.stoppedBy(couplet.MaxBlank, "2 of the 30 rows", "max_blank (1)")
	s.configure(hr("max_blank: 100%"))
	s.counts(s.sync("hr", homeless(1, 30)...), "updated 30")
}

func TestMaxBlankCoversEmptyStringsLookupsAndAdoption(t *testing.T) {
	t.Parallel()
	t.Run("empty strings", func(t *testing.T) {
		s := setup(t, personTable+"ALTER TABLE person ALTER city SET NOT NULL", hr(""))
		s.sync("hr", crowd(1, 30)...)
		s.deliver("hr", homeless(1, 30)...)
		s.stoppedBy(couplet.MaxBlank, `"city" in 30 of the 30`)
	})
	t.Run("lookup", func(t *testing.T) {
		s := setup(t, orgTables+"INSERT INTO department (code) VALUES ('Oslo')", hr("columns: {emp: emp, department_id: {lookup: department, by: {code: city}}}"))
		s.sync("hr", crowd(1, 30)...)
		s.deliver("hr", homeless(1, 30)...)
		s.stoppedBy(couplet.MaxBlank, `"department_id" in 30 of the 30`)
	})
	t.Run("adoption", func(t *testing.T) {
		s := setup(t, personTable+"INSERT INTO person (emp, city) SELECT generate_series(1, 30), 'Oslo'", hr("adopt: upstream"))
		s.deliver("hr", together(homeless(1, 20), crowd(21, 30))...)
		s.stoppedBy(couplet.MaxBlank, `"city" in 20 of the 30`)
	})
}

func TestMaxBlankCountsEachSliceAndAllTogether(t *testing.T) {
	s := setup(t, personTable, byCity)
	s.sync("hr", together(towns("Ann", 10, 14), crowd(1, 20))...)
	s.deliver("hr", towns("", 10, 14)...)
	s.stoppedBy(couplet.MaxBlank, `"name" in 50 of the 50 rows in`)
	s.deliver("hr", together(towns("Ann", 10, 14), numbered(hrHeader, "#,,Oslo", 1, 20))...)
	s.stoppedBy(couplet.MaxBlank, `20 of the 20 rows for city = "Oslo"`)
}

func TestAMigratedColumnStopsTheRun(t *testing.T) {
	t.Parallel()
	for name, migration := range map[string]string{
		"updated":     "UPDATE person SET city = upper(city)",
		"added again": "ALTER TABLE person DROP city; ALTER TABLE person ADD city text",
	} {
		t.Run(name, func(t *testing.T) {
			eachRoute(t, "", func(s *site) {
				s.sync("hr", crowd(1, 1000)...)
				s.Exec(migration)
				s.stoppedBy(couplet.MaxOverrides, `"city"`, "1000 of the 1000 rows", "couplet release hr.people --all --column city", "--force")
				s.counts(s.release("hr.people", couplet.ReleaseOptions{All: true, Column: "city"}), "updated 1000")
				s.counts(s.run("hr"), "")
			})
		})
	}
}

func TestMaxOverridesStopsOnlyTheRunThatFindsThem(t *testing.T) {
	t.Parallel()
	for name, rows := range map[string]int{"searched": 40, "sampled": 6000} {
		t.Run(name, func(t *testing.T) {
			eachRoute(t, "", func(s *site) {
				s.sync("hr", crowd(1, rows)...)
				s.Exec("UPDATE person SET city = 'Rome' WHERE emp % 4 = 0")
				s.counts(s.run("hr"), "")
				s.Exec("UPDATE person SET city = 'Rome'")
				approval := s.stoppedBy(couplet.MaxOverrides, `"city"`)
				s.equal("first affected row", s.sampled(approval.Approve)[0], "override 1 city: Rome > Oslo")
				s.run("hr", approval)
				s.counts(s.run("hr"), "")

				s.Exec("UPDATE person SET name = 'X'")
				s.stoppedBy(couplet.MaxOverrides, `"name"`)
				s.run("hr", forced)
				s.counts(s.run("hr"), "")

				// However the edits end, the guard applies again.
				s.Exec("UPDATE person SET city = 'Oslo'")
				s.run("hr")
				s.release("hr.people", couplet.ReleaseOptions{All: true, Column: "name"})
				s.Exec("UPDATE person SET name = 'X', city = 'Rome'")
				s.stopped("hr", `"name"`, s.stoppedBy(couplet.MaxOverrides, `"city"`))
			})
		})
	}
}

func TestMaxOverridesAppliesToAdoptionUnlessAdoptIsStated(t *testing.T) {
	s := setup(t, personTable+"INSERT INTO person (emp, city, note) SELECT generate_series(1, 30), 'Rome', 'x'", hr(""))
	s.deliver("hr", crowd(1, 30)...)
	s.stoppedBy(couplet.MaxOverrides, `"city"`, "30 of the 30", "adopt: upstream", "adopt: local")
	s.configure(hr("adopt: local"))
	s.run("hr")
	s.counts(s.run("hr"), "")
	s.configure(hr("adopt: local, columns: {emp: emp, name: name, city: city, note: name}"))
	s.run("hr")
	s.counts(s.run("hr"), "")
	s.Exec("UPDATE person SET name = 'X'")
	s.stoppedBy(couplet.MaxOverrides, `"name"`)
}

func TestMaxOverridesIsAcceptedSliceBySlice(t *testing.T) {
	s := setup(t, personTable, byCity)
	s.sync("hr", together(towns("Ann", 10, 14), crowd(1, 20))...)
	s.Exec("UPDATE person SET name = 'X'")
	s.deliver("hr", crowd(1, 20)...)
	s.run("hr", s.stoppedBy(couplet.MaxOverrides, "20 of the 20"))
	s.deliver("hr", towns("Ann", 10, 14)...)
	s.run("hr", s.stoppedBy(couplet.MaxOverrides, "50 of the 50"))
	s.counts(s.sync("hr", crowd(1, 20)...), "")
}

func TestMaxOverridesLeavesOverwrittenColumnsAloneAndCanBeOff(t *testing.T) {
	s := setup(t, personTable, hr("local_edits: overwrite"))
	s.sync("hr", crowd(1, 30)...)
	s.Exec("UPDATE person SET city = 'Rome'")
	s.counts(s.run("hr"), "updated 30")
	s.configure(hr("max_overrides: 100%"))
	s.Exec("UPDATE person SET city = 'Rome'")
	s.counts(s.run("hr"), "")
}

func TestGuardsOfAWideTarget(t *testing.T) {
	const width = 690
	columns := numbered("k", "c#", 1, width)
	header := strings.Join(columns, ",")
	s := setup(t, "CREATE TABLE wide (k int PRIMARY KEY, "+strings.Join(columns[1:], " int, ")+" int)", fed("hr", "", "name: wide, target: wide, handle: [k]"))
	s.sync("hr", numbered(header, "#"+strings.Repeat(",1", width), 1, 11)...)
	s.Exec("UPDATE wide SET c7 = 2")
	s.stoppedBy(couplet.MaxOverrides, `"c7"`)
	s.deliver("hr", numbered(header, "#,"+strings.Repeat(",1", width-1), 1, 11)...)
	s.stoppedBy(couplet.MaxBlank, `"c1"`)
}

func TestAnEmptiedTargetStopsTheRunHoweverSmall(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec("TRUNCATE person")
		s.deliver("hr", hrHeader, ann, "2,Rob,Rome", cy, "4,Di,Pisa")
		s.failsWith("hr", forced, "emptied")
		approval := s.stoppedBy(couplet.EmptiedTarget, "all 3 synced rows", "couplet release hr.people --all --exclusions", "--allow-deletes")
		s.equal("affected rows", len(s.sampled(approval.Approve)), 3)
		s.run("hr", approval)
		s.expect(emps, "4")
		s.Exec("TRUNCATE person") // One row is no mass delete.
		s.counts(s.run("hr"), "")
	})
}

func TestAMigratedColumnWithOneSmallSliceInEachDelivery(t *testing.T) {
	t.Parallel()
	for cities, finding := range map[int]string{5: "50 of the 50 rows", 500: "5000 of the 5000 rows"} { // The larger is sampled first.
		t.Run(finding, func(t *testing.T) {
			s := setup(t, personTable, byCity)
			s.sync("hr", towns("Ann", 1, cities)...)
			s.Exec("UPDATE person SET name = 'ANN' WHERE city = 'Town 1'")
			s.counts(s.sync("hr", towns("Bob", 1, 1)...), "overridden 10")

			s.Exec("UPDATE person SET name = 'ANN'")
			s.deliver("hr", towns("Bob", 2, 2)...)
			s.run("hr", s.stoppedBy(couplet.MaxOverrides, finding))
			s.counts(s.sync("hr", towns("Bob", 3, 3)...), "overridden 10")
		})
	}
}

func TestAnEmptiedTargetWithManySmallSlices(t *testing.T) {
	s := setup(t, personTable, byCity)
	s.sync("hr", towns("Ann", 1, 500)...)
	s.Exec("DELETE FROM person WHERE city = 'Town 1'")
	s.counts(s.sync("hr", towns("Ann", 1, 1)...), "")
	s.Exec("TRUNCATE person")
	for _, lines := range [][]string{towns("Ann", 1, 500), towns("Ann", 2, 2), towns("Ann", 501, 501)} {
		s.deliver("hr", lines...)
		s.stoppedBy(couplet.EmptiedTarget, "all 4990 synced rows")
	}
	s.deliver("hr", towns("Ann", 2, 2)...)
	s.run("hr", allowDeletes)
	s.counts(s.sync("hr", towns("Ann", 3, 3)...), "")
}

func TestMaxDeleteOfAllTurnsTheEmptiedGuardOff(t *testing.T) {
	s := staffed(t, "max_delete: 100%")
	s.Exec("TRUNCATE person")
	s.counts(s.run("hr"), "")
}

func TestARespelledHandleStopsTheRun(t *testing.T) {
	const handle = "name: people, target: person, handle: [name, emp]"
	t.Parallel()
	for route, from := range map[string]string{"stream table": "", "query": `from: {query: "SELECT emp::int, name, city FROM couplet_data.hr"}`} {
		t.Run(route, func(t *testing.T) {
			s := setup(t, personTable, fed("hr", "", joined(handle, from)))
			s.sync("hr", hrHeader, ann, bob, cy)
			s.Exec("DELETE FROM person WHERE emp = 3")
			for _, respelled := range []string{"ANN", `" Ann"`, "Ann\u00a0"} {
				s.deliver("hr", hrHeader, "1,"+respelled+",Oslo", bob, cy)
				s.stoppedBy(couplet.RespelledHandle, `1 of the rows`, `name = "Ann", emp = "1" would leave`, "--allow-deletes")
			}
			s.deliver("hr", hrHeader, ann, bob, "3,cy,Lima")
			s.failsWith("hr", forced, `"Cy"`, `"cy"`)
			s.deliver("hr", hrHeader, "1,ann,Oslo", bob, cy)
			approval := s.stoppedBy(couplet.RespelledHandle)
			s.mentions(s.detail(approval.Approve).Changes[0].Reason, `arrives as name = "ann"`)
			s.counts(s.run("hr", approval), "inserted 1, deleted 1")
			s.deliver("hr", hrHeader, ann, bob, cy)
			s.counts(s.run("hr", allowDeletes), "inserted 1, deleted 1")
			s.counts(s.sync("hr", hrHeader, ann, "4,BOB,Rome", cy), "inserted 1, deleted 1")
		})
	}
}

// unterminated delivers lines with no line end after the last.
func (s *site) unterminated(lines ...string) { s.write("hr.csv", strings.Join(lines, "\n")) }

func TestADeliveryThatIsCutShortStopsTheRun(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.unterminated(hrHeader, ann, bob, cy)
		s.counts(s.run("hr"), "")
		s.unterminated(hrHeader, ann, "2,Bob,Ro")
		s.failsWith("hr", forced, "cut short")
		approval := s.stoppedBy(couplet.CutShort, "line end", "1 of the rows", "--allow-deletes")
		s.equal("affected rows", s.sampled(approval.Approve), []string{"leave 3 name: Cy > NULL city: Lima > NULL"})
		s.counts(s.run("hr", approval), "updated 1, deleted 1")
		s.unterminated(hrHeader, ann)
		s.counts(s.run("hr"), "deleted 1")

		s.write("hr.csv", strings.Join([]string{hrHeader, ann, bob, ""}, "\r\n"))
		s.run("hr")
		s.unterminated(hrHeader, ann)
		s.run("hr", couplet.RunOptions{RefreshOnly: true})
		s.failsWith("hr", couplet.RunOptions{CoupleOnly: true}, "cut short")
		s.counts(s.run("hr", allowDeletes), "deleted 1")
	})
}

func TestLineEndsAreRememberedForEachSlice(t *testing.T) {
	s := setup(t, personTable, byCity)
	s.unterminated(towns("Ann", 1, 1)...)
	s.run("hr")
	s.sync("hr", towns("Ann", 2, 2)...)
	s.unterminated(towns("Ann", 1, 1)[:10]...)
	s.counts(s.run("hr"), "deleted 1")
	s.unterminated(towns("Ann", 2, 2)[:10]...)
	s.stoppedBy(couplet.CutShort)
}

func TestAnApprovalCoversTheRejectedRows(t *testing.T) {
	s := setup(t, personTable, fed("hr", "max_rejects: 5", people("max_delete: 0")))
	s.sync("hr", hrHeader, ann, bob, cy)
	s.Exec("ALTER TABLE person ALTER city TYPE varchar(4)")
	s.deliver("hr", hrHeader, ann, "2,Bob,Too long")
	approval := s.stoppedBy(couplet.MaxDelete, "1 of the 3")
	s.deliver("hr", hrHeader, ann, "3,Cy,Too long")
	s.failsWith("hr", approval, "the approval is for the delivery of run")
	s.deliver("hr", hrHeader, "2,Bob,Too long", ann)
	s.run("hr", approval)
	s.expect(emps, "1", "2")
}
