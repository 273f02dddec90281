package xlsx

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
)

var escapes = lazily(`(_x[0-9A-Fa-f]{4}_)+`)

// appendMoment formats a count of days in ISO form, to the millisecond as Excel does.
// A format never hides part of the value: a date keeps its time of day, and a time its date.
func appendMoment(out, stored []byte, shown display, from1904 bool) (_ []byte, ok bool) {
	const day, clock, pastYear9999 = 86_400_000, "15:04:05.999", 2958466
	serial, err := strconv.ParseFloat(string(stored), 64)
	if err != nil || !(math.Abs(serial) < pastYear9999) {
		return out, false
	}
	ms := int64(math.Round(serial * day))
	if shown == asDuration {
		if ms < 0 {
			out, ms = append(out, '-'), -ms
		}
		return time.UnixMilli(ms).UTC().AppendFormat(fmt.Appendf(out, "%02d:", ms/(day/24)), "04:05.999"), true
	}
	epoch, layout := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC), time.DateOnly+" "+clock
	switch days := ms / day; {
	case (shown == asTime || shown == asDateOrTime) && ms >= 0 && days == 0:
		layout = clock
	case from1904:
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	case ms < 0: // Only programs that count plainly from the epoch write these.
	case days == 0 || days == 60: // Excel's 0 January and 29 February 1900.
		return out, false
	case days < 60:
		epoch = epoch.AddDate(0, 0, 1)
	}
	if (shown == asDate || shown == asDateOrTime && layout != clock) && ms%day == 0 {
		layout = time.DateOnly
	}
	moment := time.UnixMilli(epoch.UnixMilli() + ms).UTC()
	return moment.AppendFormat(out, layout), moment.Year() > 0
}

// appendNumber formats a stored number without an exponent, rounded in decimal to the 15 digits that
// Excel shows. An integer that is written out in full has no binary noise, and keeps every digit.
func appendNumber(out, stored []byte) (_ []byte, ok bool) {
	const shown, maxExponent = 15, 400
	mantissa, negative := bytes.CutPrefix(bytes.TrimSpace(stored), []byte("-"))
	exponent, at := 0, bytes.IndexAny(mantissa, "eE")
	if at >= 0 {
		var err error
		if exponent, err = strconv.Atoi(string(mantissa[at+1:])); err != nil || exponent > maxExponent || exponent < -maxExponent {
			return out, false
		}
		mantissa = mantissa[:at]
	}
	whole, fraction, inexact := bytes.Cut(mantissa, []byte("."))
	digits := append(append(append(make([]byte, 0, 32), '0'), whole...), fraction...) // The zero takes a carry.
	if len(digits) == 1 || bytes.ContainsFunc(digits, func(r rune) bool { return r < '0' || r > '9' }) {
		return out, false
	}
	point := 1 + len(whole) + exponent
	if end := len(digits) - len(bytes.TrimLeft(digits, "0")) + shown; end < len(digits) && (inexact || at >= 0) {
		if digits[end] >= '5' {
			for digits[end-1] == '9' {
				end--
			}
			digits[end-1]++
		}
		digits = digits[:end]
	}
	significant := bytes.TrimLeft(digits, "0")
	point -= len(digits) - len(significant)
	if digits = bytes.TrimRight(significant, "0"); len(digits) == 0 {
		return append(out, '0'), true
	}
	if negative {
		out = append(out, '-')
	}
	switch {
	case point <= 0:
		return append(append(append(out, "0."...), strings.Repeat("0", -point)...), digits...), true
	case point >= len(digits):
		return append(append(out, digits...), strings.Repeat("0", point-len(digits))...), true
	}
	return append(append(append(out, digits[:point]...), '.'), digits[point:]...), true
}

// padInteger gives an integer the leading zeros that its format shows, as in a postcode.
func padInteger(number []byte, digits int) []byte {
	unsigned := bytes.TrimPrefix(number, []byte("-"))
	if len(unsigned) >= digits || bytes.IndexByte(unsigned, '.') >= 0 {
		return number
	}
	return slices.Insert(number, len(number)-len(unsigned), bytes.Repeat([]byte("0"), digits-len(unsigned))...)
}

// unescape undoes the _x000D_ notation for characters that XML cannot hold.
func unescape(text []byte) []byte {
	if !bytes.Contains(text, []byte("_x")) {
		return text
	}
	return escapes().ReplaceAllFunc(text, func(run []byte) []byte {
		var units []uint16
		for ; len(run) > 0; run = run[len("_x0000_"):] {
			unit, _ := strconv.ParseUint(string(run[2:6]), 16, 16) // The pattern has checked it.
			units = append(units, uint16(unit))
		}
		return []byte(string(utf16.Decode(units)))
	})
}
