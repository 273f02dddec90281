package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/couplet-db/couplet"
)

// hostile would retitle a terminal, start a line, and reverse what follows.
const hostile = "a\x1b]0;x\a\r\n\u009b\u202e\u2066\U000e0041\x7fz"

func equal(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// printed returns what draw puts on a screen, which is a terminal if it has a width.
func printed(width int, colour bool, draw func(*screen)) string {
	var out bytes.Buffer
	s := newScreen(&out)
	s.width, s.colour = width, colour
	draw(s)
	_ = s.Flush()
	return out.String()
}

func TestSummary(t *testing.T) {
	started := time.Now()
	report := &couplet.Report{
		Stream: "hr", Version: "2027-1", Started: started, Finished: started.Add(1234 * time.Millisecond),
		Refresh: &couplet.RefreshReport{Source: "people.csv", Rows: 1000000, Added: 10000, Removed: 999},
		Couples: []couplet.CoupleReport{
			{Name: "departments", Target: "department"},
			{
				Name: "people", Target: "person", Inserted: 9001, Updated: 2, Deleted: 3, Held: 4, Overridden: 5, Adopted: 6, Excluded: 7, Waiting: 8,
				Reasons: []couplet.Reason{{State: "held", Reason: "it has an override", Rows: 4}, {State: "waiting", Reason: "no parent", Rows: 8}},
			},
		},
		Notices: []string{"a new column"},
	}
	equal(t, `hr: done in 1.2s, version 2027-1
  people.csv: 1,000,000 rows read, 10,000 added, 999 removed
  departments → department: 0 inserted, 0 updated, 0 deleted, 0 held, 0 not applied because of an override
  people → person: 9,001 inserted, 2 updated, 3 deleted, 4 held, 5 not applied because of an override
    6 adopted: already in the target
    7 not applied because the row was deleted locally
    4 held: it has an override
    8 waiting: no parent
  note: a new column
`, printed(0, false, func(s *screen) { s.summary(report, false) }))
}

func TestDiffShowsASampleOfEachAction(t *testing.T) {
	var d diff
	add := func(action string, handle couplet.Handle, reason string, cells ...couplet.CellChange) {
		_ = d.add(couplet.Change{Stream: "hr", Couple: "people", Action: action, Handle: handle, Reason: reason, Cells: cells})
	}
	for i := range 1205 {
		add("delete", couplet.Handle{strconv.Itoa(i)}, "")
	}
	add("override", couplet.Handle{"x"}, "", couplet.CellChange{Column: "name", Before: new("mine "), After: new("NULL")})
	add("update", couplet.Handle{"1, 2", "3"}, "", couplet.CellChange{Column: "email", After: new("")})
	add("insert", couplet.Handle{"7"}, "", couplet.CellChange{Column: "name", After: new("Ada")})
	add("hold", couplet.Handle{"8"}, "it has local data")
	equal(t, `hr.people
  + insert 7
      name: Ada
  ~ update ("1, 2", 3)
      email: NULL → ""
  - delete 0
  - delete 1
  - delete 2
  - delete 3
  - delete 4
  … and 1,200 more to delete
  ! hold 8: it has local data
  = override x
      name: stays "mine ", upstream has "NULL"

`, printed(0, false, d.print))
	if got := printed(80, true, d.print); !strings.Contains(got, "email: \x1b[31mNULL\x1b[0m → \x1b[32m\"\"\x1b[0m") {
		t.Errorf("no colours in %q", got)
	}
}

func TestOnlyATerminalCutsValuesAndItKeepsTheDifference(t *testing.T) {
	same := strings.Repeat("abcdefghij", 9)
	first, second := same+"X"+same, same+"Y"
	a, b := shortenPair(&first, &second, (&screen{width: 90}).valueWidth(10))
	equal(t, []string{"…abcdefghijXabcdefghijabcdefghijabcdefg…", "…abcdefghijY"}, []string{a, b})
	a, b = shortenPair(&first, &second, (&screen{}).valueWidth(10))
	equal(t, []string{first, second}, []string{a, b})
}

func TestDifferences(t *testing.T) {
	equal(t, `COUPLE     KIND       HANDLE  COLUMN  LOCAL     UPSTREAM  REASON
hr.people  override   1       name    山田太郎  NULL
hr.people  exclusion  22
  upstream: {"id": 2}
hr.people  held       3                                   it has local data
  local: {"id": 3}
1 override, 1 exclusion, 1 held row
`, printed(0, false, func(s *screen) {
		list := newDifferences(s)
		for _, d := range []couplet.Difference{
			{Kind: "override", Handle: couplet.Handle{"1"}, Column: "name", Local: new("山田太郎")},
			{Kind: "exclusion", Handle: couplet.Handle{"22"}, Upstream: new(`{"id": 2}`)},
			{Kind: "held", Handle: couplet.Handle{"3"}, Local: new(`{"id": 3}`), Reason: "it has local data"},
		} {
			d.Stream, d.Couple = "hr", "people"
			_ = list.add(d)
		}
		_ = list.finish()
	}))
}

func TestTableStreamsAndStopsWhenItCannotWrite(t *testing.T) {
	var out bytes.Buffer
	rows := newTable(newScreen(&out), ">N")
	for i := range 3 * tableBlock {
		_ = rows.add(strconv.Itoa(i))
	}
	equal(t, 3*tableBlock, strings.Count(out.String(), "\n"))

	reader, writer := io.Pipe()
	_ = reader.Close()
	rows = newTable(newScreen(writer), "N")
	var err error
	for i := 0; i < tableBlock && err == nil; i++ {
		err = rows.add("1")
	}
	if !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestNoUsersTextReachesTheTerminalRaw(t *testing.T) {
	text := hostile + "\xff"
	report := couplet.Report{
		Stream: text, Status: couplet.Failed, Version: text, Error: text, Guards: []string{text}, Notices: []string{text},
		Refresh: &couplet.RefreshReport{Source: text},
		Couples: []couplet.CoupleReport{{Name: text, Target: text, Reasons: []couplet.Reason{{State: "held", Reason: text, Rows: 1}}}},
	}
	for _, width := range []int{0, 80} {
		got := printed(width, false, func(s *screen) {
			s.summary(&report, true)
			s.status(couplet.StreamStatus{Stream: text, Last: &report, LastSuccess: &report, Couples: []couplet.CoupleStatus{{Name: text, Target: text}}})
			s.findings(text, []couplet.Finding{{Severity: "error", Stream: text, Message: text}})
			_ = s.history([]couplet.Report{report})
			_ = s.object(report)
			var d diff
			for _, action := range actions {
				_ = d.add(couplet.Change{Stream: text, Couple: text, Action: action.name, Handle: couplet.Handle{text}, Reason: text,
					Cells: []couplet.CellChange{{Column: text, Before: &text, After: &text}}})
			}
			d.print(s)
			list := newDifferences(s)
			for _, kind := range []string{"override", "held"} {
				_ = list.add(couplet.Difference{Stream: text, Kind: kind, Handle: couplet.Handle{text, text}, Column: text, Local: &text, Reason: text})
			}
			_ = list.finish()
			a := &app{out: s, err: s}
			a.command = a.run()
			a.fail(text, nil, errors.New(text))
		})
		for _, raw := range []string{"\x1b", "\a", "\r", "\u009b", "\u202e", "\u2066", "\U000e0041", "\x7f", "\xff", "\n\\u009b"} {
			if strings.Contains(got, raw) {
				t.Errorf("%q is in\n%s", raw, got)
			}
		}
	}
	equal(t, "Zoë 山田 می\u200cخواهم", escape("Zoë 山田 می\u200cخواهم"))
}

func TestEscapedJSONKeepsItsValue(t *testing.T) {
	var got string
	if err := json.Unmarshal([]byte(printed(0, false, func(s *screen) { _ = s.object(hostile) })), &got); err != nil {
		t.Fatal(err)
	}
	equal(t, hostile, got)
}

func TestUnknownOutcomeIsNotCalledUnchanged(t *testing.T) {
	got := printed(0, false, func(s *screen) {
		a := &app{out: s, err: s}
		a.command = a.run()
		a.fail("hr", nil, fmt.Errorf("%w: %w", couplet.ErrOutcomeUnknown, context.Canceled))
	})
	if !strings.Contains(got, couplet.ErrOutcomeUnknown.Error()) || strings.Contains(got, "nothing was changed") {
		t.Errorf("got %s", got)
	}
}

func TestProgressIsDrawnAndErased(t *testing.T) {
	reader, writer := io.Pipe()
	s := newScreen(writer)
	s.width = 80
	update, stop := s.showProgress(t.Context(), "hr")
	update(couplet.Progress{Phase: "reading", Bytes: 25, Total: 100, Rows: 1234})
	frame := make([]byte, 1024)
	for !bytes.Contains(frame, []byte("\rhr: reading ██████░░░░░░░░░░░░░░░░░░  25%  1,234 rows")) {
		if _, err := reader.Read(frame); err != nil {
			t.Fatal(err)
		}
	}
	go func() { stop(); _ = writer.Close() }()
	if rest, _ := io.ReadAll(reader); !bytes.HasSuffix(rest, []byte("\r\x1b[K")) {
		t.Errorf("the bar is left on the screen: %q", rest)
	}
}
