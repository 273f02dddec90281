//go:build unix

package localpg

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

// keeperScript waits for the end of its input, which comes when this program closes it or dies.
// It then shuts down its process group, and waits for the end of descriptor 3, which every server
// process holds open, so that nothing still writes to the directory as it goes.
const keeperScript = `
trap '' HUP INT QUIT TERM
read -r _
kill -s QUIT -- "-$$"
read -r _ <&3
rm -rf -- "$1"
`

// keeper is a process that outlives this one just long enough to clear up after it. Unlike a signal
// handler it works after SIGKILL, and unlike a parent-death signal it can remove the directory.
// It leads a process group that the server programs join, out of reach of the terminal's Ctrl-C.
type keeper struct {
	shell *exec.Cmd
	input io.Closer
	alive *os.File
	user  *syscall.Credential
}

func keep(s *Server) (*keeper, error) {
	k := &keeper{shell: exec.Command("/bin/sh", "-c", keeperScript, "couplet-pg-keeper", s.dir)}
	var err error
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		if k.user, err = admitNobody(s); err != nil {
			return nil, fmt.Errorf("handing the private PostgreSQL to an unprivileged user: %w", err)
		}
	}
	watched, alive, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer watched.Close()
	k.alive = alive
	k.shell.ExtraFiles = []*os.File{watched}
	k.shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if k.input, err = k.shell.StdinPipe(); err == nil {
		err = k.shell.Start()
	}
	if err != nil {
		return nil, errors.Join(err, alive.Close())
	}
	return k, nil
}

// admitNobody gives the user nobody the data directory, and no way to change the files beside it,
// which root reads and writes.
func admitNobody(s *Server) (*syscall.Credential, error) {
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
		os.Mkdir(s.dataDir(), 0o700), os.Chown(s.dataDir(), uid, gid),
		os.Chown(s.dir, 0, gid), os.Chmod(s.dir, 0o710))
}

func (k *keeper) start(cmd *exec.Cmd) error {
	cmd.ExtraFiles = []*os.File{k.alive}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: k.shell.Process.Pid, Credential: k.user}
	err := cmd.Start()
	if k.user != nil && errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("%w: under root the server runs as the user nobody, who must be able to reach its programs and TMPDIR", err)
	}
	return err
}

func (k *keeper) stop() error {
	if err := errors.Join(k.alive.Close(), k.input.Close(), k.shell.Wait()); err != nil {
		return fmt.Errorf("removing the private PostgreSQL: %w", err)
	}
	return nil
}
