package unpack

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/klauspost/compress/zip"

	"github.com/couplet-db/couplet/internal/read/record"
)

const (
	zipFile = "PK\x03\x04"
	zipEnd  = "PK\x05\x06"
)

var errSplit = errors.New("this is one part of a split zip archive, or it is cut short; join the parts with `zip -s 0`, or get the file again")

// IsZip tells whether data that starts with head is a zip archive.
func IsZip(head []byte) bool {
	return bytes.HasPrefix(head, []byte(zipFile)) || bytes.HasPrefix(head, []byte(zipEnd)) || hasSplitMark(head)
}

// hasSplitMark tells an archive whose writer was ready to split it. It is whole if it fitted in one part.
func hasSplitMark(head []byte) bool {
	return bytes.HasPrefix(head, []byte("PK\x07\x08")) || bytes.HasPrefix(head, []byte("PK00"+zipFile))
}

// EndsAsZip tells a zip archive that starts with other data, as a self-extracting one or the last part of a split one does.
func EndsAsZip(data *io.SectionReader) bool { return endRecord(data) != nil }

// endRecord returns the record that ends a zip archive, without its mark, or nil.
func endRecord(data *io.SectionReader) []byte {
	const size, maxComment = 22, math.MaxUint16
	tail := make([]byte, min(data.Size(), size+maxComment))
	n, _ := data.ReadAt(tail, data.Size()-int64(len(tail))) // A failure recurs when the data is read.
	if at := bytes.LastIndex(tail[:n], []byte(zipEnd)); at >= 0 && at+size <= n {
		return tail[at+len(zipEnd):]
	}
	return nil
}

// isSplit tells whether the data is only one part of an archive.
func isSplit(data *io.SectionReader) bool {
	if end := endRecord(data); end != nil {
		part := string(end[:2])
		return part != "\x00\x00" && part != "\xff\xff" // Zip64 may keep the number elsewhere.
	}
	head := make([]byte, 8)
	n, _ := data.ReadAt(head, 0)
	return hasSplitMark(head[:n])
}

// OpenZip reads the directory of an archive.
func OpenZip(data *io.SectionReader) (*Archive, error) {
	directory, err := zip.NewReader(data, data.Size())
	split := isSplit(data)
	switch {
	case err != nil && split:
		return nil, errSplit
	case err != nil:
		return nil, damaged("zip", err)
	}
	a := &Archive{kind: "zip", size: data.Size()}
	for _, f := range directory.File {
		if !f.FileInfo().IsDir() && !strings.HasSuffix(f.Name, `\`) {
			a.add(f.Name, func() (io.ReadCloser, error) { return openZipped(f, a.size, split) })
		}
	}
	return a, nil
}

func openZipped(f *zip.File, archiveSize int64, split bool) (io.ReadCloser, error) {
	const encrypted = 1
	if f.Flags&encrypted != 0 {
		return nil, errors.New("the zip archive needs a password; unpack it first")
	}
	// The zip reader holds the file to its stated size, so that can be judged at once.
	compressed := min(int64(f.CompressedSize64&math.MaxInt64), archiveSize)
	if err := record.CheckRatio(compressed, int64(min(f.UncompressedSize64, math.MaxInt64))); err != nil {
		return nil, err
	}
	switch plain, err := f.Open(); {
	case err == nil:
		return readAhead("zip", plain, &compressed), nil
	case errors.Is(err, zip.ErrAlgorithm):
		return nil, fmt.Errorf("the zip archive uses compression method %d; unpack it first, or compress it with Deflate", f.Method)
	case split:
		return nil, errSplit
	default:
		return nil, damaged("zip", err)
	}
}
