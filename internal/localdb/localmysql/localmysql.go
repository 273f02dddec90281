// Package localmysql runs a private, throwaway MariaDB or MySQL for the tests and the benchmark.
//
// The server reads no option file, and listens only on a socket that no other user can reach.
package localmysql

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/go-sql-driver/mysql"

	"github.com/couplet-db/couplet/internal/localdb/tempserver"
)

// Superuser is the account that a new server has. It needs no password.
const Superuser = "root"

// BinEnv names the environment variable that gives the directory of another server's programs: mariadbd, or MySQL's mysqld.
const BinEnv = "COUPLET_MYSQL_BIN"

// Server is a running server that would not survive a crash. Its time zone is UTC.
type Server struct {
	// MariaDB is false for MySQL.
	MariaDB bool
	temp    *tempserver.Server
}

// Start returns a new server once it takes connections. The settings are options of its program.
// The context bounds only the start.
func Start(ctx context.Context, settings ...string) (*Server, error) {
	daemon, err := find("mariadbd")
	s := &Server{MariaDB: err == nil}
	if !s.MariaDB && os.Getenv(BinEnv) != "" {
		daemon, err = find("mysqld")
	}
	if err != nil {
		return nil, err
	}
	if s.temp, err = tempserver.New("couplet-mysql-"); err != nil {
		return nil, err
	}
	own, err := s.initialise(ctx, daemon)
	if err == nil {
		err = s.temp.Serve(ctx, s.ping, daemon, slices.Concat([]string{
			"--no-defaults", "--datadir=" + s.temp.DataDir(), "--tmpdir=" + s.temp.DataDir(), "--socket=" + s.socket(),
			"--skip-networking", "--character-set-server=utf8mb4", "--innodb-flush-log-at-trx-commit=0", "--innodb-fast-shutdown=2",
		}, own, settings)...)
	}
	if err != nil {
		return nil, s.temp.StartFailed(filepath.Base(daemon), err)
	}
	return s, nil
}

// initialise fills the data directory, and returns the options that only this kind of server has.
func (s *Server) initialise(ctx context.Context, daemon string) (options []string, err error) {
	if !s.MariaDB {
		options = []string{"--skip-log-bin", "--innodb-doublewrite=off", "--innodb-flush-method=nosync", "--auto-generate-certs=off"}
		first := []string{"--no-defaults", "--initialize-insecure", "--datadir=" + s.temp.DataDir(), "--tmpdir=" + s.temp.DataDir()}
		return append(options, "--mysqlx=off"), s.temp.Run(ctx, daemon, slices.Concat(first, options)...)
	}
	install, err := find("mariadb-install-db")
	if err != nil {
		return nil, err
	}
	// The directories are relative because the installer, a shell script, splits its options at spaces.
	return []string{"--debug-no-sync", "--innodb-log-file-size=16M"},
		s.temp.Run(ctx, install, "--no-defaults", "--datadir=./data", "--tmpdir=.", "--innodb-log-file-size=16M", "--debug-no-sync",
			"--auth-root-authentication-method=normal", "--skip-test-db", "--force")
}

// find also looks where packages put the server, off an ordinary user's PATH.
func find(program string) (string, error) {
	if dir := os.Getenv(BinEnv); dir != "" {
		path, err := exec.LookPath(filepath.Join(dir, program))
		if err != nil {
			return "", fmt.Errorf("%w: set %s to the directory of MariaDB's or MySQL's programs", err, BinEnv)
		}
		return filepath.Abs(path)
	}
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
