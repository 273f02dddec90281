// Package delimited reads CSV and its relatives from UTF-8 text.
//
// Most records of a delivery are only split off and fingerprinted, so the splitter finds where
// records end without looking at their cells. Everything else waits for the decoder. The delimiter
// and the header are chosen beforehand, on a sample of the first rows.
package delimited

import (
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/source"
)

// Options are those of [github.com/couplet-db/couplet/source/file.Options] that concern this format.
type Options struct {
	Delimiter  string
	NoHeader   bool
	HeaderRows int
	Skip       int
	Nulls      []string
	Trim       bool
	Names      []string
	Expected   []string
}

// ParseDelimiter returns the character that a setting stands for, or "" if there is no setting.
func ParseDelimiter(setting string) (string, error) {
	switch {
	case setting == "tab" || setting == `\t`:
		return "\t", nil
	case utf8.RuneCountInString(setting) > 1 || !utf8.ValidString(setting),
		setting == `"`, setting == "\r", setting == "\n", setting == "\x00":
		return "", fmt.Errorf("%q cannot be a delimiter; use `tab`, or one character other than a quote or a line end", setting)
	}
	return setting, nil
}

// Reader is the [source.RecordSet] of one file.
type Reader struct {
	decoder
	splitter *splitter
	batch    []source.Record
}

// NewReader reads the top of the text to learn its layout.
func NewReader(text io.Reader, opts Options) (*Reader, error) {
	s := newSplitter(text, record.BatchBytes)
	delimiters, err := readPreamble(s, opts)
	if err != nil {
		return nil, err
	}
	chosen, err := choose(s, delimiters, opts)
	if err != nil {
		return nil, err
	}
	if chosen == nil {
		s.pos = len(s.data)
		return &Reader{splitter: s}, nil
	}
	d, err := newDecoder(chosen, opts)
	if err != nil {
		return nil, err
	}
	s.syntax = d.syntax
	if !opts.NoHeader {
		s.place = chosen.header().after
	}
	return &Reader{decoder: d, splitter: s}, nil
}

// Layout gives the columns and the dialect.
func (r *Reader) Layout() source.Layout {
	return source.Layout{
		Columns: record.Untyped(r.names),
		Dialect: fmt.Sprintf("delimited sep=%q padded=%t quoted=%t trim=%t nulls=%q cells=%d columns=%q",
			r.sep, r.padded, r.quoteAll, r.trim, r.nulls, r.width, r.names),
	}
}

// Read implements [source.RecordSet].
func (r *Reader) Read() ([]source.Record, error) {
	s, batch := r.splitter, r.batch[:0]
	for {
		for len(batch) < record.BatchRows {
			raw, line, ok := s.next()
			if !ok {
				break
			}
			if !s.blank(raw) {
				batch = append(batch, source.Record{Raw: raw, Line: line, Unterminated: s.unterminated()})
			}
		}
		if len(batch) > 0 {
			r.batch = batch
			return batch, nil
		}
		if err := s.fill(); err != nil {
			return nil, err
		}
	}
}
