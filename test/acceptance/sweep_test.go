package acceptance_test

import (
	"slices"
	"strings"
	"testing"
)

func TestMostRowsChange(t *testing.T) {
	s := setup(t, personTable, hr(""))
	s.sync("hr", crowd(1, 30000)...)
	s.Exec(`UPDATE person SET city = 'Bern' WHERE emp IN (10, 20, 2); UPDATE person SET note = 'keep' WHERE emp IN (3, 30);
		DELETE FROM person WHERE emp IN (4, 40)`)
	s.counts(s.sync("hr", numbered(hrHeader, "#,Name #,Rome", 6, 30005)...),
		"inserted 5, updated 29992, deleted 2, overridden 2, excluded 1, held 2")
	s.expect("SELECT city, count(*) FROM person GROUP BY 1", "Bern|3", "Oslo|1", "Rome|29997")
}

func TestATwinOfAChangedRowIsRefused(t *testing.T) {
	s := staffed(t, "")
	s.deliver("hr", hrHeader, "1,Ann,Bern", bob, cy, "1,Ann,Graz")
	s.fails("hr", "line 2", "line 5")
}

func TestAChangedRowThatTheTargetRefusesIsNamed(t *testing.T) {
	s := setup(t, personTable+"ALTER TABLE person ADD CHECK (city <> 'Nowhere')", hr(""))
	s.sync("hr", crowd(1, 20)...)
	s.deliver("hr", slices.Concat(numbered(hrHeader, "#,Name #,Rome", 1, 19), []string{"20,Name 20,Nowhere"})...)
	s.fails("hr", "line 21", "Nowhere")
}

func TestATwinOfAnExcludedRowIsFoundInALargeTable(t *testing.T) {
	s := setup(t, personTable, hr(""))
	large := numbered(hrHeader, "#,"+strings.Repeat("x", 1000)+",Oslo", 1, 9000)
	s.sync("hr", large...)
	s.counts(s.sync("hr", append(large, "9001,New,Rome")...), "inserted 1")
	s.Exec("DELETE FROM person WHERE emp = 7")
	s.deliver("hr", append(large, "9001,New,Rome", "9002,Newer,Rome", "7,Twin,Rome")...)
	s.fails("hr", "duplicate handle", "line 8", "line 9004")
}
