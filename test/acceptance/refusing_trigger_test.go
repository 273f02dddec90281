package acceptance_test

import (
	"fmt"
	"testing"
)

// thingTrigger spells a trigger that runs some PL/pgSQL before each write of a row of thing.
func thingTrigger(body string) string {
	return `CREATE FUNCTION on_write() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ` + body + `; RETURN NEW; END $$;
		CREATE TRIGGER on_write BEFORE INSERT OR UPDATE ON thing FOR EACH ROW EXECUTE FUNCTION on_write()`
}

func TestTriggerRefusesWithAnyCode(t *testing.T) {
	t.Parallel()
	for _, code := range []string{"raise_exception", "assert_failure", "insufficient_privilege", "object_not_in_prerequisite_state", "U0001"} {
		t.Run(code, func(t *testing.T) {
			s := setup(t, plainThings+`CREATE TABLE closed (k int);`+
				thingTrigger(`IF NEW.k IN (TABLE closed) THEN RAISE 'it is closed' USING ERRCODE = '`+code+`'; END IF`), fed("in", "", things))
			s.sync("in", "k,v", "1,a", "2,b")
			s.Exec(`INSERT INTO closed VALUES (2), (3)`)
			report := s.sync("in", "k,v", "1,A", "2,B")
			s.counts(report, "updated 1, waiting 1")
			s.mentions(s.firstReason(report), "it is closed")
			s.deliver("in", "k,v", "1,A", "2,B", "3,C")
			s.fails("in", "line 4", "it is closed")
		})
	}
}

func TestGrantThatATriggerLacksFailsTheRun(t *testing.T) {
	s := setup(t, plainThings+`CREATE TABLE audit (k int);`+thingTrigger(`INSERT INTO audit VALUES (NEW.k)`), fed("in", "max_rejects: 5", things))
	s.restrict()(`GRANT ALL ON thing TO <role>`)
	s.deliver("in", "k,v", "1,a", "2,b")
	s.fails("in", "permission denied")
}

func TestValuesThatATriggerDerivesPassFromRowToRow(t *testing.T) {
	s := setup(t, plainThings+`ALTER TABLE thing ADD slug text UNIQUE;`+thingTrigger(`NEW.slug := lower(NEW.v)`), fed("in", "", things))
	shifted := func(by int) []string {
		lines := []string{"k,v"}
		for k := range 150 {
			lines = append(lines, fmt.Sprintf("%d,V%d", k, k+by))
		}
		return lines
	}
	s.sync("in", shifted(0)...)
	s.counts(s.sync("in", shifted(1)...), "updated 150")
	s.counts(s.sync("in", append(shifted(2), "200,D", "201,d")...), "inserted 1, updated 150, waiting 1")
	s.expect(`SELECT count(*) FROM thing WHERE slug = 'v' || k + 2`, "150")
}

func TestStatementTriggerIsNotEvadedByWritingInParts(t *testing.T) {
	s := setup(t, plainThings+`CREATE FUNCTION few() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF (SELECT count(*) FROM changed) > 2 THEN RAISE 'too many rows'; END IF;
			RETURN NULL;
		END $$;
		CREATE TRIGGER few AFTER UPDATE ON thing REFERENCING NEW TABLE changed EXECUTE FUNCTION few()`, fed("in", "", things))
	s.sync("in", numbered("k,v", "#,a", 1, 5)...)
	s.deliver("in", numbered("k,v", "#,b", 1, 5)...)
	s.fails("in", "couple things", "statement trigger", "too many rows")
}
