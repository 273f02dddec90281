// Package localmysql runs a private, throwaway MariaDB for the tests and the benchmark.
//
// The server reads no option file, and listens only on a socket that no other user can reach.
package localmysql

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os/exec"
	"path/filepath"

	"github.com/go-sql-driver/mysql"

	"github.com/couplet-db/couplet/internal/localdb/tempserver"
)

// Superuser is the account that a new server has. It needs no password.
const Superuser = "root"

// Server is a running MariaDB that would not survive a crash. Its time zone is UTC.
type Server struct{ temp *tempserver.Server }

// Start returns a new server once it takes connections. The settings are options of mariadbd.
// The context bounds only the start.
func Start(ctx context.Context, settings ...string) (*Server, error) {
	install, err := find("mariadb-install-db")
	if err != nil {
		return nil, err
	}
	daemon, err := find("mariadbd")
	if err != nil {
		return nil, err
	}
	s := &Server{}
	if s.temp, err = tempserver.New("couplet-maria-"); err != nil {
		return nil, err
	}
	// The directories are relative because the installer, a shell script, splits its options at spaces.
	err = s.temp.Run(ctx, install, "--no-defaults", "--datadir=./data", "--tmpdir=.", "--innodb-log-file-size=16M", "--debug-no-sync",
		"--auth-root-authentication-method=normal", "--skip-test-db", "--force")
	if err == nil {
		args := append([]string{
			"--no-defaults", "--datadir=" + s.temp.DataDir(), "--tmpdir=" + s.temp.DataDir(), "--socket=" + s.socket(),
			"--skip-networking", "--character-set-server=utf8mb4", "--debug-no-sync", "--innodb-log-file-size=16M",
			"--innodb-flush-log-at-trx-commit=0", "--innodb-fast-shutdown=2",
		}, settings...)
		err = s.temp.Serve(ctx, s.ping, daemon, args...)
	}
	if err != nil {
		return nil, s.temp.StartFailed("MariaDB", err)
	}
	return s, nil
}

// find also looks where packages put the server, off an ordinary user's PATH.
func find(program string) (string, error) {
	for _, dir := range []string{"", "/usr/sbin", "/usr/libexec"} {
		if path, err := exec.LookPath(filepath.Join(dir, program)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("found no %s: install the MariaDB server, as `make mariadb` does", program)
}

// Stop ends the server and removes all its data.
func (s *Server) Stop() error { return s.temp.Stop() }

// URL is what a mysql source needs to reach a database.
func (s *Server) URL(user *url.Userinfo, database string) string {
	u := url.URL{Scheme: "mysql", User: user, Host: "localhost", Path: "/" + database, RawQuery: "socket=" + url.QueryEscape(s.socket())}
	return u.String()
}

// Open returns the superuser's connections to a database, or to none. They take several statements at once.
func (s *Server) Open(database string) (*sql.DB, error) {
	config := mysql.NewConfig()
	config.Net, config.Addr, config.User, config.DBName = "unix", s.socket(), Superuser, database
	config.MultiStatements, config.InterpolateParams, config.Logger = true, true, &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

func (s *Server) socket() string { return filepath.Join(s.temp.DataDir(), "socket") }

func (s *Server) ping(ctx context.Context) error {
	db, err := s.Open("")
	if err != nil {
		return err
	}
	defer db.Close()
	return db.PingContext(ctx)
}
