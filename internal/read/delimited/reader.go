// Package delimited reads CSV and its relatives from UTF-8 text.
//
// Most records of a delivery are only split off and fingerprinted, so the splitter finds where
// records end without looking at their cells. Everything else waits for the decoder. The delimiter
// and the header are chosen beforehand, on a sample of the first rows.
package delimited

import (
	"fmt"
	"io"

	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/source"
)

// Reader is the [source.RecordSet] of one file.
type Reader struct {
	decoder
	splitter *splitter
	batch    []source.Record
	// stated has the settings that are part of the dialect even at their defaults, since stating one ends a question.
	stated []string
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
	if err := chosen.askSingleQuotes(opts); err != nil {
		return nil, err
	}
	s.syntax = d.syntax
	if !opts.NoHeader {
		s.place = chosen.header().after
	}
	return &Reader{decoder: d, splitter: s, stated: []string{opts.Quote, opts.Escape, opts.Comment}}, nil
}

// Layout gives the columns and the dialect.
func (r *Reader) Layout() source.Layout {
	return source.Layout{
		Columns:   record.Untyped(r.names),
		Delimiter: string(r.sep),
		Dialect: fmt.Sprintf("delimited sep=%q padded=%t quoted=%t trim=%t nulls=%q cells=%d columns=%q stated=%q pad=%t",
			r.sep, r.padded, r.quoteAll, r.trim, r.nulls, r.width, r.names, r.stated, r.padShort),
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
			if !s.blank(raw) && !s.isComment(raw) {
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
