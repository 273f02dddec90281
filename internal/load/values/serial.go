package values

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// serialEpochs has day 0 of each format that counts days, as spreadsheets do.
var serialEpochs = map[string]time.Time{
	"excel":     time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC),
	"excel1904": time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC),
}

var (
	serialNumber = regexp.MustCompile(`^\d{1,7}([.,]\d+)?$`)
	// likelySerial matches the years 1927 to 2173.
	likelySerial = regexp.MustCompile(`^[1-9]\d{4}([.,]\d+)?$`)

	errNoSuchSerial = errors.New("is not a day that spreadsheets agree on; write it as a date or, if it stands for no value, list it under nulls in the source")
)

// readSerial reads a count of days, to the millisecond.
func (r *momentReader) readSerial(m *moment, text []byte) error {
	days, _ := strconv.ParseFloat(strings.Replace(string(text), ",", ".", 1), 64) // It has matched serialNumber.
	switch {
	case !r.date && days >= 1:
		return r.invalid
	case r.date && (days < 1 || r.epoch.Year() == 1899 && days < 61): // Excel counts a 29 February 1900.
		return errNoSuchSerial
	}
	whole, part := math.Modf(days)
	t := r.epoch.AddDate(0, 0, int(whole)).Add(time.Duration(math.Round(part*86_400_000)) * time.Millisecond)
	m.year, m.month, m.day = t.Year(), int(t.Month()), t.Day()
	if m.hour, m.minute, m.second = t.Clock(); t.Nanosecond() > 0 {
		m.fraction = fmt.Appendf(nil, "%03d", t.Nanosecond()/1e6)
	}
	return nil
}
