package database

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/couplet-db/couplet/source"
)

// westernmost is the offset of the zone whose clocks read the earliest.
const westernmost = -12 * time.Hour

type incremental struct {
	dataSet
	next *position
}

func (d *incremental) ClockOffset(ctx context.Context) (time.Duration, error) {
	if d.opts.TimeOffset != nil {
		return *d.opts.TimeOffset, nil
	}
	moment, err := d.Observe(ctx)
	return time.Until(moment.Now), err
}

func (d *incremental) Extract(ctx context.Context, request source.Request) ([]source.RecordSet, error) {
	return d.ExtractChanges(ctx, request, source.Since{})
}

// ExtractChanges has no use for since.Time: the cursor holds times that allow for open transactions.
func (d *incremental) ExtractChanges(ctx context.Context, request source.Request, since source.Since) ([]source.RecordSet, error) {
	marker, err := d.marker(ctx)
	if err != nil {
		return nil, err
	}
	subject := fingerprint(d.opts, marker.Kind)
	previous := parsePosition(since.Cursor, subject)
	moment, err := d.Observe(ctx)
	if err != nil {
		return nil, err
	}
	if d.opts.TimeOffset != nil {
		moment.shift(time.Now().Add(*d.opts.TimeOffset).Sub(moment.Now))
	}
	mark, err := d.mark(ctx, marker, moment)
	if err != nil {
		return nil, err
	}
	next := previous.advance(moment, mark, marker.Kind, d.opts.Overlap)
	d.next = &next
	return d.Read(ctx, request, d.changes(marker, previous))
}

func (d *incremental) Cursor() (string, error) {
	if d.next == nil {
		return "", errors.New("there is no cursor before an extraction")
	}
	text, err := json.Marshal(d.next)
	return string(text), err
}

func (d *incremental) marker(ctx context.Context) (Marker, error) {
	layout, err := d.Discover(ctx)
	if err != nil {
		return Marker{}, err
	}
	names := make([]string, len(layout.Columns))
	for i, column := range layout.Columns {
		names[i] = column.Name
	}
	if d.opts.Cursor != "" && !slices.Contains(names, d.opts.Cursor) {
		return Marker{}, fmt.Errorf("cursor %q is not a column of %s: choose one of %s", d.opts.Cursor, layout.Name, strings.Join(names, ", "))
	}
	return d.Marker(ctx)
}

func (d *incremental) changes(marker Marker, previous position) Selection {
	selection := d.everything()
	if d.opts.Cursor != "" {
		selection.Seen = previous.Snapshot
	}
	switch {
	case previous.Floor == "":
	case d.opts.Cursor == "":
		selection = Selection{From: Subquery(d.opts.UpdatesQuery), Args: []string{previous.Floor}}
	default:
		selection.Where = fmt.Sprintf("(%[1]s >= %[2]s OR %[1]s IS NULL)", marker.Column, marker.Parameter)
		selection.Args = []string{previous.Floor}
	}
	return selection
}

// mark is the least cursor value that a transaction which begins after the moment can write, or ""
// if that is not known. A time allows for the overlap and for dated open transactions too.
func (d *incremental) mark(ctx context.Context, marker Marker, moment Moment) (string, error) {
	highest := fmt.Sprintf("SELECT max(%s) FROM %s", marker.Column, d.everything().From)
	if marker.Kind == Number {
		return d.Value(ctx, highest)
	}
	began := moment.Now
	if !moment.Oldest.IsZero() && moment.Oldest.Before(began) {
		began = moment.Oldest
	}
	reading := d.earliestReading(marker.Kind, began)
	if d.opts.Cursor != "" {
		// The writers' clocks may be behind the server's, so go no further than they have shown.
		// Values in the future show nothing.
		present := d.earliestReading(marker.Kind, moment.Now).Add(time.Second).Format(TimeLayout)
		text, err := d.Value(ctx, fmt.Sprintf("%s WHERE %s <= %s", highest, marker.Column, marker.Parameter), present)
		if err != nil {
			return "", err
		}
		shown := parseTime(text)
		if shown.Year() <= 1 {
			return "", nil
		}
		if shown.Before(reading) {
			reading = shown
		}
	}
	return reading.Add(-d.opts.Overlap).Format(TimeLayout), nil
}

// earliestReading is the least that a cursor's clock reads from t on, as if in UTC.
func (d *incremental) earliestReading(kind Kind, t time.Time) time.Time {
	t = t.UTC()
	if kind == Instant {
		return t
	}
	zone, err := time.LoadLocation(d.opts.Timezone)
	if d.opts.Timezone == "" || err != nil {
		return t.Add(westernmost)
	}
	// Clocks may be about to go back, or have just gone forward with a late commit from before.
	_, least := t.Add(-d.opts.Overlap).In(zone).Zone()
	_, soon := t.Add(3 * time.Hour).In(zone).Zone()
	return t.Add(time.Duration(min(least, soon)) * time.Second)
}

// parseTime gives the zero time for what marks no point in time: NULL, -infinity, a zero date.
func parseTime(text string) time.Time {
	if len(text) == len(time.DateOnly) {
		text += " 00:00:00"
	}
	t, _ := time.Parse(TimeLayout, text[:min(len(text), len(TimeLayout))])
	return t
}

func (m *Moment) shift(by time.Duration) {
	m.Now = m.Now.Add(by)
	if !m.Oldest.IsZero() {
		m.Oldest = m.Oldest.Add(by)
	}
}
