package acceptance_test

import (
	"context"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

func (s *site) erase(name string, handle ...string) (notices string) {
	s.t.Helper()
	s.justRan = ""
	opts := couplet.EraseOptions{Handle: handle}
	opts.Stream, opts.Couple, _ = strings.Cut(name, ".")
	s.must(s.call(func(ctx context.Context, c *couplet.Client) error {
		report, err := c.Erase(ctx, opts)
		if err == nil {
			notices = strings.Join(report.Notices, "\n")
		}
		return err
	}))
	return notices
}

func TestEraseAnExclusion(t *testing.T) {
	s := setup(t, personTable, fed("hr", "max_rejects: 1", people("")))
	s.sync("hr", hrHeader, "1,secret1,Oslo", bob)
	s.Exec("UPDATE person SET name = 'secret local' WHERE emp = 1")
	s.sync("hr", hrHeader, "1,secret2,Oslo,too many", bob)
	later := s.sync("hr", hrHeader, "1,secret3,Bern", "2,Rob,Rome")
	s.Exec("DELETE FROM person WHERE emp = 1")
	s.mentions(s.erase("hr.people", "01"), "upstream still had the row")
	s.equalInAnyOrder("stored in", s.storingSecrets(), nil)
	s.differs("exclusion 1")
	s.expect("SELECT action FROM couplet.changes('hr') WHERE handle = '{1}'", "erase")

	s.undo(later, "1: erased")
	s.expect(everyone, "2|Bob|Rome")
	s.equalInAnyOrder("stored in", s.storingSecrets(), nil)
	s.counts(s.sync("hr", hrHeader, "1,Ann,Oslo", bob, cy), "inserted 1, excluded 1")
	s.expect("SELECT upstream_rows FROM couplet.couples", "3")
}

func TestEraseARowThatLeft(t *testing.T) {
	s := setup(t, personTable+"CREATE TABLE badge (id serial PRIMARY KEY, photo text, person_id int REFERENCES person ON DELETE CASCADE)", hr("missing: force"))
	s.sync("hr", hrHeader, ann, "2,secret,Rome", cy)
	s.Exec("INSERT INTO badge VALUES (1, 'secret', 2)")
	left := s.sync("hr", hrHeader, ann)
	s.equal("notices", s.erase("hr.people", "2"), "")
	s.equalInAnyOrder("stored in", s.storingSecrets(), nil)
	s.undo(left, "1: lacks its values", "2: erased")
	s.expect(everyone, "1|Ann|Oslo", "3|Cy|Lima")
	s.differs()
}

func TestEraseARowThatStays(t *testing.T) {
	s := setup(t, personTable, hr(""))
	s.sync("hr", hrHeader, "1,secret,Oslo")
	s.sync("hr", hrHeader, ann)
	s.Exec("UPDATE person SET city = NULL")
	s.mentions(s.erase("hr.people", "1"), "delete the row and erase again")
	s.equalInAnyOrder("stored in", s.storingSecrets(), nil)
	s.differs("override 1 city: NULL, not Oslo")
	_ = s.rejects(func(ctx context.Context, c *couplet.Client) error {
		_, err := c.Erase(ctx, couplet.EraseOptions{Stream: "hr", Couple: "people", Handle: []string{"9"}})
		return err
	}, "handle 9")
}

func TestEraseFromAJoinTable(t *testing.T) {
	s := setup(t, orgTables+"CREATE TABLE seat (department_id int REFERENCES department, emp int, name text, PRIMARY KEY (department_id, emp))",
		fed("hr", "", departments,
			"name: seats, target: seat, handle: [department_id, emp], columns: {emp: emp, name: name, department_id: {lookup: department, by: {code: dept}, take: id}}"))
	s.sync("hr", orgHeader, "1,secret1,A", "2,Bob,A")
	s.sync("hr", orgHeader, "1,secret2,A", "2,Bob,A")
	s.Exec("DELETE FROM seat WHERE emp = 1")
	s.mentions(s.erase("hr.seats", "A", "1"), "hr.departments")
	s.equalInAnyOrder("stored in", s.storingSecrets(), nil)
	s.counts(s.sync("hr", orgHeader, "1,Ann,A", "2,Bob,A"), "", "excluded 1")
}

func TestUndoLeavesAnErasedRowSynced(t *testing.T) {
	s := staffed(t, "")
	bad := s.sync("hr", hrHeader, "1,Anna,Oslo", "2,Rob,Rome", cy)
	s.erase("hr.people", "1")
	s.undo(bad, "1: erased")
	s.differs()
	s.sync("hr", hrHeader, "1,Annie,Oslo", bob, cy)
	s.expect(everyone, "1|Annie|Oslo", "2|Bob|Rome", "3|Cy|Lima")
}

func TestEraseWhatTheBaseLacks(t *testing.T) {
	s := setup(t, personTable, fed("hr", "journal: off", people(`where: "city <> 'Bern'"`)))
	s.sync("hr", hrHeader, ann, "2,secret,Rome", "3,secret,Bern")
	s.sync("hr", hrHeader, ann, "3,secret,Bern")
	s.erase("hr.people", "2")
	s.erase("hr.people", "3")
	s.equalInAnyOrder("stored in", s.storingSecrets(), nil)
}

func TestEraseTheKeyOfALookup(t *testing.T) {
	s := setup(t, `
		CREATE TABLE account (id serial PRIMARY KEY, email text UNIQUE);
		CREATE TABLE person (emp int PRIMARY KEY, account_id int REFERENCES account);
		INSERT INTO account (email) VALUES ('secret'), ('b'), ('c')`, hr("columns: {emp: emp, account_id: {lookup: account, by: [email]}}"))
	s.sync("hr", "emp,email", "1,secret", "2,b", "3,c")
	left := s.sync("hr", "emp,email", "3,c")
	s.erase("hr.people", "1")
	s.equalInAnyOrder("stored in", s.storingSecrets(), nil)
	s.undo(left, "1: erased")
	s.expect("TABLE person", "2|2", "3|3")
	s.differs()
}

func TestAnErasedRowThatWasMarkedCanReturn(t *testing.T) {
	s := setup(t, personTable+"ALTER TABLE person ADD left_at timestamptz", hr(`target_where: "left_at IS NULL", missing: {set: {left_at: {sql: now()}}}`))
	s.sync("hr", hrHeader, ann, "2,secret,Rome")
	s.sync("hr", hrHeader, ann)
	s.Exec("UPDATE person SET name = NULL WHERE emp = 2")
	s.erase("hr.people", "2")
	s.equalInAnyOrder("stored in", s.storingSecrets(), nil)
	s.sync("hr", hrHeader, ann, bob)
	s.expect("SELECT id, name, left_at FROM person", "1|Ann|NULL", "2|Bob|NULL")
}
