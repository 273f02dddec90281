package values

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A field is what one step of a format reads.
type field uint8

const (
	literal field = iota
	year
	shortYear
	month
	monthName
	day
	weekday
	hour
	minute
	second
	fraction
	meridiem
	zone
)

var (
	fields = map[string]field{
		"YYYY": year, "YY": shortYear, "MM": month, "M": month, "MON": monthName, "MONTH": monthName,
		"MMM": monthName, "MMMM": monthName, "DD": day, "D": day, "DY": weekday, "DAY": weekday,
		"HH24": hour, "HH12": hour, "HH": hour, "H": hour, "MI": minute, "SS": second,
		"FF": fraction, "MS": fraction, "US": fraction, "AM": meridiem, "PM": meridiem, "TZ": zone, "OF": zone,
	}
	formatToken = regexp.MustCompile(`(?is)"[^"]*"|YYYY|YY|MONTH|MON|MI|MS|M{1,4}|DAY|DY|DD?|HH24|HH12|HH?|SS|FF|US|AM|PM|TZ|OF|.`)
	isoDate     = regexp.MustCompile(`^\d{4}-\d\d-\d\d`)
)

type step struct {
	field field
	text  string
}

// A format is a layout of dates or times that the configuration gives.
type format struct {
	steps    []step
	clock    bool
	mismatch error
	// iso is set if a value that starts YYYY-MM-DD cannot be meant in this format.
	iso bool
	// years is for a format that has shortYear.
	years     yearRange
	shortYear bool
}

func parseFormat(layout string, kind momentKind) (*format, error) {
	f := &format{years: defaultYears, mismatch: fmt.Errorf("does not have the format %s", layout)}
	var seen []field
	has := func(wanted ...field) bool {
		return slices.ContainsFunc(seen, func(f field) bool { return slices.Contains(wanted, f) })
	}
	for _, token := range formatToken.FindAllString(layout, -1) {
		read := fields[strings.ToUpper(token)]
		if read == month && len(seen) > 0 && seen[len(seen)-1] == hour {
			read = minute // HH:mm
		}
		if read == literal && isLetter(token[0]) && token != "T" || read != literal && has(read) {
			return nil, fmt.Errorf("format %q has a stray %q; it is written with YYYY, YY, MM, Mon, DD, Dy, HH, MI, SS, FF, AM and TZ, each once", layout, token)
		}
		if read != literal {
			seen = append(seen, read)
		}
		f.steps = append(f.steps, step{read, strings.Trim(token, `"`)})
	}
	f.clock, f.shortYear = has(hour), has(shortYear)
	switch {
	case kind.date && (!has(year, shortYear) || !has(month, monthName)):
		return nil, fmt.Errorf("format %q needs a year and a month, as in DD/MM/YYYY", layout)
	case !f.clock && (!kind.date || has(minute, second, fraction, meridiem)):
		return nil, fmt.Errorf("format %q needs an hour, as in HH:MI", layout)
	}
	f.iso = kind.date && (seen[0] != year || len(seen) < 2 || seen[1] != day)
	return f, nil
}

// read takes a time of day in any spelling after a format that has none.
func (f *format) read(m *moment, text []byte) error {
	c := cursor{text: text}
	if f.match(m, &c) && (c.done() || !f.clock && !isDigit(c.peek()) && m.readRest(&c, true) == nil) {
		if f.shortYear && m.year > f.years.last && m.validDate() {
			return f.years.outside
		}
		return nil
	}
	*m, c = moment{}, cursor{text: text}
	if f.iso && isoDate.Match(text) && m.readDate(&c) == nil && m.readRest(&c, true) == nil {
		return nil
	}
	return f.mismatch
}

func (f *format) match(m *moment, c *cursor) bool {
	m.day = 1
	half, halved := 0, false
	for i, s := range f.steps {
		// Next to another number, only a fixed width tells where a number ends.
		packed := f.numeric(i-1) || f.numeric(i+1)
		pair := func(into *int) bool {
			n, digits := c.number(2)
			*into = n
			return digits == 2 || digits == 1 && !packed && s.field != shortYear
		}
		ok := true
		switch s.field {
		case literal:
			if s.text == " " {
				c.spaces()
			} else {
				ok = c.takeText(s.text)
			}
		case year:
			var digits int
			m.year, digits = c.number(4)
			ok = digits == 4
		case shortYear:
			ok = pair(&m.year)
			m.year = f.years.expand(m.year)
		case month:
			ok = pair(&m.month)
		case monthName:
			m.month, ok = c.word(months)
		case day:
			ok = pair(&m.day)
		case weekday:
			_, ok = c.word(weekdays)
		case hour:
			ok = pair(&m.hour)
		case minute:
			ok = pair(&m.minute)
		case second:
			ok = pair(&m.second)
		case fraction:
			m.fraction = c.digits()
		case meridiem:
			half, halved = c.word(meridiems)
			ok = halved
		case zone:
			ok = m.readZone(c) == nil
		}
		if !ok {
			return false
		}
	}
	return !halved || m.inHalf(half)
}

func (f *format) numeric(i int) bool {
	if i < 0 || i == len(f.steps) {
		return false
	}
	return slices.Contains([]field{year, shortYear, month, day, hour, minute, second, fraction}, f.steps[i].field)
}
