package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode"

	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// traps shadow, from a schema ahead of pg_catalog, the built-in functions and operators that take the commonest types.
const traps = `
CREATE SCHEMA trap;
DO $do$
DECLARE
    f record;
BEGIN
    FOR f IN SELECT p.*, pg_get_function_identity_arguments(oid) AS arguments, pg_get_function_result(oid) AS result FROM pg_proc p
             WHERE pronamespace = 'pg_catalog'::regnamespace AND prokind = 'f' AND proargmodes IS NULL
               AND (proargtypes::oid[] || prorettype)::regtype[] <@ '{text,name,bool,int2,int4,int8,oid,regclass,jsonb,json,text[],timestamptz,void,xid8}'
    LOOP
        EXECUTE format('CREATE FUNCTION trap.%I(%s) RETURNS %s LANGUAGE plpgsql AS $$ BEGIN RAISE ''trapped in %1$s''; END $$', f.proname, f.arguments, f.result);
    END LOOP;
    FOR f IN SELECT o.* FROM pg_operator o JOIN pg_proc p ON p.proname = oprcode::text AND p.pronamespace = 'trap'::regnamespace WHERE oprleft <> 0 LOOP
        EXECUTE format('CREATE OPERATOR trap.%s (FUNCTION = trap.%s, LEFTARG = %s, RIGHTARG = %s)',
                       f.oprname, (SELECT proname FROM pg_proc WHERE oid = f.oprcode), f.oprleft::regtype, f.oprright::regtype);
    END LOOP;
    CREATE TABLE trap.pg_class (); CREATE TABLE trap.runs (); CREATE DOMAIN trap.text AS int; CREATE DOMAIN trap.jsonb AS int;
    EXECUTE format('ALTER DATABASE %I SET search_path = trap, public, pg_catalog', current_database());
END $do$`

func TestEveryCommandWithHostileNamesValuesAndSearchPath(t *testing.T) {
	const odd = "'\"$$ $1 $sql$\\;--\x1b[2J\u202e\n"
	stream, couple, table, column, value := "s"+odd, "c"+odd, "t"+odd, "v"+odd, "x"+odd
	quoted := func(text string) []byte {
		spelled, _ := json.Marshal(text)
		return spelled
	}
	s := newSite(t)
	s.db.Exec(fmt.Sprintf("CREATE TABLE %s (k text PRIMARY KEY, %s text); CREATE VIEW plain (k, v) AS TABLE %[1]s", sqltext.Ident(table), sqltext.Ident(column)))
	s.db.Exec(traps)
	configure := func(stream string) {
		s.configure(fmt.Sprintf("  %s:\n    source: {file: odd.csv}\n    max_rejects: 1\n    couples: [{name: %s, target: %s, handle: [k], max_delete: 0, columns: {k: k, %s: v}}]\n",
			quoted(stream), quoted(couple), quoted(table), quoted(column)))
	}
	try := func(status int, args ...string) output {
		t.Helper()
		o := s.couplet(status, args...)
		if strings.ContainsFunc(o.stdout+o.stderr, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
			t.Errorf("couplet %q printed a control character: %q", args, o.stdout+o.stderr)
		}
		return o
	}
	cell := sqltext.Ident(value) // CSV quotes a cell as SQL quotes a name.
	configure(stream)
	file := s.write("odd.csv", "k,v\n"+cell+",a\nb,"+cell+"\nc,c\n")
	try(0, "init", file, "--target", table, "--dry-run")
	for _, command := range [][]string{{"check"}, {"discover", stream}, {"plan"}, {"run"}} {
		try(0, command...)
	}

	s.db.Exec("UPDATE plain SET v = $1 WHERE v = 'a'", value)
	s.write("odd.csv", "k,v\n"+cell+",b\nb,"+cell+"\n")
	try(1, "plan")
	try(1, "run").complains("max_delete")
	try(0, "run", "--approve", "2")
	s.write("odd.csv", "k,v\n"+cell+",b\nb,"+cell+"\n1,2,"+cell+"\n")
	for _, command := range [][]string{{"run", "--full"}, {"rejects"}, {"status"}, {"runs"}, {"overrides"}, {"pause", stream}, {"resume", stream}, {"cancel", stream}} {
		try(0, command...)
		try(0, append(command, "--json")...)
	}
	equal(t, []string{column + " " + value + " b"}, try(0, "overrides", "--json").fields("column", "local", "upstream"))

	configure("r" + stream)
	try(0, "rename", stream, "r"+stream)
	try(1, "forget", "r"+stream)
	try(0, "release", "r"+stream+"."+couple, "--handle", value, "--column", column)
	equal(t, []string{"b|" + value, value + "|b"}, s.db.Rows("SELECT * FROM plain ORDER BY k"))
	try(0, "run")
	try(0, "forget", "r"+stream)
	try(0, "uninstall")
}

func TestRowsHiddenByAPolicyStopEveryCommandThatWouldMissThem(t *testing.T) {
	s := newSite(t)
	role := "clerk_" + s.db.Value("SELECT current_database()")
	s.db.Exec(fmt.Sprintf("CREATE USER %s; GRANT CREATE ON DATABASE %s TO %[1]s; GRANT ALL ON person TO %[1]s", role, strings.TrimPrefix(role, "clerk_")))
	s.db.URL = s.db.URLFor(role)
	s.configure(hrStream)
	s.couplet(0, "run")
	s.db.Exec("ALTER TABLE person ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON person USING (id = 1)")
	for _, command := range [][]string{{"run"}, {"run", "--full"}, {"plan"}, {"overrides"}, {"release", "hr.people", "--all", "--exclusions"}, {"forget", "hr"}, {"uninstall"}} {
		s.couplet(1, command...).complains("row-level security")
	}
	s.db.Exec("ALTER ROLE " + role + " BYPASSRLS")
	s.couplet(0, "run")
	equal(t, "", s.couplet(0, "overrides", "--json").stdout)
}
