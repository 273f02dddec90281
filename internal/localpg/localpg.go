// Package localpg runs a private, throwaway PostgreSQL for the demo, the tests and the benchmark.
//
// The server lives in a temporary directory that no other user can enter, and listens only on a
// socket in it. On Unix both go when the program does, however it ends.
package localpg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Superuser is the role that a new server has. No role needs a password.
const Superuser = "postgres"

// port only names the socket. It is stated so that PGPORT has no say.
const port = "5432"

// Options vary a server. The zero value is a quick one that would not survive a crash.
type Options struct {
	// Bin is the directory of the server programs. If it is empty, [Find] looks for them.
	Bin string
	// Durable keeps fsync and full-page writes on, as in production.
	Durable bool
	// Settings are configuration parameters by name.
	Settings map[string]string
}

// Server is a running PostgreSQL. Its encoding is UTF8, its locale C and its time zone UTC.
type Server struct {
	bin, dir string
	keeper   *keeper
	running  sync.WaitGroup
}

// Start returns a new server once it takes connections. The context bounds only the start.
func Start(ctx context.Context, opts Options) (*Server, error) {
	bin, err := Find(ctx, opts.Bin)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "couplet-pg-")
	if err != nil {
		return nil, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	s := &Server{bin: bin, dir: dir}
	if s.keeper, err = keep(s); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	if err := s.boot(ctx, opts); err != nil {
		log, _ := os.ReadFile(s.LogFile()) // there may be none yet
		return nil, errors.Join(fmt.Errorf("starting a private PostgreSQL in %s: %w\n%s", dir, err, log), s.Stop())
	}
	return s, nil
}

// Stop ends the server at once and removes all its data.
func (s *Server) Stop() error {
	defer s.running.Wait()
	return s.keeper.stop()
}

// URL is the connection string for a role and a database.
func (s *Server) URL(role, database string) string {
	u := url.URL{Scheme: "postgres", User: url.User(role), Path: "/" + database}
	return u.String() + "?host=" + url.PathEscape(s.dataDir()) + "&port=" + port
}

// Program is the path of one of the server's own programs, such as psql or pg_dump.
func (s *Server) Program(name string) string { return filepath.Join(s.bin, name) }

// Dir is a directory in which the caller may keep files of its own. They go with the server.
func (s *Server) Dir() string { return s.dir }

// LogFile is the path of the server's log.
func (s *Server) LogFile() string { return filepath.Join(s.dir, "log") }

// dataDir also holds the socket.
func (s *Server) dataDir() string { return filepath.Join(s.dir, "data") }

func (s *Server) boot(ctx context.Context, opts Options) error {
	exited, err := s.spawn("initdb", "--pgdata", s.dataDir(), "--username", Superuser,
		"--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync", "--no-instructions")
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-exited:
		if err != nil {
			return fmt.Errorf("initdb: %w", err)
		}
	}

	settings := map[string]string{"listen_addresses": "", "port": port, "unix_socket_directories": `"` + s.dataDir() + `"`}
	if !opts.Durable {
		maps.Copy(settings, map[string]string{"fsync": "off", "full_page_writes": "off"})
	}
	maps.Copy(settings, opts.Settings)
	args := []string{"-D", s.dataDir()}
	for name, value := range settings {
		args = append(args, "-c", name+"="+value)
	}
	if exited, err = s.spawn("postgres", args...); err != nil {
		return err
	}
	return s.awaitReady(ctx, exited)
}

// spawn starts a server program under the keeper. The channel reports how it ended.
func (s *Server) spawn(program string, args ...string) (<-chan error, error) {
	log, err := os.Create(s.LogFile())
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(s.Program(program), args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, log, log
	cmd.Env = append(os.Environ(), "LC_ALL=C", "TZ=UTC")
	if err := s.keeper.start(cmd); err != nil {
		return nil, err
	}
	exited := make(chan error, 1)
	s.running.Go(func() { exited <- cmd.Wait() })
	return exited, nil
}

func (s *Server) awaitReady(ctx context.Context, exited <-chan error) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		conn, err := pgconn.Connect(ctx, s.URL(Superuser, "postgres"))
		if err == nil {
			return conn.Close(ctx)
		}
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case status := <-exited:
			return errors.Join(errors.New("postgres ended"), status)
		case <-time.After(10 * time.Millisecond):
		}
	}
}
