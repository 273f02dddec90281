package acceptance_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/couplet-db/couplet"
)

const rejected = `SELECT line, "column", raw, cells FROM couplet.rejects`

func TestRejectsAreSetAsideUntilCorrected(t *testing.T) {
	s := setup(t, `CREATE TYPE mood AS ENUM ('sad'); CREATE TABLE person (emp int PRIMARY KEY, hired date, mood mood, doc jsonb)`,
		fed("hr", "max_rejects: 3", people("")))
	const header = "emp,hired,mood,doc"
	bad := []string{header, "1,2024-01-31,sad,1", "2,31 Jan 2024,glad,{", "3,never,glad,", "4,a,b,c,\xff\x00"}
	for _, full := range []bool{false, false, true} {
		s.deliver("hr", bad...)
		s.equal("rejected", s.run("hr", couplet.RunOptions{Full: full}).Refresh.Rejected, int64(3))
		s.expect(emps, "1")
		s.expect(rejected, `3|mood|2,31 Jan 2024,glad,{|{"emp": "2", "hired": "2024-01-31"}`,
			`4|hired|3,never,glad,|{"doc": null, "emp": "3"}`, `5|NULL|4,a,b,c,\xff\x00|NULL`)
	}
	var listed []couplet.Reject
	s.must(s.call(func(ctx context.Context, c *couplet.Client) error { return c.Rejects(ctx, "hr", collect(&listed)) }))
	s.equal("listed", fmt.Sprint(len(listed), listed[1].Stream, listed[1].Line, listed[1].Reason), `3hr4"never" is not a date`)
	_ = s.rejects(func(ctx context.Context, c *couplet.Client) error { return c.Rejects(ctx, "rh", collect(&listed)) }, "no stream")

	s.deliver("hr", append(bad, "x,,,")...)
	s.fails("hr", "line 3", "line 6", "max_rejects: 3")
	s.deliver("hr", header, "x,,,", "5,,glad,")
	s.fails("hr", "line 2", "every row is bad")

	report := s.sync("hr", header, bad[1], "2,31 Jan 2024,sad,{}", "3,,,")
	s.equal("refresh", []int64{report.Refresh.Added, report.Refresh.Removed, report.Refresh.Rejected}, []int64{2, 0, 0})
	s.expect(emps, "1", "2", "3")
	s.expect(rejected)
}

func TestTargetsLimitsMakeBadRows(t *testing.T) {
	const table = `CREATE TABLE person (emp int PRIMARY KEY, code varchar(3), pay numeric(4,2) NOT NULL)`
	s := setup(t, table, hr(""))
	s.deliver("hr", "emp,code,pay", "1,éèê  ,99.994", "2,abcd,1", "3,a,99.995", "4,a,")
	s.fails("hr", `line 3, column "code": "abcd" is too long`, `line 4, column "pay": "99.995" is too large`)
	s.configure(fed("hr", "max_rejects: 3", people("")))
	s.run("hr")
	s.expect(rejected, `3|code|2,abcd,1|{"emp": "2", "pay": "1"}`, `4|pay|3,a,99.995|{"emp": "3", "code": "a"}`, `5|pay|4,a,|{"emp": "4", "code": "a"}`)
	s.Exec("ALTER TABLE person ALTER code TYPE varchar(4)")
	s.run("hr")
	s.expect(emps, "1", "2")
}

func TestSnapshotReplacesTheRejectsOfItsSlices(t *testing.T) {
	t.Parallel()
	for name, table := range map[string]string{"managed": "", "user-made": "CREATE TABLE staging.feed (mood mood, n int)"} {
		t.Run(name, func(t *testing.T) {
			s := setup(t, "CREATE SCHEMA staging; CREATE TYPE mood AS ENUM ('sad', 'glad', 'mad');"+table,
				fed("f", "table: staging.feed, scope: [mood], max_rejects: 9, columns: {mood: {type: mood}, n: {type: int}}"))
			const raws = "SELECT raw FROM couplet.rejects"
			for range 2 {
				s.sync("f", "mood,n", "sad,1", "sad,a", "odd,2", "glad,3", "glad,b", "mad,c", ",4")
				s.expect(raws, "sad,a", "odd,2", "glad,b", "mad,c", ",4")
				s.expect("SELECT mood, n FROM staging.feed", "sad|1", "glad|3")
			}
			s.sync("f", "mood,n", "sad,5")
			s.expect(raws, "glad,b", "mad,c")
			s.expect("SELECT mood, n FROM staging.feed", "sad|5", "glad|3")
		})
	}
}

func TestTenantsKeepTheirOwnRejects(t *testing.T) {
	s := setup(t, "SELECT", fed("f", `scope: {tenant: "${T}"}, max_rejects: 9, columns: {n: {type: int}}`))
	for _, tenant := range []string{"a", "b", "b"} {
		s.options.Vars = map[string]string{"T": tenant}
		s.sync("f", "n,m", "1,1", "x,"+tenant, "1,2,"+tenant)
	}
	s.expect("SELECT raw, cells FROM couplet.rejects", `x,a|{"m": "a", "tenant": "a"}`, "1,2,a|NULL", `x,b|{"m": "b", "tenant": "b"}`, "1,2,b|NULL")
}

func TestOwnTablesConstraintsReject(t *testing.T) {
	t.Parallel()
	for load, kept := range map[string]string{"snapshot": "1", "append": "5"} {
		t.Run(load, func(t *testing.T) {
			s := setup(t, "CREATE TABLE feed (id int PRIMARY KEY, n numeric NOT NULL CHECK (n > 0))", fed("f", "table: feed, max_rejects: 4, load: "+load))
			s.equal("added", s.sync("f", "id,n", "1,1", "2,-1", "1,2", "3,", "4,x", "5,1e1").Refresh.Added, int64(2))
			s.expect("SELECT * FROM feed", "1|1", "5|10")
			s.expect(`SELECT raw, cells ->> 'id' FROM couplet.rejects`, "2,-1|2", "1,2|1", "3,|3", "4,x|4")
			s.configure(fed("f", "table: feed, max_rejects: 1, load: "+load))
			s.deliver("f", "id,n", "6,1", "7,0", "8,0")
			s.fails("f", "line 3", "line 4", "max_rejects")
			s.sync("f", "id,n", "6,1", "7,0")
			s.expect("SELECT count(*) FROM couplet.rejects", kept)
		})
	}
}

func TestThousandsOfRejects(t *testing.T) {
	s := setup(t, "SELECT", fed("f", "max_rejects: 2000, columns: {n: {type: int}, v: {type: varchar(6)}}"))
	lines := numbered("n,v", "#,ok\n#,too long\nx#,ok", 1, 1000)
	s.equal("added", s.sync("f", lines...).Refresh.Added, int64(1000))
	again := s.run("f").Refresh
	s.equal("refresh", []int64{again.Added, again.Removed, again.Rejected}, []int64{0, 0, 2000})
	s.expect("SELECT count(*), count(DISTINCT line) FROM couplet.rejects", "2000|2000")
	s.justRan = ""
}

func TestUniqueIndexOnAManagedTableRejects(t *testing.T) {
	s := setup(t, "SELECT", fed("f", "max_rejects: 2, columns: {id: {type: int}}"))
	s.sync("f", "id,v", "1,a", "2,b")
	s.Exec("CREATE UNIQUE INDEX ON couplet_data.f (id)")
	for range 2 {
		s.sync("f", "id,v", "1,a", "2,c", "1,d", "3,e", "3,f")
		s.expect("SELECT id, v FROM couplet_data.f", "1|a", "2|c", "3|e")
		s.expect("SELECT raw FROM couplet.rejects", "1,d", "3,f")
	}
}

func TestAChangedHeaderIsNeverRejected(t *testing.T) {
	s := setup(t, personTable, fed("hr", "max_rejects: 10", people("")))
	s.sync("hr", hrHeader, ann, bob)
	s.counts(s.sync("hr", "City,EMP,name", "Oslo,1,Ann", "Rome,2,Bob"), "")
	s.deliver("hr", "emp,name", "1,Ann", "2,Bob")
	s.fails("hr", "city")
	s.deliver("hr", "emp,name,town", ann, bob)
	s.fails("hr", "city")
	s.counts(s.sync("hr", hrHeader+",Shoe size", ann+",38", bob+",44"), "")
	s.expect("SELECT shoe_size FROM couplet_data.hr", "38", "44")
	s.expect(everyone, "1|Ann|Oslo", "2|Bob|Rome")
}

func TestRejectedRowProtectsOnlyItsOwnTargetRow(t *testing.T) {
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
