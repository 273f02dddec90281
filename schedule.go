package couplet

import (
	"time"

	"github.com/couplet-db/couplet/internal/config/schedule"
)

// Schedule says when the service runs a stream: at an interval, or at times of day in a zone.
type Schedule struct {
	// Text is the schedule as it was written.
	Text string
	// Zone is nil for UTC.
	Zone *time.Location
	// Every is 0 for times of day.
	Every time.Duration

	parsed *schedule.Schedule
}

func newSchedule(parsed *schedule.Schedule) *Schedule {
	if parsed == nil {
		return nil
	}
	return &Schedule{Text: parsed.Text, Zone: parsed.Zone, Every: parsed.Every, parsed: parsed}
}

// Next returns the first time after a given one at which the stream is due.
func (s *Schedule) Next(after time.Time) time.Time { return s.parsed.Next(after) }

// String is the text and, for times of day, the zone.
func (s *Schedule) String() string { return s.parsed.String() }

// MarshalText is [Schedule.String].
func (s *Schedule) MarshalText() ([]byte, error) { return []byte(s.String()), nil }
