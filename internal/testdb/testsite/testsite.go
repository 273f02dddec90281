// Package testsite gives a test an installation of Couplet: a database, and a directory with couplet.yaml and the feeds.
package testsite

import (
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/testdb/pgtest"
)

// Site is one installation. Its methods fail the test on any error that they do not return.
type Site struct {
	*pgtest.DB
	Dir string
	t   pgtest.T
}

// New returns an empty site, which is removed when the test ends.
func New(t pgtest.T) *Site {
	t.Helper()
	return NewIn(t, pgtest.New(t))
}

// NewIn is [New] for a database that the test has made.
func NewIn(t pgtest.T, db *pgtest.DB) *Site {
	t.Helper()
	dir, err := os.MkdirTemp("", "couplet")
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return &Site{DB: db, Dir: dir, t: t}
}

// Write puts a file in the directory, and returns its path.
func (s *Site) Write(name, content string) string {
	s.t.Helper()
	path := filepath.Join(s.Dir, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		s.t.Fatalf("%v", err)
	}
	return path
}

// Configure rewrites couplet.yaml. The first stream starts on line 3.
func (s *Site) Configure(streams ...string) {
	s.t.Helper()
	s.Write("couplet.yaml", "database: ${TEST_DATABASE}\nstreams:\n  "+strings.Join(streams, "\n  ")+"\n")
}

// Deliver replaces the file of a stream made by [FileStream].
func (s *Site) Deliver(stream string, lines ...string) {
	s.t.Helper()
	s.Write(stream+".csv", strings.Join(lines, "\n")+"\n")
}

// Open reads couplet.yaml, and connects by url.
func (s *Site) Open(url string, options couplet.Options) (*couplet.Client, error) {
	vars := map[string]string{"TEST_DATABASE": url}
	maps.Copy(vars, options.Vars)
	options.Vars = vars
	return couplet.Open(filepath.Join(s.Dir, "couplet.yaml"), options)
}

// FileStream spells a stream that reads NAME.csv. Its settings and couples are the insides of YAML flow mappings.
func FileStream(name, settings string, couples ...string) string {
	return Stream(name, Join("source: {file: "+name+".csv}", settings), couples...)
}

// Stream is [FileStream] for settings that give the source.
func Stream(name, settings string, couples ...string) string {
	if len(couples) > 0 {
		settings += ", couples: [{" + strings.Join(couples, "}, {") + "}]"
	}
	return name + ": {" + strings.NewReplacer("\n", " ", "\t", "").Replace(settings) + "}"
}

// Join puts a comma between two lists of settings, of which the second may be empty.
func Join(settings, more string) string {
	return strings.TrimSuffix(settings+", "+more, ", ")
}
