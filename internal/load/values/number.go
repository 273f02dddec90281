package values

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
)

var (
	errNotNumber   = errors.New("is not a number")
	errNotWhole    = errors.New("is not a whole number")
	errEitherComma = settingNeeded(`has a comma, which could be a thousands separator or a decimal comma; under columns, add thousands: "," or decimal: ","`)
	errEitherPoint = settingNeeded(`has a point, which could be a thousands separator or a decimal point; under columns, add thousands: "." or decimal: "."`)

	negated     = regexp.MustCompile(`^(?:\(([\d.,][^()]*)\)|([\d.,].*)-)$`)
	eitherComma = regexp.MustCompile(`^[-+]?[1-9]\d{0,2},\d{3}$`)
)

// A decimal is a number's digits as they were written.
type decimal struct {
	negative        bool
	whole, fraction []byte
	// exotic is set for a number with an exponent, an infinity or NaN.
	exotic bool
}

func (d *decimal) parse(text []byte) error {
	if !d.scan(text) {
		return whyNotNumber(text)
	}
	return nil
}

func (d *decimal) scan(text []byte) bool {
	c := cursor{text: text}
	if d.negative = c.take('-'); !d.negative {
		c.take('+')
	}
	d.whole = c.digits()
	if c.take('.') {
		d.fraction = c.digits()
	}
	if len(d.whole)+len(d.fraction) == 0 {
		var buffer wordBuffer
		switch string(buffer.lower(text)) {
		case "nan", "inf", "+inf", "-inf", "infinity", "+infinity", "-infinity":
			d.exotic = true
		}
		return d.exotic
	}
	if c.take('e') || c.take('E') {
		d.exotic = true
		_ = c.take('-') || c.take('+')
		if len(c.digits()) == 0 {
			return false
		}
	}
	return c.done()
}

// whyNotNumber names the settings under which the text would be a number.
func whyNotNumber(text []byte) error {
	if eitherComma.Match(text) {
		return errEitherComma
	}
	if h, _ := findHint(text); h != nil {
		return h.err
	}
	return errNotNumber
}

// findHint returns the first marks under which the text is a number, and that number.
func findHint(text []byte) (*hint, []byte) {
	for i := range hints {
		if plain, ok := hints[i].appendPlain(nil, text); ok && new(decimal).scan(plain) {
			return &hints[i], plain
		}
	}
	return nil, nil
}

func withoutLeadingZeros(digits []byte) []byte {
	for len(digits) > 0 && digits[0] == '0' {
		digits = digits[1:]
	}
	return digits
}

// integer also takes 7.0, which is how programs with only floats write 7.
// 7.000 may be seven thousand, unless settings have said what a point is.
func integer(size int, name string, marked bool) encoder {
	errRange := fmt.Errorf("is out of range for type %s", name)
	return func(dst, text []byte, form Form) ([]byte, error) {
		var d decimal
		if err := d.parse(text); err != nil {
			return nil, err
		}
		whole := withoutLeadingZeros(d.whole)
		switch {
		case !marked && len(d.fraction) == 3 && len(whole) > 0 && len(whole) <= 3:
			return nil, errEitherPoint
		case d.exotic || len(withoutLeadingZeros(d.fraction)) > 0:
			return nil, errNotWhole
		case len(whole) > 19:
			return nil, errRange
		}
		var n uint64
		for _, digit := range whole {
			n = n*10 + uint64(digit-'0')
		}
		if limit := uint64(1) << (8*size - 1); n > limit || n == limit && !d.negative {
			return nil, errRange
		}
		if d.negative {
			n = -n
		}
		if form == Text {
			return strconv.AppendInt(dst, int64(n), 10), nil
		}
		return binary.BigEndian.AppendUint64(dst, n<<(64-8*size))[:len(dst)+size], nil
	}
}

// numeric's binary form is a header, then the digits in groups of four that are aligned on the point.
func numeric(dst, text []byte, form Form) ([]byte, error) {
	var d decimal
	if err := d.parse(text); err != nil {
		return nil, err
	}
	if form == Text || d.exotic || len(text) > 1000 {
		return serverParsed(dst, text, form)
	}
	before, after := (len(d.whole)+3)/4, (len(d.fraction)+3)/4
	sign := 0
	if d.negative {
		sign = 0x4000
	}
	for _, field := range [...]int{before + after, before - 1, sign, len(d.fraction)} {
		dst = binary.BigEndian.AppendUint16(dst, uint16(field))
	}
	for i := range before {
		dst = appendGroup(dst, d.whole, len(d.whole)-4*(before-i))
	}
	for i := range after {
		dst = appendGroup(dst, d.fraction, 4*i)
	}
	return dst, nil
}

// appendGroup takes four digits from start, with zeros for those that lie outside.
func appendGroup(dst, digits []byte, start int) []byte {
	var group uint16
	for i := start; i < start+4; i++ {
		group *= 10
		if uint(i) < uint(len(digits)) {
			group += uint16(digits[i] - '0')
		}
	}
	return binary.BigEndian.AppendUint16(dst, group)
}

func float(bits int, name string) encoder {
	errDigits := fmt.Errorf("has more digits than type %s keeps; use numeric or, to round it, map it with {sql: ...::%[1]s}", name)
	return func(dst, text []byte, form Form) ([]byte, error) {
		var d decimal
		if err := d.parse(text); err != nil {
			return nil, err
		}
		if d.changedByFloat(bits) {
			return nil, errDigits
		}
		if form == Text {
			return append(dst, text...), nil
		}
		f, err := strconv.ParseFloat(string(text), bits)
		underflow := f == 0 && len(withoutLeadingZeros(d.whole))+len(withoutLeadingZeros(d.fraction)) > 0
		switch {
		case err != nil || underflow || math.IsNaN(f):
			return nil, ErrTextOnly
		case bits == 32:
			return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(f))), nil
		}
		return binary.BigEndian.AppendUint64(dst, math.Float64bits(f)), nil
	}
}

// money stops the server from skipping commas, by which it reads 1,5 as fifteen.
func money(dst, text []byte, form Form) ([]byte, error) {
	if _, symbol := cutCurrency(text); symbol != "" || bytes.LastIndexByte(text, ',') > bytes.LastIndexByte(text, '.') {
		return nil, whyNotNumber(text)
	}
	return serverParsed(dst, text, form)
}
