package acceptance_test

import (
	"testing"

	"github.com/couplet-db/couplet"
)

const (
	seatTable = `CREATE TABLE seat (tenant int, emp int, name text, note text, PRIMARY KEY (tenant, emp));`
	seats     = "name: seats, target: seat, handle: [tenant, emp]"
	seated    = `SELECT tenant, emp, name FROM seat`
)

// upload delivers one tenant's file.
func (s *site) upload(tenant string, lines ...string) {
	s.t.Helper()
	s.options.Vars = map[string]string{"T": tenant}
	s.deliver("hr", lines...)
}

// tenanted is a site where tenants 1 and 2 have each uploaded Ann and Bob.
func tenanted(t *testing.T, settings, more string) *site {
	t.Helper()
	s := setup(t, seatTable, fed("hr", joined(`scope: {tenant: "${T}"}`, settings), joined(seats, more)))
	for _, tenant := range []string{"1", "2"} {
		s.upload(tenant, "emp,name", "1,Ann", "2,Bob")
		s.counts(s.run("hr"), "inserted 2")
	}
	return s
}

func TestSnapshotReplacesOnlyTheSlicesThatItHolds(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string]string{"own table": "", "user-made table": "table: staging.hr"} {
		t.Run(name, func(t *testing.T) {
			s := setup(t, seatTable+`CREATE SCHEMA staging; CREATE TABLE staging.hr (tenant int, emp int, name text)`,
				fed("hr", joined("scope: [tenant]", settings), seats))
			s.sync("hr", "tenant,emp,name", "1,1,Ann", "1,2,Bob", "2,1,Cy", "2,2,Di", "3,1,Ed")
			s.counts(s.sync("hr", "tenant,emp,name", "02,1,Cyril", "4,1,Flo"), "inserted 1, updated 1, deleted 1")
			s.counts(s.sync("hr", "tenant,emp,name", "1,1,Ann"), "deleted 1")
			s.expect(seated, "1|1|Ann", "2|1|Cyril", "3|1|Ed", "4|1|Flo")
			s.differs()
		})
	}
}

func TestScopeConstantIsAColumn(t *testing.T) {
	s := tenanted(t, "", "")
	s.upload("1", "emp,name", "1,Anne")
	s.counts(s.run("hr"), "updated 1, deleted 1")
	s.expect(seated, "1|1|Anne", "2|1|Ann", "2|2|Bob")
	s.expect(`SELECT tenant, emp FROM couplet_data.hr`, "1|1", "2|1", "2|2")
}

func TestUploadCannotNameAnotherTenant(t *testing.T) {
	s := tenanted(t, "", "")
	s.upload("1", "tenant,emp,name", "2,1,Changed")
	_ = s.refuses("hr", couplet.RunOptions{}, "tenant")
}

func TestEmptyUploadEmptiesOnlyItsSlice(t *testing.T) {
	s := tenanted(t, "allow_empty: true", "allow_empty: true")
	s.upload("1", "emp,name")
	s.counts(s.run("hr"), "deleted 2")
	s.expect(seated, "2|1|Ann", "2|2|Bob")
}

func TestEmptySliceOfACoupleSource(t *testing.T) {
	s := tenanted(t, "", "where: name <> 'nobody'")
	s.upload("1", "emp,name", "1,nobody")
	s.fails("hr", "seats", "allow_empty")
}

func TestGuardsCountWithinTheSlice(t *testing.T) {
	s := setup(t, seatTable, fed("hr", "scope: [tenant]", seats))
	big, small := numbered("tenant,emp", "1,#", 1, 500), numbered("tenant,emp", "77,#", 1, 30)
	s.sync("hr", append(big, small[1:]...)...)
	s.deliver("hr", append(big, small[1:10]...)...)
	s.fails("hr", "max_delete", "21", "77")

	s.Exec(`DELETE FROM seat WHERE tenant = 77`)
	s.deliver("hr", small...)
	s.fails("hr", "--exclusions")
	s.counts(s.sync("hr", big...), "")
	s.justRan = "" // A full run would rightly stop at the emptied slice.
}

func TestRowMovesBetweenSlices(t *testing.T) {
	s := setup(t, personTable, fed("hr", "scope: [city]", people("")))
	s.sync("hr", hrHeader, ann, bob, "3,Cy,Oslo")
	s.counts(s.sync("hr", hrHeader, ann, bob, "3,Cy,Rome"), "updated 1")
	s.deliver("hr", hrHeader, ann, "3,Cy,Oslo")
	s.fails("hr", "emp", "3")
}

func TestScopeThroughAQuery(t *testing.T) {
	s := tenanted(t, "", `from: {query: "SELECT tenant::int, emp::int, name FROM couplet_data.hr"}`)
	s.upload("1", "emp,name", "1,Ann")
	s.counts(s.run("hr"), "deleted 1")
	s.expect(seated, "1|1|Ann", "2|1|Ann", "2|2|Bob")
}

func TestSlicesRefreshedApartAreCoupledTogether(t *testing.T) {
	s := tenanted(t, "", "")
	s.upload("1", "emp,name", "1,Ann")
	s.run("hr", refreshOnly)
	s.upload("2", "emp,name", "2,Bobby")
	s.run("hr", refreshOnly)
	s.expect(`SELECT updated, deleted FROM couplet.couple('hr')`, "1|2")
}

func TestOverridesAndReleaseTakeAScope(t *testing.T) {
	s := tenanted(t, "", "")
	s.Exec(`UPDATE seat SET name = 'Mine' WHERE emp = 1; DELETE FROM seat WHERE emp = 2; INSERT INTO seat VALUES (1, 9), (2, 9)`)
	first := couplet.Selection{Stream: "hr", Scope: map[string]string{"tenant": "1"}}
	s.differsIn(first, "override 1,1 name: Mine, not Ann", "exclusion 1,2", "local 1,9")
	s.release("hr.seats", couplet.ReleaseOptions{Selection: first, All: true, Exclusions: true})
	s.expect(seated+` WHERE emp < 9`, "1|1|Ann", "1|2|Bob", "2|1|Mine")
}

func TestScopeAddedToAStreamThatHasRun(t *testing.T) {
	s := staffed(t, "")
	s.configure(fed("hr", "scope: [city]", people("")))
	s.counts(s.sync("hr", hrHeader, "4,Di,Oslo"), "inserted 1, deleted 1")
	s.configure(hr(""))
	s.counts(s.run("hr"), "deleted 2")
}
