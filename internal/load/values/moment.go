package values

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"time"
)

// A momentKind is one of the types for dates and times.
type momentKind struct {
	date, clock, zone bool
	invalid           error
}

var (
	errNotTimestamp = errors.New("is not a date and time")
	errNotTime      = errors.New("is not a time of day")
	errHasClock     = errors.New("has a time of day, which a date would lose; give the column type timestamp or timestamptz under columns")
	errHasZone      = errors.New("has a time zone, which the column's type would ignore; give the column type timestamptz or timetz under columns")
	errNoShortYear  = errors.New("years is for a format with YY; add one, such as DD/MM/YY")
	// errShape is a text that no spelling fits. The column's kind gives the message.
	errShape = errors.New("no spelling fits")

	momentKinds = map[string]momentKind{
		"date":        {date: true, invalid: errors.New("is not a date")},
		"timestamp":   {date: true, clock: true, invalid: errNotTimestamp},
		"timestamptz": {date: true, clock: true, zone: true, invalid: errNotTimestamp},
		"time":        {clock: true, invalid: errNotTime},
		"timetz":      {clock: true, zone: true, invalid: errNotTime},
	}
)

// A moment is a date, a time of day or both, as written.
type moment struct {
	year, month, day int
	bc               bool
	// order is set where only the size of the day told it from the month.
	order                Trait
	hour, minute, second int
	fraction             []byte
	// A zone is an offset in seconds east of Greenwich, or a place such as Europe/Oslo.
	hasOffset bool
	offset    int
	place     []byte
}

type momentReader struct {
	momentKind
	format *format
	// epoch is day 0 where dates may be counts of days.
	epoch time.Time
	utc   bool
}

func newMomentReader(kind momentKind, settings Settings) (*momentReader, error) {
	r := &momentReader{momentKind: kind, utc: settings.UTC}
	var err error
	if r.epoch = serialEpochs[strings.ToLower(settings.Format)]; r.epoch.IsZero() && settings.Format != "" {
		r.format, err = parseFormat(settings.Format, kind)
	}
	if err != nil || settings.Years == "" {
		return r, err
	}
	if r.format == nil || !r.format.shortYear {
		return nil, errNoShortYear
	}
	r.format.years, err = parseYears(settings.Years)
	return r, err
}

func (r *momentReader) encode(dst, text []byte, form Form) ([]byte, error) {
	if r.date && !isDigit(text[0]) {
		var buffer wordBuffer
		if word := string(buffer.lower(text)); word == "infinity" || word == "-infinity" {
			return serverParsed(dst, text, form)
		}
	}
	var m moment
	if err := r.read(&m, text); err != nil {
		if r.date && r.epoch.IsZero() && likelySerial.Match(text) {
			return nil, fmt.Errorf("%w; if it counts days as a spreadsheet does, add format: excel under columns", err)
		}
		return nil, err
	}
	switch {
	case r.date && !m.validDate() || !m.validClock():
		return nil, r.invalid
	case !r.clock && m.hasClock():
		return nil, errHasClock
	case r.clock && !r.zone && m.hasZone():
		return nil, errHasZone
	case form == Text:
		return r.appendText(dst, &m), nil
	}
	return r.appendBinary(dst, &m)
}

func (r *momentReader) read(m *moment, text []byte) error {
	if r.format != nil {
		return r.format.read(m, text)
	}
	if !r.epoch.IsZero() && serialNumber.Match(text) {
		return r.readSerial(m, text)
	}
	c := cursor{text: text}
	var err error
	if r.date {
		err = m.readDate(&c)
	}
	if err == nil {
		err = m.readRest(&c, r.date)
	}
	if err != nil && errors.Is(err, errShape) {
		return r.invalid
	}
	return err
}

func (m *moment) validDate() bool {
	if m.year < 1 || m.month < 1 || m.month > 12 || m.day < 1 {
		return false
	}
	return m.day <= 28 || m.midnight().Day() == m.day
}

// validClock allows 24:00:00 and a leap second, as PostgreSQL does.
func (m *moment) validClock() bool {
	if m.hour == 24 {
		return m.minute+m.second+len(withoutLeadingZeros(m.fraction)) == 0
	}
	return m.hour < 24 && m.minute < 60 && m.second <= 60
}

func (m *moment) midnight() time.Time {
	year := m.year
	if m.bc {
		year = 1 - year
	}
	return time.Date(year, time.Month(m.month), m.day, 0, 0, 0, 0, time.UTC)
}

// postgresEpoch is 2000-01-01 in Unix time.
const postgresEpoch = 946684800

// appendBinary leaves rounding, the limits of the types and the rules of time zones to the server.
func (r *momentReader) appendBinary(dst []byte, m *moment) ([]byte, error) {
	placed := !r.zone || r.date && m.place == nil && (m.hasOffset || r.utc)
	rounded := len(m.fraction) > 6 && len(withoutLeadingZeros(m.fraction[6:])) > 0
	if !placed || rounded || m.bc || m.year > 9999 || m.second == 60 {
		return nil, ErrTextOnly
	}
	var seconds int64
	if r.date {
		seconds = m.midnight().Unix() - postgresEpoch
	}
	if !r.clock {
		return binary.BigEndian.AppendUint32(dst, uint32(seconds/86400)), nil
	}
	micros := seconds + int64(m.hour*3600+m.minute*60+m.second-m.offset)
	for i := range 6 {
		micros *= 10
		if i < len(m.fraction) {
			micros += int64(m.fraction[i] - '0')
		}
	}
	return binary.BigEndian.AppendUint64(dst, uint64(micros)), nil
}

func (r *momentReader) appendText(dst []byte, m *moment) []byte {
	if r.date {
		if m.year > 9999 {
			dst = fmt.Append(dst, m.year/10000)
		}
		dst = appendPair(appendPair(dst, "", m.year/100%100), "", m.year%100)
		dst = appendPair(appendPair(dst, "-", m.month), "-", m.day)
		if r.clock {
			dst = append(dst, ' ')
		}
	}
	if r.clock {
		dst = appendPair(appendPair(appendPair(dst, "", m.hour), ":", m.minute), ":", m.second)
		if len(m.fraction) > 0 {
			dst = append(append(dst, '.'), m.fraction...)
		}
	}
	if r.zone && m.hasOffset {
		sign, offset := "+", m.offset
		if offset < 0 {
			sign, offset = "-", -offset
		}
		dst = appendPair(appendPair(appendPair(dst, sign, offset/3600), ":", offset/60%60), ":", offset%60)
	} else if r.zone && m.place != nil {
		dst = append(append(dst, ' '), m.place...)
	}
	if m.bc {
		dst = append(dst, " BC"...)
	}
	return dst
}

func appendPair(dst []byte, prefix string, n int) []byte {
	return append(append(dst, prefix...), byte('0'+n/10), byte('0'+n%10))
}
