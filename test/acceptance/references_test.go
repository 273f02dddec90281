package acceptance_test

import (
	"fmt"
	"testing"
)

func TestReferencedByHoldsARow(t *testing.T) {
	s := setup(t, personTable+`CREATE SCHEMA "App"; CREATE TABLE "App".badge ("Owner" bigint); ALTER TABLE person ADD boss int`,
		hr("referenced_by: [App.badge.Owner, person.boss], disposable: [boss]"))
	s.sync("hr", hrHeader, ann, bob, cy, "4,Di,Pisa")
	s.Exec(`INSERT INTO "App".badge SELECT id FROM person WHERE emp = 3; UPDATE person SET boss = (SELECT id FROM person WHERE emp = 4) WHERE emp = 3`)
	s.counts(s.sync("hr", hrHeader, ann), "deleted 1, held 2")
	s.Exec(`DELETE FROM "App".badge`)
	s.counts(s.run("hr"), "deleted 2")
}

func TestReferencedByIsValidated(t *testing.T) {
	s := setup(t, personTable+`CREATE TABLE badge (owner int, label text); CREATE VIEW badges AS TABLE badge`, hr(""))
	s.deliver("hr", hrHeader, ann)
	for name, facts := range map[string][]string{
		"badge":        {"TABLE.COLUMN"},
		"bagde.owner":  {"bagde", "did you mean"},
		"badge.ownr":   {"ownr", "did you mean"},
		"badges.owner": {"not a table"},
		"badge.label":  {`"id"`, "text = integer"},
	} {
		s.configure(hr("referenced_by: [" + name + "]"))
		s.found(s.check(), "error", 3, facts...)
		s.misconfigured("hr", facts...)
	}
}

func TestGrantsForReferencesAreNamed(t *testing.T) {
	s := setup(t, personTable+`CREATE TABLE badge (owner int); CREATE TABLE pilot (licence text) INHERITS (person)`, hr("referenced_by: [badge.owner]"))
	grant := s.restrict()
	grant(grantPerson)
	s.deliver("hr", hrHeader, ann)
	s.found(s.check(), "error", 3, "GRANT SELECT ON badge", "GRANT SELECT ON pilot")
	grant(`GRANT SELECT ON badge, pilot TO <role>`)
	s.sync("hr", hrHeader, ann, bob)
	s.counts(s.sync("hr", hrHeader, ann), "deleted 1")
}

func TestRowOfAnInheritingTableIsHeld(t *testing.T) {
	s := setup(t, personTable+`
		CREATE TABLE pilot (licence text, hours int DEFAULT 0, callsign serial UNIQUE, mentor int, UNIQUE (emp), FOREIGN KEY (mentor) REFERENCES pilot (emp)) INHERITS (person);
		CREATE TABLE flight (emp int REFERENCES pilot (emp) ON DELETE CASCADE, callsign int REFERENCES pilot (callsign) ON DELETE CASCADE);
		INSERT INTO pilot (id, emp, callsign) SELECT 100 + n, n, 10 * n FROM generate_series(2, 7) n;
		UPDATE pilot SET licence = 'A' WHERE emp = 2; UPDATE pilot SET hours = 9, mentor = 6 WHERE emp = 3;
		INSERT INTO flight VALUES (4, NULL), (NULL, 50)`, hr(""))
	s.sync("hr", crowd(1, 8)...)
	s.counts(s.sync("hr", crowd(1, 1)...), "deleted 2, held 5")
	s.expect(emps, "1", "2", "3", "4", "5", "6")
	s.expect(`SELECT count(*) FROM flight`, "2")
}

func TestUpdateWaitsIfItWouldClearAReference(t *testing.T) {
	t.Parallel()
	for name, schema := range map[string]string{
		"set null":    `CREATE TABLE desk (city text REFERENCES person (city) ON UPDATE SET NULL)`,
		"set default": `CREATE TABLE desk (city text DEFAULT 'Oslo' REFERENCES person (city) ON UPDATE SET DEFAULT)`,
		"after a cascade": `CREATE TABLE office (town text UNIQUE REFERENCES person (city) ON UPDATE CASCADE); INSERT INTO office VALUES ('Rome'), ('Lima');
			CREATE TABLE desk (city text REFERENCES office (town) ON UPDATE SET NULL)`,
	} {
		t.Run(name, func(t *testing.T) {
			s := staffed(t, "")
			s.Exec(`ALTER TABLE person ADD UNIQUE (city);` + schema + `; INSERT INTO desk VALUES ('Lima'), ('Lima')`)
			s.counts(s.sync("hr", hrHeader, ann, bob, "3,Cyrus,Lima"), "updated 1")
			report := s.sync("hr", hrHeader, ann, "2,Bob,Pisa", "3,Cyrus,Bern")
			s.counts(report, "updated 1, waiting 1")
			s.reasonIs(report, "waiting", "desk")
			s.idle("hr")
			s.expect(`TABLE desk`, "Lima", "Lima")
			s.Exec(`DELETE FROM desk`)
			s.counts(s.run("hr"), "updated 1")
			s.differs()
		})
	}
}

func TestClearedReferenceIsWrittenAgainUnlessItIsLocal(t *testing.T) {
	const (
		tables = `CREATE TABLE department (id int PRIMARY KEY, code text UNIQUE);
			CREATE TABLE person (emp int PRIMARY KEY, code text REFERENCES department (code) ON UPDATE SET NULL)`
		header = "emp,id,code"
	)
	s := setup(t, tables, fed("hr", "", "name: departments, target: department, handle: [id], distinct: true", people("")))
	s.sync("hr", header, "1,1,A", "2,2,B", "3,3,C")
	s.Exec(`UPDATE person SET code = 'B' WHERE emp = 3`)
	s.counts(s.sync("hr", header, "1,1,A2", "2,2,B2", "3,3,C"), "updated 1, waiting 1", "updated 1, waiting 1")
	s.expect(`TABLE person`, "1|A2", "2|B", "3|B")
	s.idle("hr")
	s.Exec(`UPDATE person SET code = 'C' WHERE emp = 3`)
	s.counts(s.run("hr"), "updated 1", "updated 1")
	s.expect(`TABLE person`, "1|A2", "2|B2", "3|C")
	s.differs()
}

func TestUpdateWaitsForAReferenceThatIsNotCommittedYet(t *testing.T) {
	s := staffed(t, "")
	s.Exec(`ALTER TABLE person ADD UNIQUE (city); CREATE TABLE desk (city text REFERENCES person (city) ON UPDATE SET NULL)`)
	application := s.Connect()
	_, err := application.Exec(t.Context(), `BEGIN; INSERT INTO desk VALUES ('Lima')`)
	s.must(err)
	s.counts(s.sync("hr", hrHeader, ann, bob, "3,Cy,Bern"), "waiting 1")
	_, err = application.Exec(t.Context(), `COMMIT`)
	s.must(err)
	s.reasonIs(s.run("hr"), "waiting", "desk")
	s.expect(`TABLE desk`, "Lima")
}

func TestRowWaitsToLeaveAPartitionThatIsReferredTo(t *testing.T) {
	s := setup(t, `CREATE TABLE person (emp int NOT NULL, name text, city text) PARTITION BY LIST (city);
		CREATE TABLE south PARTITION OF person (UNIQUE (emp)) FOR VALUES IN ('Rome', 'Lima', 'Pisa');
		CREATE TABLE elsewhere PARTITION OF person DEFAULT;
		CREATE TABLE badge (owner int REFERENCES south (emp) ON DELETE CASCADE ON UPDATE CASCADE)`, hr(""))
	s.sync("hr", hrHeader, ann, bob, cy, "4,Di,Pisa")
	s.Exec(`INSERT INTO badge VALUES (2), (3)`)
	report := s.sync("hr", hrHeader, "1,Ann,Bern", "2,Bob,Pisa", "3,Cy,Bern", "4,Di,Bern")
	s.counts(report, "updated 3, waiting 1")
	s.reasonIs(report, "waiting", "south", "badge")
	s.expect(`TABLE badge`, "2", "3")
	s.Exec(`DELETE FROM badge`)
	s.counts(s.run("hr"), "updated 1")
}

func TestRuleThatAlsoActsOnDelete(t *testing.T) {
	t.Parallel()
	for _, tables := range [][]string{{"person"}, {"department"}, {"person", "department"}} {
		t.Run(fmt.Sprint(tables), func(t *testing.T) {
			s := organised(t)
			s.Exec(`CREATE TABLE archive (name text)`)
			for _, table := range tables {
				s.Exec(fmt.Sprintf(`CREATE RULE archive AS ON DELETE TO %[1]s DO ALSO INSERT INTO archive VALUES (concat('%[1]s', left(OLD::text, 0)))`, table))
			}
			s.counts(s.sync("hr", orgHeader, "1,Ann,A", "2,Bob,A"), "deleted 1", "deleted 1")
			s.expect(`TABLE archive`, tables...)
			s.expect(`SELECT before FROM couplet.changes('hr') c WHERE action = 'delete' AND c.column IN ('name', 'code')`, "Cy", "B")
		})
	}
}

func TestCheckFindsARuleThatActsInsteadOfDelete(t *testing.T) {
	s := staffed(t, "")
	s.Exec(`CREATE RULE never AS ON DELETE TO person DO INSTEAD NOTHING`)
	s.found(s.check(), "error", 3, "never", "missing: keep")
}

func TestPeriodForeignKey(t *testing.T) {
	s := setup(t, `SELECT`,
		fed("hr", "", "name: posts, target: post, handle: [emp]"), fed("shifts", "", "name: shifts, target: shift, handle: [k]"))
	if s.Value(`SELECT current_setting('server_version_num')::int < 180000`) == "t" {
		t.Skip("PERIOD came with PostgreSQL 18")
	}
	s.Exec(`CREATE TABLE post (emp int UNIQUE, slot int4range, valid daterange, UNIQUE (slot, valid WITHOUT OVERLAPS));
		CREATE TABLE shift (k int PRIMARY KEY, slot int4range, valid daterange, FOREIGN KEY (slot, PERIOD valid) REFERENCES post (slot, PERIOD valid))`)
	const early, late = `1,"[1,2)","[2026-01-01,2027-01-01)"`, `2,"[1,2)","[2027-01-01,2028-01-01)"`
	s.sync("hr", "emp,slot,valid", early, late, `3,"[1,2)","[2028-01-01,2029-01-01)"`)
	s.counts(s.sync("shifts", "k,slot,valid", `1,"[1,2)","[2026-12-01,2027-02-01)"`), "inserted 1")
	s.counts(s.sync("hr", "emp,slot,valid", early), "deleted 1, held 1")
	s.differs("held 2")
}
