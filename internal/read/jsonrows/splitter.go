package jsonrows

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/source"
)

// state says what the splitter expects next.
type state uint8

const (
	atStart state = iota
	inLines
	// inSeries is among objects that span lines, as jq prints them.
	inSeries
	atFirstElement
	atElement
	afterElement
	afterArray
)

const (
	byteOrderMark = "\uFEFF"
	cutShort      = "the file ends before %s does, so it is cut short or a bracket or quote is missing; get the file again"
)

// splitter finds records without looking at their keys.
type splitter struct {
	text io.Reader
	// onlyLines keeps a first line that starts with a bracket from opening an array.
	onlyLines bool
	state     state
	lineEnd   byte
	line      int64
	// rest is the start of a record that the latest batch did not hold whole.
	rest []byte
	// unclosed is the line of the latest record if that lacks its end, or 0.
	unclosed int64
	// final is set once the text has ended, and err once the records have.
	final bool
	err   error
}

// next fills a batch with at least one record.
func (s *splitter) next(b *record.Batch) error {
	for b.Reset(); len(b.Records) == 0; {
		if s.err != nil {
			return s.err
		}
		s.err = s.split(b)
	}
	return nil
}

func (s *splitter) split(b *record.Batch) error {
	if err := s.fill(b); err != nil {
		return err
	}
	if s.state == atStart {
		s.begin(b)
	}
	var err error
	if s.state == inLines {
		s.splitLines(b)
	} else if err = s.splitValues(b); err != nil {
		return err
	}
	switch {
	case !s.final:
		return nil
	case s.unclosed > 0:
		// The record is held back: it is no bad row that could be set aside.
		b.Records = b.Records[:max(0, len(b.Records)-1)]
		return record.ErrorAt(s.unclosed, cutShort, "this record")
	case len(s.rest) > 0:
		return record.ErrorAt(s.line, cutShort, "this record")
	case s.state >= atFirstElement && s.state < afterArray:
		return record.ErrorAt(s.line, cutShort, "the array")
	}
	return io.EOF
}

// fill reads on behind the rest. Doubling makes starting a long record again cost linear time in all.
func (s *splitter) fill(b *record.Batch) (err error) {
	if len(s.rest) > record.MaxSize {
		return record.TooLong(s.line, "deliver an array of objects, or one object to a line")
	}
	size := max(record.BatchBytes, 2*len(s.rest))
	if size >= record.MaxSize {
		size = record.MaxSize + len("\r\n")
	}
	data := slices.Grow(b.Data[:0], size)[:size]
	n := copy(data, s.rest)
	for n < size && err == nil {
		var read int
		read, err = s.text.Read(data[n:])
		n += read
	}
	b.Data, s.rest = data[:n], data[:n]
	if s.final = errors.Is(err, io.EOF); s.final {
		return nil
	}
	return err
}

// begin tells the shape of the file from its first character and line.
func (s *splitter) begin(b *record.Batch) {
	if s.lineEnd = '\n'; bytes.IndexByte(b.Data, '\n') < 0 && bytes.IndexByte(b.Data[:max(0, len(b.Data)-1)], '\r') >= 0 {
		s.lineEnd = '\r'
	}
	if s.pass(skipSpace(s.rest, 0)); len(s.rest) == 0 {
		return
	}
	first, _, _ := bytes.Cut(s.rest, []byte{s.lineEnd})
	switch {
	case first[0] == '[' && !s.onlyLines:
		s.state = atFirstElement
		s.pass(1)
	case string(bytes.TrimSpace(first)) == "{":
		s.state = inSeries
	default:
		s.state = inLines
	}
}

func (s *splitter) pass(n int) {
	s.line += int64(bytes.Count(s.rest[:n], []byte{s.lineEnd}))
	s.rest = s.rest[n:]
}

func (s *splitter) splitLines(b *record.Batch) {
	for len(s.rest) > 0 {
		end := bytes.IndexByte(s.rest, s.lineEnd)
		if end < 0 {
			if !s.final {
				break
			}
			end = len(s.rest)
		}
		// Files that were joined keep their marks.
		if raw := bytes.TrimSpace(bytes.TrimPrefix(s.rest[:end], []byte(byteOrderMark))); len(raw) > 0 {
			b.Records = append(b.Records, source.Record{Raw: raw, Line: s.line, Unterminated: end == len(s.rest)})
		}
		s.rest = s.rest[min(end+1, len(s.rest)):]
		s.line++
	}
	if len(b.Records) > 0 {
		last := b.Records[len(b.Records)-1]
		if s.unclosed = 0; last.Raw[0] == '{' && valueEnd(last.Raw, 0) < 0 {
			s.unclosed = last.Line
		}
	}
}

func (s *splitter) splitValues(b *record.Batch) error {
	for {
		if s.pass(skipSpace(s.rest, 0)); len(s.rest) == 0 {
			return nil
		}
		end := 1
		switch c := s.rest[0]; {
		case s.state == afterArray:
			return record.ErrorAt(s.line, "text follows the end of the array; deliver one array of objects, or one object to a line")
		case c == ']' && (s.state == atFirstElement || s.state == afterElement):
			s.state = afterArray
		case c == ',' && s.state == afterElement:
			s.state = atElement
		case s.state == afterElement:
			return record.ErrorAt(s.line, "a comma or the end of the array should come here; correct the JSON")
		case endsScalar[c]:
			return record.ErrorAt(s.line, "a record should come here, not %q; correct the JSON", c)
		default:
			if end = valueEnd(s.rest, 0); end < 0 {
				return nil
			}
			b.Records = append(b.Records, source.Record{Raw: s.rest[:end:end], Line: s.line})
			if s.state != inSeries {
				s.state = afterElement
			}
		}
		s.pass(end)
	}
}
