package command

import (
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// isolate keeps Ctrl-C for Couplet, which then ends the program itself.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// terminate ends the whole tree at once, since children cannot be found after their parent has gone.
func terminate(p *os.Process) {
	_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(p.Pid)).Run() // kill follows.
}

func kill(p *os.Process) { _ = p.Kill() }
