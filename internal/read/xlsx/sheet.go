package xlsx

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/source"
)

// maxWidth is the number of columns in a sheet, A to XFD.
const maxWidth = 16384

// sheet reads a worksheet a row at a time.
type sheet struct {
	*workbook
	*part
	// line is the number of the latest row.
	line     int64
	formulas formulas
	content  content
	scratch  []byte
}

func (w *workbook) openSheet(name string) (*sheet, error) {
	p, err := openPart(w.Archive, name)
	return &sheet{workbook: w, part: p}, err
}

func (w *workbook) hasValues(name string) (bool, error) {
	s, err := w.openSheet(name)
	if err != nil {
		return false, err
	}
	defer s.Close()
	if _, err = s.appendRow(nil); errors.Is(err, io.EOF) {
		return false, nil
	}
	return true, err
}

// appendRow packs the next row that is not blank, up to its last value.
func (s *sheet) appendRow(data []byte) ([]byte, error) {
	for {
		s.allowance = record.MaxSize
		token, err := s.next()
		if err != nil {
			return data, err
		}
		e, ok := token.(xml.StartElement)
		if !ok || e.Name.Local != "row" {
			continue
		}
		s.line++
		if number, err := strconv.ParseInt(attribute(e, "r"), 10, 64); err == nil {
			s.line = number
		}
		if longer, err := s.appendCells(data); err != nil {
			return data, err
		} else if len(longer) > len(data) {
			return longer, nil
		}
	}
}

func (s *sheet) appendCells(data []byte) ([]byte, error) {
	start, blank := len(data), true
	for depth, packed, column := s.depth, 0, 0; s.depth >= depth; {
		token, err := s.next()
		if err != nil {
			return nil, err
		}
		e, ok := token.(xml.StartElement)
		if !ok || e.Name.Local != "c" {
			continue
		}
		if column = columnOf(attribute(e, "r"), column+1); column <= packed || column > maxWidth {
			return nil, damaged("cell %.20q of row %d is out of place", attribute(e, "r"), s.line)
		}
		kind := attribute(e, "t")
		if err := s.readContent(&s.content, kind == "inlineStr"); err != nil {
			return nil, err
		}
		cell, faulty, err := s.value(kind, attribute(e, "s"), column)
		if err != nil {
			return nil, err
		} else if len(cell.Text) == 0 {
			continue
		}
		for packed++; packed < column; packed++ {
			data = record.AppendNull(data)
		}
		if faulty {
			data = record.AppendFault(data, string(cell.Text))
		} else {
			data = record.AppendCell(data, cell)
		}
		blank = blank && len(bytes.TrimSpace(cell.Text)) == 0
		if len(data)-start > record.MaxSize {
			return nil, errTooLong
		}
	}
	if blank {
		return data[:start], nil
	}
	return data, nil
}

// columnOf counts the column of a reference such as B7 from 1. A cell may have none.
func columnOf(reference string, next int) int {
	column := 0
	for i := 0; i < len(reference) && reference[i] >= 'A' && column <= maxWidth; i++ {
		column = column*26 + int(reference[i]&0x1f)
	}
	if column == 0 {
		return next
	}
	return column
}

// value returns the cell that has just been read. If faulty is set, its text says why it cannot be read.
func (s *sheet) value(kind, style string, column int) (_ source.Cell, faulty bool, err error) {
	stored := s.content.text
	switch {
	case s.formulas.uncalculated(&s.content, kind, s.line, column):
		return source.Cell{Kind: source.Invalid, Text: []byte(notCalculated)}, false, nil
	case kind == "str" || kind == "inlineStr":
		return source.Cell{Text: unescape(stored)}, false, nil
	case len(stored) == 0 || kind == "d":
		return source.Cell{Text: stored}, false, nil
	case kind == "e":
		return source.Cell{Kind: source.Invalid, Text: stored}, false, nil
	case kind == "b":
		return source.Cell{Text: strconv.AppendBool(s.scratch[:0], isTrue(string(stored)))}, false, nil
	case kind == "s":
		i, err := strconv.Atoi(string(stored))
		if err != nil || i < 0 || i >= s.shared.count() {
			return source.Cell{Text: []byte("the cell's text is missing from the workbook; save it again")}, true, nil //nolint:nilerr // A fault of the record.
		}
		text, err := s.shared.at(i)
		return source.Cell{Text: text}, false, err
	}
	var ok bool
	if shown := s.formatOf(style).sectionFor(stored); shown.display != asNumber {
		if s.scratch, ok = appendMoment(s.scratch[:0], stored, shown.display, s.from1904); !ok {
			return source.Cell{Kind: source.Invalid, Text: fmt.Appendf(nil, "%.20s formatted as a date, which it is not", stored)}, false, nil
		}
	} else if s.scratch, ok = appendNumber(s.scratch[:0], stored); ok {
		s.scratch = padInteger(s.scratch, shown.digits)
	} else {
		return source.Cell{Text: fmt.Appendf(nil, "the cell should hold a number, but has %.30q; correct it", stored)}, true, nil
	}
	return source.Cell{Text: s.scratch, Number: kind == "" || kind == "n"}, false, nil
}
