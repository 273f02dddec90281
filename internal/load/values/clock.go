package values

import (
	"bytes"
	"errors"
)

var (
	errZoneName = errors.New("has a time zone that is unknown or could mean several; write an offset such as +05:30, or a place such as Asia/Kolkata")

	meridiems = map[string]int{"am": 0, "pm": 12}
	eras      = map[string]int{"bc": 0}
	// zones gives hours east of Greenwich. It lacks CST, IST and BST, which each stand for several.
	zones = map[string]int{
		"z": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9,
		"est": -5, "edt": -4, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7,
	}
)

// readRest reads a time of day, which is optional after a date, to the end of the text.
func (m *moment) readRest(c *cursor, afterDate bool) error {
	if afterDate {
		if c.done() {
			return nil
		}
		_ = c.take('T') || c.take('t') || c.take(',')
		c.spaces()
	}
	if !afterDate || isDigit(c.peek()) {
		if !m.readClock(c) {
			return errShape
		}
		if err := m.readZone(c); err != nil {
			return err
		}
	}
	c.spaces()
	if afterDate {
		_, m.bc = c.word(eras)
	}
	if !c.done() {
		return errShape
	}
	return nil
}

func (m *moment) readClock(c *cursor) bool {
	n, digits := c.number(6)
	bare := false
	switch {
	case digits == 6:
		m.hour, m.minute, m.second = n/10000, n/100%100, n%100
		m.readFraction(c)
	case digits == 4:
		m.hour, m.minute = n/100, n%100
	case digits == 0 || digits > 2:
		return false
	case c.take(':'):
		m.hour = n
		if m.minute, digits = c.number(2); digits == 2 && c.take(':') {
			m.second, digits = c.number(2)
			m.readFraction(c)
		}
		if digits != 2 {
			return false
		}
	default:
		m.hour, bare = n, true
	}
	c.spaces()
	if half, ok := c.word(meridiems); ok {
		return m.inHalf(half)
	}
	return !bare
}

func (m *moment) readFraction(c *cursor) {
	if c.take('.') || c.take(',') {
		m.fraction = c.digits()
	}
}

// inHalf turns an hour of the twelve that start at half into an hour of the day.
func (m *moment) inHalf(half int) bool {
	ok := m.hour <= 12
	m.hour = m.hour%12 + half
	return ok
}

// readZone reads a zone if there is one. UTC+2 is east of Greenwich, though PostgreSQL reads it as west.
func (m *moment) readZone(c *cursor) error {
	c.spaces()
	if start := *c; isLetter(c.peek()) {
		if name := c.while(func(b byte) bool { return b != ' ' }); bytes.IndexByte(name, '/') > 0 {
			m.place = name
			return nil
		}
		*c = start
		if _, era := start.word(eras); era {
			return nil
		}
		hours, ok := c.word(zones)
		if !ok {
			return errZoneName
		}
		if m.hasOffset, m.offset = true, hours*3600; hours != 0 {
			return nil
		}
	}
	west := c.take('-')
	if !west && !c.take('+') {
		return nil
	}
	hours, digits := c.number(2)
	if digits == 0 || hours > 15 {
		return errShape
	}
	m.hasOffset, m.offset = true, hours*3600
	for unit := 60; unit > 0 && (c.take(':') || isDigit(c.peek())); unit /= 60 {
		n, digits := c.number(2)
		if digits != 2 || n > 59 {
			return errShape
		}
		m.offset += n * unit
	}
	if west {
		m.offset = -m.offset
	}
	return nil
}
