package unpack

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/couplet-db/couplet/internal/read/record"
)

const (
	tarBlock = 512
	// These bound the memory of the list of files, which takes next to no room in a compressed archive.
	maxTarEntries = 100_000
	maxTarName    = 1024
)

// IsTar tells whether data that starts with head is a tar archive.
func IsTar(head []byte) bool {
	mark := head[min(len(head), 257):]
	return bytes.HasPrefix(mark, []byte("ustar\x00")) || bytes.HasPrefix(mark, []byte("ustar  \x00"))
}

// OpenTar lists the files of an archive. A hard link counts as a file, and a symbolic link does not.
func OpenTar(data *io.SectionReader) (*Archive, error) {
	a := &Archive{kind: "tar", size: data.Size()}
	listed := io.NewSectionReader(data, 0, data.Size())
	entries, indexes := tar.NewReader(listed), map[string]int{}
	for i := 0; ; i++ {
		header, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF):
			return a, checkTarEnd(listed)
		case err != nil:
			return nil, damaged("tar", err)
		case i >= maxTarEntries || len(header.Name) > maxTarName:
			return nil, fmt.Errorf("the tar archive is past the limit of %d entries, or of %d bytes in a name; unpack it first", maxTarEntries, maxTarName)
		}
		index, isFile := i, header.Typeflag == tar.TypeReg || header.Typeflag == tar.TypeGNUSparse
		if header.Typeflag == tar.TypeLink {
			index, isFile = indexes[header.Linkname]
		}
		if isFile {
			indexes[strings.Clone(header.Name)] = index // The name may be a piece of a long header.
			a.add(header.Name, func() (io.ReadCloser, error) { return openTarred(data, index) })
		}
	}
}

// checkTarEnd refuses an archive that is cut between two files, which the tar package takes for its end.
func checkTarEnd(listed *io.SectionReader) error {
	var last [tarBlock]byte
	end, err := listed.Seek(0, io.SeekCurrent)
	if err == nil {
		_, err = listed.ReadAt(last[:], end-tarBlock)
	}
	if err != nil || end%tarBlock != 0 || last != [tarBlock]byte{} {
		return damaged("tar", io.ErrUnexpectedEOF)
	}
	return nil
}

func openTarred(data *io.SectionReader, index int) (io.ReadCloser, error) {
	entries := tar.NewReader(io.NewSectionReader(data, 0, data.Size()))
	var header *tar.Header
	for range index + 1 {
		var err error
		if header, err = entries.Next(); err != nil {
			return nil, damaged("tar", err)
		}
	}
	// A sparse file is larger than the room that it takes.
	if header.Size > data.Size() {
		if err := record.CheckRatio(0, header.Size); err != nil {
			return nil, err
		}
	}
	return io.NopCloser(entries), nil
}
