package acceptance_test

import (
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

const originTable = `CREATE TABLE origin (emp int, name text, city text);
	INSERT INTO origin VALUES (1, 'Ann', 'Oslo'), (2, 'Bob', 'Rome'), (3, 'Cy', 'Lima');`

// internal spells a stream with nothing to refresh.
func internal(from string) string { return stream("hr", "source: none", people("from: "+from)) }

// followsOrigin changes the table origin, and checks that the couple sees it once publish has run.
func (s *site) followsOrigin(publish string) {
	s.t.Helper()
	s.counts(s.run("hr"), "inserted 3")
	s.Exec(`UPDATE person SET name = 'Mine' WHERE emp = 1; UPDATE origin SET name = 'Anne', city = 'Bern' WHERE emp = 1;
		DELETE FROM origin WHERE emp = 2; INSERT INTO origin VALUES (4, 'Di', 'Pisa');` + publish)
	s.differs("override 1 name: Mine, not Ann")
	s.counts(s.run("hr"), "inserted 1, updated 1, deleted 1, overridden 1")
	s.expect(everyone, "1|Mine|Bern", "3|Cy|Lima", "4|Di|Pisa")
}

func TestEachKindOfCoupleSource(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ schema, stream, publish string }{
		"table":        {stream: internal("origin")},
		"stream table": {stream: stream("hr", "source: none, table: origin", people(""))},
		"view":         {schema: `CREATE SCHEMA s; CREATE VIEW s."V" AS TABLE origin`, stream: internal("s.V")},
		"query":        {stream: internal(`{query: "WITH o AS (TABLE origin) SELECT * FROM o ORDER BY name;"}`)},
		"materialised view": {
			schema: `CREATE MATERIALIZED VIEW m AS TABLE origin`, stream: internal("m"), publish: `REFRESH MATERIALIZED VIEW m`,
		},
		"function": {
			schema: `CREATE FUNCTION some_of(below int, but text, unused date) RETURNS SETOF origin LANGUAGE sql
					AS 'SELECT * FROM origin WHERE emp < below AND name <> but AND unused IS NULL';
				INSERT INTO origin VALUES (5, 'O''Neil', NULL), (50, 'Far', NULL)`,
			stream: internal(`{function: some_of, args: [10, "O'Neil", null]}`),
		},
	} {
		t.Run(name, func(t *testing.T) {
			setup(t, personTable+originTable+test.schema, test.stream).followsOrigin(test.publish)
		})
	}
}

func TestForeignTableOnAnotherDatabase(t *testing.T) {
	s := setup(t, personTable, internal("remote"))
	far := newSite(t, originTable, internal("origin"))
	address, err := url.Parse(far.URL)
	s.must(err)
	s.Exec(`CREATE EXTENSION postgres_fdw;
		CREATE SERVER far FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host ` + sqltext.Literal(address.Query().Get("host")) +
		`, port ` + sqltext.Literal(address.Query().Get("port")) + `, dbname ` + sqltext.Literal(address.Path[1:]) + `);
		CREATE USER MAPPING FOR PUBLIC SERVER far OPTIONS (password_required 'false', user ` + sqltext.Literal(address.User.Username()) + `);
		CREATE FOREIGN TABLE remote (emp int, name text, city text) SERVER far OPTIONS (table_name 'origin')`)
	s.counts(s.run("hr"), "inserted 3")
	far.Exec(`UPDATE origin SET city = 'Bern' WHERE emp = 1; DELETE FROM origin WHERE emp = 2`)
	s.counts(s.run("hr"), "updated 1, deleted 1")
	s.idle("hr")
	s.justRan = "" // The other database is dropped first.
}

func TestForeignTableOnAFile(t *testing.T) {
	s := setup(t, personTable, internal("outside"))
	path := filepath.Join(s.Dir, "outside.csv")
	// The server may run as another user than the test.
	s.must(os.Chmod(s.Dir, 0o755))
	s.must(os.Chmod(s.write("outside.csv", ann+"\n"+bob+"\n"), 0o644))
	s.Exec(`CREATE EXTENSION file_fdw; CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
		CREATE FOREIGN TABLE outside (emp int, name text, city text) SERVER files OPTIONS (format 'csv', filename ` + sqltext.Literal(path) + `)`)
	s.counts(s.run("hr"), "inserted 2")
	s.write("outside.csv", "1,Ann,Bern\n")
	s.counts(s.run("hr"), "updated 1, deleted 1")
}

func TestViewThatJoinsTwoStreamsAndALocalTable(t *testing.T) {
	s := setup(t, personTable+`CREATE TABLE banned (name text)`,
		fed("homes", ""), fed("hr", "columns: {emp: {type: int}}", people("from: joined")))
	s.sync("homes", "name,city", "Ann,Oslo", "Bob,Rome")
	s.deliver("hr", "emp,name", "1,Ann", "2,Bob")
	s.run("hr", refreshOnly)
	s.Exec(`CREATE VIEW joined AS SELECT emp, name, city FROM couplet_data.hr LEFT JOIN couplet_data.homes USING (name)
		WHERE name NOT IN (TABLE banned)`)
	s.counts(s.run("hr"), "inserted 2")
	s.sync("homes", "name,city", "Ann,Bern", "Bob,Rome")
	s.Exec(`INSERT INTO banned VALUES ('Bob')`)
	s.counts(s.run("hr"), "updated 1, deleted 1")
	s.expect(everyone, "1|Ann|Bern")
}

func TestExpressionsThatReadOtherTablesFollowThem(t *testing.T) {
	t.Parallel()
	for name, more := range map[string]string{
		"subquery": `where: "emp < (SELECT n FROM setting)", columns: {emp: emp, name: {sql: "name || (SELECT n FROM setting)"}}`,
		"function": `where: emp < setting(), columns: {emp: emp, name: {sql: name || setting()}}`,
	} {
		t.Run(name, func(t *testing.T) {
			s := setup(t, personTable+`CREATE TABLE setting AS SELECT 3 AS n;
				CREATE FUNCTION setting() RETURNS int STABLE LANGUAGE sql AS 'SELECT n FROM setting'`, hr(more))
			s.sync("hr", hrHeader, ann, bob, cy)
			s.Exec(`UPDATE setting SET n = 2`)
			s.differs()
			s.counts(s.run("hr"), "updated 1, deleted 1")
			s.expect(`SELECT name FROM person`, "Ann2")
		})
	}
}

func TestRedefinedImmutableFunctionMakesNoOverride(t *testing.T) {
	s := setup(t, personTable+`CREATE FUNCTION tidy(text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT lower($1)'`,
		hr(`columns: {emp: emp, name: {sql: tidy(name)}}`))
	s.sync("hr", hrHeader, ann, bob)
	s.Exec(`CREATE OR REPLACE FUNCTION tidy(text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT upper($1)'`)
	s.sync("hr", hrHeader, "1,Anne,Oslo", bob)
	s.expect(`SELECT name FROM person`, "ANNE", "BOB")
}

func TestCoupleSourceMayBeDroppedAndMadeAgain(t *testing.T) {
	s := setup(t, personTable+originTable+`CREATE VIEW v AS TABLE origin`, internal("v"))
	s.run("hr")
	s.Exec(`DROP VIEW v`)
	_ = s.refuses("hr", coupleOnly, "v")
	s.Exec(`CREATE VIEW v AS SELECT city, name::varchar, emp::bigint FROM origin WHERE emp < 3`)
	s.counts(s.run("hr"), "deleted 1")
}

func TestGuardsOnACoupleSource(t *testing.T) {
	s := setup(t, personTable+originTable, internal("origin"))
	s.run("hr")
	s.Exec(`INSERT INTO origin VALUES (77, 'a', NULL), (77, 'b', NULL)`)
	s.fails("hr", "people", "77")
	s.Exec(`DELETE FROM origin WHERE emp = 77; INSERT INTO origin TABLE origin LIMIT 1`)
	s.fails("hr", "people", "emp")
	s.Exec(`TRUNCATE origin; INSERT INTO origin VALUES (1, 'Ann', 'Oslo'), (NULL, 'Nobody', NULL)`)
	s.fails("hr", "people", "emp", "NULL")
	s.Exec(`TRUNCATE origin`)
	s.fails("hr", "people", "allow_empty")
}

func TestCoupleReadsWhatAnEarlierOneWrote(t *testing.T) {
	s := setup(t, personTable+`CREATE TABLE tally (city text PRIMARY KEY, n int)`, fed("hr", "", people(""),
		`name: tally, target: tally, handle: [city], from: {query: "SELECT city, count(*) AS n FROM person GROUP BY city"}`))
	s.sync("hr", hrHeader, ann, bob)
	s.sync("hr", hrHeader, ann, "2,Bob,Oslo")
	s.expect(`TABLE tally`, "Oslo|2")
}
