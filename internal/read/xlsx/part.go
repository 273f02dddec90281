package xlsx

import (
	"bufio"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"

	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/internal/read/unpack"
)

var errTooLong = fmt.Errorf("a row or another piece of the workbook is longer than the limit of %d MB; export it as CSV", record.MaxMB)

// maxAttributes bounds the memory of a tag, whose attributes take ten times their length once they are parsed.
const maxAttributes = 1 << 19

// part is one XML file of the workbook. It is read as bare tokens, which keeps no stack of elements.
type part struct {
	io.ReadCloser
	name   string
	tokens *xml.Decoder
	// allowance is how much more may be read. It bounds the memory of a token or a row.
	allowance int
	depth     int
	// equalSigns counts those since the latest read that had the start of a tag.
	equalSigns int
}

func openPart(archive *unpack.Archive, name string) (*part, error) {
	plain, err := archive.Open(name)
	if err != nil {
		return nil, err
	}
	p := &part{ReadCloser: plain, name: name, allowance: record.MaxSize}
	p.tokens = xml.NewDecoder(bufio.NewReaderSize(p, 32<<10))
	return p, nil
}

func (p *part) Read(buffer []byte) (int, error) {
	if p.allowance <= 0 {
		return 0, errTooLong
	}
	n, err := p.ReadCloser.Read(buffer)
	p.allowance -= n
	if bytes.IndexByte(buffer[:n], '<') >= 0 {
		p.equalSigns = 0
	} else if p.equalSigns += bytes.Count(buffer[:n], []byte("=")); p.equalSigns > maxAttributes {
		return 0, checkCount(p.equalSigns, maxAttributes, "attributes in one tag")
	}
	return n, err
}

// next returns a token, or io.EOF once the part has ended properly.
// Of alternate content it returns only the fallback, which is meant for readers that know no extensions.
func (p *part) next() (xml.Token, error) {
	for skipped := 0; ; {
		token, err := p.tokens.RawToken()
		name, step := "", 0
		switch t := token.(type) {
		case xml.StartElement:
			name, step = t.Name.Local, 1
		case xml.EndElement:
			name, step = t.Name.Local, -1
		case nil:
			_, syntax := errors.AsType[*xml.SyntaxError](err)
			if syntax || errors.Is(err, io.EOF) && (p.depth != 0 || p.tokens.InputOffset() == 0) {
				return nil, damaged("%s: %.200s", p.name, err.Error())
			}
			return nil, err
		}
		switch {
		case skipped > 0 || name == "Choice":
			skipped += step
		case name != "AlternateContent" && name != "Fallback":
			p.depth += step
			return token, err
		}
	}
}

// content is what a cell or a shared string holds.
type content struct {
	// text is the value or the runs of text, without phonetic guides.
	text []byte
	// stored is set if there is an element for the text, even an empty one.
	stored, formula bool
	// array is the range that an array formula fills.
	array string
}

// readContent reads the element that has just started into c, whose memory it reuses.
func (p *part) readContent(c *content, inline bool) error {
	only := "v"
	if inline {
		only = "t"
	}
	*c = content{text: c.text[:0]}
	for depth, wanted, guide := p.depth, false, false; p.depth >= depth; {
		token, err := p.next()
		if err != nil {
			return err
		}
		switch t := token.(type) {
		case xml.StartElement:
			wanted, guide = t.Name.Local == only, guide || t.Name.Local == "rPh"
			c.stored = c.stored || wanted
			if t.Name.Local == "f" {
				if c.formula = true; attribute(t, "t") == "array" {
					c.array = attribute(t, "ref")
				}
			}
		case xml.EndElement:
			wanted, guide = false, guide && t.Name.Local != "rPh"
		case xml.CharData:
			if wanted && !guide {
				c.text = append(c.text, t...)
			}
		}
	}
	return nil
}

// walk calls visit for each element of a part.
func walk(archive *unpack.Archive, name string, visit func(*part, xml.StartElement) error) error {
	p, err := openPart(archive, name)
	if err != nil {
		return err
	}
	defer p.Close()
	for err == nil {
		var token xml.Token
		token, err = p.next()
		if element, ok := token.(xml.StartElement); ok {
			err = visit(p, element)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("the workbook is damaged (%s); save it again", fmt.Sprintf(format, args...))
}

func isTrue(value string) bool { return value == "1" || value == "true" }

func checkCount(n, limit int, what string) error {
	if n > limit {
		return fmt.Errorf("the workbook has more %s than the limit of %d; export it as CSV", what, limit)
	}
	return nil
}
