package database

import (
	"strconv"
	"testing"
	"time"
)

func TestWallClockAroundDaylightSaving(t *testing.T) {
	d := incremental{opts: Options{Timezone: "America/New_York", Overlap: DefaultOverlap}}
	zone, _ := time.LoadLocation(d.opts.Timezone)
	for _, day := range []string{"2024-03-10", "2024-11-03"} {
		for run := parseTime(day); run.Before(parseTime(day).Add(12 * time.Hour)); run = run.Add(time.Minute) {
			floor := d.earliestReading(Wall, run).Add(-DefaultOverlap)
			for after := -DefaultOverlap; after < 5*time.Hour; after += 5 * time.Minute {
				written := parseTime(run.Add(after).In(zone).Format(TimeLayout))
				if written.Before(floor) || after == 0 && written.Sub(floor) > time.Hour+DefaultOverlap {
					t.Fatalf("a run at %v reads from %v, and a row is written at %v", run, floor, written)
				}
			}
		}
	}
}

func TestNumberTrailsByTheOverlap(t *testing.T) {
	var p position
	for second := range 3000 {
		p = p.advance(Moment{Now: time.Unix(int64(second), 0)}, strconv.Itoa(second), Number, DefaultOverlap)
		floor, err := strconv.Atoi(p.Floor)
		if (err != nil) != (second < 300) || err == nil && (second-floor < 300 || second-floor > 600) || len(p.Pending) > maxCheckpoints {
			t.Fatalf("after %d seconds: %+v", second, p)
		}
	}
}

func TestCheckpointWaitsForNumberedTransactions(t *testing.T) {
	p := position{}.advance(Moment{Undated: true, Ended: 7, Begun: 9}, "first", Instant, DefaultOverlap)
	for _, c := range []struct {
		ended uint64
		floor string
	}{{8, ""}, {9, "first"}} {
		if p = p.advance(Moment{Undated: true, Ended: c.ended, Begun: 12}, "later", Instant, DefaultOverlap); p.Floor != c.floor {
			t.Fatalf("with transactions below %d ended: %+v", c.ended, p)
		}
	}
}

func TestCursorOfOtherSettingsIsDropped(t *testing.T) {
	if p := parsePosition(`{"subject":"old","floor":"5"}`, "new"); p.Floor != "" {
		t.Fatalf("got %+v", p)
	}
}
