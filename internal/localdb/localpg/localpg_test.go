//go:build unix

package localpg_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/localdb/localpg"
)

const ownerEnv = "LOCALPG_TEST_OWNER"

// TestMain doubles as a program that starts a server, prints its URL and never stops it.
func TestMain(m *testing.M) {
	if os.Getenv(ownerEnv) == "" {
		os.Exit(m.Run())
	}
	server, err := localpg.Start(context.Background(), localpg.Options{Bin: os.Getenv(localpg.BinEnv)})
	if err != nil {
		panic(err)
	}
	fmt.Println(server.URL(localpg.Superuser, "postgres"))
	_, _ = io.Copy(io.Discard, os.Stdin)
	runtime.KeepAlive(server)
}

// privateTemp moves TMPDIR to an empty directory that an unprivileged user can enter, unlike t.TempDir.
func privateTemp(t *testing.T) string {
	dir, err := os.MkdirTemp("", "a b")
	if err = errors.Join(err, os.Chmod(dir, 0o755)); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	t.Setenv("TMPDIR", dir)
	return dir
}

func isEmpty(t *testing.T, dir string) bool {
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	return len(entries) == 0
}

func connect(t *testing.T, url string) *pgx.Conn {
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func TestStartAndStop(t *testing.T) {
	temp := privateTemp(t)
	t.Setenv("PGPORT", "6543")
	server, err := localpg.Start(t.Context(), localpg.Options{
		Bin: os.Getenv(localpg.BinEnv), Durable: true, Settings: map[string]string{"work_mem": "7MB"},
	})
	if err != nil {
		t.Fatal(err)
	}
	conn := connect(t, server.URL(localpg.Superuser, "postgres"))
	for name, want := range map[string]string{"fsync": "on", "work_mem": "7MB", "listen_addresses": "", "server_encoding": "UTF8"} {
		var got string
		if err := conn.QueryRow(t.Context(), "SELECT current_setting($1)", name).Scan(&got); err != nil || got != want {
			t.Errorf("%s is %q (%v), want %q", name, got, err, want)
		}
	}
	if err := server.Stop(); err != nil {
		t.Fatal(err)
	}
	if conn.Ping(t.Context()) == nil || !isEmpty(t, temp) {
		t.Error("the server or its directory is still there")
	}
}

func TestFailedStartLeavesNothing(t *testing.T) {
	temp := privateTemp(t)
	_, err := localpg.Start(t.Context(), localpg.Options{
		Bin: os.Getenv(localpg.BinEnv), Settings: map[string]string{"no_such_setting": "1"},
	})
	if err == nil || !strings.Contains(err.Error(), "no_such_setting") {
		t.Errorf("got %v, want the server's own complaint", err)
	}
	if !isEmpty(t, temp) {
		t.Error("the directory is still there")
	}
}

func TestServerIsRemovedWhenItsOwnerDies(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			temp := privateTemp(t)
			owner, url := startOwner(t)
			conn := connect(t, url)
			// The whole group, as a terminal or a job runner would.
			if err := syscall.Kill(-owner.Process.Pid, signal); err != nil {
				t.Fatal(err)
			}
			_ = owner.Wait()

			// The reaper is not a child of this process, so the test can only poll for its effect.
			deadline := time.After(time.Minute)
			for !isEmpty(t, temp) {
				select {
				case <-deadline:
					t.Fatal("the directory is still there")
				case <-time.After(5 * time.Millisecond):
				}
			}
			if conn.Ping(t.Context()) == nil {
				t.Error("the server is still there")
			}
		})
	}
}

func startOwner(t *testing.T) (*exec.Cmd, string) {
	owner := exec.Command(os.Args[0])
	owner.Env = append(os.Environ(), ownerEnv+"=1")
	owner.Stderr = os.Stderr
	owner.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	_, inErr := owner.StdinPipe()
	out, outErr := owner.StdoutPipe()
	if err := errors.Join(inErr, outErr, owner.Start()); err != nil {
		t.Fatal(err)
	}
	url, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return owner, strings.TrimSpace(url)
}

func TestFindChecksTheChosenDirectory(t *testing.T) {
	for version, supported := range map[string]bool{"14.9": false, "15.1 (Debian 15.1-1)": true, "18beta1": true, "19.0": false} {
		dir := t.TempDir()
		script := "#!/bin/sh\necho 'postgres (PostgreSQL) " + version + "'\n"
		if err := os.WriteFile(filepath.Join(dir, "postgres"), []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
		if got, err := localpg.Find(t.Context(), dir); (err == nil && got == dir) != supported {
			t.Errorf("version %s: got %q, %v", version, got, err)
		}
	}
}
