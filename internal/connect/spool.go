package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/read/remote"
	"github.com/couplet-db/couplet/internal/read/tempfile"
	"github.com/couplet-db/couplet/source/command"
)

// Spooled is a temporary copy of bytes that can be had only once.
type Spooled struct {
	name string
	file *tempfile.File
	size int64
}

// Spool copies standard input, a named pipe, a download or a program's output, so that [Options] can open it any number of times.
// It returns nil for any other source. Path, if set, replaces the configured file.
func (s Sources) Spool(ctx context.Context, src config.Source, path string) (*Spooled, error) {
	path = cmp.Or(path, src.File)
	switch {
	case src.Kind == config.Command:
		name, output, err := command.Output(src.Command, command.Options{Dir: src.Dir, Mask: s.Mask})
		if err != nil {
			return nil, err
		}
		defer output.Close()
		return spool(ctx, name, output)
	case src.Kind != config.FromFile:
		return nil, nil
	case path == "-":
		return spool(ctx, "standard input", cmp.Or[io.Reader](s.Stdin, os.Stdin))
	case remote.IsURL(path):
		if !sameServer(path, src.File) {
			src.Token = ""
		}
		body, err := remote.Open(ctx, path, src.Options)
		if err != nil {
			return nil, err
		}
		defer body.Close()
		return spool(ctx, body.Name, body)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return spoolPipe(ctx, path)
	}
	return nil, nil
}

// spoolPipe opens the pipe in a goroutine, since that waits for its writer.
func spoolPipe(ctx context.Context, path string) (*Spooled, error) {
	content, feed := io.Pipe()
	defer content.Close()
	go func() {
		pipe, err := os.Open(path)
		if err == nil {
			defer pipe.Close()
			_, err = io.Copy(feed, pipe)
		}
		feed.CloseWithError(err)
	}()
	return spool(ctx, filepath.Base(path), content)
}

// spool returns as soon as ctx ends, though a goroutine waits until a blocked Read does.
func spool(ctx context.Context, name string, content io.Reader) (*Spooled, error) {
	const noRoom = "; set TMPDIR to a directory with room for a copy"
	temp, err := tempfile.New()
	if err != nil {
		return nil, fmt.Errorf("%s: %w"+noRoom, name, err)
	}
	s := &Spooled{name: name, file: temp}
	done := make(chan error, 1)
	go func() {
		var err error
		s.size, err = io.Copy(temp, content)
		done <- err
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err == nil {
		return s, nil
	}
	s.Close()
	if fault, ok := errors.AsType[*os.PathError](err); ok && fault.Path == temp.Name() {
		return nil, fmt.Errorf("%s: %w"+noRoom, name, err)
	}
	return nil, fmt.Errorf("%s: %w", name, err)
}

// Close removes the copy.
func (s *Spooled) Close() {
	_ = s.file.Close() // Nothing is lost with a temporary file.
}
