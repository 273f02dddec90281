package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/couplet-db/couplet/internal/read/record"
)

const (
	byteOrderMark = "\uFEFF"
	maxBuffer     = record.MaxSize + len("\r\n")
)

// place is an offset in the splitter's buffer, and the line that starts there.
type place struct {
	pos  int
	line int64
}

// splitter finds records in a buffer that it refills. A copy can read ahead in the same buffer.
type splitter struct {
	syntax
	place
	text io.Reader
	data []byte
	// final is set once data ends where the text does.
	final bool
	// These hold where each byte next occurs, so that one which is rare is sought once a buffer.
	lf, cr, nextQuote int
	// opened is the line of the quote that the latest call of next found no end for, or 0.
	opened int64
}

func newSplitter(text io.Reader, size int) *splitter {
	return &splitter{text: text, data: make([]byte, 0, size), line: 1}
}

// next returns the next record without its line end, or false if the buffer has no whole one left.
func (s *splitter) next() (raw []byte, line int64, ok bool) {
	start := s.pos
	// Files that were joined keep their marks.
	if rest := s.data[start:]; len(rest) >= len(byteOrderMark) && string(rest[:len(byteOrderMark)]) == byteOrderMark {
		start += len(byteOrderMark)
	}
	s.opened = 0
	inside := false
	for from, at := start, s.line; s.pos < len(s.data); at++ {
		end, after, whole := s.lineEnd(from)
		if s.nextQuote < from {
			s.nextQuote = s.seek(from, s.quote)
		}
		switch {
		case from == start && s.isComment(s.data[from:end]):
		case s.quote == 0: // The last line goes on to nothing, so its backslash is left for the decoder to refuse.
			inside = s.backslash && endsInEscape(s.data[from:end]) && (after < len(s.data) || !s.final)
		case s.nextQuote < end:
			var moved bool
			if inside, moved = s.quotedAfter(s.data[from:end], inside); !inside {
				s.opened = 0
			} else if moved {
				s.opened = at
			}
		}
		if whole && !inside {
			line, s.place = s.line, place{after, at + 1}
			return s.data[start:end:end], line, true
		}
		if !whole || after == len(s.data) {
			break
		}
		from = after
	}
	s.lf, s.cr, s.nextQuote = -1, -1, -1 // They ran ahead of the record, which is to be started again.
	return nil, 0, false
}

// unterminated reports whether the record that next has just returned lacked a line end.
func (s *splitter) unterminated() bool {
	return s.pos == len(s.data) && s.data[s.pos-1] != '\n' && s.data[s.pos-1] != '\r'
}

// lineEnd finds the end of the line at from and the start of the next, if the buffer shows them.
func (s *splitter) lineEnd(from int) (end, after int, whole bool) {
	if s.lf < from {
		s.lf = s.seek(from, '\n')
	}
	if s.cr < from {
		s.cr = s.seek(from, '\r')
	}
	switch size := len(s.data); {
	case s.lf < s.cr:
		return s.lf, s.lf + 1, true
	case s.cr >= size-1: // A line feed may yet follow.
		return s.cr, size, s.final
	case s.lf == s.cr+1:
		return s.cr, s.lf + 1, true
	default:
		return s.cr, s.cr + 1, true
	}
}

func (s *splitter) seek(from int, b byte) int {
	if i := bytes.IndexByte(s.data[from:], b); i >= 0 {
		return from + i
	}
	return len(s.data)
}

// peekLine returns the next line, whatever quotes it has, and the place after it.
func (s *splitter) peekLine() ([]byte, place, error) {
	for {
		if s.pos < len(s.data) {
			if end, after, whole := s.lineEnd(s.pos); whole {
				return s.data[s.pos:end], place{after, s.line + 1}, nil
			}
		}
		if err := s.fill(); err != nil {
			return nil, place{}, err
		}
	}
}

func (s *splitter) full() bool { return len(s.data)-s.pos >= maxBuffer }

// stuck says why no more can be read behind what is left in the buffer, or returns nil.
func (s *splitter) stuck() error {
	switch {
	case s.final && s.opened > 0:
		return s.unclosed("never closes")
	case s.final:
		return io.EOF
	case s.full() && s.opened > 0:
		return s.unclosed(fmt.Sprintf("does not close within %d MB, the limit for a record", record.MaxMB))
	case s.full():
		return record.TooLong(s.line, "check that this is a text file with line ends")
	}
	return nil
}

func (s *splitter) unclosed(how string) error {
	remedy, settings := s.quoteRemedy(s.data[s.pos:])
	return &record.Error{Line: s.opened, Reason: "a quote opens here and " + how + "; " + remedy, Settings: settings}
}

// fill reads more text behind what is left. It fills the buffer to the brim and grows it by
// doubling, so that starting an unfinished record again costs linear time in all.
func (s *splitter) fill() error {
	if err := s.stuck(); err != nil {
		return err
	}
	rest, buffer := s.data[s.pos:], s.data[:cap(s.data)]
	if len(rest) == len(buffer) {
		size := 2 * len(buffer)
		if size >= record.MaxSize {
			size = maxBuffer
		}
		buffer = make([]byte, size)
	}
	// Not io.ReadFull, whose error for a short last read is also that of a stream cut short.
	n, err := copy(buffer, rest), error(nil)
	for n < len(buffer) && err == nil {
		var read int
		read, err = s.text.Read(buffer[n:])
		n += read
	}
	s.data, s.pos, s.lf, s.cr, s.nextQuote = buffer[:n], 0, -1, -1, -1
	if s.final = errors.Is(err, io.EOF); s.final {
		return nil
	}
	return err
}
