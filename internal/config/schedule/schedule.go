// Package schedule parses schedules and says when they are next due.
package schedule

import (
	"errors"
	"strings"
	"time"

	"github.com/netresearch/go-cron"
)

// Schedule is an interval, or times of day in a zone.
type Schedule struct {
	// Text is the schedule as it was written.
	Text string
	// Zone is nil for UTC.
	Zone *time.Location
	// Every is 0 for times of day.
	Every time.Duration

	times cron.SpecSchedule
}

// parser needs RobfigCompat for schedules to keep their meaning: by default the library runs "0 2 1 * 1" only on a Monday
// that is the 1st, where cron runs it on both.
var parser = cron.MustNewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.RobfigCompat)

// Parse reads five fields of cron syntax, or a word such as @daily.
func Parse(text string) (*Schedule, error) {
	if strings.Contains(text, "TZ=") {
		return nil, errors.New("give the zone as in {at: 0 2 * * *, timezone: Europe/Oslo}")
	}
	parsed, err := parser.Parse(strings.TrimSpace(text))
	times, ok := parsed.(*cron.SpecSchedule)
	if err != nil || !ok {
		return nil, errors.New("cron syntax has five fields: minute, hour, day, month, and weekday from 0 to 7, which are both Sunday")
	}
	// As in crontab(5), a day must match both fields if either starts with a star, even one with a step.
	if fields := strings.Fields(text); len(fields) == 5 && (fields[2][0] == '*' || fields[4][0] == '*') {
		times.DowOrDom = false
	}
	s := &Schedule{Text: text, times: *times}
	if s.Next(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return nil, errors.New("there is no such day")
	}
	return s, nil
}

// String identifies the schedule, with its zone.
func (s *Schedule) String() string {
	if s.Every > 0 {
		return s.Text
	}
	return s.Text + " " + s.Zone.String()
}

// MarshalText is [Schedule.String].
func (s *Schedule) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

const everyHour = 1<<24 - 1

// Next is the first time after a given one. A time of day that the clocks skip comes an hour late, and one that they repeat comes once.
func (s *Schedule) Next(after time.Time) time.Time {
	if s.Every > 0 {
		return after.Add(s.Every)
	}
	times, zone := s.times, time.UTC
	if s.Zone != nil {
		zone = s.Zone
	}
	if times.Location = zone; times.Hour&everyHour == everyHour {
		return times.Next(after)
	}
	// Search wall-clock times in UTC, which has no clock changes: in the zone, the library would miss a skipped time and return a repeated one twice.
	times.Location = time.UTC
	for wall := times.Next(clockIn(after.In(zone), time.UTC)); !wall.IsZero(); wall = times.Next(wall) {
		at := clockIn(wall, zone)
		if at = at.Add(max(0, wall.Sub(clockIn(at, time.UTC)))); at.After(after) {
			return at
		}
	}
	return time.Time{}
}

// clockIn returns the instant at which a clock in zone shows t's wall-clock time.
func clockIn(t time.Time, zone *time.Location) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone)
}
