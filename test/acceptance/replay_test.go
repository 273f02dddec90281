//go:build replay

package acceptance_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/couplet-db/couplet"
)

const airportTables = `
	CREATE TABLE countries (id int PRIMARY KEY, code text, name text, continent text, wikipedia_link text, keywords text);
	CREATE TABLE regions (
		id int PRIMARY KEY, code text, local_code text, name text, continent text, iso_country text, wikipedia_link text, keywords text);`

func TestReplay(t *testing.T) { replay(t, "") }

func TestReplayWithConstraints(t *testing.T) {
	replay(t, `ALTER TABLE countries ADD UNIQUE (code);
		ALTER TABLE regions ADD UNIQUE (code) DEFERRABLE, ADD FOREIGN KEY (iso_country) REFERENCES countries (code)`)
}

func replay(t *testing.T, constraints string) {
	t.Helper()
	root := os.Getenv("COUPLET_DELIVERIES")
	if root == "" {
		t.Fatal("set COUPLET_DELIVERIES to the directory of the OurAirports deliveries")
	}
	s := setup(t, airportTables+constraints,
		fed("countries", "", "name: countries, target: countries, handle: [id]"), fed("regions", "", "name: regions, target: regions, handle: [id]"))
	deliveries, err := filepath.Glob(filepath.Join(root, "*", "regions.csv"))
	s.must(err)
	s.equal("deliveries", len(deliveries), 100)

	type tally struct{ First, Last, Inserted, Updated, Deleted int64 }
	got := map[string]*tally{"countries": {}, "regions": {}}
	conn := s.Connect().PgConn()
	for i, delivery := range deliveries {
		for _, name := range []string{"countries", "regions"} {
			path := filepath.Join(filepath.Dir(delivery), name+".csv")
			report := s.run(name, couplet.RunOptions{File: path})
			sum, counts := got[name], report.Couples[0]
			if i == 0 {
				sum.First = counts.Inserted
			} else {
				sum.Inserted += counts.Inserted
			}
			sum.Last = report.Refresh.Rows
			sum.Updated += counts.Updated
			sum.Deleted += counts.Deleted

			// PostgreSQL's own reading of the file is the reference.
			s.Exec("DROP TABLE IF EXISTS delivered; CREATE UNLOGGED TABLE delivered (LIKE " + name + ")")
			file, err := os.Open(path)
			s.must(err)
			_, err = conn.CopyFrom(t.Context(), file, "COPY delivered FROM STDIN (FORMAT csv, HEADER match)")
			s.must(err)
			s.must(file.Close())
			s.equal("rows that differ from "+path,
				s.Rows("(TABLE delivered EXCEPT ALL TABLE "+name+") UNION ALL (TABLE "+name+" EXCEPT ALL TABLE delivered)"), []string{})
		}
	}
	s.equal("totals", got, map[string]*tally{
		"countries": {First: 247, Last: 248, Inserted: 1, Updated: 155},
		"regions":   {First: 3963, Last: 3926, Inserted: 193, Updated: 4255, Deleted: 230},
	})
	s.differs()

	// The journal alone gives the same totals.
	for name, want := range got {
		s.expect(`WITH change AS (SELECT DISTINCT run_id, action, handle FROM couplet.changes('`+name+`')), first AS (SELECT min(run_id) AS id FROM change)
			SELECT count(*) FILTER (WHERE run_id = first.id),
				count(*) FILTER (WHERE action = 'insert') - count(*) FILTER (WHERE action = 'delete'),
				count(*) FILTER (WHERE action = 'insert' AND run_id > first.id),
				count(*) FILTER (WHERE action = 'update'), count(*) FILTER (WHERE action = 'delete'),
				count(*) FILTER (WHERE action IN ('override', 'exclusion'))
			FROM change, first`, fmt.Sprintf("%d|%d|%d|%d|%d|0", want.First, want.Last, want.Inserted, want.Updated, want.Deleted))
	}
}
