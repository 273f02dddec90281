// Package tempserver runs the programs of a throwaway database server in a temporary directory that no
// other user can enter. On Unix the programs are stopped and the directory removed when this process ends, even by SIGKILL.
package tempserver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"
)

// Server is a temporary directory and the server programs that run in it.
type Server struct {
	// StopCommand, if set, stops the server on Windows, where no signal reaches its children.
	StopCommand *exec.Cmd

	dir     string
	reaper  *reaper
	running sync.WaitGroup
}

// New makes a directory whose name starts with prefix.
func New(prefix string) (*Server, error) {
	dir, err := os.MkdirTemp("", prefix)
	if err != nil {
		return nil, err
	}
	s := &Server{}
	if s.dir, err = filepath.Abs(dir); err == nil {
		s.reaper, err = startReaper(s)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return s, nil
}

// Dir is the directory. The server may be unable to write there.
func (s *Server) Dir() string { return s.dir }

// DataDir is where the server may write.
func (s *Server) DataDir() string { return filepath.Join(s.dir, "data") }

// LogFile holds what the latest program printed.
func (s *Server) LogFile() string { return filepath.Join(s.dir, "log") }

// Run runs a program to its end.
func (s *Server) Run(ctx context.Context, program string, args ...string) error {
	exited, err := s.spawn(program, args)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-exited:
		if err != nil {
			return fmt.Errorf("%s: %w", filepath.Base(program), err)
		}
		return nil
	}
}

// Serve starts a server, and returns once ping succeeds. The context bounds only the start.
func (s *Server) Serve(ctx context.Context, ping func(context.Context) error, program string, args ...string) error {
	exited, err := s.spawn(program, args)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		err := ping(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case status := <-exited:
			return errors.Join(fmt.Errorf("%s ended", filepath.Base(program)), status)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// Stop ends the programs and removes the directory.
func (s *Server) Stop() error {
	defer s.running.Wait()
	return s.reaper.stop()
}

// StartFailed stops a server that failed to start, and returns the cause with the server's log.
func (s *Server) StartFailed(server string, cause error) error {
	log, _ := os.ReadFile(s.LogFile()) // there may be none yet
	return errors.Join(fmt.Errorf("starting a private %s in %s: %w\n%s", server, s.dir, cause, log), s.Stop())
}

// spawn starts a program under the reaper. The channel reports how it ended.
func (s *Server) spawn(program string, args []string) (<-chan error, error) {
	log, err := os.Create(s.LogFile())
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, log, log
	cmd.Env = append(os.Environ(), "LC_ALL=C", "TZ=UTC")
	if err := s.reaper.start(cmd); err != nil {
		return nil, err
	}
	exited := make(chan error, 1)
	s.running.Go(func() { exited <- cmd.Wait() })
	return exited, nil
}
