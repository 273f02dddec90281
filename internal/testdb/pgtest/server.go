// Package pgtest gives each test a database of its own on a private PostgreSQL.
//
//	func TestMain(m *testing.M) { pgtest.Main(m) }
//
//	func TestCount(t *testing.T) {
//		db := pgtest.New(t)
//		db.Exec("CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
//		got := db.Value("SELECT count(*) FROM t")
//		...
//	}
//
// Roles belong to the server, which all the tests of a package share: give them names of their own.
package pgtest

import (
	"context"
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/couplet-db/couplet/internal/localdb/localpg"
)

var shared struct {
	once   sync.Once
	server *localpg.Server
	err    error
}

// Main runs a package's tests, stops their server if one was started, and exits.
func Main(m *testing.M) { os.Exit(Run(m)) }

// Run is [Main] for a caller that exits by itself. It returns the exit status.
func Run(m *testing.M) int {
	status := m.Run()
	if shared.server != nil {
		if err := shared.server.Stop(); err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
	}
	return status
}

// Server returns the package's server, which starts on first use.
func Server(t T) *localpg.Server {
	t.Helper()
	shared.once.Do(func() {
		shared.server, shared.err = localpg.Start(context.Background(), options())
	})
	if shared.err != nil {
		t.Fatalf("%v", shared.err)
	}
	return shared.server
}

// OwnServer starts another server, which stops when the test ends. It is a standby of primary, unless that is nil.
func OwnServer(t T, primary *localpg.Server) *localpg.Server {
	t.Helper()
	opts := options()
	opts.Primary = primary
	server, err := localpg.Start(context.Background(), opts)
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() { _ = server.Stop() })
	return server
}

func options() localpg.Options {
	return localpg.Options{Bin: os.Getenv(localpg.BinEnv), Settings: map[string]string{"max_connections": "300", "wal_level": "logical"}}
}
