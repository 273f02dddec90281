package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// watchStudy renames the files of a flow into a watched directory, each when the one before has committed.
type watchStudy struct {
	prepare []step
	flow    flow
}

func (s watchStudy) latency(ctx context.Context, l *lab) (string, error) {
	var ms []float64
	err := s.follow(ctx, l, func(_, _ int, took time.Duration) error {
		ms = append(ms, took.Seconds()*1000)
		return nil
	})
	if err != nil {
		return "", err
	}
	slices.Sort(ms)
	return fmt.Sprintf("from a file's rename to its commit, over %d files: median %.1f ms, 99th percentile %.1f ms",
		len(ms), median(ms), ms[(len(ms)*99+99)/100-1]), nil
}

// memory needs Linux, which tells what another process has resident.
func (s watchStudy) memory(ctx context.Context, l *lab) (string, error) {
	var readings []string
	err := s.follow(ctx, l, func(pid, files int, _ time.Duration) error {
		if files%max(s.flow.files/10, 1) != 0 {
			return nil
		}
		statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
		var size, resident int
		if err == nil {
			_, err = fmt.Sscan(string(statm), &size, &resident)
		}
		readings = append(readings, fmt.Sprintf("%.1f", float64(resident*os.Getpagesize())/1e6))
		return err
	})
	return fmt.Sprintf("the watcher's resident MB after each tenth of %d files: %s", s.flow.files, strings.Join(readings, ", ")), err
}

// follow calls observe after each file but an extra first one, which waits for the watcher to start.
func (s watchStudy) follow(ctx context.Context, l *lab, observe func(pid, files int, took time.Duration) error) (err error) {
	t, err := l.prepare(ctx, side{s.prepare, step{args: []string{"watch", "staff", "--json", "-c", "flow/watch.yaml"}}})
	if err != nil {
		return err
	}
	if _, err := t.reset.run(ctx); err != nil {
		return err
	}
	home := filepath.Join(l.dir, "flow")
	inbox := filepath.Join(home, "inbox")
	if err := errors.Join(os.RemoveAll(inbox), os.RemoveAll(filepath.Join(home, "archive")), os.Mkdir(inbox, 0o700)); err != nil {
		return err
	}

	var stderr bytes.Buffer
	watcher := exec.CommandContext(ctx, t.timed.argv[0], t.timed.argv[1:]...)
	watcher.Dir, watcher.Stderr, watcher.Env = l.dir, &stderr, append(os.Environ(), "DATABASE_URL="+t.timed.url)
	stdout, err := watcher.StdoutPipe()
	if err == nil {
		err = watcher.Start()
	}
	if err != nil {
		return err
	}
	defer func() {
		_ = watcher.Process.Kill()
		if _ = watcher.Wait(); err != nil {
			err = fmt.Errorf("%w\n%s", err, &stderr)
		}
	}()

	events := json.NewDecoder(stdout)
	for n := 0; n <= s.flow.files && err == nil; n++ {
		var took time.Duration
		if took, err = deliver(flowFile{s.flow, n}, home, inbox, events); err == nil && n > 0 {
			err = observe(watcher.Process.Pid, n, took)
		}
	}
	return err
}

// deliver returns the time until the watcher's word of the commit, which comes just after it.
func deliver(f feed, from, inbox string, events *json.Decoder) (time.Duration, error) {
	path := filepath.Join(from, f.name())
	if err := save(f, path); err != nil {
		return 0, err
	}
	start := time.Now()
	if err := os.Rename(path, filepath.Join(inbox, f.name())); err != nil {
		return 0, err
	}
	for {
		var e struct{ Kind, Message string }
		if err := events.Decode(&e); err != nil {
			return 0, fmt.Errorf("the watcher did not load %s: %w", f.name(), err)
		}
		if e.Kind == "loaded" {
			return time.Since(start), nil
		} else if e.Kind != "protocol" {
			return 0, fmt.Errorf("%s: %s: %s", f.name(), e.Kind, e.Message)
		}
	}
}
