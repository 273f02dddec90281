package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/couplet-db/couplet/internal/testdb/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const hrStream = `  hr:
    source: {file: people.csv}
    couples:
      - {name: people, target: person, handle: [id]}
`

// site is a database with a table person, and a directory with a configuration and a delivery for it.
type site struct {
	t     *testing.T
	db    *pgtest.DB
	dir   string
	stdin string
}

func newSite(t *testing.T) *site {
	s := &site{t: t, db: pgtest.New(t), dir: t.TempDir()}
	s.db.Exec("CREATE TABLE person (id int PRIMARY KEY, name text)")
	s.configure(hrStream)
	s.write("people.csv", "id,name\n1,Ada\n2,Bob\n3,Cy\n")
	return s
}

func (s *site) write(name, content string) string {
	s.t.Helper()
	path := filepath.Join(s.dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		s.t.Fatal(err)
	}
	return path
}

func (s *site) configure(streams string) {
	s.write("couplet.yaml", fmt.Sprintf("database: %q\nstreams:\n%s", s.db.URL, streams))
}

func (s *site) people() string {
	return strings.Join(s.db.Rows("SELECT id, name FROM person ORDER BY id"), " ")
}

func (s *site) arguments(args ...string) []string {
	return append([]string{"-c", filepath.Join(s.dir, "couplet.yaml")}, args...)
}

type output struct {
	t              *testing.T
	stdout, stderr string
}

// couplet runs a command line, and fails the test unless it ends with status.
func (s *site) couplet(status int, args ...string) output {
	s.t.Helper()
	var stdout, stderr bytes.Buffer
	if got := Main(s.t.Context(), s.arguments(args...), strings.NewReader(s.stdin), &stdout, &stderr); got != status {
		s.t.Fatalf("couplet %q: exit status %d, want %d\n%s%s", args, got, status, &stdout, &stderr)
	}
	if status == 0 && stderr.Len() > 0 {
		s.t.Errorf("couplet %q succeeded, but wrote to standard error: %s", args, &stderr)
	}
	return output{s.t, stdout.String(), stderr.String()}
}

func (o output) prints(parts ...string) { o.t.Helper(); contains(o.t, o.stdout, parts...) }

func (o output) complains(parts ...string) { o.t.Helper(); contains(o.t, o.stderr, parts...) }

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in\n%s", part, text)
		}
	}
}

// fields requires a JSON object on each line of standard output, and returns the values that each has for the keys.
func (o output) fields(keys ...string) (lines []string) {
	o.t.Helper()
	for line := range strings.Lines(o.stdout) {
		var object map[string]any
		if err := json.Unmarshal([]byte(line), &object); err != nil {
			o.t.Fatalf("%v in %q", err, line)
		}
		var values []string
		for _, key := range keys {
			if value, ok := object[key]; ok {
				values = append(values, fmt.Sprint(value))
			}
		}
		lines = append(lines, strings.Join(values, " "))
	}
	return lines
}
