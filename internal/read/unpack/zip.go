package unpack

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"path"
	"strings"

	"github.com/klauspost/compress/zip"

	"github.com/couplet-db/couplet/internal/read/record"
)

// IsZip tells whether data that starts with head is a zip archive.
func IsZip(head []byte) bool {
	return bytes.HasPrefix(head, []byte("PK\x03\x04")) || bytes.HasPrefix(head, []byte("PK\x05\x06"))
}

// Archive is a zip archive.
type Archive struct {
	// files leaves out directories, and what macOS adds of its own accord.
	files []*zip.File
	size  int64
}

// OpenZip reads the directory of an archive.
func OpenZip(data *io.SectionReader) (*Archive, error) {
	directory, err := zip.NewReader(data, data.Size())
	if err != nil {
		return nil, damaged("zip", err)
	}
	a := &Archive{size: data.Size()}
	for _, f := range directory.File {
		f.Name = strings.ReplaceAll(f.Name, `\`, "/")
		base := path.Base(f.Name)
		if !f.FileInfo().IsDir() && !strings.HasPrefix(f.Name, "__MACOSX/") && base != ".DS_Store" && !strings.HasPrefix(base, "._") {
			a.files = append(a.files, f)
		}
	}
	return a, nil
}

// Only returns the name of the archive's one file.
func (a *Archive) Only() (string, error) {
	switch len(a.files) {
	case 0:
		return "", errors.New("the zip archive holds no file; get it again")
	case 1:
		return a.files[0].Name, nil
	}
	return "", fmt.Errorf("the zip archive holds %d files, among them %.80q and %.80q; deliver one file to an archive",
		len(a.files), a.files[0].Name, a.files[1].Name)
}

// Has tells whether there is a file of that name, in any letter case.
func (a *Archive) Has(name string) bool { return a.find(name) != nil }

func (a *Archive) find(name string) *zip.File {
	for _, f := range a.files {
		if strings.EqualFold(f.Name, name) {
			return f
		}
	}
	return nil
}

// Open decompresses a file. Its checksum is verified when it is read to the end.
func (a *Archive) Open(name string) (io.ReadCloser, error) {
	const encrypted = 1
	f := a.find(name)
	switch {
	case f == nil:
		return nil, damaged("zip", fmt.Errorf("%.80q is missing", name))
	case f.Flags&encrypted != 0:
		return nil, errors.New("the zip archive needs a password; unpack it first")
	}
	// The zip reader holds the file to its stated size, so that can be judged at once.
	compressed := min(int64(f.CompressedSize64&math.MaxInt64), a.size)
	if err := record.CheckRatio(compressed, int64(min(f.UncompressedSize64, math.MaxInt64))); err != nil {
		return nil, err
	}
	plain, err := f.Open()
	if errors.Is(err, zip.ErrAlgorithm) {
		return nil, fmt.Errorf("the zip archive uses compression method %d; unpack it first, or compress it with Deflate", f.Method)
	} else if err != nil {
		return nil, damaged("zip", err)
	}
	return readAhead("zip", plain, &compressed), nil
}
