package remote

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/couplet-db/couplet/internal/read/record"
)

const (
	maxEncodings = 4
	// maxWindow is the most that the zstd program accepts by default.
	maxWindow = 128 << 20
)

// decode undoes the Content-Encoding of a transfer, which has by then been held to its size.
func decode(t *transfer, header http.Header) (*bufio.Reader, error) {
	names := strings.FieldsFunc(strings.ToLower(strings.Join(header.Values("Content-Encoding"), ",")),
		func(r rune) bool { return r == ',' || r == ' ' || r == '\t' })
	if len(names) > maxEncodings {
		return nil, t.fail(fmt.Errorf("its Content-Encoding lists more than %d encodings; have the server compress it once", maxEncodings))
	}
	content := bufio.NewReader(t)
	for _, name := range slices.Backward(names) {
		d := &decoder{transfer: t, name: name, encoded: content}
		var err error
		if d.plain, err = decompressor(name, content); err != nil {
			return nil, d.damaged(err)
		} else if d.plain != nil {
			content = bufio.NewReader(d)
		}
	}
	return content, nil
}

// decompressor returns nil where there is nothing to undo. Servers also name such things as "utf-8" and
// "aws-chunked", and an object may be labelled gzip though it was stored plain.
func decompressor(name string, r *bufio.Reader) (io.Reader, error) {
	head, _ := r.Peek(4) // The next read repeats the error.
	switch {
	case (name == "gzip" || name == "x-gzip") && bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return gzip.NewReader(r)
	case name == "zstd" && string(head) == "\x28\xb5\x2f\xfd":
		// With a concurrency of one the decoder has no goroutines, and needs no closing.
		return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	case name == "br":
		return brotli.NewReader(r), nil
	case name == "deflate" && isZlib(head):
		return zlib.NewReader(r)
	case name == "deflate": // Some servers leave out the zlib header.
		return flate.NewReader(r), nil
	}
	return nil, nil
}

// isZlib checks the method and the checksum of RFC 1950's header.
func isZlib(head []byte) bool {
	return len(head) >= 2 && head[0]&0x0f == 8 && (int(head[0])<<8|int(head[1]))%31 == 0
}

// decoder undoes one encoding.
type decoder struct {
	transfer *transfer
	name     string
	encoded  *bufio.Reader
	plain    io.Reader
	size     int64
}

func (d *decoder) Read(p []byte) (int, error) {
	if err := d.transfer.failure(); err != nil {
		return 0, err
	}
	n, err := d.plain.Read(p)
	d.size += int64(n)
	if err := record.CheckRatio(d.transfer.received, d.size); err != nil {
		return n, d.transfer.fail(err)
	}
	if err == io.EOF { //nolint:errorlint // Only the bare io.EOF is the end of the data.
		// The transfer must end here too, and end well.
		if _, err = d.encoded.Peek(1); errors.Is(err, io.EOF) {
			return n, io.EOF
		}
		err = errors.New("more follows its end")
	}
	if err != nil {
		return n, d.damaged(err)
	}
	return n, nil
}

func (d *decoder) damaged(err error) error {
	return d.transfer.fail(fmt.Errorf("its Content-Encoding is %s, but the data is cut short or damaged (%w); check the server", d.name, err))
}
