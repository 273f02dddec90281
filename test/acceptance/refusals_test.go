package acceptance_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/couplet-db/couplet"
)

const ranges = `CREATE TABLE thing (k int PRIMARY KEY, lo int, hi int, cap int, CHECK (lo <= hi), CHECK (hi <= cap));`

func TestRowThatLocalStateKeepsOutWaits(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ schema, edit, undo string }{
		"check with an override":  {"", `UPDATE thing SET hi = 5 WHERE k = 1`, `UPDATE thing SET hi = 9 WHERE k = 1`},
		"check with a local cell": {`ALTER TABLE thing ADD CHECK (lo <= cap - 5)`, `UPDATE thing SET cap = 10 WHERE k = 1`, `UPDATE thing SET cap = NULL`},
		"exclusion constraint": {
			`ALTER TABLE thing ADD EXCLUDE USING gist (int4range(lo, lo + 1) WITH &&)`, `INSERT INTO thing VALUES (9, 7, 7)`, `DELETE FROM thing WHERE k = 9`,
		},
		"unique generated column": {
			`ALTER TABLE thing ADD twice int GENERATED ALWAYS AS (lo * 2) STORED UNIQUE`, `INSERT INTO thing VALUES (9, 7, 7)`, `DELETE FROM thing WHERE k = 9`,
		},
		"key that a local row refers to": {
			`ALTER TABLE thing ADD UNIQUE (lo); CREATE TABLE child (lo int REFERENCES thing (lo))`, `INSERT INTO child VALUES (1)`, `DELETE FROM child`,
		},
		"deferred key that a local row refers to": {
			`ALTER TABLE thing ADD UNIQUE (lo); CREATE TABLE child (lo int REFERENCES thing (lo) INITIALLY DEFERRED)`, `INSERT INTO child VALUES (1)`, `DELETE FROM child`,
		},
		"deferred trigger that raises": {
			`CREATE FUNCTION frozen() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'the row is frozen'; END $$;
			CREATE CONSTRAINT TRIGGER frozen AFTER UPDATE OF lo ON thing INITIALLY DEFERRED FOR EACH ROW WHEN (OLD.cap IS NOT NULL) EXECUTE FUNCTION frozen()`,
			`UPDATE thing SET cap = 10 WHERE k = 1`, `UPDATE thing SET cap = NULL`,
		},
		"trigger that raises": {
			`CREATE FUNCTION frozen() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'the row is frozen'; END $$;
			CREATE TRIGGER frozen BEFORE UPDATE OF lo ON thing FOR EACH ROW WHEN (OLD.cap IS NOT NULL) EXECUTE FUNCTION frozen()`,
			`UPDATE thing SET cap = 10 WHERE k = 1`, `UPDATE thing SET cap = NULL`,
		},
		"trigger that skips": {
			`CREATE FUNCTION frozen() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
			CREATE TRIGGER frozen BEFORE UPDATE OF lo ON thing FOR EACH ROW WHEN (OLD.cap IS NOT NULL) EXECUTE FUNCTION frozen()`,
			`UPDATE thing SET cap = 10 WHERE k = 1`, `UPDATE thing SET cap = NULL`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := setup(t, ranges+test.schema, fed("in", "", things))
			s.sync("in", "k,lo,hi", "1,1,9", "2,2,9")
			s.Exec(test.edit)
			s.counts(s.sync("in", "k,lo,hi", "1,7,9", "2,3,9", "3,4,9"), "inserted 1, updated 1, waiting 1")
			s.expect(`SELECT k, lo FROM thing WHERE k < 9`, "1|1", "2|3", "3|4")
			s.expect(`SELECT handle[1] FROM couplet.changes('in') WHERE action = 'update'`, "2")
			s.idle("in")

			s.Exec(test.undo)
			s.counts(s.run("in"), "updated 1")
			s.expect(`SELECT k, lo FROM thing`, "1|7", "2|3", "3|4")
		})
	}
}

func TestInsertThatATriggerSkipsWaits(t *testing.T) {
	s := setup(t, ranges+`CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
		CREATE TRIGGER skip BEFORE INSERT ON thing FOR EACH ROW WHEN (NEW.k = 2) EXECUTE FUNCTION skip()`, fed("in", "", things))
	s.counts(s.sync("in", "k,lo", "1,1", "2,2"), "inserted 1, waiting 1")
	s.Exec(`DROP TRIGGER skip ON thing`)
	s.counts(s.run("in"), "inserted 1")
}

func TestMissingSetThatIsRefusedIsTriedAgain(t *testing.T) {
	s := setup(t, ranges+`ALTER TABLE thing ADD gone boolean, ADD CHECK (cap IS NULL OR gone IS NULL)`,
		fed("in", "", things+", missing: {set: {gone: true}}"))
	s.sync("in", "k,lo", "1,1", "2,2", "3,3")
	s.Exec(`UPDATE thing SET cap = 1 WHERE k = 2`)
	s.counts(s.sync("in", "k,lo", "1,1"), "updated 1, held 1")
	s.Exec(`UPDATE thing SET cap = NULL`)
	s.counts(s.run("in"), "updated 1")
	s.expect(`SELECT k FROM thing WHERE gone`, "2", "3")
}

func TestRowThatIsBadByItselfIsABadRow(t *testing.T) {
	s := setup(t, ranges, fed("in", "", things))
	s.sync("in", "k,lo,hi", "1,1,9", "2,2,9")
	s.deliver("in", "k,lo,hi", "1,10,9", "2,3,9", "3,5,4", "4,1,1")
	s.fails("in", "line 2", "thing_check")
	s.configure(fed("in", "max_rejects: 1", things))
	s.fails("in", "line 4", "max_rejects")

	s.configure(fed("in", "max_rejects: 2", things))
	s.counts(s.run("in"), "inserted 1, updated 1, waiting 2")
	s.expect(`SELECT k, lo FROM thing`, "1|1", "2|3", "4|1")
	s.idle("in")
	s.expect(`SELECT line, raw, reason ~ 'thing_check' FROM couplet.rejects`, `2|k = "1"|t`, `4|k = "3"|t`)

	s.counts(s.sync("in", "k,lo,hi", "1,9,9", "2,3,9", "4,1,1"), "updated 1")
	s.expect(`SELECT count(*) FROM couplet.rejects`, "0")
}

func TestUnsyncedCellIsTheCauseOnlyIfItWasEdited(t *testing.T) {
	s := setup(t, `CREATE TABLE thing (k int PRIMARY KEY, price int, paid boolean DEFAULT false, note text, CHECK (paid IS FALSE OR price > 0), CHECK (paid OR price < 99))`,
		fed("in", "", things))
	s.sync("in", "k,price", "1,5", "2,5", "3,5")
	s.Exec(`UPDATE thing SET note = 'x' WHERE k = 1; UPDATE thing SET paid = true WHERE k = 2; UPDATE thing SET paid = NULL WHERE k = 3`)
	s.deliver("in", "k,price", "1,100", "2,5", "3,5")
	s.fails("in", "line 2", "thing_check1")
	s.counts(s.sync("in", "k,price", "1,0", "2,0", "3,0"), "updated 1, waiting 2")
}

func TestRowThatFitsNoPartitionIsABadRowWhateverItsLocalData(t *testing.T) {
	s := setup(t, `CREATE TABLE thing (k int, region text, note text) PARTITION BY LIST (region); CREATE TABLE thing_a PARTITION OF thing FOR VALUES IN ('a')`,
		fed("in", "", things))
	s.sync("in", "k,region", "1,a")
	s.Exec(`UPDATE thing SET note = 'x'`)
	s.deliver("in", "k,region", "1,z")
	s.fails("in", "line 2", "no partition")
}

func TestManyRefusedRowsWait(t *testing.T) {
	s := setup(t, ranges, fed("in", "", things))
	s.sync("in", numbered("k,lo,hi", "#,1,9", 1, 1000)...)
	s.Exec(`UPDATE thing SET hi = 5 WHERE k % 4 = 0`)
	s.counts(s.sync("in", numbered("k,lo,hi", "#,7,9", 1, 1000)...), "updated 750, waiting 250")
}

func TestValuesPassFromRowToRowInAnOrderThatWorks(t *testing.T) {
	t.Parallel()
	for name, constraint := range map[string]string{"unique": "UNIQUE (lo)", "exclusion": "EXCLUDE USING gist (int4range(lo, hi) WITH &&)"} {
		t.Run(name, func(t *testing.T) {
			s := setup(t, ranges+"ALTER TABLE thing ADD "+constraint, fed("in", "", things))
			const count = 500
			shifted := func(by int) []string {
				lines := []string{"k,lo,hi"}
				for k := range count {
					place := k * 37 % count * 10
					lines = append(lines, fmt.Sprintf("%d,%d,%d", k, place+by, place+by+10))
				}
				return lines
			}
			s.sync("in", shifted(0)...)
			for _, by := range []int{10, 0, 15, 5} {
				s.counts(s.sync("in", shifted(by)...), "updated 500")
			}
		})
	}
}

func TestDeferrableConstraintWhoseNameAnotherTableUses(t *testing.T) {
	s := setup(t, `CREATE TABLE parent (k int PRIMARY KEY); INSERT INTO parent VALUES (1);
		CREATE TABLE thing (k int PRIMARY KEY, v int CONSTRAINT to_parent REFERENCES parent DEFERRABLE);
		CREATE TABLE other (v int CONSTRAINT to_parent REFERENCES parent)`, fed("in", "", things))
	s.counts(s.sync("in", "k,v", "1,1"), "inserted 1")
}

func TestRespelledValueIsWritten(t *testing.T) {
	t.Parallel()
	for kind, values := range map[string][2]string{"jsonb": {"[1.0]", "[1.00]"}, "float8": {"0", "-0"}, "real": {"-0", "0"}} {
		t.Run(kind, func(t *testing.T) {
			s := setup(t, thingWith(kind), fed("in", "", things))
			s.sync("in", "k,v", "1,"+values[0])
			s.counts(s.sync("in", "k,v", "1,"+values[1]), "updated 1")
			s.expect(`SELECT v::text FROM thing`, values[1])
			s.differs()
		})
	}
}

func TestReleaseThatACheckRefusesLeavesTheCell(t *testing.T) {
	s := setup(t, ranges, fed("in", "", things))
	s.sync("in", "k,lo,hi", "1,7,9")
	s.Exec(`UPDATE thing SET lo = 1, hi = 5`)
	s.must(s.call(func(ctx context.Context, c *couplet.Client) error {
		_, err := c.Release(ctx, couplet.ReleaseOptions{Stream: "in", Couple: "things", All: true, Column: "lo"})
		return err
	}))
	s.expect(`SELECT lo, hi FROM thing`, "1|5")
	s.run("in")
}

func TestCheckSaysWhatTheSchemaWouldRefuse(t *testing.T) {
	t.Parallel()
	for fact, schema := range map[string]string{
		"replica identity":   `ALTER TABLE thing REPLICA IDENTITY NOTHING; CREATE PUBLICATION things FOR TABLE thing`,
		"row-level security": `ALTER TABLE thing ENABLE ROW LEVEL SECURITY`,
	} {
		t.Run(fact, func(t *testing.T) {
			s := setup(t, ranges+schema, fed("in", "", things))
			s.restrict()(`GRANT ALL ON thing TO <role>`)
			s.deliver("in", "k,lo", "1,1")
			s.mentions(fmt.Sprint(s.check()), "a run would fail", fact)
		})
	}
}

func TestSelfLookupSeesTheKeysThatTheRunWrites(t *testing.T) {
	s := setup(t, `CREATE TABLE thing (k int PRIMARY KEY, code text, parent int REFERENCES thing)`,
		fed("in", "", things+", columns: {code: code, parent: {lookup: thing, by: {code: above}}}"))
	s.sync("in", "k,code,above", "1,A,", "2,B,", "3,C,")
	s.sync("in", "k,code,above", "1,B,", "2,A,", "3,C,A", "4,D,B")
	s.expect(`SELECT k, parent FROM thing WHERE k > 2`, "3|2", "4|1")
}
