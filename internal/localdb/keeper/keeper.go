// Package keeper runs the programs of a throwaway database server in a temporary directory that no
// other user can enter. On Unix both go when this program does, however it ends.
package keeper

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

// Keeper is the directory and the programs that run in it.
type Keeper struct {
	// Halt, if set, stops the server on Windows, where no signal reaches its children.
	Halt *exec.Cmd

	dir     string
	warden  *warden
	running sync.WaitGroup
}

// New makes a directory whose name starts with prefix.
func New(prefix string) (*Keeper, error) {
	dir, err := os.MkdirTemp("", prefix)
	if err != nil {
		return nil, err
	}
	k := &Keeper{}
	if k.dir, err = filepath.Abs(dir); err == nil {
		k.warden, err = watch(k)
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return k, nil
}

// Dir is the directory. The server may be unable to write there.
func (k *Keeper) Dir() string { return k.dir }

// DataDir is where the server may write.
func (k *Keeper) DataDir() string { return filepath.Join(k.dir, "data") }

// LogFile holds what the latest program printed.
func (k *Keeper) LogFile() string { return filepath.Join(k.dir, "log") }

// Run runs a program to its end.
func (k *Keeper) Run(ctx context.Context, program string, args ...string) error {
	exited, err := k.spawn(program, args)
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
func (k *Keeper) Serve(ctx context.Context, ping func(context.Context) error, program string, args ...string) error {
	exited, err := k.spawn(program, args)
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
func (k *Keeper) Stop() error {
	defer k.running.Wait()
	return k.warden.stop()
}

// Abandon is Stop for a server that failed to start. It returns the cause, with the server's log.
func (k *Keeper) Abandon(server string, cause error) error {
	log, _ := os.ReadFile(k.LogFile()) // there may be none yet
	return errors.Join(fmt.Errorf("starting a private %s in %s: %w\n%s", server, k.dir, cause, log), k.Stop())
}

// spawn starts a program under the warden. The channel reports how it ended.
func (k *Keeper) spawn(program string, args []string) (<-chan error, error) {
	log, err := os.Create(k.LogFile())
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = k.dir, log, log
	cmd.Env = append(os.Environ(), "LC_ALL=C", "TZ=UTC")
	if err := k.warden.start(cmd); err != nil {
		return nil, err
	}
	exited := make(chan error, 1)
	k.running.Go(func() { exited <- cmd.Wait() })
	return exited, nil
}
