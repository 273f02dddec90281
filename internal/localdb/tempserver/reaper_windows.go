package tempserver

import (
	"os"
	"os/exec"
)

// reaper cleans up after a server. On Windows it does so only when Stop is called.
type reaper struct {
	server  *Server
	started []*os.Process
}

func startReaper(s *Server) (*reaper, error) { return &reaper{server: s}, nil }

func (r *reaper) start(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	r.started = append(r.started, cmd.Process)
	return nil
}

func (r *reaper) stop() error {
	// These calls fail if the server has already stopped.
	if r.server.StopCommand != nil {
		_ = r.server.StopCommand.Run()
	}
	for _, process := range r.started {
		_ = process.Kill()
	}
	r.server.running.Wait()
	return os.RemoveAll(r.server.dir)
}
