package schedule

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestTimesOfDayComeOnceWhenTheClocksChange(t *testing.T) {
	for _, c := range []struct {
		cron, zone, from string
		want             []string
	}{
		{"30 2 * * *", "Europe/Oslo", "2027-03-27 12:00", []string{"03-28 03:30 CEST", "03-29 02:30 CEST"}},
		{"30 2 * * *", "America/New_York", "2027-03-13 12:00", []string{"03-14 03:30 EDT", "03-15 02:30 EDT"}},
		{"30 1 * * *", "America/New_York", "2027-11-06 12:00", []string{"11-07 01:30 EDT", "11-08 01:30 EST"}},
		{"30 2 * * *", "Europe/Oslo", "2027-10-30 12:00", []string{"10-31 02:30 CET", "11-01 02:30 CET"}},
		{"30 * * * *", "Europe/Oslo", "2027-10-31 01:45", []string{"10-31 02:30 CEST", "10-31 02:30 CET", "10-31 03:30 CET"}},
		{"0 6 * * 7", "Asia/Kolkata", "2027-01-04 00:00", []string{"01-10 06:00 IST", "01-17 06:00 IST"}},
		{"0 6 * * 6,7", "UTC", "2027-01-04 00:00", []string{"01-09 06:00 UTC", "01-10 06:00 UTC", "01-16 06:00 UTC"}},
		{"0 6 * * 1-7", "UTC", "2027-01-09 12:00", []string{"01-10 06:00 UTC", "01-11 06:00 UTC"}},
		{"0 6 13 * 1", "UTC", "2027-01-05 00:00", []string{"01-11 06:00 UTC", "01-13 06:00 UTC", "01-18 06:00 UTC"}},
		{"0 2 */2 * 1", "UTC", "2027-01-04 00:00", []string{"01-11 02:00 UTC", "01-25 02:00 UTC"}},
		{"0 2 4 * */2", "UTC", "2027-01-01 00:00", []string{"02-04 02:00 UTC", "03-04 02:00 UTC"}},
		{"0 6 * * 5/2", "UTC", "2027-01-04 00:00", []string{"01-08 06:00 UTC", "01-15 06:00 UTC"}},
		{"*/60 6 * * *", "UTC", "2027-01-04 00:00", []string{"01-04 06:00 UTC", "01-05 06:00 UTC"}},
		{"@monthly", "UTC", "2027-01-04 00:00", []string{"02-01 00:00 UTC"}},
	} {
		s, err := Parse(c.cron)
		if err != nil {
			t.Fatal(err)
		}
		if s.Zone, err = time.LoadLocation(c.zone); err != nil {
			t.Fatal(err)
		}
		at, _ := time.ParseInLocation("2006-01-02 15:04", c.from, s.Zone)
		var got []string
		for range c.want {
			at = s.Next(at)
			got = append(got, at.In(s.Zone).Format("01-02 15:04 MST"))
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s in %s:\n%s", c.cron, c.zone, diff)
		}
	}
}

func TestInvalidSchedulesAreRefused(t *testing.T) {
	for _, text := range []string{"", "nightly", "* * * *", "0 0 0 * * *", "0 25 * * *", "0 0 30 2 *", "@triggered", "@every_aligned 5m", "TZ=UTC", "CRON_TZ=UTC 0 2 * * *"} {
		if _, err := Parse(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}
