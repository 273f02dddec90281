package acceptance_test

import (
	"testing"

	"github.com/couplet-db/couplet"
)

// beforeWrite spells a trigger on person that runs some PL/pgSQL.
func beforeWrite(events, body string) string {
	return `CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN ` + body + `; RETURN NEW; END $$;
		CREATE TRIGGER fill BEFORE ` + events + ` ON person FOR EACH ROW EXECUTE FUNCTION fill();`
}

func TestEditOfWhatAnInsertLeftHoldsARow(t *testing.T) {
	t.Parallel()
	const add = `ALTER TABLE person ADD extra `
	for name, test := range map[string]struct{ schema, more, edit, revert string }{
		"number":            {add + `numeric(6, 2) NOT NULL DEFAULT 0`, "", `5`, `0`},
		"number's scale":    {add + `numeric DEFAULT 0`, "", `1.50`, `0.00`},
		"jsonb":             {add + `jsonb DEFAULT '{}'`, "", `'{"a": 1}'`, `'{}'`},
		"json constructor":  {add + `json DEFAULT json_build_object()`, "", `'[]'`, `DEFAULT`},
		"domain":            {`CREATE DOMAIN grade AS char(3) NOT NULL DEFAULT 'b';` + add + `grade`, "", `'a'`, `DEFAULT`},
		"constant":          {add + `bool NOT NULL DEFAULT false`, `on_insert: {extra: {value: "yes"}}`, `false`, `true`},
		"source column":     {add + `text NOT NULL`, `on_insert: {extra: city}`, `'Bern'`, `'Lima'`},
		"clock":             {add + `timestamptz`, `on_insert: {extra: {sql: now()}}`, `extra + '1 h'`, `extra - interval '1 h'`},
		"trigger":           {add + `text;` + beforeWrite("INSERT OR UPDATE", `NEW.extra := coalesce(NEW.extra, lower(NEW.name))`), "", `'mine'`, `'cy'`},
		"trigger's timeout": {add + `timestamptz;` + beforeWrite("INSERT", `NEW.extra := now() + '30 days'`), "", `extra + '1 h'`, `extra - interval '1 h'`},
	} {
		t.Run(name, func(t *testing.T) {
			s := setup(t, personTable+test.schema, hr(test.more))
			s.sync("hr", hrHeader, ann, bob, cy)
			s.Exec(`UPDATE person SET extra = ` + test.edit + ` WHERE emp = 3`)
			s.counts(s.sync("hr", hrHeader, ann, "2,Bob,Bern", "3,Cy,Bern"), "updated 2")
			report := s.sync("hr", hrHeader, ann)
			s.counts(report, "deleted 1, held 1")
			s.reasonIs(report, "held", `local data in "extra"`)
			s.Exec(`UPDATE person SET extra = ` + test.revert + ` WHERE emp = 3`)
			s.counts(s.run("hr"), "deleted 1")
			s.expect(`SELECT count(*) <= 1 FROM couplet.written_cells`, "t")
		})
	}
}

func TestFirstLoadInPlaceRemembersWhatItInserted(t *testing.T) {
	s := setup(t, personTable, hr("on_insert: {note: name}, max_delete: 100%"))
	s.sync("hr", crowd(1, 5001)...)
	s.Exec(`UPDATE person SET note = 'mine' WHERE emp = 3`)
	s.counts(s.sync("hr", crowd(1, 1)...), "deleted 4999, held 1")
}

func TestWhatIsNotLocalData(t *testing.T) {
	s := setup(t, personTable+`ALTER TABLE person ADD n serial, ADD made timestamptz DEFAULT now(), ADD day date DEFAULT current_date,
		ADD token uuid DEFAULT gen_random_uuid(), ADD twice int GENERATED ALWAYS AS (emp * 2) STORED, ADD origin text, ADD rank int DEFAULT 1`,
		hr("disposable: [note], on_write: {origin: {value: hr}}"))
	s.sync("hr", hrHeader, ann, bob, cy)
	s.Exec(`UPDATE person SET note = 'x', n = 9, made = '2001-01-01', day = '2001-01-01', origin = 'me', rank = NULL; ALTER TABLE person ADD later int NOT NULL DEFAULT 7`)
	s.counts(s.sync("hr", hrHeader, ann, bob), "deleted 1")
}

func TestValueInAnAdoptedRowIsLocalData(t *testing.T) {
	s := setup(t, personTable+`ALTER TABLE person ADD rank int NOT NULL; INSERT INTO person (emp, rank) VALUES (3, 7)`, hr("on_insert: {rank: emp}"))
	s.sync("hr", hrHeader, ann, bob, cy)
	s.counts(s.sync("hr", hrHeader, ann), "deleted 1, held 1")
	s.differs("held 3")
}

func TestTimestampThatATriggerKeepsIsNotLocalData(t *testing.T) {
	t.Parallel()
	for _, events := range []string{"INSERT OR UPDATE", "UPDATE"} {
		t.Run(events, func(t *testing.T) {
			s := setup(t, personTable+`ALTER TABLE person ADD updated_at timestamp, ADD called_at timestamptz;`+beforeWrite(events, `NEW.updated_at := now()`), hr(""))
			s.sync("hr", hrHeader, ann, bob, cy, "4,Di,Pisa")
			s.Exec(`UPDATE person SET called_at = now() WHERE emp = 3; UPDATE person SET note = NULL WHERE emp = 2`)
			s.sync("hr", hrHeader, ann, bob, "3,Cy,Bern", "4,Di,Pisa")
			report := s.sync("hr", hrHeader, ann)
			s.counts(report, "deleted 2, held 1")
			s.reasonIs(report, "held", "called_at")
		})
	}
}

func TestTimestampThatATriggerFillsInSomeRowsIsLocalDataInOthers(t *testing.T) {
	s := setup(t, personTable+`ALTER TABLE person ADD moved_at timestamptz;`+
		beforeWrite("INSERT OR UPDATE", `IF NEW.city = 'Bern' THEN NEW.moved_at := coalesce(NEW.moved_at, now()); END IF`), hr(""))
	s.sync("hr", hrHeader, ann, bob, cy)
	s.Exec(`UPDATE person SET moved_at = '2020-05-05' WHERE emp = 3`)
	s.counts(s.sync("hr", hrHeader, ann, "2,Bob,Bern"), "updated 1, held 1")
	s.counts(s.sync("hr", hrHeader, ann), "deleted 1, held 1")
	s.differs("held 3")
}

func TestSearchVectorThatATriggerKeepsIsNotLocalData(t *testing.T) {
	s := setup(t, personTable+`ALTER TABLE person ADD words tsvector;`+beforeWrite("INSERT OR UPDATE", `NEW.words := to_tsvector(NEW.name)`), hr(""))
	s.sync("hr", hrHeader, ann, bob)
	s.Exec(`UPDATE person SET name = 'Rob' WHERE emp = 2`)
	s.sync("hr", hrHeader, ann, "2,Rob,Rome")
	s.counts(s.sync("hr", hrHeader, ann), "deleted 1")
}

func TestWhatAnInsertLeftIsKnownUnderANewHandle(t *testing.T) {
	s := setup(t, personTable, hr("on_insert: {note: city}"))
	s.sync("hr", hrHeader, ann, bob, cy)
	s.Exec(`UPDATE person SET note = 'mine' WHERE emp = 3`)
	s.configure(fed("hr", "", "name: people, target: person, handle: [name], on_insert: {note: city}"))
	s.run("hr", couplet.RunOptions{Rehandle: true})
	s.counts(s.sync("hr", hrHeader, ann), "deleted 1, held 1")
}

func TestTriggerDoesNotTakeOverLocalData(t *testing.T) {
	s := setup(t, personTable+beforeWrite("UPDATE OF city", `NEW.note := concat(NEW.note, ' moved')`), hr(""))
	s.sync("hr", hrHeader, ann, bob, cy)
	s.Exec(`UPDATE person SET note = 'mine' WHERE emp = 3`)
	s.sync("hr", hrHeader, ann, "2,Bob,Bern", "3,Cy,Bern")
	s.sync("hr", hrHeader, ann, bob, cy)
	s.counts(s.sync("hr", hrHeader, ann), "deleted 1, held 1")
	s.differs("held 3")
}

func TestWhatMissingSetLeftIsNotLocalData(t *testing.T) {
	s := setup(t, personTable+`ALTER TABLE person ADD active bool NOT NULL DEFAULT true`, hr("missing: {set: {active: false, note: gone}}"))
	s.sync("hr", hrHeader, ann, bob, cy)
	s.sync("hr", hrHeader, ann)
	s.Exec(`UPDATE person SET note = 'on leave' WHERE emp = 3`)
	s.configure(hr(""))
	s.counts(s.run("hr"), "deleted 1, held 1")
	s.differs("held 3")
}

func TestColumnOfAnotherCoupleHasLocalDataInRowsThatItLacks(t *testing.T) {
	t.Parallel()
	for _, column := range []string{"note", "origin"} {
		t.Run(column, func(t *testing.T) {
			s := setup(t, personTable+`ALTER TABLE person ADD origin text`, hr(""),
				fed("notes", "", "name: notes, target: person, handle: [emp], insert: false, on_write: {origin: {value: notes}}"))
			s.sync("hr", hrHeader, ann, bob, cy)
			s.sync("notes", "emp,note", "2,from the feed")
			s.Exec(`UPDATE person SET ` + column + ` = 'mine' WHERE emp = 3`)
			report := s.sync("hr", hrHeader, ann)
			s.counts(report, "deleted 1, held 1")
			s.reasonIs(report, "held", `local data in "`+column+`"`)
			s.expect(emps, "1", "3")
		})
	}
}

func TestCheckNotesTheColumnsThatHoldRows(t *testing.T) {
	s := setup(t, personTable+`ALTER TABLE person ADD credit int DEFAULT 0, ADD made timestamptz DEFAULT now(), ADD seen int`, hr("disposable: [seen]"))
	s.deliver("hr", hrHeader, ann)
	s.found(s.checkWithNotes(), "note", 3, `local data in "note", "credit";`, "disposable")
	s.configure(hr("missing: keep"))
	s.equal("findings", s.checkWithNotes(), []couplet.Finding{})
}

func TestKeptRowAmongManyThatIsInsertedAgainIsALocalRow(t *testing.T) {
	s := setup(t, personTable, hr("missing: keep"))
	s.sync("hr", crowd(1, 28000)...)
	s.sync("hr", crowd(1, 3000)...)
	s.Exec(`DELETE FROM person WHERE emp = 9000`)
	s.run("hr")
	s.Exec(`INSERT INTO person (emp, name, city) VALUES (9000, 'Name 9000', 'Oslo')`)
	s.configure(hr(""))
	s.counts(s.run("hr", couplet.RunOptions{AllowDeletes: true}), "deleted 24999")
	s.differs("local 9000")
}
