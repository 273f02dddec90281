package xlsx

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/couplet-db/couplet/internal/read/record"
)

const (
	maxSharedMB      = 512
	maxSharedStrings = 25_000_000
	// sharedInMemory is how much of the text is kept in memory. The rest is in a temporary file.
	sharedInMemory = 32 << 20
)

// sharedStrings is the text that cells refer to by number.
type sharedStrings struct {
	// first and then rest hold the strings end to end. No string is divided between them.
	first []byte
	rest  *io.SectionReader
	// bounds has where each string starts, and where the last ends.
	bounds  []uint32
	scratch []byte
}

func (s *sharedStrings) read(file *File, name string) error {
	p, err := openPart(file.Archive, name)
	if err != nil {
		return err
	}
	defer p.Close()
	s.bounds = []uint32{0}
	parser := &sharedParser{part: p, into: s}
	for {
		if err := parser.parse(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if len(s.first)+len(parser.unread) > sharedInMemory {
			s.rest, err = file.Spool(parser)
			return err
		}
		s.first = append(s.first, parser.unread...)
	}
}

func (s *sharedStrings) count() int { return len(s.bounds) - 1 }

// at returns a string, which is valid until the next call.
func (s *sharedStrings) at(i int) ([]byte, error) {
	start, end := int(s.bounds[i]), int(s.bounds[i+1])
	switch {
	case end <= len(s.first):
		return s.first[start:end], nil
	case start == end:
		return nil, nil
	}
	s.scratch = slices.Grow(s.scratch[:0], end-start)[:end-start]
	if n, err := s.rest.ReadAt(s.scratch, int64(start-len(s.first))); n < len(s.scratch) {
		return nil, fmt.Errorf("cannot read the temporary copy of the workbook's text (%s)", err.Error())
	}
	return s.scratch, nil
}

// sharedParser reads the strings of a part end to end, and notes their bounds.
type sharedParser struct {
	part    *part
	into    *sharedStrings
	content content
	unread  []byte
}

// parse makes the next string the unread text.
func (p *sharedParser) parse() error {
	p.part.allowance = record.MaxSize
	for found := false; !found; {
		token, err := p.part.next()
		if err != nil {
			return err
		}
		e, ok := token.(xml.StartElement)
		found = ok && e.Name.Local == "si"
	}
	if err := p.part.readContent(&p.content, true); err != nil {
		return err
	}
	p.unread = unescape(p.content.text)
	s := p.into
	end := int(s.bounds[s.count()]) + len(p.unread)
	if end > maxSharedMB<<20 {
		return fmt.Errorf("the workbook has more text than the limit of %d MB; export it as CSV", maxSharedMB)
	}
	s.bounds = append(s.bounds, uint32(end)) //nolint:gosec // The limit is lower.
	return checkCount(s.count(), maxSharedStrings, "strings")
}

func (p *sharedParser) Read(buffer []byte) (n int, err error) {
	for n < len(buffer) && err == nil {
		copied := copy(buffer[n:], p.unread)
		if n, p.unread = n+copied, p.unread[copied:]; len(p.unread) == 0 {
			err = p.parse()
		}
	}
	return n, err
}
