package acceptance_test

import (
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

// restrict connects Couplet as a role that owns only its two schemas, and returns what runs SQL with <role> standing for it.
func (s *site) restrict() (exec func(sql string)) {
	s.t.Helper()
	role := s.createRole("loader")
	return func(sql string) {
		s.t.Helper()
		s.Exec(strings.ReplaceAll(sql, "<role>", role))
	}
}

const grantPerson = `GRANT SELECT, INSERT, UPDATE, DELETE ON person TO <role>;`

func TestRoleThatOwnsNoTarget(t *testing.T) {
	s := setup(t, personTable, hr(""))
	s.restrict()(grantPerson)
	s.sync("hr", hrHeader, ann, bob)
	s.Exec(`UPDATE person SET city = 'Here' WHERE emp = 1`)
	s.counts(s.sync("hr", hrHeader, "1,Anne,Oslo", cy), "inserted 1, updated 1, deleted 1")
	s.counts(s.release("hr.people", couplet.ReleaseOptions{All: true}), "updated 1")
	s.equal("findings", s.check(), []couplet.Finding{})
	s.run("hr")
}

func TestTimeoutsOfTheRoleDoNotEndARun(t *testing.T) {
	s := setup(t, erpSchema+"INSERT INTO erp VALUES (1, 'Ana')",
		stream("erp", erpSource(`query: "SELECT id, name FROM erp, pg_sleep(1.5)"`), erpCouple))
	s.Exec(`DO $$ DECLARE setting text; BEGIN
		FOR setting IN SELECT name FROM pg_settings WHERE name IN ('statement_timeout', 'idle_in_transaction_session_timeout', 'transaction_timeout') LOOP
			EXECUTE format('ALTER DATABASE %I SET %I = 1000', current_database(), setting);
		END LOOP; END $$`)
	s.counts(s.run("erp"), "inserted 1")
}

func TestSuperuserInstallsForTheOwnerOfTheSchema(t *testing.T) {
	s := setup(t, personTable, hr(""))
	s.restrict()(grantPerson)
	asOwner := s.url
	s.url = s.URL
	s.sync("hr", hrHeader, ann)
	s.url = asOwner
	s.configure(hr("columns: [emp, name]"))
	s.counts(s.sync("hr", hrHeader, ann, bob), "inserted 1")
}

func TestMissingGrantIsNamed(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		schema, more, grant string
		facts               []string
	}{
		"target": {`REVOKE DELETE ON person FROM <role>`, "", `GRANT DELETE ON person`, []string{"DELETE", "person"}},
		"referring table": {
			`CREATE TABLE badge (owner int REFERENCES person ON DELETE CASCADE)`, "", `GRANT SELECT ON badge`, []string{"SELECT", "badge"},
		},
		"sequence of a default": {
			`ALTER TABLE person ADD n serial`, "", `GRANT USAGE ON person_n_seq`, []string{"USAGE", "person_n_seq"},
		},
		"sequence of a synced id": {
			"", "columns: {emp: emp, id: emp}", `GRANT SELECT, UPDATE ON person_id_seq`, []string{"UPDATE", "person_id_seq"},
		},
		"lookup table": {
			`CREATE TABLE place AS SELECT 'Oslo' AS name, 'NO' AS code`, "columns: {emp: emp, city: {lookup: place, by: {name: city}, take: code}}",
			`GRANT SELECT ON place`, []string{"SELECT", "place"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := setup(t, personTable, hr(test.more))
			exec := s.restrict()
			exec(grantPerson + test.schema)
			s.deliver("hr", hrHeader, ann)
			_ = s.refuses("hr", couplet.RunOptions{}, append(test.facts, "GRANT", "loader_")...)
			exec(test.grant + " TO <role>")
			s.counts(s.run("hr"), "inserted 1")
		})
	}
}

func TestRowsHiddenByAPolicyAreNotExclusions(t *testing.T) {
	s := setup(t, personTable, hr(""))
	s.restrict()(grantPerson)
	s.sync("hr", hrHeader, ann, bob)
	s.Exec(`ALTER TABLE person ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON person USING (emp = 1)`)
	s.deliver("hr", hrHeader, ann, "2,Bob,Bern")
	_ = s.refuses("hr", couplet.RunOptions{}, "person", "row-level security")
	s.Exec(`ALTER TABLE person DISABLE ROW LEVEL SECURITY`)
	s.counts(s.run("hr"), "updated 1")
}

func TestReferencesHiddenByAPolicyAreNotCascadedAway(t *testing.T) {
	s := setup(t, personTable+`CREATE TABLE badge (owner int REFERENCES person (emp) ON DELETE CASCADE)`, hr(""))
	s.restrict()(grantPerson + `GRANT SELECT ON badge TO <role>`)
	s.sync("hr", hrHeader, ann, bob)
	s.Exec(`INSERT INTO badge VALUES (2); ALTER TABLE badge ENABLE ROW LEVEL SECURITY`)
	s.deliver("hr", hrHeader, ann)
	_ = s.refuses("hr", couplet.RunOptions{}, "badge", "row-level security")
}

func TestOtherRolesCannotReadOrRunAStream(t *testing.T) {
	s := staffed(t, "")
	visitor := "visitor_" + s.Value(`SELECT current_database()`)
	s.Exec("CREATE ROLE " + visitor)
	for _, sql := range []string{`TABLE couplet_data.hr`, `SELECT couplet.overrides('hr', 'people')`, `SELECT couplet.couple('hr')`} {
		s.raises("SET ROLE "+visitor+"; "+sql, "permission denied")
	}
}
