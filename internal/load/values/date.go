package values

import (
	"fmt"
	"strings"
	"time"
)

var (
	months   = englishNames(1, 12, func(n int) string { return time.Month(n).String() }, map[string]int{"sept": 9})
	weekdays = englishNames(0, 6, func(n int) string { return time.Weekday(n).String() }, map[string]int{"tues": 2, "thur": 4, "thurs": 4})
	ordinals = map[string]int{"st": 0, "nd": 0, "rd": 0, "th": 0}
)

// englishNames adds each name to words, in full and by its first three letters.
func englishNames(first, last int, name func(int) string, words map[string]int) map[string]int {
	for n := first; n <= last; n++ {
		word := strings.ToLower(name(n))
		words[word], words[word[:3]] = n, n
	}
	return words
}

// A datePart is a number of so many digits, or the name of a month.
type datePart struct {
	n, digits int
	named     bool
}

func (p datePart) short() bool { return p.digits == 1 || p.digits == 2 }

func (c *cursor) datePart() (p datePart) {
	if p.n, p.digits = c.number(8); p.digits == 0 {
		p.n, p.named = c.word(months)
	} else if isLetter(c.peek()) {
		c.word(ordinals)
	}
	return p
}

func isDateSeparator(b byte) bool { return b == '-' || b == '/' || b == '.' || b == ' ' || b == ',' }

// readDate reads a date in any spelling that can mean only one thing.
func (m *moment) readDate(c *cursor) error {
	if _, ok := c.word(weekdays); ok {
		c.while(isDateSeparator)
	}
	first := c.datePart()
	if first.digits == 8 {
		m.year, m.month, m.day = first.n/10000, first.n/100%100, first.n%100
		return nil
	}
	gap1 := c.while(isDateSeparator)
	second := c.datePart()
	gap2 := c.while(isDateSeparator)
	third := c.datePart()

	switch {
	case c.peek() == ':' || !second.short() && !second.named:
		return errShape
	case third.short() && (first.digits == 4 || first.digits > 4 && string(gap1) == "-"):
		m.year, m.month, m.day = first.n, second.n, third.n
	case !first.short() && (!first.named || second.named):
		return errShape
	case third.digits == 4:
		m.year, m.month, m.day = third.n, second.n, first.n
		if first.named || !second.named && second.n > 12 {
			m.month, m.day = first.n, second.n
		} else if !second.named && first.n <= 12 && first.n != second.n && m.validDate() {
			return settingNeeded(fmt.Sprintf("could have the day or the month first; under columns, add format: DD%[1]sMM%[2]sYYYY or format: MM%[1]sDD%[2]sYYYY", string(gap1), string(gap2)))
		}
		if !first.named && first.n > 12 && !second.named {
			m.order = DayFirst
		} else if !first.named && second.n > 12 {
			m.order = MonthFirst
		}
	case third.digits == 2:
		return twoDigitYear(first, second, third, string(gap1), string(gap2))
	default:
		return errShape
	}
	return nil
}

// twoDigitYear offers each format under which the parts are a date.
func twoDigitYear(first, second, third datePart, gap1, gap2 string) error {
	var formats []string
	offer := func(layout string, day, month datePart) {
		if m := (moment{year: 2000, month: month.n, day: day.n}); !day.named && m.validDate() {
			formats = append(formats, "format: "+fmt.Sprintf(layout, gap1, gap2))
		}
	}
	switch {
	case first.named:
		offer("Mon%sDD%sYY", second, first)
	case second.named:
		offer("DD%sMon%sYY", first, second)
		offer("YY%sMon%sDD", third, second)
	default:
		offer("DD%sMM%sYY", first, second)
		offer("MM%sDD%sYY", second, first)
		offer("YY%sMM%sDD", third, second)
	}
	if formats == nil {
		return errShape
	}
	return fmt.Errorf("has a two-digit year; under columns, add %s", strings.Join(formats, " or "))
}
