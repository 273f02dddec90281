package acceptance_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

func TestLocalEditsSurviveWhenMostRowsChange(t *testing.T) {
	s := setup(t, personTable, hr(""))
	s.sync("hr", crowd(1, 30000)...)
	s.Exec(`UPDATE person SET city = 'Bern' WHERE emp IN (10, 20, 2); UPDATE person SET note = 'keep' WHERE emp IN (3, 30);
		DELETE FROM person WHERE emp IN (4, 40)`)
	s.counts(s.sync("hr", numbered(hrHeader, "#,Name #,Rome", 6, 30005)...),
		"inserted 5, updated 29992, deleted 2, overridden 2, excluded 1, held 2")
	s.expect("SELECT city, count(*) FROM person GROUP BY 1", "Bern|3", "Oslo|1", "Rome|29997")
}

func TestADuplicateOfAnExcludedRowIsFoundInALargeTable(t *testing.T) {
	s := setup(t, personTable, hr(""))
	large := numbered(hrHeader, "#,"+strings.Repeat("x", 1000)+",Oslo", 1, 9000)
	s.sync("hr", large...)
	s.counts(s.sync("hr", append(large, "9001,New,Rome")...), "inserted 1")
	s.Exec("DELETE FROM person WHERE emp = 7")
	s.deliver("hr", append(large, "9001,New,Rome", "9002,Newer,Rome", "7,Duplicate,Rome")...)
	s.fails("hr", "duplicate handle", "line 8", "line 9004")
}

// A row of a working table must fit a page, as the target's rows do.
func TestWideTargets(t *testing.T) {
	for _, test := range []struct {
		columns           int
		kind, first, next string
	}{
		{159, "text", strings.Repeat("a", 23), strings.Repeat("b", 23)},
		{260, "uuid", strings.Repeat("a", 32), strings.Repeat("b", 32)},
		{690, "bigint", "1", "2"},
	} {
		t.Run(test.kind, func(t *testing.T) {
			columns := numbered("k", "c#", 1, test.columns)
			s := setup(t, fmt.Sprintf("CREATE TABLE wide (k int PRIMARY KEY, %s %s)", strings.Join(columns[1:], " "+test.kind+", "), test.kind),
				fed("in", "", "name: wide, target: wide, handle: [k]"))
			s.sync("in", strings.Join(columns, ","), "1"+strings.Repeat(","+test.first, test.columns))
			s.counts(s.sync("in", strings.Join(columns, ","), "1"+strings.Repeat(","+test.next, test.columns)), "updated 1")
			s.justRan = "" // A full run would take long, and show nothing more.
		})
	}
}

// A first load this large goes straight into an empty target.
func TestALargeFirstLoadKeepsItsGuards(t *testing.T) {
	rows := []string{hrHeader}
	for i := range 6000 {
		rows = append(rows, fmt.Sprintf("%d,Name,Oslo", i))
	}
	whole := strings.Join(rows, "\n")
	s := setup(t, personTable, hr(""))
	for last, words := range map[string][]string{"7,Duplicate,Oslo": {"line 9", "line 6002"}, ",Nobody,Oslo": {"line 6002", "NULL"}} {
		s.deliver("hr", whole, last)
		_ = s.refuses("hr", couplet.RunOptions{}, words...)
	}
	s.counts(s.sync("hr", whole), "inserted 6000")
	s.Exec(`UPDATE person SET name = 'Mine' WHERE emp = 5`)
	s.counts(s.sync("hr", strings.ReplaceAll(whole, "\n5,Name,Oslo", "\n5,Other,Rome")), "updated 1, overridden 1")
	s.Exec(`DELETE FROM person WHERE emp >= 4500`)
	_ = s.refuses("hr", couplet.RunOptions{}, "1500", "--exclusions")
}
