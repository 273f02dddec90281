// Package tempfile makes private files that not even a crash leaves behind.
package tempfile

import (
	"errors"
	"os"
)

// File is a temporary file with no name, or one that Close removes where an open file must keep its name, as on Windows.
type File struct {
	*os.File
	linked bool
}

// New creates a file in the directory for temporary files.
func New() (*File, error) {
	f, err := os.CreateTemp("", "couplet-")
	if err != nil {
		return nil, err
	}
	return &File{File: f, linked: os.Remove(f.Name()) != nil}, nil
}

// Close frees the file's space.
func (f *File) Close() error {
	err := f.File.Close()
	if f.linked {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return err
}
