//go:build long && linux

package faults

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/localdb/localpg"
	"github.com/couplet-db/couplet/internal/testdb/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// lab is a server of the test's own, and a directory in which the command runs.
type lab struct {
	*testing.T
	server *localpg.Server
	dir    string
	// env is added to the command's environment, which has no other PG variable.
	env []string
}

func newLab(t *testing.T, opts localpg.Options) *lab {
	if opts.Bin == "" {
		opts.Bin = os.Getenv(localpg.BinEnv)
	}
	server, err := localpg.Start(t.Context(), opts)
	l := &lab{T: t, server: server, dir: t.TempDir()}
	l.must(err)
	t.Cleanup(func() { l.must(server.Stop()) })
	l.env = []string{"DATABASE_URL=" + l.url("work")}
	return l
}

func (l *lab) must(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *lab) equal(what string, got, want any) {
	l.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		l.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (l *lab) mentions(text, part string) {
	l.Helper()
	if !strings.Contains(text, part) {
		l.Fatalf("%q is not in\n%s", part, text)
	}
}

func (l *lab) url(database string) string { return l.server.URL(localpg.Superuser, database) }

// connect waits for a server that is recovering.
func (l *lab) connect(database string) *pgx.Conn {
	l.Helper()
	for deadline := time.Now().Add(time.Minute); ; <-time.After(10 * time.Millisecond) {
		conn, err := pgx.Connect(l.Context(), l.url(database))
		if err == nil || time.Now().After(deadline) {
			l.must(err)
			return conn
		}
	}
}

// sql runs each script in turn, and returns the rows of all, with "|" between their cells.
func (l *lab) sql(database string, scripts ...string) (rows []string) {
	l.Helper()
	conn := l.connect(database)
	defer conn.Close(l.Context())
	for _, script := range scripts {
		results, err := conn.PgConn().Exec(l.Context(), script).ReadAll()
		if err != nil {
			l.Fatalf("%v\nin: %s", err, script)
		}
		for _, result := range results {
			for _, row := range result.Rows {
				rows = append(rows, string(bytes.Join(row, []byte("|"))))
			}
		}
	}
	return rows
}

func (l *lab) write(name, content string) string {
	l.Helper()
	path := filepath.Join(l.dir, name)
	l.must(os.MkdirAll(filepath.Dir(path), 0o700))
	l.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

// process is the command, with all that it prints.
type process struct {
	*exec.Cmd
	output bytes.Buffer
}

func (l *lab) command(args ...string) *process {
	ctx, cancel := context.WithTimeout(l.Context(), 5*time.Minute)
	l.Cleanup(cancel)
	p := &process{Cmd: exec.CommandContext(ctx, pgtest.Program(l), args...)}
	p.Dir, p.Env, p.Stdout, p.Stderr = l.dir, append([]string{"HOME=" + l.dir}, l.env...), &p.output, &p.output
	return p
}

// couplet runs the command, requires an exit status, and returns what it printed.
func (l *lab) couplet(status int, args ...string) string {
	l.Helper()
	p := l.command(args...)
	if _ = p.Run(); p.ProcessState.ExitCode() != status {
		l.Fatalf("couplet %q: %s, want status %d\n%s", args, p.ProcessState, status, &p.output)
	}
	return p.output.String()
}

func (l *lab) freePort() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	l.must(err)
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}
