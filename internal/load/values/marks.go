package values

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// marks are those with which a column's numbers are written.
type marks struct {
	decimal byte
	// thousands has the spellings of the separator, if there is one.
	thousands []string
	mismatch  error
}

var separatorSpellings = map[string][]string{
	",": {","}, ".": {"."}, "'": {"'", "’"}, " ": {" ", "\u00a0", "\u202f", "\u2009"},
}

func newMarks(settings Settings) (*marks, error) {
	point := "."
	if settings.Thousands == "." {
		point = ","
	}
	if point = cmp.Or(settings.Decimal, point); point == settings.Thousands {
		return nil, fmt.Errorf("decimal and thousands are both %q; change one of them", point)
	}
	m := &marks{decimal: point[0], thousands: separatorSpellings[settings.Thousands]}
	m.mismatch = fmt.Errorf("is not a number written like 1%s234%s5, as the column's decimal and thousands say", settings.Thousands, point)
	return m, nil
}

// around has an encoder of plain numbers read those with the marks.
func (m *marks) around(encode encoder) encoder {
	return func(dst, text []byte, form Form) ([]byte, error) {
		// The plain spelling lies past dst, with room before it for the encoder to write in.
		start := len(dst) + 2*len(text) + 32
		room, ok := m.appendPlain(append(dst, make([]byte, start-len(dst))...), text)
		if !ok {
			return nil, m.mismatch
		}
		return encode(room[:len(dst)], room[start:], form)
	}
}

// appendPlain takes groups of three digits or, as in India, of two before a last of three.
func (m *marks) appendPlain(dst, text []byte) ([]byte, bool) {
	c := cursor{text: text}
	_ = c.take('-') || c.take('+')
	lead := c.digits()
	dst = append(dst, text[:c.at]...)
	inner, last := 0, 0
	for m.takeSeparator(&c) {
		if inner != 0 && last != inner {
			return nil, false
		}
		group := c.digits()
		if len(group) != 2 && len(group) != 3 {
			return nil, false
		}
		dst, inner, last = append(dst, group...), last, len(group)
	}
	if last != 0 && (last != 3 || len(lead) == 0 || len(lead) > cmp.Or(inner, 3) || lead[0] == '0') {
		return nil, false
	}
	if c.take(m.decimal) {
		dst = append(dst, '.')
	}
	for _, b := range text[c.at:] {
		if !isDigit(b) && !isLetter(b) && strings.IndexByte("+-", b) < 0 {
			return nil, false
		}
	}
	return append(dst, text[c.at:]...), true
}

func (m *marks) takeSeparator(c *cursor) bool {
	return slices.ContainsFunc(m.thousands, c.takeText)
}

// markings lists every pair of settings, the simplest first.
var markings = []Settings{
	{Decimal: ","}, {Thousands: ","}, {Decimal: ",", Thousands: "."},
	{Thousands: " "}, {Decimal: ",", Thousands: " "}, {Thousands: "'"}, {Decimal: ",", Thousands: "'"},
}

// A hint is the error for numbers that one pair of settings would read.
type hint struct {
	*marks
	err error
}

var hints = func() (all []hint) {
	for _, s := range markings {
		m, _ := newMarks(s)
		text := fmt.Sprintf("has thousands separators; under columns, add thousands: %q", s.Thousands)
		if s.Thousands == "" {
			text = `has a decimal comma; under columns, add decimal: ","`
		} else if s.Decimal != "" {
			text += ` and decimal: ","`
		}
		err := errors.New(text)
		if s.Decimal != "" {
			err = settingNeeded(text)
		}
		all = append(all, hint{m, err})
	}
	return all
}()
