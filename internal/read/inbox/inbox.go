// Package inbox finds the complete files of a directory, in order, and moves them away once they are dealt with.
package inbox

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/couplet-db/couplet/internal/read/writers"
)

// temporary holds the suffixes under which programs write a file before they give it its name.
var temporary = []string{".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".download", ".swp", "~"}

// Dir is a directory that files arrive in.
type Dir struct {
	Path string
	// Pattern is a glob for names, or empty for all.
	Pattern string
	// Marker is the suffix of the file that says its namesake is complete, or empty.
	Marker string
	// Settle is nil for the default.
	Settle *time.Duration
	// ByTime orders the files by their modification time before their name.
	ByTime bool

	// last is the previous listing, which knows how long a file dated in the future has been left alone.
	last map[string]File
}

// File is one version of a file.
type File struct {
	Name, Path string
	// Stamp differs once the file has been written or replaced.
	Stamp string
	// Settled is when it will have been left alone for long enough.
	Settled time.Time
	// Unmarked is set while it lacks its marker.
	Unmarked bool

	info    fs.FileInfo
	seen    time.Time
	sortKey string
}

// Stat describes the file that has a name now.
func (d *Dir) Stat(name string) (File, error) {
	path := filepath.Join(d.Path, name)
	info, err := os.Stat(path)
	if err != nil {
		return File{}, err
	}
	return File{Name: name, Path: path, Stamp: stamp(info), info: info, seen: time.Now()}, nil
}

func stamp(info fs.FileInfo) string {
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano(), changeTime(info))
}

// List returns the files in the order of loading, less those whose stamp is in done. It drops from done what is no longer there.
func (d *Dir) List(done map[string]string) ([]File, error) {
	// One reading may miss a file that arrives during it, and yet show a later one.
	// The second has everything that came before any file of the first.
	earlier, err := d.names()
	if err != nil {
		return nil, err
	}
	present, err := d.names()
	if err != nil {
		return nil, err
	}
	for name := range done {
		if !present[name] {
			delete(done, name)
		}
	}
	var files []File
	listed := map[string]File{}
	for name := range present {
		if !d.accepts(name) {
			continue
		}
		f, err := d.Stat(name)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if err == nil && f.info.Mode().IsRegular() && done[name] != f.Stamp {
			d.date(&f)
			if f.sortKey = d.last[name].sortKey; f.sortKey == "" {
				f.sortKey = sortKey(name)
			}
			files, listed[name] = append(files, f), f
		}
	}
	d.last = listed
	slices.SortFunc(files, d.compare)
	for len(files) > 0 && !earlier[files[len(files)-1].Name] {
		files = files[:len(files)-1]
	}
	return files, nil
}

func (d *Dir) names() (map[string]bool, error) {
	dir, err := os.Open(d.Path)
	if err != nil {
		return nil, fmt.Errorf("cannot list the directory: %w", err)
	}
	defer dir.Close()
	list, err := dir.Readdirnames(0)
	if err != nil {
		return nil, fmt.Errorf("cannot list the directory: %w", err)
	}
	names := make(map[string]bool, len(list))
	for _, name := range list {
		names[name] = true
	}
	return names, nil
}

func (d *Dir) accepts(name string) bool {
	lower := strings.ToLower(name)
	if strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || d.Marker != "" && strings.HasSuffix(name, d.Marker) ||
		slices.ContainsFunc(temporary, func(suffix string) bool { return strings.HasSuffix(lower, suffix) }) {
		return false
	}
	matches, _ := filepath.Match(cmp.Or(d.Pattern, "*"), name) // The configuration has checked the pattern.
	return matches
}

// date works out when a file counts as complete.
func (d *Dir) date(f *File) {
	if last := d.last[f.Name]; last.Stamp == f.Stamp {
		f.seen = last.seen
	}
	settle, written := writers.Settle, f.info.ModTime()
	if d.Marker != "" {
		marker, err := os.Stat(f.Path + d.Marker)
		// A marker that is older than its file may be left from an earlier one.
		if f.Unmarked = err != nil; f.Unmarked || !marker.ModTime().Before(written) {
			settle = 0
		}
	}
	if d.Settle != nil {
		settle = *d.Settle
	}
	if f.seen.Before(written) {
		written = f.seen
	}
	f.Settled = written.Add(settle)
}

// Lacks reports whether the directory is certain not to have the file with a [File.Key].
func (d *Dir) Lacks(key string) bool {
	if quoted, ok := strings.CutPrefix(key, "/"); ok {
		key, _ = strconv.Unquote(quoted)
	}
	_, err := os.Lstat(filepath.Join(d.Path, key))
	return errors.Is(err, fs.ErrNotExist)
}

// Key is the name as valid text, which no other name shares.
func (f File) Key() string {
	if utf8.ValidString(f.Name) {
		return f.Name
	}
	return "/" + strconv.Quote(f.Name)
}

// Size is in bytes.
func (f File) Size() int64 { return f.info.Size() }

// ErrChanged says that a name no longer stands for the version that was listed.
var ErrChanged = errors.New("the file has changed")

// Confirm fails with [ErrChanged] or [fs.ErrNotExist] unless the file is as it was listed.
func (f File) Confirm() error {
	info, err := os.Stat(f.Path)
	if err == nil && stamp(info) != f.Stamp {
		return ErrChanged
	}
	return err
}

// Hash reads the content. The result is that of this version only if Confirm succeeds afterwards.
func (f File) Hash() (string, error) {
	in, err := os.Open(f.Path)
	if err != nil {
		return "", err
	}
	defer in.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, in)
	return hex.EncodeToString(sum.Sum(nil)), err
}
