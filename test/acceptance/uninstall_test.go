package acceptance_test

import (
	"context"
	"testing"

	"github.com/couplet-db/couplet"
)

func uninstall(discard bool) func(context.Context, *couplet.Client) error {
	return func(ctx context.Context, c *couplet.Client) error { return c.Uninstall(ctx, discard) }
}

func TestUninstallLeavesEverythingElseAsItIs(t *testing.T) {
	const objects = `SELECT oid::regclass::text FROM pg_class WHERE oid >= 16384 AND relkind <> 't' AND relnamespace <> 'pg_toast'::regnamespace AND relpersistence <> 't'
		UNION ALL SELECT proname FROM pg_proc WHERE oid >= 16384 UNION ALL SELECT tgname FROM pg_trigger WHERE NOT tgisinternal
		UNION ALL SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_'`
	s := setup(t, orgTables+"CREATE TABLE mine (emp int, name text)", fed("hr", "", departments, members("")),
		fed("names", "table: mine", "name: names, target: person, handle: [emp], insert: false"))
	s.superuser()
	before := s.Rows(objects)
	s.must(s.call(uninstall(false)))
	s.sync("hr", orgHeader, "1,Ann,A", "2,Bob,A")
	s.sync("names", "emp,name", "1,Ann")
	s.Exec("UPDATE person SET name = 'Bobby' WHERE emp = 2")
	_ = s.rejects(uninstall(false), "hr.people", "--discard-edits")

	for made, named := range map[string]string{
		"VIEW report AS SELECT id FROM couplet.runs":                                                          "report",
		"VIEW report AS TABLE couplet_data.hr":                                                                "report",
		"FUNCTION report() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM couplet.couple('hr'); END $$": "report()",
	} {
		s.Exec("CREATE " + made)
		_ = s.rejects(uninstall(true), named)
		s.Exec("DROP VIEW IF EXISTS report; DROP FUNCTION IF EXISTS report")
	}
	rows := s.versions("n.nspname = 'public'")
	s.must(s.call(uninstall(true)))
	s.equal("rows", s.versions("n.nspname = 'public'"), rows)
	s.expect(objects, before...)
	s.counts(s.run("hr"), "adopted 1", "adopted 2, overridden 1")
}
