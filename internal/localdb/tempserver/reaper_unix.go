//go:build unix

package tempserver

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

// reaperScript waits for the end of its input, which comes when this program closes it or dies.
// It then shuts down its process group, and waits for the end of descriptor 3, which every server
// process holds open, so that nothing still writes to the directory while it is removed.
const reaperScript = `
trap '' HUP INT QUIT TERM
read -r _
kill -s QUIT -- "-$$"
read -r _ <&3
rm -rf -- "$1"
`

// reaper is a process that outlives this one just long enough to clean up after it. Unlike a signal
// handler it works after SIGKILL, and unlike a parent-death signal it can remove the directory.
// It leads a process group that the server programs join, out of reach of the terminal's Ctrl-C.
type reaper struct {
	shell *exec.Cmd
	input io.Closer
	alive *os.File
	user  *syscall.Credential
}

func startReaper(s *Server) (*reaper, error) {
	r := &reaper{shell: exec.Command("/bin/sh", "-c", reaperScript, "couplet-reaper", s.dir)}
	var err error
	if os.Geteuid() == 0 { // database servers refuse to run as root
		if r.user, err = grantToNobody(s); err != nil {
			return nil, fmt.Errorf("handing the private server to an unprivileged user: %w", err)
		}
	}
	watched, alive, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer watched.Close()
	r.alive = alive
	r.shell.ExtraFiles = []*os.File{watched}
	r.shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if r.input, err = r.shell.StdinPipe(); err == nil {
		err = r.shell.Start()
	}
	if err != nil {
		return nil, errors.Join(err, alive.Close())
	}
	return r, nil
}

// grantToNobody gives the user nobody the data directory, and no way to change the files beside it,
// which root reads and writes.
func grantToNobody(s *Server) (*syscall.Credential, error) {
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return nil, err
	}
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(
		os.Mkdir(s.DataDir(), 0o700), os.Chown(s.DataDir(), uid, gid),
		os.Chown(s.dir, 0, gid), os.Chmod(s.dir, 0o710))
}

func (r *reaper) start(cmd *exec.Cmd) error {
	cmd.ExtraFiles = []*os.File{r.alive}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: r.shell.Process.Pid, Credential: r.user}
	err := cmd.Start()
	if r.user != nil && errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("%w: under root the server runs as the user nobody, who must be able to reach its programs and TMPDIR", err)
	}
	return err
}

func (r *reaper) stop() error {
	if err := errors.Join(r.alive.Close(), r.input.Close(), r.shell.Wait()); err != nil {
		return fmt.Errorf("removing the private server: %w", err)
	}
	return nil
}
