//go:build unix

package keeper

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

// wardenScript waits for the end of its input, which comes when this program closes it or dies.
// It then shuts down its process group, and waits for the end of descriptor 3, which every server
// process holds open, so that nothing still writes to the directory as it goes.
const wardenScript = `
trap '' HUP INT QUIT TERM
read -r _
kill -s QUIT -- "-$$"
read -r _ <&3
rm -rf -- "$1"
`

// warden is a process that outlives this one just long enough to clear up after it. Unlike a signal
// handler it works after SIGKILL, and unlike a parent-death signal it can remove the directory.
// It leads a process group that the server programs join, out of reach of the terminal's Ctrl-C.
type warden struct {
	shell *exec.Cmd
	input io.Closer
	alive *os.File
	user  *syscall.Credential
}

func watch(k *Keeper) (*warden, error) {
	w := &warden{shell: exec.Command("/bin/sh", "-c", wardenScript, "couplet-keeper", k.dir)}
	var err error
	if os.Geteuid() == 0 { // database servers refuse to run as root
		if w.user, err = admitNobody(k); err != nil {
			return nil, fmt.Errorf("handing the private server to an unprivileged user: %w", err)
		}
	}
	watched, alive, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer watched.Close()
	w.alive = alive
	w.shell.ExtraFiles = []*os.File{watched}
	w.shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if w.input, err = w.shell.StdinPipe(); err == nil {
		err = w.shell.Start()
	}
	if err != nil {
		return nil, errors.Join(err, alive.Close())
	}
	return w, nil
}

// admitNobody gives the user nobody the data directory, and no way to change the files beside it,
// which root reads and writes.
func admitNobody(k *Keeper) (*syscall.Credential, error) {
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
		os.Mkdir(k.DataDir(), 0o700), os.Chown(k.DataDir(), uid, gid),
		os.Chown(k.dir, 0, gid), os.Chmod(k.dir, 0o710))
}

func (w *warden) start(cmd *exec.Cmd) error {
	cmd.ExtraFiles = []*os.File{w.alive}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: w.shell.Process.Pid, Credential: w.user}
	err := cmd.Start()
	if w.user != nil && errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("%w: under root the server runs as the user nobody, who must be able to reach its programs and TMPDIR", err)
	}
	return err
}

func (w *warden) stop() error {
	if err := errors.Join(w.alive.Close(), w.input.Close(), w.shell.Wait()); err != nil {
		return fmt.Errorf("removing the private server: %w", err)
	}
	return nil
}
