package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"
)

// grace is how long a program has to tidy up once it is asked to end.
const grace = 2 * time.Second

// process is a running program. Reading it gives its output, and io.EOF only if it succeeded.
type process struct {
	output *os.File
	// exited is closed once failure is set.
	exited  chan struct{}
	failure error
	// reported is set once Read has returned the failure.
	reported atomic.Bool
	// stop ends the program and its children, and waits for it. Any goroutine may call it.
	stop func()
}

func startProcess(argv []string, opts Options, env ...string) (*process, error) {
	// Wait would close a pipe that exec made, perhaps before all of it was read.
	output, feed, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer feed.Close()
	complaints := tail{mask: opts.Mask}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = opts.Dir, feed, &complaints, grace
	cmd.Env = append(cmd.Environ(), env...)
	isolate(cmd)
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(explainStart(err), output.Close())
	}
	p := &process{output: output, exited: make(chan struct{})}
	// Once only, since the number of a group that has ended may go to another.
	killAll := sync.OnceFunc(func() { kill(cmd.Process) })
	go func() {
		defer close(p.exited)
		// A child that keeps standard error open is no failure.
		if err := cmd.Wait(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
			p.failure = fmt.Errorf("the program failed (%w)%s", err, complaints.quote(argv[1:]))
			killAll() // A child could hold the output open for good.
		}
	}()
	p.stop = sync.OnceFunc(func() {
		select {
		case <-p.exited:
		default:
			terminate(cmd.Process)
		}
		// This also frees a program that is blocked on a full pipe.
		_ = output.Close()
		select {
		case <-p.exited:
		case <-time.After(grace):
		}
		killAll()
		<-p.exited
	})
	return p, nil
}

func (p *process) Read(buffer []byte) (int, error) {
	n, err := p.output.Read(buffer)
	if errors.Is(err, io.EOF) {
		<-p.exited
		if p.stop(); p.failure != nil {
			p.reported.Store(true)
			return n, p.failure
		}
	}
	return n, err
}

// preferExitError drops what a format's reader made of the program's failure, such as that its data is damaged.
func (p *process) preferExitError(name string, err error) error {
	if err != nil && !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded) && p.reported.Load() {
		return fmt.Errorf("%s: %w", name, p.failure)
	}
	return err
}

// explainStart drops the program's path from an error, and adds the remedy.
func explainStart(err error) error {
	if cause, ok := errors.AsType[*exec.Error](err); ok {
		err = cause.Err
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("%w; the command is a list, such as [./export, --all], whose first item is an executable file, "+
		"either on the PATH or by a path from the configuration's directory", err)
}
