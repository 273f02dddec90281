package acceptance_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/testdb/pgtest"
)

// withoutData is a new database with the site's schema and files, as loading structure.sql makes one.
func (s *site) withoutData() *site {
	s.t.Helper()
	return s.restored("--schema-only")
}

// restored is a copy of the site, made by pg_dump with some options.
func (s *site) restored(options ...string) *site {
	s.t.Helper()
	server, copied := pgtest.Server(s.t), newSiteIn(s.t, pgtest.New(s.t), "")
	s.must(os.Remove(copied.at("couplet.yaml")))
	s.must(os.CopyFS(copied.Dir, os.DirFS(s.Dir)))
	dump := copied.at("dump.sql")
	for _, command := range [][]string{
		append([]string{"pg_dump", "--no-owner", "--file", dump, "--dbname", s.URL}, options...),
		{"psql", "-X", "--set", "ON_ERROR_STOP=1", "--file", dump, copied.URL},
	} {
		if output, err := exec.Command(server.Program(command[0]), command[1:]...).CombinedOutput(); err != nil {
			s.t.Fatalf("%s: %v\n%s", strings.Join(command, " "), err, output)
		}
	}
	return copied
}

func TestSchemaOnlyDumpIsANewInstallation(t *testing.T) {
	t.Parallel()
	for _, load := range []string{"", "load: upsert, key: [emp]", "scope: [city]"} {
		t.Run(load, func(t *testing.T) {
			s := setup(t, personTable+thingWith("text"), fed("in", "", things), fed("hr", load, "name: people, target: person, handle: [emp]"))
			s.sync("in", "k,v", "1,a")
			s.sync("hr", hrHeader, ann, bob)
			s.Exec(`CREATE VIEW delivered AS SELECT emp FROM couplet_data.hr; CREATE VIEW edits AS SELECT * FROM couplet.overrides('hr')`)

			copied := s.withoutData()
			copied.equal("findings", copied.check(), []couplet.Finding{})
			copied.counts(copied.run("hr"), "inserted 2") // It now gets the id that the other stream had.
			copied.counts(copied.run("in"), "inserted 1")
			copied.Exec(`UPDATE person SET name = 'Mine' WHERE emp = 1`)
			copied.counts(copied.sync("hr", hrHeader, "1,Anne,Oslo", "2,Rob,Rome"), "updated 1, overridden 1")
			copied.expect(`SELECT (SELECT count(*) FROM delivered), (SELECT count(*) FROM edits)`, "2|1")
		})
	}
}

func TestSchemaOnlyDumpOfAnEarlierFormatIsANewInstallation(t *testing.T) {
	t.Parallel()
	for _, format := range []int{1, 2} {
		t.Run(fmt.Sprint(format), func(t *testing.T) {
			copied := restored(t, format).withoutData()
			copied.run("hr")
			copied.expect(`SELECT count(*) > 0 FROM person`, "t")
		})
	}
}

func TestSchemaThatLostOnlyItsVersionIsLeftAlone(t *testing.T) {
	s := staffed(t, "")
	s.Exec(`CREATE TABLE saved AS TABLE couplet.version; DELETE FROM couplet.version`)
	s.justRan = ""
	_, err := s.try("hr")
	s.mentions(fmt.Sprint(err), "couplet.version has no row", "backup")
	s.Exec(`INSERT INTO couplet.version TABLE saved`)
	s.counts(s.sync("hr", hrHeader, "1,Anne,Oslo", bob, cy), "updated 1")
}
