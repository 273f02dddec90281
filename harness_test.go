package couplet_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/localdb/localpg"
)

// site is an empty table person, and a client whose configuration is in a directory of the test's own.
type site struct {
	*couplet.Client
	db  *pgx.Conn
	dir string
}

func newSite(t *testing.T, streams string) *site {
	example, db := install(new(""))
	example.Close()
	s := &site{db: db, dir: t.TempDir()}
	s.write("couplet.yaml", "database: ${DATABASE}\nstreams:\n"+streams)
	s.Client = must(couplet.Open(filepath.Join(s.dir, "couplet.yaml"), couplet.Options{
		Vars: map[string]string{"DATABASE": server.URL(localpg.Superuser, "postgres")},
	}))
	t.Cleanup(func() {
		s.Close()
		db.Close(ctx)
	})
	return s
}

func (s *site) write(name, content string) {
	path := filepath.Join(s.dir, name)
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	check(os.WriteFile(path, []byte(content), 0o600))
}

// deliver runs the stream hr on a new people.csv.
func (s *site) deliver(content string) (*couplet.Report, error) {
	s.write("people.csv", content)
	return s.Run(ctx, "hr", couplet.RunOptions{})
}

func errorAs[E error](t *testing.T, err error) E {
	t.Helper()
	found, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("got the error %v, want a %T", err, found)
	}
	return found
}
