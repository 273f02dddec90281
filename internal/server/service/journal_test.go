package service_test

import (
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

func TestTheJournalAndUndoInTheAPI(t *testing.T) {
	const token = "a-token-of-some-length"
	s := newSite(t, "token: {ann: "+token+"}", onRequest)
	s.must(s.run())
	s.deliver(3, "Rome")
	s.must(s.run())
	s.start(token)
	// pages follows next, and spells each entry.
	pages := func(path string, spell func(couplet.JournalEntry) string) (all []string) {
		for after := ""; len(all) == 0 || after != ""; {
			page := decode[struct {
				Changes []couplet.JournalEntry
				Next    string
			}](s, s.api(200, "GET "+path+"&limit=2&after="+after))
			var entries []string
			for _, e := range page.Changes {
				entries = append(entries, spell(e))
			}
			all, after = append(all, strings.Join(entries, ", ")), page.Next
		}
		return all
	}
	s.equal(pages("/api/runs/2/changes?couple=people", func(e couplet.JournalEntry) string { return e.Handle[0] }), []string{"1, 2", "3"})
	s.api(400, "GET /api/runs/2/changes?after=x")
	s.api(400, "GET /api/runs/2/changes?limit=0")

	s.api(400, "POST /api/runs/2/undo?dryrun=true")
	s.api(400, "POST /api/runs/2/undo", `{"dry_run": true}`)
	s.mentions(s.api(200, "POST /api/runs/2/undo?dry_run=true"), `"before":"Rome","after":"Oslo"`)
	s.equal(s.Rows("SELECT DISTINCT city FROM person"), []string{"Rome"})
	s.mentions(s.api(200, "POST /api/runs/2/undo"), `"requested_by":"ann"`)
	s.equal(s.Rows("SELECT DISTINCT city FROM person"), []string{"Oslo"})

	s.equal(pages("/api/history?in=hr.people&handle=2&column=city", func(e couplet.JournalEntry) string {
		return strings.TrimSpace(e.Command + " " + *e.Cells[0].After + " " + e.RequestedBy)
	}), []string{"run Oslo, run Rome", "undo Oslo ann"})
	s.api(400, "GET /api/history?in=hr.people")

	_, header := s.ask(303, "POST /signin", "token="+token, "Content-Type", "application/x-www-form-urlencoded")
	cookie, _, _ := strings.Cut(header.Get("Set-Cookie"), ";")
	page, _ := s.ask(200, "GET /runs/2", "", "Cookie", cookie)
	s.mentions(page, "Cells changed in people: <bdi>city</bdi> 3.", `<bdi class="value">Rome</bdi>`)
}
