package acceptance_test

import (
	"testing"

	"github.com/couplet-db/couplet"
)

const (
	plainThings = `CREATE TABLE thing (k int PRIMARY KEY, v text); `
	legalHold   = `CREATE TABLE hold (k int);
		CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF OLD.k IN (TABLE hold) THEN RAISE 'legal hold' USING ERRCODE = 'U0001'; END IF;
			RETURN OLD;
		END $$; `
)

func (s *site) firstReason(report *couplet.Report) string { return report.Couples[0].Reasons[0].Reason }

func TestRefusedDeleteHoldsItsRow(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ schema, missing, reason string }{
		"trigger": {legalHold + `CREATE TRIGGER hold BEFORE DELETE ON thing FOR EACH ROW EXECUTE FUNCTION hold()`, "delete", "legal hold"},
		"trigger that skips": {`CREATE TABLE hold (k int);
			CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN CASE WHEN OLD.k NOT IN (TABLE hold) THEN OLD END; END $$;
			CREATE TRIGGER hold BEFORE DELETE ON thing FOR EACH ROW EXECUTE FUNCTION hold()`, "delete", "a trigger kept it"},
		"key":          {`CREATE TABLE hold (k int REFERENCES thing)`, "force", "hold_k_fkey"},
		"deferred key": {`CREATE TABLE hold (k int REFERENCES thing INITIALLY DEFERRED)`, "force", "hold_k_fkey"},
	} {
		t.Run(name, func(t *testing.T) {
			s := setup(t, plainThings+test.schema, fed("in", "", things+", missing: "+test.missing))
			s.sync("in", numbered("k,v", "#,a", 1, 9)...)
			s.Exec(`INSERT INTO hold VALUES (3), (8)`)
			report := s.sync("in", "k,v", "1,b")
			s.counts(report, "updated 1, deleted 6, held 2")
			s.mentions(s.firstReason(report), test.reason)
			s.expect(`SELECT k FROM thing`, "1", "3", "8")
			s.expect(`SELECT count(*) FROM couplet.changes('in') c WHERE action = 'delete' AND c.column = 'k'`, "6")
			s.idle("in")

			s.Exec(`DELETE FROM hold`)
			s.counts(s.run("in"), "deleted 2")
		})
	}
}

func TestRefusedDeleteHoldsTheRowsThatItRefersTo(t *testing.T) {
	s := setup(t, `CREATE TABLE thing (k int PRIMARY KEY, v int REFERENCES thing); `+legalHold+
		`CREATE TRIGGER hold BEFORE DELETE ON thing FOR EACH ROW EXECUTE FUNCTION hold()`, fed("in", "", things))
	s.sync("in", "k,v", "1,", "2,", "3,2", "4,5", "5,4")
	s.Exec(`INSERT INTO hold VALUES (3)`)
	s.counts(s.sync("in", "k,v", "1,"), "deleted 2, held 2")
	s.expect(`SELECT k FROM thing`, "1", "2", "3")
}

func TestDeleteThatATriggerMakesSoftIsCounted(t *testing.T) {
	s := setup(t, plainThings+`ALTER TABLE thing ADD deleted_at timestamptz;
		CREATE FUNCTION soften() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN UPDATE thing SET deleted_at = now() WHERE k = OLD.k; RETURN NULL; END $$;
		CREATE TRIGGER soften BEFORE DELETE ON thing FOR EACH ROW EXECUTE FUNCTION soften()`, fed("in", "", things+", target_where: deleted_at IS NULL"))
	s.sync("in", "k,v", "1,a", "2,b")
	s.counts(s.sync("in", "k,v", "1,a"), "deleted 1")
	s.expect(`SELECT handle[1] FROM couplet.changes('in') WHERE action = 'delete'`, "2")
	s.expect(`SELECT k FROM thing WHERE deleted_at IS NOT NULL`, "2")
	s.differs()
}
