// Package delimited reads CSV and its relatives from UTF-8 text.
//
// Most records of a delivery are only split off and fingerprinted, so the splitter finds where
// records end without looking at their cells. Everything else waits for the decoder. The delimiter
// and the header are settled beforehand, on a sample of the first rows.
package delimited

import (
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/couplet-db/couplet/source"
)

const (
	maxRecordMB = 64
	maxColumns  = 1000
	// bufferSize is small enough that a batch is still in the processor's cache when it is hashed.
	bufferSize = 256 << 10
	batchSize  = 4096
)

// Options are those of [github.com/couplet-db/couplet/source/file.Options] that concern this format.
type Options struct {
	Delimiter string
	NoHeader  bool
	Skip      int
	Nulls     []string
	Trim      bool
	Names     []string
	Expected  []string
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

// Error is a fault that makes the whole file unreadable.
type Error struct {
	Line int64
	// Reason says what is wrong and what to do about it.
	Reason string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Reason) }

func errorAt(line int64, format string, args ...any) error {
	return &Error{Line: line, Reason: fmt.Sprintf(format, args...)}
}

// Reader is the [source.RecordSet] of one file.
type Reader struct {
	decoder
	splitter *splitter
	batch    []source.Record
}

// NewReader reads the top of the text to learn its layout.
func NewReader(text io.Reader, opts Options) (*Reader, error) {
	s := newSplitter(text, bufferSize)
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
	layout := source.Layout{
		Dialect: fmt.Sprintf("delimited sep=%q padded=%t quoted=%t trim=%t nulls=%q cells=%d columns=%q",
			r.sep, r.padded, r.quoteAll, r.trim, r.nulls, r.width, r.names),
	}
	for _, name := range r.names {
		layout.Columns = append(layout.Columns, source.Column{Name: name})
	}
	return layout
}

// Read implements [source.RecordSet].
func (r *Reader) Read() ([]source.Record, error) {
	s, batch := r.splitter, r.batch[:0]
	for {
		for len(batch) < batchSize {
			raw, line, ok := s.next()
			if !ok {
				break
			}
			if !s.blank(raw) {
				batch = append(batch, source.Record{Raw: raw, Line: line})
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
