package unpack

import (
	"bufio"
	"bytes"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// padding is what tapes, transfers in blocks and scripts add to the end of a file.
const padding = "\x00\r\n \x1a"

func isGzip(head []byte) bool { return bytes.HasPrefix(head, []byte("\x1f\x8b")) }

// gzipReader reads one gzip member after another, and passes over padding after each.
// Any other bytes there are an error, since they may be records.
type gzipReader struct {
	member     gzip.Reader
	compressed *bufio.Reader
}

func (g *gzipReader) start() error {
	err := g.member.Reset(g.compressed)
	g.member.Multistream(false)
	if err == io.EOF { //nolint:errorlint // Only the bare io.EOF would pass for the end of the data.
		return io.ErrUnexpectedEOF
	}
	return err
}

func (g *gzipReader) Read(p []byte) (int, error) {
	n, err := g.member.Read(p)
	if err != io.EOF { //nolint:errorlint // Only the bare io.EOF is the end of a member.
		return n, err
	}
	for {
		next, err := g.compressed.ReadByte()
		if err != nil {
			return n, err
		}
		if strings.IndexByte(padding, next) < 0 {
			_ = g.compressed.UnreadByte() // It cannot fail after ReadByte.
			return n, g.start()
		}
	}
}
