package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/couplet-db/couplet/internal/config/schedule"
	"github.com/couplet-db/couplet/internal/names"
)

// Timing says when the service runs a stream.
type Timing struct {
	// Schedule is nil for none.
	Schedule *schedule.Schedule `json:"schedule,omitempty"`
	// After names the streams that must succeed before this one runs.
	After []string `json:"after,omitempty"`
	// StaleAfter is 0 if the stream is never reported as stale.
	StaleAfter time.Duration `json:"-"`
}

var timingKeys = []key[Stream]{
	optional("schedule", `When serve runs the stream: cron syntax such as "0 2 * * *", an interval such as "@every 5m", or {at: CRON, timezone: ZONE}.`,
		pointer(scheduleForms), func(s *Stream) **schedule.Schedule { return &s.Schedule }),
	optional("after", "Streams that must have succeeded first. With no schedule, serve runs this one whenever one of them has.",
		listOf(nonEmpty("a stream's name")).then(distinct(func(name string) string { return name })), func(s *Stream) *[]string { return &s.After }),
	optional("stale_after", "How long the stream may go without a success before it is reported.",
		duration, func(s *Stream) *time.Duration { return &s.StaleAfter }),
}

var zone = scalar("a time zone, such as Europe/Oslo", func(s string) (*time.Location, bool, string) {
	location, err := time.LoadLocation(s)
	return location, err == nil && s != "" && s != "Local", ""
})

var cronOrInterval = scalar(`a schedule, such as "0 2 * * *" or "@every 5m"`, func(s string) (schedule.Schedule, bool, string) {
	if every, ok := parseDuration(strings.TrimSpace(strings.TrimPrefix(s, "@every"))); ok {
		return schedule.Schedule{Text: s, Every: every}, every >= time.Second, ": the shortest interval is 1s"
	}
	parsed, err := schedule.Parse(s)
	if err != nil {
		return schedule.Schedule{}, false, ": " + err.Error()
	}
	return *parsed, true, ""
})

type zonedSchedule struct {
	at   schedule.Schedule
	zone *time.Location
}

var zonedKeys = object("a schedule",
	required("at", "Cron syntax.", cronOrInterval, func(z *zonedSchedule) *schedule.Schedule { return &z.at }),
	optional("timezone", "The schedule's time zone. Default: the timezone under serve.", zone, func(z *zonedSchedule) **time.Location { return &z.zone }),
)

var scheduleForms = forms[schedule.Schedule]{
	want:   `cron syntax, an interval, or {at: CRON, timezone: ZONE}`,
	scalar: cronOrInterval,
	mapping: reader[schedule.Schedule]{schema: zonedKeys.schema, read: func(d *decoder, n node, into *schedule.Schedule) {
		var z zonedSchedule
		zonedKeys.read(d, n, &z)
		*into, into.Zone = z.at, z.zone
	}},
}.reader()

func applyDefaultZone(_ *decoder, _ node, f *File) {
	for _, s := range f.Streams {
		if s.Schedule != nil {
			s.Schedule.Zone = cmp.Or(s.Schedule.Zone, f.Serve.Zone)
		}
	}
}

// orderStreams sorts the streams by after, and otherwise keeps the order of the file.
func orderStreams(d *decoder, _ node, f *File) {
	const open, placed = 1, 2
	streams, marks := map[string]*Stream{}, map[string]int{}
	for _, s := range f.Streams {
		streams[s.Name] = s
	}
	var place func(s *Stream)
	place = func(s *Stream) {
		if marks[s.Name] != 0 {
			return
		}
		marks[s.Name] = open
		for _, name := range s.After {
			switch other := streams[name]; {
			case other == nil && name != "" && !hasVariable(name):
				d.problems.Addf(s.Line, "after: there is no stream %q%s", name, names.DidYouMean(name, slices.Sorted(maps.Keys(streams))))
			case marks[name] == open:
				d.problems.Addf(s.Line, "after: %s would wait for %s, which waits for it; remove one of those", s.Name, name)
			case other != nil:
				place(other)
			}
		}
		marks[s.Name], f.Order = placed, append(f.Order, s.Name)
	}
	for _, s := range f.Streams {
		place(s)
	}
}
