package file

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/couplet-db/couplet/internal/read/writers"
)

// An input is where the bytes come from.
type input interface {
	io.ReadCloser
	// section gives the unread bytes for reading in any order, or nil if they come only once.
	section() *io.SectionReader
	// verify fails if the bytes read so far may not be those of one whole delivery.
	verify() error
	// interrupt ends a Read that is blocked. Any goroutine may call it.
	interrupt()
}

func openPath(path string) (input, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, cannotOpen(path, err)
	case info.IsDir():
		return nil, fmt.Errorf("%s is a directory; name a file in it", path)
	case !info.Mode().IsRegular():
		// Opening a named pipe waits for its writer, so that too must be open to interruption.
		return newStream(func() (io.ReadCloser, error) { return os.Open(path) }), nil
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, cannotOpen(path, err)
	}
	if info, err = f.Stat(); err != nil {
		return nil, errors.Join(cannotOpen(path, err), f.Close())
	}
	return &regular{ReadCloser: f, file: f, opened: info}, nil
}

func cannotOpen(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w; check the path and its permissions", path, err)
}

// borrow makes an input of a reader that stays its owner's to close.
func borrow(r io.Reader) input {
	if f, ok := r.(*os.File); ok {
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			return &regular{ReadCloser: io.NopCloser(f), file: f, opened: info}
		}
	}
	return newStream(func() (io.ReadCloser, error) { return io.NopCloser(r), nil })
}

// regular is a file on disk, which never blocks for long but may be written to meanwhile.
type regular struct {
	io.ReadCloser
	file   *os.File
	opened fs.FileInfo
}

func (r *regular) section() *io.SectionReader {
	at, err := r.file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil
	}
	return io.NewSectionReader(r.file, at, r.opened.Size()-at)
}

func (r *regular) interrupt() {}

func (r *regular) verify() error {
	now, err := r.file.Stat()
	if err != nil {
		return err
	}
	if !writers.SameVersion(now, r.opened) {
		return errors.New("the file changed while it was being read; run again once it is complete")
	}
	return nil
}

// stream is a reader that may block for good. A goroutine reads it, so that the wait can be abandoned.
type stream struct {
	pipe  *io.PipeReader
	start func()
}

func newStream(open func() (io.ReadCloser, error)) *stream {
	pipe, feed := io.Pipe()
	pump := func() error {
		r, err := open()
		if err != nil {
			return err
		}
		_, err = io.Copy(feed, r)
		return errors.Join(err, r.Close())
	}
	return &stream{pipe: pipe, start: sync.OnceFunc(func() {
		go func() { feed.CloseWithError(pump()) }()
	})}
}

func (s *stream) Read(p []byte) (int, error) {
	s.start()
	return s.pipe.Read(p)
}

func (s *stream) Close() error { return s.pipe.Close() }

func (s *stream) section() *io.SectionReader { return nil }

func (s *stream) verify() error { return nil }

func (s *stream) interrupt() { s.pipe.Close() }
