package cli

import (
	"strings"
	"time"
)

// window is when a watch runs, as its flags give it.
type window struct{ from, length, until string }

// resolve returns a zero end for a watch that has none. A time of day in until means its first occurrence after the start.
func (w window) resolve(now time.Time) (start, end time.Time, err error) {
	start = now
	if w.from != "" {
		if start, err = nextTime("--from", w.from, now); err != nil {
			return start, end, err
		}
	}
	switch {
	case w.length != "":
		length, err := time.ParseDuration(w.length)
		if err != nil || length <= 0 {
			return start, end, usagef("--for takes a length of time, such as 90s, 10m or 8h, not %q", w.length)
		}
		end = start.Add(length)
	case w.until != "":
		if end, err = nextTime("--until", w.until, start); err != nil {
			return start, end, err
		}
	default:
		return start, end, nil
	}
	if !end.After(start) || !end.After(now) {
		err = usagef("the watch would end at %s, before it starts", formatTime(end))
	}
	return start, end, err
}

// nextTime reads a timestamp, or a time of day as its first occurrence from after on. The default zone is after's.
func nextTime(flag, text string, after time.Time) (time.Time, error) {
	for _, layout := range []string{"15:04", time.TimeOnly} {
		if clock, err := time.Parse(layout, text); err == nil {
			year, month, day := after.Date()
			on := func(day int) time.Time {
				return time.Date(year, month, day, clock.Hour(), clock.Minute(), clock.Second(), 0, after.Location())
			}
			if on(day).Before(after) {
				day++
			}
			return on(day), nil
		}
		for _, zone := range []string{"", "Z07:00", "Z07"} {
			if t, err := time.ParseInLocation(time.DateOnly+" "+layout+zone, strings.Replace(text, "T", " ", 1), after.Location()); err == nil {
				return t.In(after.Location()), nil
			}
		}
	}
	return time.Time{}, usagef(`%s takes a time such as 18:00, "2027-03-01 18:00" or 2027-03-01T18:00:00Z, not %q`, flag, text)
}
