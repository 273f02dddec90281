// Package unpack reads zip and tar archives, gzip and zstd. It decompresses in a goroutine ahead of the reader.
package unpack

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"github.com/couplet-db/couplet/internal/read/ahead"
	"github.com/couplet-db/couplet/internal/read/record"
)

// maxWindowMB is what the zstd program accepts by default, and enough for its --long.
const maxWindowMB = 128

// IsStream tells whether data that starts with head is gzip or zstd.
func IsStream(head []byte) bool {
	skippableFrame := len(head) >= 4 && head[0]&0xf0 == 0x50 && string(head[1:4]) == "*M\x18"
	return isGzip(head) || bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")) || skippableFrame
}

// Stream decompresses r, which starts with a head that [IsStream] accepts.
func Stream(head []byte, r io.Reader) (io.ReadCloser, error) {
	counted := &counter{Reader: r}
	buffered := bufio.NewReaderSize(counted, 32<<10)
	if isGzip(head) {
		plain := &gzipReader{compressed: buffered}
		if err := plain.start(); err != nil {
			return nil, damaged("gzip", err)
		}
		return readAhead("gzip", plain, &counted.n), nil
	}
	// With a concurrency of one the decoder has no goroutines, and needs no closing.
	plain, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindowMB<<20))
	if err != nil {
		return nil, err
	}
	return readAhead("zstd", plain, &counted.n), nil
}

// damaged does not wrap err, so that no caller can take it for the end of the data.
func damaged(kind string, err error) error {
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return fmt.Errorf("the zstd window is larger than the limit of %d MB; compress it with --long=27 or less", maxWindowMB)
	}
	return fmt.Errorf("the %s data is cut short or damaged (%s); get the file again", kind, err.Error())
}

type counter struct {
	io.Reader
	n int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.n += int64(n)
	return n, err
}

type reader struct {
	*ahead.Queue[[]byte]
	rest []byte
}

func readAhead(kind string, plain io.Reader, compressed *int64) *reader {
	var total int64
	return &reader{Queue: ahead.New(16, func(buffer *[]byte) (err error) {
		if *buffer == nil {
			*buffer = make([]byte, record.BatchBytes)
		}
		n := 0
		for n < len(*buffer) && err == nil {
			var read int
			read, err = plain.Read((*buffer)[n:])
			n += read
		}
		*buffer, total = (*buffer)[:n], total+int64(n)
		if err == nil {
			return record.CheckRatio(*compressed, total)
		}
		if err == io.EOF { //nolint:errorlint // Only the bare io.EOF is the end of the data.
			return err
		}
		return damaged(kind, err)
	})}
}

func (r *reader) Read(p []byte) (int, error) {
	for len(r.rest) == 0 {
		buffer, err := r.Next()
		if err != nil {
			return 0, err
		}
		r.rest = *buffer
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
