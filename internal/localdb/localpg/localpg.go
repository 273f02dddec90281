// Package localpg runs a private, throwaway PostgreSQL for the demo, the tests and the benchmark.
//
// The server lives in a temporary directory that no other user can enter, and listens only on a
// socket in it. On Unix the server and the directory are removed when this process ends, even by SIGKILL.
package localpg

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/localdb/tempserver"
)

// Superuser is the role that a new server has. No role needs a password.
const Superuser = "postgres"

// Options configure a server. The zero value gives a fast server that would not survive a crash.
type Options struct {
	// Bin is the directory of the server programs. If it is empty, [Find] looks for them.
	Bin string
	// Durable keeps fsync and full-page writes on, as in production.
	Durable bool
	// Settings are configuration parameters by name.
	Settings map[string]string
	// Primary makes the server a streaming standby of that one.
	Primary *Server
}

// Server is a running PostgreSQL. Its encoding is UTF8, its locale C and its time zone UTC.
type Server struct {
	bin string
	// port only names the socket, unless the settings have listen_addresses. It is stated so that PGPORT is ignored.
	port string
	temp *tempserver.Server
}

// Start returns a new server once it takes connections. The context bounds only the start.
func Start(ctx context.Context, opts Options) (*Server, error) {
	bin, err := Find(ctx, opts.Bin)
	if err != nil {
		return nil, err
	}
	s := &Server{bin: bin, port: cmp.Or(opts.Settings["port"], "5432")}
	if s.temp, err = tempserver.New("couplet-pg-"); err != nil {
		return nil, err
	}
	s.temp.StopCommand = exec.Command(s.Program("pg_ctl"), "stop", "--mode=immediate", "--pgdata", s.dataDir())
	if err := s.boot(ctx, opts); err != nil {
		return nil, s.temp.StartFailed("PostgreSQL", err)
	}
	return s, nil
}

// Stop ends the server at once and removes all its data.
func (s *Server) Stop() error { return s.temp.Stop() }

// URL is the connection string for a role and a database.
func (s *Server) URL(role, database string) string {
	u := url.URL{Scheme: "postgres", User: url.User(role), Path: "/" + database}
	return u.String() + "?host=" + url.PathEscape(s.dataDir()) + "&port=" + s.port
}

// Program is the path of one of the server's own programs, such as psql or pg_dump.
func (s *Server) Program(name string) string { return filepath.Join(s.bin, name) }

// Dir is a directory in which the caller may keep files of its own. They are removed with the server.
func (s *Server) Dir() string { return s.temp.Dir() }

// LogFile is the path of the server's log.
func (s *Server) LogFile() string { return s.temp.LogFile() }

// dataDir also holds the socket.
func (s *Server) dataDir() string { return s.temp.DataDir() }

func (s *Server) boot(ctx context.Context, opts Options) error {
	program, flags := "initdb", []string{"--username", Superuser, "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-instructions"}
	if opts.Primary != nil {
		program, flags = "pg_basebackup", []string{"--dbname", opts.Primary.URL(Superuser, "postgres"), "--checkpoint=fast", "--write-recovery-conf"}
	}
	if err := s.temp.Run(ctx, s.Program(program), append(flags, "--pgdata", s.dataDir(), "--no-sync")...); err != nil {
		return err
	}
	if opts.Primary != nil { // The backup includes the lock file of the primary's socket.
		if err := os.Remove(filepath.Join(s.dataDir(), ".s.PGSQL."+opts.Primary.port+".lock")); err != nil {
			return err
		}
	}

	settings := map[string]string{"listen_addresses": "", "port": s.port, "unix_socket_directories": `"` + s.dataDir() + `"`}
	if !opts.Durable {
		maps.Copy(settings, map[string]string{"fsync": "off", "full_page_writes": "off"})
	}
	maps.Copy(settings, opts.Settings)
	args := []string{"-D", s.dataDir()}
	for name, value := range settings {
		args = append(args, "-c", name+"="+value)
	}
	return s.temp.Serve(ctx, s.ping, s.Program("postgres"), args...)
}

func (s *Server) ping(ctx context.Context) error {
	conn, err := pgconn.Connect(ctx, s.URL(Superuser, "postgres"))
	if err != nil {
		return err
	}
	return conn.Close(ctx)
}
