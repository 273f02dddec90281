//go:build unix

package localmysql_test

import (
	"errors"
	"os"
	"testing"

	"github.com/couplet-db/couplet/internal/localdb/localmysql"
)

func TestTheServerIsPrivateAndLeavesNothing(t *testing.T) {
	// Unlike t.TempDir, this is open to the unprivileged user that runs the server.
	temp, err := os.MkdirTemp("", "maria")
	if err = errors.Join(err, os.Chmod(temp, 0o755)); err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(temp)
	t.Setenv("TMPDIR", temp)
	server, err := localmysql.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	db, err := server.Open("")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	var private bool
	if err := db.QueryRow("SELECT @@skip_networking").Scan(&private); err != nil || !private {
		t.Errorf("skip_networking is %t (%v)", private, err)
	}
	if err := server.Stop(); err != nil {
		t.Fatal(err)
	}
	if left, err := os.ReadDir(temp); err != nil || len(left) > 0 || db.Ping() == nil {
		t.Errorf("the server or its directory is still there: %v, %v", left, err)
	}
}
