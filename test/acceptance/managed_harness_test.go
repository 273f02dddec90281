package acceptance_test

import (
	"os"
	"strings"

	"github.com/jackc/pgx/v5"
)

// managedService runs Couplet as on a managed PostgreSQL service, for make test-managed. The tests' own SQL remains a superuser's.
var managedService = os.Getenv("COUPLET_TEST_MANAGED") != ""

// as runs SQL as a role.
func (s *site) as(role, sql string) {
	s.t.Helper()
	conn, err := pgx.Connect(s.t.Context(), s.URLFor(role))
	s.must(err)
	defer conn.Close(s.t.Context())
	_, err = conn.Exec(s.t.Context(), sql)
	s.must(err)
}

// createRole has an administrator who is no superuser set up a role as docs/operations.md says, and connects Couplet as that role.
// Couplet's schemas must be absent or empty.
func (s *site) createRole(prefix string) (role string) {
	s.t.Helper()
	database := s.Value(`SELECT current_database()`)
	role = prefix + "_" + database
	documented, err := os.ReadFile("../../examples/staff/role.sql")
	s.must(err)
	s.Exec(strings.ReplaceAll(`DROP SCHEMA IF EXISTS couplet, couplet_data;
		CREATE USER <admin> CREATEROLE; GRANT CREATE ON DATABASE `+database+` TO <admin>`, "<admin>", "admin_"+role))
	sql := strings.ReplaceAll(string(documented), "loader", role)
	if managedService {
		sql += strings.ReplaceAll(`ALTER ROLE <role> SET statement_timeout = '2s'; ALTER ROLE <role> SET idle_in_transaction_session_timeout = '2s'`, "<role>", role)
	}
	s.as("admin_"+role, sql)
	s.url = s.URLFor(role)
	return role
}

// manage publishes every table, and gives Couplet a role that may read and write the tables that the test goes on to make.
func (s *site) manage() {
	s.t.Helper()
	s.role = s.createRole("managed")
	s.Exec(strings.ReplaceAll(`
		ALTER DEFAULT PRIVILEGES GRANT SELECT, INSERT, UPDATE, DELETE ON TABLES TO <role>;
		ALTER DEFAULT PRIVILEGES GRANT USAGE, SELECT, UPDATE ON SEQUENCES TO <role>;
		ALTER DEFAULT PRIVILEGES GRANT USAGE, CREATE ON SCHEMAS TO <role>`, "<role>", s.role))
	s.publish()
}

// publish makes the publication p, of all tables. It gives those of the test a replica identity, as their owner would have to.
func (s *site) publish() {
	s.t.Helper()
	s.Exec(`CREATE PUBLICATION p FOR ALL TABLES;
		DO $$ BEGIN
			IF current_setting('server_version_num')::int >= 180000 THEN
				ALTER PUBLICATION p SET (publish_generated_columns = stored);
			END IF;
		END $$;
		CREATE SCHEMA harness;
		CREATE FUNCTION harness.identify_rows() RETURNS event_trigger LANGUAGE plpgsql AS $$
		DECLARE
			rel regclass;
		BEGIN
			IF current_setting('application_name') <> 'couplet' THEN
				FOREACH rel IN ARRAY ARRAY(
					SELECT oid FROM pg_class c WHERE relkind IN ('r', 'p') AND relpersistence = 'p' AND relreplident = 'd' AND oid >= 16384
					AND relnamespace::regnamespace::text <> 'couplet' AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = '_couplet_row'))
				LOOP
					EXECUTE format('ALTER TABLE %s REPLICA IDENTITY FULL', rel);
				END LOOP;
			END IF;
		END $$;
		CREATE EVENT TRIGGER identify_rows ON ddl_command_end WHEN TAG IN ('CREATE TABLE', 'CREATE TABLE AS') EXECUTE FUNCTION harness.identify_rows();
		CREATE TABLE harness.fire (); DROP TABLE harness.fire`)
}

// adoptRestored gives the role of a managed site what Couplet owned in a dump that the superuser has restored.
func (s *site) adoptRestored() {
	s.t.Helper()
	s.Exec(strings.ReplaceAll(`DO $$
		DECLARE
			object text;
		BEGIN
			FOREACH object IN ARRAY ARRAY(
				SELECT 'SCHEMA ' || nspname FROM pg_namespace WHERE nspname IN ('couplet', 'couplet_data')
				UNION ALL SELECT 'TABLE ' || oid::regclass FROM pg_class c WHERE relkind IN ('r', 'v')
					AND (relnamespace = 'couplet'::regnamespace OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = '_couplet_row'))
				UNION ALL SELECT 'TYPE ' || reltype::regtype FROM pg_class WHERE relnamespace = 'couplet'::regnamespace AND relkind = 'c'
				UNION ALL SELECT 'FUNCTION ' || oid::regprocedure FROM pg_proc WHERE pronamespace = 'couplet'::regnamespace)
			LOOP
				EXECUTE 'ALTER ' || object || ' OWNER TO <role>';
			END LOOP;
		END $$`, "<role>", s.role))
}

// superuser connects Couplet as one, even on a managed site, for a test in which it makes its own schemas.
func (s *site) superuser() {
	s.t.Helper()
	s.Exec(`DROP SCHEMA IF EXISTS couplet, couplet_data`)
	s.url = s.URL
}
