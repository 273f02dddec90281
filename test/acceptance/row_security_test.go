package acceptance_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

// secured has a policy for the application on every table that its stream uses, and one that shows all rows to Couplet's role.
func secured(t *testing.T) (s *site, exec func(sql string)) {
	t.Helper()
	s = setup(t, `CREATE TABLE place (id int PRIMARY KEY, name text UNIQUE); INSERT INTO place VALUES (1, 'Oslo'), (2, 'Bern');
		CREATE TABLE person (emp int PRIMARY KEY, name text, place int REFERENCES place) PARTITION BY RANGE (emp);
		CREATE TABLE person_low PARTITION OF person FOR VALUES FROM (0) TO (100);
		CREATE TABLE badge (owner int REFERENCES person ON DELETE CASCADE);
		CREATE TABLE banned (name text); CREATE TABLE feed (emp int, name text, city text);
		CREATE FUNCTION allowed(text) RETURNS boolean LANGUAGE plpgsql STABLE AS 'BEGIN RETURN $1 NOT IN (TABLE banned); END';
		CREATE TABLE unrelated (id int); ALTER TABLE unrelated ENABLE ROW LEVEL SECURITY`,
		fed("hr", "table: feed", `name: people, target: person, handle: [emp], where: "allowed(name)", max_delete: 100%,
			columns: {name: name, place: {lookup: place, by: {name: city}}}`))
	exec = s.restrict()
	for _, table := range []string{"place", "person", "person_low", "badge", "banned", "feed"} {
		exec(fmt.Sprintf(`GRANT ALL ON %[1]s TO <role>; ALTER TABLE %[1]s ENABLE ROW LEVEL SECURITY;
			CREATE POLICY tenant ON %[1]s USING (current_setting('app.tenant', true) = '1'); CREATE POLICY whole ON %[1]s TO <role> USING (true)`, table))
	}
	s.counts(s.sync("hr", "emp,name,city", "1,Ann,Oslo", "2,Bob,Oslo", "3,Cy,Bern"), "inserted 3")
	return s, exec
}

func TestPolicyThatShowsEveryRowWorks(t *testing.T) {
	s, exec := secured(t)
	s.Exec(`UPDATE person SET name = 'Annie' WHERE emp = 1; INSERT INTO badge VALUES (2)`)
	s.counts(s.sync("hr", "emp,name,city", "1,Ann,Bern", "4,Di,Oslo"), "inserted 1, updated 1, deleted 1, held 1")
	s.differs("override 1 name: Annie, not Ann", "held 2")
	s.counts(s.release("hr.people", couplet.ReleaseOptions{All: true, Column: "name"}), "updated 1, held 1")
	exec(`SET ROLE <role>; SELECT couplet.couple('hr'); RESET ROLE`)
	for _, finding := range s.check() {
		s.equal(finding.Message, finding.Severity == "error", false)
	}
}

func TestPolicyThatHidesRowsFromTheOwnerOfASourceIsRefused(t *testing.T) {
	t.Parallel()
	for from, owner := range map[string]string{"listed": "<role>_owner", "{function: listing}": "<role>_owner", "invoked": "<role>"} {
		t.Run(from, func(t *testing.T) {
			s := setup(t, thingWith("text")+`CREATE TABLE feed AS SELECT n AS k, 'a' AS v FROM generate_series(1, 4) n;
				CREATE VIEW listed AS TABLE feed; CREATE VIEW invoked WITH (security_invoker) AS TABLE feed`, stream("in", "source: none", things+", from: "+from))
			exec := s.restrict()
			exec(`CREATE ROLE <role>_owner; ALTER VIEW listed OWNER TO <role>_owner; GRANT ALL ON feed, thing, listed, invoked TO <role>, <role>_owner;
				ALTER TABLE thing ENABLE ROW LEVEL SECURITY; CREATE POLICY whole ON thing USING (true)`)
			if strings.Contains(from, "function") {
				exec(`CREATE FUNCTION listing() RETURNS SETOF feed LANGUAGE plpgsql SECURITY DEFINER AS 'BEGIN RETURN QUERY TABLE feed; END';
					ALTER FUNCTION listing OWNER TO <role>_owner`)
			}
			s.counts(s.run("in"), "inserted 4")
			exec(`ALTER TABLE feed ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON feed USING (k < 3)`)
			if owner != "<role>" {
				exec(`CREATE POLICY whole ON feed TO <role> USING (true)`)
			}
			_ = s.refuses("in", couplet.RunOptions{}, "can hide rows of feed")
			s.equal("refused by check", strings.Contains(fmt.Sprint(s.check()), "can hide rows of feed"), !strings.Contains(from, "function"))
			exec(`CREATE POLICY couplet ON feed TO ` + owner + ` USING (true)`)
			s.counts(s.run("in"), "")
		})
	}
}

func TestPolicyThatCanHideRowsIsRefused(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		table, change string
		// unseen is set where only running a function shows that it reads the table.
		unseen bool
	}{
		"target":             {table: "person", change: `DROP POLICY whole ON person`},
		"restrictive policy": {table: "person", change: `CREATE POLICY few ON person AS RESTRICTIVE FOR DELETE USING (emp = 1)`},
		"only for reading":   {table: "person", change: `DROP POLICY whole ON person; CREATE POLICY whole ON person FOR SELECT USING (true)`},
		"no insert": {table: "person", change: `DROP POLICY whole ON person; DROP POLICY tenant ON person; CREATE POLICY r ON person FOR SELECT USING (true);
			CREATE POLICY w ON person FOR UPDATE USING (true); CREATE POLICY d ON person FOR DELETE USING (true)`},
		"partition":        {table: "person_low", change: `ALTER POLICY whole ON person_low USING (emp = 1)`},
		"referring table":  {table: "badge", change: `ALTER POLICY whole ON badge TO pg_monitor`},
		"lookup's table":   {table: "place", change: `DROP POLICY whole ON place`},
		"stream table":     {table: "feed", change: `CREATE POLICY few ON feed AS RESTRICTIVE FOR SELECT USING (emp = 1)`},
		"function's table": {table: "banned", change: `DROP POLICY whole ON banned`, unseen: true},
	} {
		t.Run(name, func(t *testing.T) {
			s, exec := secured(t)
			exec(test.change)
			message := "row-level security can hide rows of " + test.table + " from"
			s.raises("SET ROLE loader_"+s.Value(`SELECT current_database()`)+"; SELECT couplet.couple('hr')", message)
			s.deliver("hr", "emp,name,city", "1,Ann,Bern")
			_ = s.refuses("hr", couplet.RunOptions{}, message, "CREATE POLICY couplet ON "+test.table)
			s.equal("refused by check", strings.Contains(fmt.Sprint(s.check()), message), !test.unseen)
		})
	}
}
