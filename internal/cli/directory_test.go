package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/couplet-db/couplet"
)

// newInbox is a site whose stream hr reads the directory in.
func newInbox(t *testing.T, sourceKeys string) *site {
	s := newSite(t)
	s.configure(`  hr:
    source: {directory: in, archive: done, settle: 0s` + sourceKeys + `}
    load: upsert
    key: [id]
    couples:
      - {name: people, target: person, handle: [id]}
`)
	if err := os.Mkdir(filepath.Join(s.dir, "in"), 0o700); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestAFailedScanSaysWhatItLoaded(t *testing.T) {
	s := newInbox(t, "")
	s.couplet(0, "run")
	s.write("in/1.csv", "id,name\n1,Ada\n")
	s.write("in/2.csv", "id,name\nx,Bob\n")
	s.write("in/3.csv", "id,name\n3,Cy\n")
	failed := s.couplet(1, "run")
	failed.complains("2.csv", "committed before the failure: 1 file loaded")
	equal(t, false, strings.Contains(failed.stderr, "nothing was changed"))
	equal(t, "1|Ada", s.people())
	s.couplet(1, "run").complains("2.csv", "nothing was changed")

	s.write("in/2.csv", "id,name\n2,Bob\n")
	s.couplet(0, "run").prints(", 2 files\n", "2 inserted")
	equal(t, "1|Ada 2|Bob 3|Cy", s.people())
}

func TestAScanNamesTheFilesThatItSetAside(t *testing.T) {
	s := newInbox(t, ", failed: bad")
	s.write("in/1.csv", "id,name\nx,Ada\n")
	s.write("in/2.csv", "id,name\n2,Bob\n")
	s.couplet(0, "run").prints(", 1 file\n", "1.csv: not loaded")
}

func TestPauseAndTuneShowInStatus(t *testing.T) {
	s := newInbox(t, "")
	s.couplet(0, "pause", "hr")
	s.couplet(0, "tune", "hr", "--protocol", "stream", "--rate", "5000")
	s.couplet(0, "status").prints("paused until", "protocol stream", "5,000 rows a second")
	s.couplet(0, "tune", "hr", "--rate", "0")
	equal(t, []string{"true stream 0"}, s.couplet(0, "status", "--json").fields("paused", "protocol", "rate"))
	equal(t, []string{"resume done hr"}, s.couplet(0, "resume", "hr", "--json").fields("command", "status", "name"))
	s.couplet(0, "tune", "hr", "--reset")
	equal(t, []string{""}, s.couplet(0, "status", "--json").fields("paused", "protocol", "rate"))

	s.couplet(2, "tune", "hr").complains("protocol rate reset")
	s.couplet(2, "tune", "hr", "--protocol", "fast").complains("auto, stream or bulk")
	s.couplet(2, "pause", "hrr").complains(`did you mean "hr"?`)
}

func TestAWatchEndsWhenItsTimeIsUp(t *testing.T) {
	s := newInbox(t, "")
	s.couplet(0, "watch", "hr", "--for", "50ms")
	s.couplet(2, "watch", "hr", "--for", "1s", "--until", "18:00")
	s.couplet(2, "watch", "hr", "--every", "0s")
	s.configure(hrStream)
	s.couplet(2, "watch", "hr").complains("not a directory")
}

func TestWindows(t *testing.T) {
	now := time.Date(2027, 3, 1, 12, 0, 0, 0, time.FixedZone("", 3600))
	for w, want := range map[window]string{
		{until: "18:00"}:                                     "01 12:00 to 01 18:00",
		{until: "9:30"}:                                      "01 12:00 to 02 09:30",
		{from: "22:00", until: "06:00"}:                      "01 22:00 to 02 06:00",
		{from: "11:00", until: "13:00:00"}:                   "02 11:00 to 02 13:00",
		{from: "2027-03-05 08:00", length: "90m"}:            "05 08:00 to 05 09:30",
		{from: "2027-03-05T08:00:00Z", until: "10:00"}:       "05 09:00 to 05 10:00",
		{until: "2027-02-28 18:00"}:                          "before it starts",
		{from: "2027-03-05 08:00", until: "2027-03-04 8:00"}: "before it starts",
		{until: "6pm"}:                                       "--until takes a time such as 18:00",
		{length: "10"}:                                       "--for takes a length of time",
	} {
		start, end, err := w.resolve(now)
		got := start.Format("02 15:04") + " to " + end.Format("02 15:04")
		if err != nil {
			got = err.Error()
		}
		contains(t, got, want)
	}
}

func TestAnEventIsOneLine(t *testing.T) {
	report := &couplet.Report{
		Status: couplet.Done, Refresh: &couplet.RefreshReport{Rows: 1200},
		Couples: []couplet.CoupleReport{{Name: "idle"}, {Name: "people", Inserted: 2, Overridden: 1}},
	}
	equal(t, "loaded 3 files, a to c in 0ms: 1,200 rows read; people 2 inserted, 1 not applied because of a local edit",
		eventText(couplet.Event{Kind: couplet.EventLoaded, Files: []string{"a", "b", "c"}, Report: report}))
	equal(t, "stopped a: bad; mend it", eventText(couplet.Event{Kind: couplet.EventStopped, Files: []string{"a"}, Message: "bad\nmend it\n"}))
}
