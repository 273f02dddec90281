package keeper

import (
	"os"
	"os/exec"
)

// warden clears up after a server. On Windows it does so only when asked.
type warden struct {
	keeper  *Keeper
	started []*os.Process
}

func watch(k *Keeper) (*warden, error) { return &warden{keeper: k}, nil }

func (w *warden) start(cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	w.started = append(w.started, cmd.Process)
	return nil
}

func (w *warden) stop() error {
	// These fail where there is nothing left to stop.
	if w.keeper.Halt != nil {
		_ = w.keeper.Halt.Run()
	}
	for _, process := range w.started {
		_ = process.Kill()
	}
	w.keeper.running.Wait()
	return os.RemoveAll(w.keeper.dir)
}
