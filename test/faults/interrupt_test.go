//go:build long && linux

package faults

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/couplet-db/couplet/internal/localdb/localpg"
)

// trial repeats a command with faults.
type trial struct {
	*scenario
	args []string
	// repeat follows each fault, and must end in the new state.
	repeat   func(committed bool)
	wire     *wire
	restore  func()
	old, new []string
	// steps are those of the undisturbed command, of which commit is the one that commits.
	steps  []string
	commit int
}

// newTrial is a trial of the scenario's second run.
func (s *scenario) newTrial() *trial {
	t := &trial{scenario: s, wire: s.newWire(), args: []string{"run"}, repeat: func(bool) { s.couplet(0, "run") }}
	s.prepare(t.wire.url, "")
	t.runUndisturbed()
	return t
}

func (t *trial) runUndisturbed() {
	t.restore, t.old = t.keep(), t.state()
	t.wire.arm(0, nil)
	t.couplet(0, t.args...)
	t.steps, t.new = t.wire.arm(0, nil), t.state()
	if t.commit = slices.Index(t.steps, "commit") + 1; t.commit < 10 || slices.Equal(t.old, t.new) {
		t.Fatalf("the undisturbed command did too little: %q", t.steps)
	}
}

// suffer runs the command with a fault at a step. The database must then be as the command says, and a repeat must end as an undisturbed one.
func (t *trial) suffer(step int, fault func(*link, *process)) (output string) {
	t.Helper()
	t.restore()
	p, started, struck := t.command(t.args...), make(chan struct{}), make(chan struct{})
	t.wire.arm(step, func(k *link) {
		defer close(struck)
		<-started
		fault(k, p)
	})
	t.must(p.Start())
	close(started)
	_ = p.Wait()
	steps := t.wire.arm(0, nil)
	if len(steps) < step {
		t.Fatalf("the command ended before step %d:\n%s\nits steps (+), and the undisturbed ones (-):\n%s", step, &p.output, cmp.Diff(t.steps, steps))
	}
	<-struck
	what := fmt.Sprintf("after a fault at step %d, %.80q, with %s and the output\n%s\nthe state", step, steps[step-1], p.ProcessState, &p.output)
	state := t.state()
	switch status := p.ProcessState.ExitCode(); {
	case status == 0:
		t.equal(what, state, t.new)
	case status == 1 || !slices.Equal(state, t.new):
		t.equal(what, state, t.old)
	}
	t.repeat(slices.Equal(state, t.new))
	t.equal(what+" after a repeat", t.state(), t.new)
	t.equal(what+" of the directory", t.waitingFiles(), []string(nil))
	return p.output.String()
}

func loseReply(k *link, _ *process) {
	k.send()
	k.cut()
}

func killProcess(k *link, p *process) {
	_, _ = k.server.Write(k.request)
	_ = p.Process.Kill()
	k.cut()
}

func TestTheConnectionIsCutAtEveryStep(t *testing.T) {
	eachSource(t, localpg.Options{}, func(s *scenario) {
		t := s.newTrial()
		for step := 1; step < t.commit; step++ {
			t.suffer(step, loseReply)
		}
		t.mentions(t.suffer(t.commit, loseReply), "the server confirms that it committed")
		// The server is not told that its client has gone.
		if output := t.suffer(t.commit, func(k *link, _ *process) { k.client.Close() }); s.kind != "directory" {
			t.mentions(output, "the server rolled back")
		}
		t.Logf("%d steps", t.commit)
	})
}

func TestTheProcessIsKilled(t *testing.T) {
	eachSource(t, localpg.Options{}, func(s *scenario) {
		t := s.newTrial()
		for step := t.commit; step > 0; step -= 3 {
			t.suffer(step, killProcess)
		}
	})
}

// When one of its processes is killed, PostgreSQL ends them all, discards its shared memory and recovers from the log.
func (t *trial) crash(k *link, _ *process) {
	witness := t.connect("postgres")
	var pid int
	_ = witness.QueryRow(t.Context(), "SELECT pid FROM pg_stat_activity WHERE backend_type = 'background writer'").Scan(&pid)
	if pid <= 0 || syscall.Kill(pid, syscall.SIGKILL) != nil {
		t.Errorf("cannot kill the process %d", pid)
	}
	_, _ = witness.Exec(t.Context(), "SELECT pg_sleep(60)") // It ends with the crash.
	k.cut()
	// Others take the numbers of the transactions that were lost.
	t.sql("postgres", slices.Repeat([]string{"SELECT pg_current_xact_id()"}, 50)...)
}

func TestTheServerCrashes(t *testing.T) {
	eachSource(t, localpg.Options{Durable: true}, func(s *scenario) {
		t := s.newTrial()
		for step := t.commit; step > 0; step -= 12 {
			t.suffer(step, t.crash)
		}
		t.mentions(t.suffer(t.commit, func(k *link, p *process) {
			k.send()
			t.crash(k, p)
		}), "the server confirms that it committed")
	})
}

// The database is on a small file system, which has more room left in each attempt.
func TestTheDiskIsFull(t *testing.T) {
	eachSource(t, localpg.Options{}, func(s *scenario) {
		disk := s.mount("48m")
		s.rows = 20_000
		s.sql("postgres", "CREATE TABLESPACE small LOCATION '"+disk+"/tables'")
		s.prepare(s.url, " TABLESPACE small")
		old, restore := s.state(), s.keep()
		s.couplet(0, "run")
		want := s.state()
		s.sql("postgres", "ALTER DATABASE kept SET TABLESPACE pg_default")
		restore()
		s.sql("postgres", "ALTER DATABASE work SET TABLESPACE small", "CHECKPOINT")

		ballast, failures := filepath.Join(disk, "ballast"), 0
		for room := int64(0); ; room = 4*room + 32<<10 {
			s.state()                                              // A session cannot even start on a full disk unless an earlier one has left its cache of the catalog.
			_ = os.WriteFile(ballast, make([]byte, 48<<20), 0o600) // It ends when the disk is full.
			info, err := os.Stat(ballast)
			s.must(err)
			s.must(os.Truncate(ballast, max(0, info.Size()-room)))
			p := s.command("run")
			err = p.Run()
			if s.must(os.Remove(ballast)); err == nil {
				break
			}
			failures++
			s.mentions(p.output.String(), "No space left on device")
			s.equal("after "+p.output.String(), s.state(), old)
		}
		s.equal("once there was room", s.state(), want)
		s.equal("whether the disk was ever full", failures > 0, true)
	})
}

// mount needs root, or sudo. The directory tables in it is the server's.
func (l *lab) mount(size string) string {
	dir := filepath.Join(l.server.Dir(), "disk")
	l.must(os.Mkdir(dir, 0o755))
	asRoot := func(args ...string) {
		if os.Geteuid() != 0 {
			args = append([]string{"sudo"}, args...)
		}
		if out, err := exec.Command(args[0], args[1:]...).CombinedOutput(); err != nil {
			l.Fatalf("%s: %v\n%s", strings.Join(args, " "), err, out)
		}
	}
	asRoot("mount", "-t", "tmpfs", "-o", "size="+size+",mode=0711,uid="+strconv.Itoa(os.Geteuid()), "tmpfs", dir)
	l.Cleanup(func() { asRoot("umount", "--lazy", dir) })
	l.must(os.Mkdir(filepath.Join(dir, "tables"), 0o700))
	l.giveToServer(filepath.Join(dir, "tables"))
	return dir
}

func (l *lab) giveToServer(path string) {
	info, err := os.Stat(l.sql("postgres", "SHOW data_directory")[0])
	l.must(err)
	l.must(os.Chown(path, int(info.Sys().(*syscall.Stat_t).Uid), -1))
}
