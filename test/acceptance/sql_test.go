package acceptance_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet"
)

// raises checks that a statement fails, names the facts, and changes nothing.
func (s *site) raises(sql string, facts ...string) {
	s.t.Helper()
	conn := s.Connect()
	_ = s.rejects(func(ctx context.Context, _ *couplet.Client) error {
		_, err := conn.Exec(ctx, sql)
		if raised, is := errors.AsType[*pgconn.PgError](err); is {
			return fmt.Errorf("%w\n%s\n%s", err, raised.Detail, raised.Hint)
		}
		return err
	}, facts...)
}

func driven(t *testing.T, more string) *site {
	t.Helper()
	s := setup(t, personTable+originTable,
		stream("hr", `source: none, assert: ["SELECT count(*) < 5 FROM person"]`, people(joined("from: origin", more))))
	s.run("hr")
	return s
}

func TestCoupleFromSQL(t *testing.T) {
	s := driven(t, "")
	s.Exec(`UPDATE origin SET city = 'Bern' WHERE emp = 1; DELETE FROM origin WHERE emp = 2; SET search_path = pg_catalog`)
	s.expect(`SELECT inserted, updated, deleted FROM couplet.couple('hr')`, "0|1|1")
	s.expect(`SELECT inserted, updated, deleted FROM couplet.couple('hr', 'people')`, "0|0|0")
	s.expect(`SHOW search_path`, "pg_catalog")
	runs := s.history("hr", 2)
	s.equal("command", runs[1].Command, "sql")
	s.counts(&runs[1], "updated 1, deleted 1")
	s.counts(s.run("hr"), "")
}

func TestCoupleFromSQLAfterARefresh(t *testing.T) {
	s := organised(t)
	s.deliver("hr", orgHeader, "1,Ann,C", "2,Bob,A")
	s.run("hr", refreshOnly)
	s.expect(`SELECT inserted, updated, deleted FROM couplet.couple('hr')`, "1|0|1", "0|1|1")
	s.expect(placements, "1|C", "2|A")
	s.counts(s.run("hr"), "", "")
}

func TestCoupleFromSQLHasTheSameGuards(t *testing.T) {
	s := driven(t, "max_delete: 1")
	s.raises(`DELETE FROM origin WHERE emp > 1; SELECT couplet.couple('hr')`, "max_delete")
	s.raises(`DELETE FROM origin; SELECT couplet.couple('hr')`, "allow_empty")
	s.raises(`INSERT INTO origin (emp) VALUES (4), (5); SELECT couplet.couple('hr')`, "count(*) < 5")
	s.raises(`SELECT couplet.couple('hx')`, "hx")
	s.raises(`SELECT couplet.couple('hr', 'peple')`, "peple")
	s.expect(`SELECT status FROM couplet.runs`, "done")
}

func TestCoupleFromATriggerManyTimesInATransaction(t *testing.T) {
	s := driven(t, "")
	s.Exec(`CREATE FUNCTION sync() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM couplet.couple('hr'); RETURN NULL; END $$;
		CREATE TRIGGER sync AFTER INSERT OR UPDATE OR DELETE ON origin EXECUTE FUNCTION sync()`)
	const settings = `SELECT name, setting FROM pg_settings WHERE name <> 'couplet' AND name NOT LIKE 'couplet.%'`
	s.Exec(`BEGIN; SET LOCAL TimeZone = 'Asia/Tokyo'`)
	before := s.Rows(settings)
	s.Exec(`INSERT INTO origin VALUES (4, 'Di', 'Pisa'); UPDATE person SET city = 'Here' WHERE emp = 1;
		UPDATE origin SET city = 'Bern'; DELETE FROM origin WHERE emp = 2`)
	s.expect(settings, before...)
	s.Exec(`COMMIT; BEGIN; DELETE FROM origin WHERE emp = 3; ROLLBACK`)
	s.expect(everyone, "1|Ann|Here", "3|Cy|Bern", "4|Di|Bern")
	s.counts(s.run("hr"), "")
}

func TestCoupleFromSQLAndARunTakeTurns(t *testing.T) {
	s := driven(t, "")
	s.counts(s.during(`INSERT INTO origin VALUES (4, 'Di', 'Pisa'); SELECT couplet.couple('hr')`), "")
	s.expect(emps, "1", "2", "3", "4")
}

func TestCoupleFromSQLSeesAReferenceAddedSinceTheLastRun(t *testing.T) {
	s := driven(t, "")
	s.Exec(`CREATE TABLE badge (owner int REFERENCES person (emp) ON DELETE CASCADE); INSERT INTO badge VALUES (3);
		ALTER TABLE person ADD remark text; UPDATE person SET remark = 'mine' WHERE emp = 2; DELETE FROM origin WHERE emp > 1`)
	// Holding the rows and asking for a run are both safe.
	_, _ = s.Connect().Exec(t.Context(), `SELECT couplet.couple('hr')`)
	s.expect(emps, "1", "2", "3")
	s.counts(s.run("hr"), "held 2")
}

func TestOverridesFromSQL(t *testing.T) {
	s := staffed(t, "")
	s.Exec(`UPDATE person SET city = 'Here' WHERE emp = 1; DELETE FROM person WHERE emp = 2; BEGIN READ ONLY`)
	s.expect(`SELECT kind, handle FROM couplet.overrides('hr', 'people')`, "override|{1}", "exclusion|{2}")
	s.mentions(s.Value(`SELECT o FROM couplet.overrides('hr', 'people') o WHERE kind = 'override'`), "city", "Here", "Oslo")
	s.Exec(`COMMIT`)
}

func TestConfigurationIsQueryable(t *testing.T) {
	s := organised(t)
	s.mentions(s.Value(`TABLE couplet.streams`), "hr", "hr.csv", "snapshot")
	s.expect(`SELECT stream, name, target, handle FROM couplet.couples`, "hr|departments|department|{code}", "hr|people|person|{emp}")
}
