//go:build unix

package acceptance_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

// exporter installs ./export, which notes its environment in the file "calls", prints its lines, and does the last thing.
func (s *site) exporter(last string, lines ...string) {
	s.t.Helper()
	s.write("output", strings.Join(append(lines, ""), "\n"))
	s.write("export", `echo "$COUPLET_CURSOR|${COUPLET_SINCE:+since}" >>calls; cat output; `+last)
}

// called checks the environment of each start of the exporter since the last check.
func (s *site) called(want ...string) {
	s.t.Helper()
	path := filepath.Join(s.Dir, "calls")
	calls, err := os.ReadFile(path)
	s.must(err)
	s.equal("calls of the program", strings.Fields(string(calls)), want)
	s.must(os.Remove(path))
}

func TestACommandsOutputLoadsWholeOrNotAtAll(t *testing.T) {
	s := setup(t, contactTable, stream("crm", `source: {command: [sh, export, --token=hunter22]}`, contactCouple))
	s.exporter("", "id,name", "1,Ann", "2,Bob")
	s.run("crm")
	s.called("|")

	s.exporter(`echo "$1 has expired" >&2; exit 3`, "id,name", "1,Anne")
	s.fails("crm", "exit status 3", "has expired")
	s.exporter("exit 3")
	s.fails("crm", "exit status 3")
	s.exporter("")
	s.fails("crm", "allow_empty")
	s.expect(`SELECT schema_to_xml('couplet', true, false, '')::text ~ 'hunter22'`, "f")

	s.exporter("", `{"id": 1, "name": "Anne"}`, `{"id": 3, "name": null}`)
	s.run("crm")
	s.expect(contactRows, "1|Anne", "3|NULL")
}

func TestACommandIsGivenTheCursorThatWasCommitted(t *testing.T) {
	s := setup(t, contactTable, stream("crm", `source: {command: [sh, export], cursor: changed}, load: upsert, key: [id]`, contactCouple))
	const header = "id,name,changed"
	s.exporter("", header, "1,Ann,2024-01-01T10:00:00Z", "2,Bob,2024-01-01T09:00:00Z")
	s.run("crm")
	s.called("|")

	s.exporter("exit 1", header, "2,Rob,2024-01-02T10:00:00Z")
	s.fails("crm", "exit status 1")
	s.exporter("", header, "2,Rob,2024-01-02T10:00:00Z")
	s.plan("crm")
	s.run("crm")
	s.called("2024-01-01T09:55:00Z|since", "2024-01-01T09:55:00Z|since", "2024-01-01T09:55:00Z|since")

	for _, nothing := range [][]string{nil, {header}} {
		s.exporter("", nothing...)
		s.run("crm")
		s.called("2024-01-02T09:55:00Z|since")
	}
	s.expect(contactRows, "1|Ann", "2|Rob")

	s.exporter("", header, "2,Rob,2024-01-02T10:00:00Z")
	s.run("crm", couplet.RunOptions{Full: true})
	s.called("|")
	s.expect(contactRows, "2|Rob")
}

func TestAnIncrementalCommandNeedsNoCursor(t *testing.T) {
	s := setup(t, contactTable, stream("crm", `source: {command: [sh, export], incremental: true}, load: upsert, key: [id]`, contactCouple))
	s.exporter("", `{"id": 1, "name": "Ann"}`)
	s.run("crm")
	s.exporter("", `{"id": 2, "name": "Bob"}`)
	s.run("crm")
	s.called("|", "|since")
	s.expect(contactRows, "1|Ann", "2|Bob")

	s.exporter("", `{"id": 1, "name": "Ann"}`, `{"id": 2, "name": "Bob"}`)
	s.must(s.harmless(func(ctx context.Context, c *couplet.Client) error {
		columns, err := c.Discover(ctx, "crm", couplet.DiscoverOptions{})
		s.equal("columns", len(columns), 2)
		return err
	}))
	s.called("|")
}

func TestANewKeyInACommandsIncrementMakesTheRunAFullOne(t *testing.T) {
	s := setup(t, contactTable, stream("crm", `source: {command: [sh, export], cursor: id}, load: upsert, key: [id]`, contactCouple))
	s.exporter("", `{"id": 1, "name": "Ann"}`)
	s.run("crm")
	s.exporter(`[ -n "$COUPLET_CURSOR" ] || echo '{"id": 1, "name": "Ann"}'`, `{"id": 2, "name": "Bob", "phone": "555"}`)
	s.run("crm")
	s.called("|", "1|since", "|")
	s.expect(contactRows, "1|Ann", "2|Bob")
}
