//go:build unix

package cli

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/couplet-db/couplet/internal/testdb/pgtest"
)

func TestSignals(t *testing.T) {
	binary := pgtest.Program(t)
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		t.Run(signal.String()+" cancels on the server", func(t *testing.T) { cancelWhileWaiting(t, binary, signal) })
	}
	t.Run("another kills", func(t *testing.T) { killWhileStuck(t, binary) })
}

func cancelWhileWaiting(t *testing.T, binary string, signal os.Signal) {
	s := newSite(t)
	s.configure(hrStream + "  later:\n    source: {file: people.csv}\n")
	s.couplet(0, "run", "hr")
	s.write("people.csv", "id,name\n1,Ada L\n2,Bobby\n3,Cy\n4,Di\n")
	if _, err := s.db.Connect().Exec(t.Context(), "BEGIN; SELECT FROM person WHERE id = 2 FOR UPDATE"); err != nil {
		t.Fatal(err)
	}

	var stderr bytes.Buffer
	run := exec.CommandContext(t.Context(), binary, s.arguments("run")...)
	run.Stderr = &stderr
	if err := run.Start(); err != nil {
		t.Fatal(err)
	}
	s.db.WaitForLock()
	_ = run.Process.Signal(signal)
	_ = run.Wait()

	equal(t, 1, run.ProcessState.ExitCode())
	equal(t, "hr: cancelled\nnothing was changed by this stream\nnot started: later\n", stderr.String())
	// The row is still locked, so a statement that had not been cancelled would still be waiting.
	equal(t, "0", s.db.Value("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"))
	equal(t, "1|Ada 2|Bob 3|Cy", s.people())
	equal(t, "3", s.db.Value("SELECT count(*) FROM couplet_data.hr"))
	equal(t, []string{"hr cancelled", "hr done"}, s.couplet(0, "runs", "--json").fields("stream", "status"))
}

// killWhileStuck leaves the process writing to a pipe that nobody reads, which no context can interrupt.
func killWhileStuck(t *testing.T, binary string) {
	s := newSite(t)
	s.write("people.csv", "id,name\n1,"+strings.Repeat("x", 1<<20)+"\n")
	plan := exec.CommandContext(t.Context(), binary, s.arguments("plan", "--json")...)
	stdout, err := plan.StdoutPipe()
	if err == nil {
		err = plan.Start()
	}
	if err == nil {
		_, err = bufio.NewReader(stdout).ReadByte()
	}
	if err != nil {
		t.Fatal(err)
	}
	// Signals that arrive together count as one, so they are sent until the process has gone. With no pause they could overflow its signal stack.
	go func() {
		for plan.Process.Signal(syscall.SIGTERM) == nil {
			time.Sleep(50 * time.Millisecond)
		}
	}()
	_ = plan.Wait()
	equal(t, "signal: terminated", plan.ProcessState.String())
}
