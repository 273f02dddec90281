package remote

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"

	"github.com/couplet-db/couplet/source"
)

func compressed[W io.WriteCloser](writer func(io.Writer) W) func(string) string {
	return func(plain string) string {
		var b bytes.Buffer
		w := writer(&b)
		_, err := io.WriteString(w, plain)
		return must(&b, errors.Join(err, w.Close())).String()
	}
}

var (
	gzipped   = compressed(gzip.NewWriter)
	encodings = []struct {
		name   string
		encode func(string) string
	}{
		{"gzip", gzipped},
		{"X-Gzip,aws-chunked", gzipped},
		{"deflate", compressed(zlib.NewWriter)},
		{"deflate", compressed(func(w io.Writer) *flate.Writer { return must(flate.NewWriter(w, 1)) })},
		{"br", compressed(brotli.NewWriter)},
		{"zstd", compressed(func(w io.Writer) *zstd.Encoder { return must(zstd.NewWriter(w)) })},
		{"gzip, br", func(plain string) string { return compressed(brotli.NewWriter)(gzipped(plain)) }},
	}
)

// serveEncoded returns a URL, and a function that sets its answer. The stated length is that of the body, plus missing.
func serveEncoded(t *testing.T) (string, func(encoding, body string, missing int)) {
	var answer atomic.Value
	base := serve(t, func(w http.ResponseWriter, _ *http.Request) { answer.Load().(func(http.ResponseWriter))(w) })
	return base, func(encoding, body string, missing int) {
		answer.Store(func(w http.ResponseWriter) {
			w.Header().Set("Content-Encoding", encoding)
			w.Header().Set("Content-Length", fmt.Sprint(len(body)+missing))
			fmt.Fprint(w, body)
		})
	}
}

func TestContentEncodingIsUndone(t *testing.T) {
	base, answer := serveEncoded(t)
	f := newFetcher(Options{})
	for _, e := range encodings {
		answer(e.name, e.encode(feed), 0)
		arrives(t, f, base)
		answer(e.name, e.encode("<html>Log in"), 0)
		fails(t, f, base, "HTML page")
	}
	for _, wrong := range []string{"identity", "UTF-8", "gzip"} {
		answer(wrong, feed, 0)
		arrives(t, f, base)
	}
	answer("gzip", gzipped(strings.Repeat("\n", 40<<20)), 0)
	fails(t, f, base, "expands to more than")
	answer(strings.Repeat("br,", 5), feed, 0)
	fails(t, f, base, "compress it once")
}

func TestEncodedContentThatIsCutIsAnError(t *testing.T) {
	base, answer := serveEncoded(t)
	f := newFetcher(Options{})
	for _, e := range encodings {
		whole := e.encode(feed[:2000])
		for n := 4; n < len(whole); n++ {
			answer(e.name, whole[:n], 0)
			fails(t, f, base+"/"+e.name, "cut short or damaged")
		}
		answer(e.name, whole+"more", 0)
		fails(t, f, base+"/"+e.name, "cut short or damaged")
		// A second gzip member or zstd frame may have been on its way.
		answer(e.name, whole, 1)
		if _, err := download(t, f, base); !errors.Is(err, source.ErrUnavailable) {
			t.Errorf("%s, with a byte missing: got %v", e.name, err)
		}
	}
}
