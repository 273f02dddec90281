// Package jsonrows reads JSON Lines, or a JSON array of objects, from UTF-8 text.
//
// Any record may bring a new key, so the text is read twice. The first pass looks only at top-level
// keys, and the second only splits off records. Just those that are decoded are validated.
package jsonrows

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/source"
)

// Recognise tells JSON from delimited text that happens to start with a bracket, by the first bytes.
func Recognise(head []byte) bool {
	start := bytes.TrimSpace(head)
	if len(start) == 0 || start[0] != '{' && start[0] != '[' {
		return false
	}
	values := json.NewDecoder(bytes.NewReader(start))
	err := values.Decode(new(json.RawMessage))
	if err != nil {
		return errors.Is(err, io.ErrUnexpectedEOF) || regexp.MustCompile(`^\[?\s*\{\s*"[^"]*"\s*:`).Match(start)
	}
	after := bytes.TrimLeft(start[values.InputOffset():], " \t")
	if len(after) == 0 {
		return true
	}
	// In delimited text a delimiter follows the first cell, and a list of arrays is a column.
	return bytes.IndexByte([]byte("\r\n{"), after[0]) >= 0 && bytes.IndexByte(start[:values.InputOffset()], '{') >= 0
}

// Reader is the [source.RecordSet] of one file.
type Reader struct {
	decoder
	keys     []string
	splitter *splitter
	batch    record.Batch
}

// NewReader reads the whole text to learn its columns. Each call of open must start it afresh.
// With onlyLines, a file that starts with a bracket is not taken for one array.
func NewReader(open func() (io.Reader, error), onlyLines bool) (*Reader, error) {
	var passes [2]*splitter
	for i := range passes {
		text, err := open()
		if err != nil {
			return nil, err
		}
		passes[i] = &splitter{text: text, onlyLines: onlyLines, line: 1}
	}
	keys, first, err := findKeys(passes[0])
	if err != nil {
		return nil, err
	}
	if len(keys) == 0 && first.Raw != nil { // No columns would pass for an empty delivery.
		return nil, record.ErrorAt(first.Line, "%s", cmp.Or(malformed(first.Raw), "no record has a key that can name a column; check the export"))
	}
	r := &Reader{keys: keys, splitter: passes[1], index: map[string]int{}, seen: make([]bool, len(keys))}
	for i, key := range keys {
		r.index[key] = i
	}
	return r, nil
}

// Layout gives the columns and the dialect.
func (r *Reader) Layout() source.Layout {
	return source.Layout{Columns: record.Untyped(r.keys), Dialect: fmt.Sprintf("json columns=%q", r.keys)}
}

// Read implements [source.RecordSet].
func (r *Reader) Read() ([]source.Record, error) {
	if err := r.splitter.next(&r.batch); err != nil {
		return nil, err
	}
	return r.batch.Records, nil
}
