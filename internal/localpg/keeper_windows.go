package localpg

import (
	"os"
	"os/exec"
)

// keeper clears up after a server. On Windows it does so only when asked.
type keeper struct{ server *Server }

func keep(s *Server) (*keeper, error) { return &keeper{s}, nil }

func (k *keeper) start(cmd *exec.Cmd) error { return cmd.Start() }

func (k *keeper) stop() error {
	s := k.server
	// pg_ctl fails where the server never came up, and then there is nothing to stop.
	_ = exec.Command(s.Program("pg_ctl"), "stop", "--mode=immediate", "--pgdata", s.dataDir()).Run()
	s.running.Wait()
	return os.RemoveAll(s.dir)
}
