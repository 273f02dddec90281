package xlsx

import (
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"

	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/internal/read/unpack"
)

var errTooLong = fmt.Errorf("a row or another piece of the workbook is longer than the limit of %d MB; export it as CSV", record.MaxMB)

// part is one XML file of the workbook. It is read as bare tokens, which keeps no stack of elements.
type part struct {
	io.ReadCloser
	name   string
	tokens *xml.Decoder
	// allowance is how much more may be read. It bounds the memory of a token or a row.
	allowance int
	depth     int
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
	return n, err
}

// next returns a token, or io.EOF once the part has ended properly.
func (p *part) next() (xml.Token, error) {
	token, err := p.tokens.RawToken()
	switch token.(type) {
	case xml.StartElement:
		p.depth++
	case xml.EndElement:
		p.depth--
	case nil:
		_, syntax := errors.AsType[*xml.SyntaxError](err)
		if syntax || errors.Is(err, io.EOF) && (p.depth != 0 || p.tokens.InputOffset() == 0) {
			return nil, damaged("%s: %s", p.name, err.Error())
		}
	}
	return token, err
}

// content appends the text in the element that has just started: its value or its runs of text,
// without phonetic guides. It also tells whether the element has a formula.
func (p *part) content(text []byte, inline bool) (_ []byte, formula bool, err error) {
	only := "v"
	if inline {
		only = "t"
	}
	for depth, wanted, guide := p.depth, false, false; p.depth >= depth; {
		token, err := p.next()
		if err != nil {
			return nil, false, err
		}
		switch t := token.(type) {
		case xml.StartElement:
			wanted, guide = t.Name.Local == only, guide || t.Name.Local == "rPh"
			formula = formula || t.Name.Local == "f"
		case xml.EndElement:
			wanted, guide = false, guide && t.Name.Local != "rPh"
		case xml.CharData:
			if wanted && !guide {
				text = append(text, t...)
			}
		}
	}
	return text, formula, nil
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
