//go:build unix

package command_test

import (
	"strings"
	"testing"
	"time"

	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/command"
)

// cursorAfter returns the cursor once the values, divided by bars, have been printed.
func cursorAfter(t *testing.T, previous, values string) (string, error) {
	t.Helper()
	since := &source.Since{Cursor: previous}
	set := script(t, `[ -z "$1" ] || { echo 'id,Changed At'; printf '1,%s\n' "$@"; }`,
		command.Options{Incremental: true, Cursor: "changed_at", Since: since}, strings.Split(values, "|")...)
	if _, err := drain(t.Context(), set, since); err != nil {
		return "", err
	}
	return set.(source.Incremental).Cursor()
}

func TestCursorIsTheHighestValue(t *testing.T) {
	for _, c := range [][3]string{
		{"", "9|10||-11", "10"},
		{"", "9007199254740992|9007199254740993|1.5e3", "9007199254740993"},
		{"", "99|10a|100", "99"},
		{"20", "9|10", "20"},
		{"20", "", "20"},
		{"2024-01-01T10:00:00Z", "", "2024-01-01T10:00:00Z"},
		{"", "2024-01-01T12:00:00+05:30|2024-01-01T10:00:00.000001Z|2024-01-01 10:00:00 UTC", "2024-01-01T10:00:00.000001Z"},
		{"", "2024-01-02|n/a|0000-00-00 00:00:00|infinity|2024-01-01 23:59", "2024-01-02"},
		{"", "2024-01-01T10:00:00-0800|2999-01-01T00:00:00Z|9999-12-31", "2024-01-01T10:00:00-0800"},
		{"2024-01-01T10:00:00Z", time.Now().Add(time.Hour).Format(time.RFC3339), "2024-01-01T10:00:00Z"},
		{"", "2999-01-01", ""},
	} {
		if got, err := cursorAfter(t, c[0], c[1]); err != nil || got != c[2] {
			t.Errorf("after %q and %q: got %q, %v; want %q", c[0], c[1], got, err, c[2])
		}
	}
}

func TestARecentTimeWithoutAZoneCouldBeInTheFuture(t *testing.T) {
	before := time.Now().UTC()
	got, err := cursorAfter(t, "", before.Format(time.DateTime))
	check(t, err)
	earliest, latest := before.Add(-12*time.Hour).Format(time.DateTime), time.Now().UTC().Add(-12*time.Hour).Format(time.DateTime)
	if got < earliest || got > latest {
		t.Errorf("got %q, want %q", got, earliest)
	}
}

func TestCursorRefuses(t *testing.T) {
	for _, date := range []string{"31/01/2024", "1.2.2024 10:00", "31-JAN-2024", "Jan 31 2024"} {
		_, err := cursorAfter(t, "", date)
		wantError(t, err, "print it as 2024-01-31T09:00:00Z")
	}
	_, err := drain(t.Context(), script(t, `echo a,b; echo 1,2`, command.Options{Incremental: true, Cursor: "c"}), nil)
	wantError(t, err, "sh prints no column \"c\"; set `cursor` to one of [\"a\" \"b\"]")

	set := script(t, `echo n; seq 100000; exit 1`, command.Options{Incremental: true, Cursor: "n"})
	_, err = drain(t.Context(), set, nil)
	wantError(t, err, "printed no reason")
	_, err = set.(source.Incremental).Cursor()
	wantError(t, err, "has been read")
}
