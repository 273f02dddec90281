package main

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"unicode/utf8"

	"github.com/couplet-db/couplet/source"
)

// folder is a data set with a row for each file. The files have names such as 12-backups.txt.
type folder struct{ path string }

func openFolder(_ context.Context, settings source.Settings) (source.DataSet, error) {
	path := settings.Values["path"]
	if path == "" {
		return nil, errors.New("the folder connector needs the setting `path`")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(settings.Dir, path)
	}
	return folder{path}, nil
}

func (f folder) Discover(context.Context) (source.Layout, error) {
	return source.Layout{
		Name:    filepath.Base(f.path),
		Columns: []source.Column{{Name: "id", Type: "bigint"}, {Name: "name"}, {Name: "note"}},
		Dialect: "folder 1",
	}, nil
}

func (f folder) Extract(ctx context.Context, _ source.Request) ([]source.RecordSet, error) {
	entries, err := os.ReadDir(f.path)
	if err != nil {
		return nil, err
	}
	return []source.RecordSet{&files{ctx: ctx, path: f.path, entries: entries}}, nil
}

func (folder) Close() error { return nil }

type files struct {
	ctx     context.Context
	path    string
	entries []os.DirEntry
	done    int
}

// Read gives a record with a file's name, a slash and its content. No name can hold a slash.
func (f *files) Read() ([]source.Record, error) {
	if err := f.ctx.Err(); err != nil {
		return nil, err
	}
	if f.done == len(f.entries) {
		return nil, io.EOF
	}
	name := f.entries[f.done].Name()
	content, err := os.ReadFile(filepath.Join(f.path, name))
	if err != nil {
		return nil, err
	}
	f.done++
	return []source.Record{{Raw: append([]byte(name+"/"), content...), Line: int64(f.done)}}, nil
}

func (*files) Decode(record source.Record, cells []source.Cell) error {
	file, note, _ := bytes.Cut(record.Raw, []byte("/"))
	id, name, ok := bytes.Cut(bytes.TrimSuffix(file, []byte(".txt")), []byte("-"))
	if !ok || !utf8.Valid(record.Raw) {
		return &source.RecordError{Reason: "each file must be UTF-8 text, with a name such as 12-backups.txt"}
	}
	cells[0], cells[1], cells[2] = source.Cell{Text: id, Number: true}, source.Cell{Text: name}, source.Cell{Text: note}
	return nil
}
