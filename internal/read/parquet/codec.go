package parquet

import (
	"bytes"
	"errors"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/format"
)

var errPageSize = errors.New("a page is larger than its header says")

// ownCodecs replace those of the library that refuse a page with no bytes, as one with only NULLs may be.
var ownCodecs = pq.FileCompressionCodecs(codec{&pq.Snappy}, codec{&pq.Gzip}, codec{&pq.Brotli})

// codec decompresses a page into a buffer of the size that its header gives.
type codec struct{ compress.Codec }

func (c codec) Decode(page, compressed []byte) (_ []byte, err error) {
	if len(compressed) == 0 {
		return page[:0], nil
	}
	var plain io.Reader
	switch c.CompressionCodec() {
	case format.Snappy:
		if size, err := snappy.DecodedLen(compressed); err == nil && size > len(page) {
			return nil, errPageSize
		}
		return c.Codec.Decode(page, compressed)
	case format.Gzip:
		plain, err = gzip.NewReader(bytes.NewReader(compressed))
	case format.Brotli:
		plain = brotli.NewReader(bytes.NewReader(compressed))
	case format.Zstd: // With a concurrency of one the decoder has no goroutines, and needs no closing.
		plain, err = zstd.NewReader(bytes.NewReader(compressed), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(minPageMemory))
	default:
		return c.Codec.Decode(page, compressed)
	}
	n := 0
	for read := 0; err == nil && n < len(page); n += read {
		read, err = plain.Read(page[n:])
	}
	if err == nil { // Reading to the end verifies the checksum.
		if _, err = io.ReadFull(plain, make([]byte, 1)); err == nil {
			return nil, errPageSize
		}
	}
	if errors.Is(err, io.EOF) {
		return page[:n], nil
	}
	return nil, err
}
