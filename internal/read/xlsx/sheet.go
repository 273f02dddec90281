package xlsx

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/couplet-db/couplet/internal/read/record"
)

// maxWidth is the number of columns in a sheet, A to XFD.
const maxWidth = 16384

// sheet reads a worksheet a row at a time.
type sheet struct {
	*workbook
	*part
	// line is the number of the latest row.
	line            int64
	stored, scratch []byte
}

func (w *workbook) openSheet(name string) (*sheet, error) {
	p, err := openPart(w.archive, name)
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
		kind, formula := attribute(e, "t"), false
		if s.stored, formula, err = s.content(s.stored[:0], kind == "inlineStr"); err != nil {
			return nil, err
		}
		text, reason := s.value(kind, attribute(e, "s"), formula)
		if len(text) == 0 && reason == "" {
			continue
		}
		for packed++; packed < column; packed++ {
			data = record.AppendNull(data)
		}
		switch {
		case reason != "":
			data, blank = record.AppendFault(data, reason), false
		case kind == "" || kind == "n":
			data, blank = record.AppendNumber(data, text), false
		default:
			data, blank = record.AppendValue(data, text), blank && len(bytes.TrimSpace(text)) == 0
		}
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

// value formats the stored content of a cell, or says why it has no value.
func (s *sheet) value(kind, style string, formula bool) (text []byte, reason string) {
	switch {
	case kind == "str" || kind == "inlineStr":
		return unescape(s.stored), ""
	case len(s.stored) == 0 && formula:
		return nil, "the formula has no stored result; open the workbook in a spreadsheet program and save it"
	case len(s.stored) == 0 || kind == "d":
		return s.stored, ""
	case kind == "e":
		return nil, fmt.Sprintf("the cell holds the error %.20q; correct or clear it", s.stored)
	case kind == "b":
		return strconv.AppendBool(s.scratch[:0], string(s.stored) == "1" || string(s.stored) == "true"), ""
	case kind == "s":
		i, err := strconv.Atoi(string(s.stored))
		if err != nil || i < 0 || i >= len(s.bounds)-1 {
			return nil, "the cell's text is missing from the workbook; save it again"
		}
		return s.shared[s.bounds[i]:s.bounds[i+1]], ""
	}
	i := 0
	if style != "" {
		i, _ = strconv.Atoi(style) // No number is the default style.
	}
	var ok bool
	if i >= 0 && i < len(s.styles) && s.styles[i] != asNumber {
		if s.scratch, ok = appendMoment(s.scratch[:0], s.stored, s.styles[i], s.from1904); !ok {
			return nil, fmt.Sprintf("the cell is formatted as a date, but %.30q stands for none; correct the value or the format", s.stored)
		}
	} else if s.scratch, ok = appendNumber(s.scratch[:0], s.stored); !ok {
		return nil, fmt.Sprintf("the cell should hold a number, but has %.30q; correct it", s.stored)
	}
	return s.scratch, ""
}
