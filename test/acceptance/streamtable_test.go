package acceptance_test

import (
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

var (
	refreshOnly = couplet.RunOptions{RefreshOnly: true}
	coupleOnly  = couplet.RunOptions{CoupleOnly: true}
)

const userMadeTable = `CREATE SCHEMA staging; CREATE TABLE staging.hr (emp int, name text, city text, loaded date DEFAULT current_date);`

func TestStreamTableNamesAndTypes(t *testing.T) {
	s := setup(t, `CREATE TABLE thing (k bigint PRIMARY KEY, price numeric(6,2), label varchar(3))`,
		fed("in", "columns: {date_added: {type: date}}", things+", columns: {k: key, price: price, label: label}"))
	s.sync("in", "Key,Price,Label,Date added,Count", "1,1.005,a,2024-01-02,7")
	s.expect(`SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
		WHERE attrelid = 'couplet_data.in'::regclass AND attnum > 0 AND attname <> '_couplet_row'`,
		"key|bigint", "price|numeric", "label|character varying", "date_added|date", "count|text")
}

func TestStreamWithNoCouplesKeepsRepeatedRows(t *testing.T) {
	s := setup(t, `CREATE SCHEMA staging`, fed("log", "table: staging.log"))
	s.sync("log", "v", "a", "a", "a", "b")
	s.expect(`SELECT v FROM staging.log`, "a", "a", "a", "b")
	s.sync("log", "v", "b", "a", "b")
	s.expect(`SELECT v FROM staging.log`, "a", "b", "b")
}

func TestStreamTableRefusesWritesByOthers(t *testing.T) {
	s := staffed(t, "")
	other := s.Connect()
	for _, sql := range []string{
		`INSERT INTO couplet_data.hr SELECT * FROM couplet_data.hr`, `UPDATE couplet_data.hr SET name = 'x'`,
		`DELETE FROM couplet_data.hr`, `TRUNCATE couplet_data.hr`,
	} {
		if _, err := other.Exec(t.Context(), sql); err == nil {
			t.Errorf("allowed: %s", sql)
		}
	}
}

func TestFeedGainsAndLosesAColumnThatNothingReads(t *testing.T) {
	s := staffed(t, "")
	s.counts(s.sync("hr", "emp,shoe,name,city", "1,38,Ann,Oslo", "2,44,Bob,Bern", "3,41,Cy,Lima"), "updated 1")
	s.expect(`SELECT shoe FROM couplet_data.hr`, "38", "44", "41")
	s.counts(s.sync("hr", hrHeader, ann, bob, cy), "updated 1")
}

func TestUserMadeStreamTable(t *testing.T) {
	s := setup(t, personTable+userMadeTable+`INSERT INTO staging.hr VALUES (9, 'Stale', NULL)`, fed("hr", "table: staging.hr", people("")))
	s.counts(s.sync("hr", hrHeader, ann, bob), "inserted 2")
	s.expect(`SELECT emp, loaded IS NOT NULL FROM staging.hr`, "1|t", "2|t")
	s.expect(`SELECT relnatts, relhastriggers FROM pg_class WHERE oid = 'staging.hr'::regclass`, "4|f")

	s.Exec(`UPDATE staging.hr SET city = 'Bern' WHERE emp = 1; DELETE FROM staging.hr WHERE emp = 2`)
	s.counts(s.run("hr", coupleOnly), "updated 1, deleted 1")
	s.counts(s.run("hr"), "inserted 1, updated 1")
	s.expect(everyone, "1|Ann|Oslo", "2|Bob|Rome")
}

func TestUserMadeStreamTableKeepsItsConstraints(t *testing.T) {
	s := setup(t, userMadeTable+`ALTER TABLE staging.hr ADD PRIMARY KEY (emp), ADD CONSTRAINT named CHECK (name <> 'nobody');
		CREATE TABLE badge (owner int REFERENCES staging.hr ON DELETE CASCADE)`, fed("hr", "table: staging.hr"))
	s.sync("hr", hrHeader, ann, bob)
	s.Exec(`INSERT INTO badge VALUES (1)`)
	s.sync("hr", hrHeader, ann, "2,Bob,Bern")
	s.expect(`SELECT city FROM badge JOIN staging.hr ON emp = owner`, "Oslo")
	s.deliver("hr", hrHeader, ann, "2,nobody,Bern")
	s.fails("hr", "named")
}

func TestAppendAccumulates(t *testing.T) {
	s := setup(t, personTable, fed("hr", "load: append", people("")))
	s.sync("hr", hrHeader, ann, bob)
	s.Exec(`DELETE FROM person WHERE emp = 2`)
	s.deliver("hr", hrHeader, cy)
	s.counts(s.run("hr", couplet.RunOptions{Full: true}), "inserted 1")
	s.expect(`SELECT emp FROM couplet_data.hr`, "1", "2", "3")
	s.deliver("hr", hrHeader, "1,Anne,Oslo")
	s.fails("hr", "emp", "1")
	s.sync("hr", hrHeader, "4,Di,Pisa")
	s.expect(emps, "1", "3", "4")
}

func TestAppendKeepsEqualRows(t *testing.T) {
	s := setup(t, userMadeTable, fed("made", "load: append"), fed("hr", "load: append, table: staging.hr"))
	for _, name := range []string{"made", "hr"} {
		s.sync(name, hrHeader, ann)
		s.sync(name, hrHeader, ann, bob)
	}
	s.expect(`SELECT name FROM couplet_data.made`, "Ann", "Ann", "Bob")
	s.expect(`SELECT name FROM staging.hr`, "Ann", "Ann", "Bob")
	s.justRan = ""
}

func TestSnapshotAfterAppendReplacesEverything(t *testing.T) {
	s := staffed(t, "")
	s.configure(fed("hr", "load: append", people("")))
	s.sync("hr", hrHeader, "4,Di,Pisa")
	s.configure(hr(""))
	s.counts(s.sync("hr", hrHeader, ann, bob, cy), "deleted 1")
}

func TestSplitRunsCoupleOnlyTheNetChange(t *testing.T) {
	eachStaffedRoute(t, "", func(s *site) {
		s.Exec(`UPDATE person SET city = 'Bern' WHERE emp = 3`)
		s.deliver("hr", hrHeader, "1,Ann,Bern", "3,Cy,Bern", "4,Di,Pisa")
		s.counts(s.run("hr", refreshOnly))
		s.differs("override 3 city: Bern, not Lima")
		s.deliver("hr", hrHeader, "1,Ann,Pisa", bob, "3,Cy,Pisa", "5,Ed,Oslo")
		s.run("hr", refreshOnly)
		s.deliver("hr", "not read")
		report := s.run("hr", coupleOnly)
		s.equal("refreshed", report.Refresh != nil, false)
		s.counts(report, "inserted 1, updated 1, overridden 1")
		s.expect(everyone, "1|Ann|Pisa", "2|Bob|Rome", "3|Cy|Bern", "5|Ed|Oslo")
	})
}

func TestCoupleLeftOutCatchesUp(t *testing.T) {
	s := setup(t, personTable+`CREATE TABLE mirror (emp int PRIMARY KEY, city text)`,
		fed("hr", "", people(""), "name: mirror, target: mirror, handle: [emp]"))
	s.sync("hr", hrHeader, ann, bob)
	s.deliver("hr", hrHeader, "1,Ann,Bern", cy)
	s.counts(s.run("hr", couplet.RunOptions{Couples: []string{"people"}}), "inserted 1, updated 1, deleted 1")
	s.expect(`TABLE mirror`, "1|Oslo", "2|Rome")
	s.counts(s.run("hr"), "", "inserted 1, updated 1, deleted 1")
}

func TestCoupleOnlyBeforeAnyRefresh(t *testing.T) {
	s := setup(t, personTable, hr(""))
	_ = s.refuses("hr", coupleOnly, "hr")
}

func TestWrongRunOptions(t *testing.T) {
	s := staffed(t, "")
	s.misconfigured("hx", "hx")
	for fact, options := range map[string]couplet.RunOptions{
		"peple": {Couples: []string{"peple"}},
		"only":  {RefreshOnly: true, CoupleOnly: true},
	} {
		s.equal("is a configuration error", isConfigError(s.refuses("hr", options, fact)), true)
	}
}

func TestAnotherFileAndStandardInput(t *testing.T) {
	s := staffed(t, "")
	s.counts(s.run("hr", couplet.RunOptions{File: s.write("other.csv", hrHeader+"\r\n"+ann+"\r\n"+bob+"\r\n")}), "deleted 1")
	s.options.Stdin = strings.NewReader(hrHeader + "\n" + ann + "\n")
	s.counts(s.run("hr", couplet.RunOptions{File: "-"}), "deleted 1")
	s.options.Stdin = strings.NewReader(hrHeader + "\n" + ann + "\n7,a,\n7,b,\n")
	s.failsWith("hr", couplet.RunOptions{File: "-"}, "7", "3", "4")
}

func TestHandEditsToAStreamTableOfTheUsersAreUndone(t *testing.T) {
	s := setup(t, personTable+"CREATE TABLE intake (emp int, name text, city text)", fed("hr", "table: intake", people("")))
	s.sync("hr", hrHeader, ann, bob, cy, "4,Di,Bern")
	s.Exec("UPDATE person SET name = 'Annie' WHERE emp = 1; DELETE FROM person WHERE emp = 2")
	for _, edit := range []string{
		"UPDATE intake SET name = 'Annie', city = 'Nowhere'", "DELETE FROM intake WHERE emp < 4",
		"INSERT INTO intake TABLE intake; INSERT INTO intake VALUES (9, 'Stray')", "TRUNCATE intake",
	} {
		s.Exec(edit)
		s.counts(s.run("hr"), "")
		s.expect("SELECT concat_ws(',', emp, name, city) FROM intake", ann, bob, cy, "4,Di,Bern")
		s.differs("override 1 name: Annie, not Ann", "exclusion 2")
	}
}
