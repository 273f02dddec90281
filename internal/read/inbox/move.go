package inbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// Move takes a file into another directory, which it creates if need be, and removes its marker. It replaces nothing there.
// It returns the new path, or "" if this version of the file is no longer in the directory.
func (d *Dir) Move(f File, into string) (string, error) {
	to, err := d.move(f, into)
	if errors.Is(err, ErrChanged) || errors.Is(err, fs.ErrNotExist) && f.Confirm() != nil {
		return "", nil //nolint:nilerr // Another process has moved it, or the sender has replaced it.
	} else if err != nil {
		return "", fmt.Errorf("cannot move %s to %s: %w", f.Name, into, err)
	}
	return to, nil
}

func (d *Dir) move(f File, into string) (string, error) {
	if err := os.MkdirAll(into, 0o777); err != nil {
		return "", err
	}
	if err := f.Confirm(); err != nil {
		return "", err
	}
	// The marker goes first: left behind by a crash, it would vouch for the next file of that name.
	if d.Marker != "" {
		if err := os.Remove(f.Path + d.Marker); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	to, err := place(f.Path, into, f.Name)
	if errors.Is(err, syscall.EXDEV) {
		return d.moveAcross(f, into)
	} else if err != nil {
		return "", err
	}
	return to, f.keepOrReturn(to)
}

// keepOrReturn undoes a rename that caught a newer file, which came after the last look.
func (f File) keepOrReturn(moved string) error {
	info, err := os.Lstat(moved)
	if err != nil || info.Mode()&fs.ModeSymlink != 0 ||
		os.SameFile(info, f.info) && info.Size() == f.info.Size() && info.ModTime().Equal(f.info.ModTime()) {
		return err
	}
	if err := renameNew(moved, f.Path); err != nil {
		return fmt.Errorf("%s is a newer version that was not loaded, and cannot be put back: %w", moved, err)
	}
	return ErrChanged
}

// place renames a file into a directory, with the time in its name if that is taken.
func place(from, into, name string) (string, error) {
	to := filepath.Join(into, name)
	for {
		if err := renameNew(from, to); !errors.Is(err, fs.ErrExist) {
			return to, err
		}
		stem, _, _ := strings.Cut(name, ".")
		to = filepath.Join(into, stem+time.Now().UTC().Format("-20060102T150405.000000Z")+name[len(stem):])
	}
}

func lookAndRename(from, to string) error {
	if _, err := os.Lstat(to); err == nil {
		return fs.ErrExist
	}
	return os.Rename(from, to)
}

// moveAcross moves to another file system. The original goes only once its copy is safe.
func (d *Dir) moveAcross(f File, into string) (string, error) {
	hidden := ".couplet-" + rand.Text()
	copied := filepath.Join(into, hidden)
	defer os.Remove(copied)
	if err := f.copyTo(copied); err != nil {
		return "", err
	}
	if err := f.Confirm(); err != nil {
		return "", err
	}
	to, err := place(copied, into, f.Name)
	if err != nil {
		return "", err
	}
	aside := filepath.Join(d.Path, hidden)
	if err := os.Rename(f.Path, aside); err != nil {
		return "", errors.Join(err, os.Remove(to))
	}
	if err := f.keepOrReturn(aside); err != nil {
		return "", err
	}
	return to, os.Remove(aside)
}

func (f File) copyTo(path string) error {
	in, err := os.Open(f.Path)
	if err != nil {
		return err
	}
	defer in.Close()
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Sync(), out.Close(), os.Chtimes(path, time.Time{}, f.info.ModTime()))
}

// MoveToFailed moves a bad file, and writes the reason beside it, for those who may read the file. It reports whether it did.
func (d *Dir) MoveToFailed(f File, into, reason string) (bool, error) {
	to, err := d.Move(f, into)
	if to == "" {
		return false, err
	}
	return true, os.WriteFile(to+".error", []byte(reason+"\n"), f.info.Mode().Perm()&0o666|0o600)
}

// Writable verifies that files can be moved into and out of a directory or, if it is still to be made, that it can be.
func Writable(path string) error {
	probe, err := os.CreateTemp(path, ".couplet-")
	if parent := filepath.Dir(path); errors.Is(err, fs.ErrNotExist) && parent != path {
		return Writable(parent)
	} else if err != nil {
		return fmt.Errorf("cannot write in %s: %w", path, errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}
