//go:build unix

package command

import (
	"os"
	"os/exec"
	"syscall"
)

// isolate gives the program a process group that can be signalled whole. It is a session too, so that
// a prompt for a password fails for want of a terminal, where in a background group it would wait for good.
func isolate(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// These fail only if the group has ended already.

func terminate(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGTERM) }

func kill(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }
