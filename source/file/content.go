package file

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/internal/read/tempfile"
)

// headSize is how much is looked at to tell a format.
const headSize = 32 << 10

// content is the bytes of the input, or of the file that it holds.
type content struct {
	io.Reader
	name string
	head []byte
	// section has the same bytes, or is nil if they can be read only once.
	section *io.SectionReader
}

func newContent(name string, r io.Reader, section *io.SectionReader) (*content, error) {
	head, all, err := peek(r)
	return &content{Reader: all, name: name, head: head, section: section}, err
}

// peek returns the first bytes of r, and a reader that still has them.
func peek(r io.Reader) (head []byte, all io.Reader, err error) {
	buffered := bufio.NewReaderSize(r, headSize)
	head, err = buffered.Peek(headSize)
	if errors.Is(err, io.EOF) {
		return head, bytes.NewReader(head), nil
	}
	return head, buffered, err
}

// seekable returns content that has not been read yet for reading in any order.
func (d *dataSet) seekable(c *content) (*io.SectionReader, error) {
	if c.section == nil {
		spooled, err := d.spool(c)
		if err != nil {
			return nil, err
		}
		c.section = spooled
	}
	return io.NewSectionReader(interruptible{c.section, d}, 0, c.section.Size()), nil
}

// spool copies r to a private file that has no name, so that not even a crash leaves it behind.
func (d *dataSet) spool(r io.Reader) (*io.SectionReader, error) {
	const noRoom = "cannot keep a temporary copy: %w; set TMPDIR to a directory with room for it"
	f, err := tempfile.New()
	if err != nil {
		return nil, d.noteIO(fmt.Errorf(noRoom, err))
	}
	d.opened = append(d.opened, f)
	buffer := make([]byte, record.BatchBytes)
	for size := int64(0); !d.interrupted.Load(); {
		n, err := r.Read(buffer)
		if _, err := f.Write(buffer[:n]); err != nil {
			return nil, d.noteIO(fmt.Errorf(noRoom, err))
		}
		if size += int64(n); errors.Is(err, io.EOF) {
			return io.NewSectionReader(f, 0, size), nil
		} else if err != nil {
			return nil, err
		}
	}
	return nil, context.Canceled
}

// interruptible lets cancellation end a long pass over a file, and notes its failures.
type interruptible struct {
	io.ReaderAt
	of *dataSet
}

func (r interruptible) ReadAt(p []byte, at int64) (int, error) {
	if r.of.interrupted.Load() {
		return 0, context.Canceled
	}
	n, err := r.ReaderAt.ReadAt(p, at)
	return n, r.of.noteIO(err)
}
