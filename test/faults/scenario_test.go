//go:build long && linux

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/couplet-db/couplet/internal/localdb/localpg"
)

// A scenario is a stream hr that has had one delivery and some local edits, with a second delivery still to be run.
type scenario struct {
	*lab
	kind string
	rows int
}

var sources = map[string]string{
	"file":      `source: {file: people.csv}`,
	"database":  `source: {postgres: "${ERP_URL}", table: staff, cursor: at, overlap: 1ms}, load: upsert, key: [id], deleted_when: "city = 'gone'"`,
	"directory": `source: {directory: in, archive: done, settle: 0s}, load: upsert, key: [id], protocol: bulk`,
}

func eachSource(t *testing.T, opts localpg.Options, test func(*scenario)) {
	for kind := range sources {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(&scenario{lab: newLab(t, opts), kind: kind, rows: 60})
		})
	}
}

// people has every tenth person in another city in each delivery, and moves on by five people.
func (s *scenario) people(delivery int) (lines []string) {
	for id := 1 + 5*delivery; id <= s.rows+5*delivery; id++ {
		city := "Oslo"
		if id%10 == 0 {
			city = fmt.Sprint("City ", delivery)
		}
		lines = append(lines, fmt.Sprintf("%d,Name %[1]d,%s", id, city))
	}
	return lines
}

func (s *scenario) deliver(delivery int) {
	lines := s.people(delivery)
	csv := func(lines []string) string { return "id,name,city\n" + strings.Join(lines, "\n") + "\n" }
	switch s.kind {
	case "file":
		s.write("people.csv", csv(lines))
	case "directory":
		s.write(fmt.Sprintf("in/%d-a.csv", delivery), csv(lines[:len(lines)/2]))
		s.write(fmt.Sprintf("in/%d-b.csv", delivery), csv(lines[len(lines)/2:]))
	default:
		s.sql("erp", fmt.Sprintf(`UPDATE staff SET city = 'gone', at = '2020-01-%02d' WHERE id <= 5 * %d;
			INSERT INTO staff SELECT c[1]::int, c[2], c[3], '2020-01-%02[1]d' FROM string_to_table('%[3]s', ';') l, string_to_array(l, ',') c
			ON CONFLICT (id) DO UPDATE SET city = excluded.city, at = excluded.at WHERE staff.city <> excluded.city`, delivery+1, delivery, strings.Join(lines, ";")))
	}
}

// prepare leaves the database "work" before the second run. The command reaches both databases through address.
func (s *scenario) prepare(address func(database string) string, placement string) {
	s.env = []string{"DATABASE_URL=" + address("work"), "ERP_URL=" + address("erp")}
	s.sql("postgres", "CREATE DATABASE work"+placement, "CREATE DATABASE erp")
	s.sql("erp", "CREATE TABLE staff (id int PRIMARY KEY, name text, city text, at timestamp)")
	s.sql("work", "CREATE TABLE person (id int PRIMARY KEY, name text, city text)")
	s.write("couplet.yaml", "streams:\n  hr: {"+sources[s.kind]+", couples: [{name: people, target: person, handle: [id]}]}\n")
	s.deliver(0)
	s.couplet(0, "run")
	s.sql("work", `UPDATE person SET name = 'Mine' WHERE id IN (2, 20); UPDATE person SET city = 'Here' WHERE id = 30;
		DELETE FROM person WHERE id = 40; INSERT INTO person VALUES (-1, 'Local')`)
	s.deliver(1)
}

// keep returns what goes back to the present state.
func (s *scenario) keep() (restore func()) {
	copyDatabase := func(from, to string) {
		// Until a checkpoint, a crash would undo what the copy's sequences have handed out.
		s.sql("postgres", "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = 'work'",
			"DROP DATABASE IF EXISTS "+to, "CREATE DATABASE "+to+" TEMPLATE "+from, "CHECKPOINT")
	}
	copyDatabase("work", "kept")
	waiting := s.waitingFiles() != nil
	return func() {
		copyDatabase("kept", "work")
		if waiting {
			s.must(os.RemoveAll(filepath.Join(s.dir, "done")))
			s.deliver(1)
		}
	}
}

// state is all that a run commits, once no run is under way. It leaves out what differs between equal runs.
func (s *scenario) state() []string {
	return s.sql("work", `SELECT FROM couplet.lock_stream('hr')`, `
		SELECT * FROM person ORDER BY id;
		SELECT id, name, city FROM couplet_data.hr ORDER BY id;
		SELECT * FROM couplet.overrides('hr');
		SELECT known FROM couplet.slice_state;
		SELECT count(*) FROM couplet.undone_deliveries;
		SELECT name, hash FROM couplet.ledger ORDER BY name;
		SELECT cursor::json ->> 'floor' FROM couplet.cursors`)
}

func (s *scenario) waitingFiles() []string {
	files, _ := filepath.Glob(filepath.Join(s.dir, "in", "*"))
	return files
}
