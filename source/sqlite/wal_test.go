//go:build unix

package sqlite_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/database"
)

const root, owner, stranger = 0, 60001, 60002

// application is a database in WAL mode, with 50,000 rows, that nobody has open. Only its owner may write it.
type application struct {
	t    *testing.T
	path string
}

func newApplication(t *testing.T, directory os.FileMode) application {
	dir, err := os.MkdirTemp("", "couplet") // Other users cannot reach t.TempDir.
	must(t, errors.Join(err, os.Chmod(dir, directory)))
	t.Cleanup(func() { os.RemoveAll(dir) })
	if os.Geteuid() == root {
		must(t, os.Chown(dir, owner, -1))
	}
	a := application{t, filepath.Join(dir, "app.db")}
	must(t, a.write("PRAGMA journal_mode = wal; CREATE TABLE t AS "+counting+" LIMIT 50000").Close())
	must(t, errors.Join(os.Chmod(a.path, 0o644), os.Chtimes(a.path, time.Time{}, time.Now().Add(-time.Hour))))
	return a
}

// as runs do as a user. Only root can be another, so anyone else stands in for a stranger by giving up the right to write.
func (a application) as(user int, do func()) {
	if os.Geteuid() == root {
		must(a.t, syscall.Seteuid(user))
		defer func() { must(a.t, syscall.Seteuid(root)) }()
	} else if user == stranger {
		for _, path := range append(a.files(), filepath.Dir(a.path)) {
			info, err := os.Stat(path)
			must(a.t, errors.Join(err, os.Chmod(path, 0o555)))
			defer func() { must(a.t, os.Chmod(path, info.Mode())) }()
		}
	}
	do()
}

func (a application) files() []string {
	paths, err := filepath.Glob(filepath.Join(filepath.Dir(a.path), "*"))
	must(a.t, err)
	return paths
}

// write returns its connection, still open.
func (a application) write(statements string) (conn *sqlite3.Conn) {
	a.t.Helper()
	var err error
	a.as(owner, func() {
		if conn, err = sqlite3.Open(a.path); err == nil {
			a.t.Cleanup(func() { conn.Close() })
			err = conn.Exec("PRAGMA synchronous = off; " + statements)
		}
	})
	must(a.t, err)
	return conn
}

func (a application) count(user int) (n string, err error) {
	a.as(user, func() { n, err = read(a.t, a.path, database.Options{Query: "SELECT count(*) FROM t"}) })
	return n, err
}

func (a application) expect(user int, want string) {
	a.t.Helper()
	if got, err := a.count(user); err != nil || got != want {
		a.t.Errorf("got %s rows, %v; want %s", got, err, want)
	}
}

// countDuring counts the rows of a read in the middle of which the application runs the statements.
func (a application) countDuring(user int, statements string) (int, error) {
	var set source.RecordSet
	a.as(user, func() { set = extract(a.t.Context(), a.t, a.path, "SELECT * FROM t") })
	first, err := set.Read()
	must(a.t, errors.Join(err, a.write(statements).Close()))
	rest, err := countRest(set)
	return len(first) + rest, err
}

func TestReadingLeavesADatabaseInWALModeUsable(t *testing.T) {
	for name, c := range map[string]struct {
		user      int
		directory os.FileMode
	}{
		"owner": {owner, 0o755}, "root": {root, 0o755}, "stranger": {stranger, 0o755}, "stranger in an open directory": {stranger, 0o777},
	} {
		t.Run(name, func(t *testing.T) {
			a := newApplication(t, c.directory)
			a.expect(c.user, "50000")
			if files := a.files(); len(files) > 3 || c.user == stranger && len(files) > 1 {
				t.Errorf("the read left %v", files)
			}
			conn := a.write("INSERT INTO t VALUES (0); BEGIN; DELETE FROM t")
			a.expect(c.user, "50001")
			must(t, conn.Exec("COMMIT"))
			a.expect(c.user, "0")

			a = newApplication(t, c.directory)
			if n, err := a.countDuring(c.user, "DELETE FROM t"); n != 50000 || !errors.Is(err, io.EOF) {
				t.Errorf("while the application started, got %d rows, then %v", n, err)
			}
			a.expect(c.user, "0")
		})
	}
}

func TestACheckpointNeverMixesTwoMoments(t *testing.T) {
	const rewrite = "DELETE FROM t WHERE n % 2; PRAGMA wal_checkpoint"
	if n, err := newApplication(t, 0o755).countDuring(root, rewrite); n != 50000 || !errors.Is(err, io.EOF) {
		t.Errorf("root got %d rows, then %v", n, err)
	}
	if n, err := newApplication(t, 0o755).countDuring(stranger, rewrite); !errors.Is(err, source.ErrUnavailable) {
		t.Errorf("a stranger got %d rows, then %v", n, err)
	}
	a := newApplication(t, 0o755)
	a.write("UPDATE t SET n = 0 WHERE n = 2")
	if n, err := a.countDuring(stranger, rewrite); n != 50000 || !errors.Is(err, io.EOF) {
		t.Errorf("beside a running application, a stranger got %d rows, then %v", n, err)
	}
}

func TestChangesInACopiedWALFileAreNotMissed(t *testing.T) {
	a, copied := newApplication(t, 0o755), newApplication(t, 0o755)
	a.write("INSERT INTO t VALUES (0)")
	for _, suffix := range []string{"", "-wal"} {
		content, err := os.ReadFile(a.path + suffix)
		must(t, errors.Join(err, os.WriteFile(copied.path+suffix, content, 0o644)))
	}
	if got, err := copied.count(stranger); err == nil || !strings.Contains(err.Error(), "only its owner") {
		t.Errorf("got %s rows, %v", got, err)
	}
	copied.expect(owner, "50001")
}
