//go:build replay

package acceptance_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/couplet-db/couplet"
)

const airportTables = `
	CREATE TABLE countries (id int PRIMARY KEY, code text, name text, continent text, wikipedia_link text, keywords text);
	CREATE TABLE regions (
		id int PRIMARY KEY, code text, local_code text, name text, continent text, iso_country text, wikipedia_link text, keywords text);
	CREATE VIEW countries_synced AS TABLE countries;
	CREATE VIEW regions_synced AS TABLE regions;
	ALTER TABLE countries ADD local_id int GENERATED ALWAYS AS IDENTITY;
	ALTER TABLE regions ADD local_id int GENERATED ALWAYS AS IDENTITY;`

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
	// PostgreSQL's own reading of the file is the reference.
	matchesFile := func(name, path string) {
		synced := name + "_synced"
		s.Exec("DROP TABLE IF EXISTS delivered; CREATE UNLOGGED TABLE delivered (LIKE " + synced + ")")
		file, err := os.Open(path)
		s.must(err)
		_, err = conn.CopyFrom(t.Context(), file, "COPY delivered FROM STDIN (FORMAT csv, HEADER match)")
		s.must(err)
		s.must(file.Close())
		s.equal("rows that differ from "+path,
			s.Rows("(TABLE delivered EXCEPT ALL TABLE "+synced+") UNION ALL (TABLE "+synced+" EXCEPT ALL TABLE delivered)"), []string{})
	}
	afterFirst, runs := map[string][]string{}, map[string][]*couplet.Report{}
	for i, delivery := range deliveries {
		for _, name := range []string{"countries", "regions"} {
			path := filepath.Join(filepath.Dir(delivery), name+".csv")
			report := s.run(name, couplet.RunOptions{File: path})
			sum, counts := got[name], report.Couples[0]
			runs[name] = append(runs[name], report)
			if i == 0 {
				sum.First, afterFirst[name] = counts.Inserted, s.Rows("TABLE "+name)
			} else {
				sum.Inserted += counts.Inserted
			}
			sum.Last = report.Refresh.Rows
			sum.Updated += counts.Updated
			sum.Deleted += counts.Deleted

			matchesFile(name, path)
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

	// One undo for each stream goes back to the first delivery. The regions refer to the countries, so they go first.
	for _, name := range []string{"regions", "countries"} {
		var undo *couplet.Report
		s.must(s.call(func(ctx context.Context, c *couplet.Client) (err error) {
			undo, err = c.Undo(ctx, couplet.UndoOptions{Run: runs[name][1].ID})
			return err
		}))
		s.equal("runs reversed", len(undo.Undo.Runs), 99)
		s.equal("rows that the undo left in "+name, undo.Undo.Left, int64(0))
		s.equalInAnyOrder(name+" after the undo", s.Rows("TABLE "+name), afterFirst[name])
	}
	s.differs()

	// Some deliveries repeat the one before, so each stream goes on until one has changed its table.
	for _, name := range []string{"countries", "regions"} {
		for i, changed := 1, false; !changed; i++ {
			path := filepath.Join(filepath.Dir(deliveries[i]), name+".csv")
			again, first := s.run(name, couplet.RunOptions{File: path, Force: true}), runs[name][i]
			s.equal("the second run of "+path, again.Couples, first.Couples)
			matchesFile(name, path)
			changed = first.Refresh.Added+first.Refresh.Removed > 0
		}
	}
	s.differs()
}
