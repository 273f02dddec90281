package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 1 << 20

var lineFeeds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Load reads the configuration at path. Any error is an *Error, with every problem that was found.
func Load(path string, vars Vars) (*File, error) {
	content, err := readText(path)
	if err != nil {
		return nil, err
	}
	return decode(path, content, vars)
}

func decode(path, content string, vars Vars) (*File, error) {
	fromFile, err := readVarsFile(vars.File)
	if err != nil {
		return nil, err
	}
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	problems := &Error{Path: path}
	d := &decoder{
		dir:      filepath.Dir(absolute),
		vars:     &variables{Vars: vars, fromFile: fromFile, defaulted: map[string]bool{}, confidential: map[string]bool{}},
		problems: problems,
		unset:    problems,
	}
	if vars.MayLackValues {
		d.unset = &Error{}
	}
	file := &File{Path: absolute, Serve: defaultServe}
	d.readFile(parseYAML(content, problems), file)
	file.masks = d.vars.masks()
	for i, p := range problems.Problems {
		problems.Problems[i].Message = file.Mask(p.Message)
	}
	if len(problems.Problems) > 0 {
		return nil, sortedByLine(problems)
	}
	return file, nil
}

func (d *decoder) readFile(root node, file *File) {
	if root.shape != mapShape && root.shape != brokenShape {
		d.problems.Addf(root.line, `the configuration must be a YAML map with the key "streams"`)
		return
	}
	if defaults, ok := root.child("vars"); ok {
		d.readDefaults(defaults)
	}
	if !root.has("database") {
		file.Database, _ = d.vars.lookup("DATABASE_URL")
		d.vars.confidential["DATABASE_URL"] = true
	}
	fileKeys.read(d, root, file)
	if len(d.problems.Problems) == 0 {
		d.vars.refuseMisspelt(d.problems)
	}
}

// readText returns a small file as UTF-8 with line feeds.
func readText(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", unreadable(path, err)
	}
	defer func() { _ = f.Close() }()
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	if err != nil {
		return "", unreadable(path, err)
	}
	if len(content) > maxFileSize {
		return "", unreadable(path, fmt.Errorf("it is larger than %d MB", maxFileSize>>20))
	}
	text := lineFeeds.Replace(string(content))
	for i, line := range strings.Split(text, "\n") {
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return "", &Error{Path: path, Problems: []Problem{{Line: i + 1, Message: "this holds a NUL byte or is not UTF-8; save the file as UTF-8 text"}}}
		}
	}
	return text, nil
}

func unreadable(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return &Error{Path: path, Problems: []Problem{{Message: "cannot be read: " + err.Error()}}}
}

// sortedByLine puts the problems in the order of the file, and drops the repeats that aliases cause.
func sortedByLine(e *Error) *Error {
	seen := map[Problem]bool{}
	e.Problems = slices.DeleteFunc(e.Problems, func(p Problem) bool {
		repeated := seen[p]
		seen[p] = true
		return repeated
	})
	slices.SortStableFunc(e.Problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return e
}
