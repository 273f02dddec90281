package command

import (
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"
)

var (
	decimal = regexp.MustCompile(`^[-+]?\d{1,100}(\.\d{1,100})?([eE][-+]?\d{1,3})?$`)
	isoTime = regexp.MustCompile(`^\d{4}-\d\d-\d\d(?:([T ])\d\d:\d\d(:\d\d)?(\.\d{1,9})?( ?)(Z|UTC|[-+]\d\d(?::?\d\d)?)?)?$`)
	// otherDate has the year last, so its order as text is not that of time.
	otherDate = regexp.MustCompile(`^(\w{3},? )?(\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]|[A-Za-z]{3,9} \d\d?,? )\d{4}\b`)
)

// The furthest that a zone is behind and ahead of UTC.
const (
	westmost = 12 * time.Hour
	eastmost = 14 * time.Hour
)

// highest finds the highest of some values. They are times if any is one, so that a stray word
// cannot become the cursor. They are numbers if all are, and otherwise text.
type highest struct {
	// now is when the program was started.
	now time.Time

	text     string
	anyWord  bool
	number   *big.Rat
	asNumber string
	anyTime  bool
	moment   time.Time
	asTime   string
}

func (h *highest) add(value string) error {
	if value = strings.TrimSpace(value); value == "" {
		return nil
	}
	h.text = max(h.text, value)
	if decimal.MatchString(value) {
		if number, _ := new(big.Rat).SetString(value); h.number == nil || number.Cmp(h.number) > 0 {
			h.number, h.asNumber = number, value
		}
	} else if s, ok := parseStamp(value); ok {
		h.addTime(s)
	} else if otherDate.MatchString(value) {
		return fmt.Errorf("%q is a date that cannot be put in order; have the program print it as 2024-01-31T09:00:00Z", value)
	} else {
		h.anyWord = true
	}
	return nil
}

// addTime passes over a time in the future. One without a zone counts only as far as it has come in every zone.
func (h *highest) addTime(s stamp) {
	h.anyTime = true
	if s.zoned && s.After(h.now) || s.After(h.now.Add(eastmost)) {
		return
	}
	if everywhere := h.now.Add(-westmost).UTC(); !s.zoned && s.After(everywhere) {
		s.Time = everywhere
	}
	if h.asTime == "" || s.After(h.moment) {
		h.moment, h.asTime = s.Time, s.Format(s.layout)
	}
}

func (h *highest) value() string {
	switch {
	case h.anyTime:
		return h.asTime
	case h.anyWord:
		return h.text
	}
	return h.asNumber
}

// holdBack takes the overlap off a cursor that is a time, and keeps the program's own spelling.
func holdBack(cursor string, overlap time.Duration) string {
	if s, ok := parseStamp(cursor); ok {
		return s.Add(-overlap).Format(s.layout)
	}
	return cursor
}

// stamp is a time and the way it was spelled. Without a zone it is read as UTC.
type stamp struct {
	time.Time
	layout string
	zoned  bool
}

func parseStamp(text string) (stamp, bool) {
	parts := isoTime.FindStringSubmatch(text)
	if parts == nil {
		return stamp{}, false
	}
	separator, seconds, fraction, space, zone := parts[1], parts[2], parts[3], parts[4], parts[5]
	layout := time.DateOnly
	if separator != "" {
		layout += separator + "15:04"
	}
	if seconds != "" {
		layout += ":05"
	}
	if fraction != "" {
		layout += "." + strings.Repeat("0", len(fraction)-1)
	}
	if strings.ContainsAny(zone, "+-") {
		zone = zoneLayouts[len(zone)]
	}
	layout += space + zone
	moment, err := time.ParseInLocation(layout, text, time.UTC)
	return stamp{moment, layout, zone != ""}, err == nil
}

var zoneLayouts = map[int]string{3: "-07", 5: "-0700", 6: "-07:00"}
