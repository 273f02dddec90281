package service_test

import (
	"encoding/json"
	"html"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

func TestAReleaseLeavesWhatChangedAfterItWasShown(t *testing.T) {
	const token, form = "a-token-of-some-length", "application/x-www-form-urlencoded"
	s := newSite(t, "token: {ann: "+token+"}", onRequest)
	s.must(s.run())
	s.Exec(`UPDATE person SET city = 'Lima' WHERE id < 3`)
	s.start(token)
	_, header := s.ask(303, "POST /signin", "token="+token, "Content-Type", form)
	cookie, _, _ := strings.Cut(header.Get("Set-Cookie"), ";")

	page, _ := s.ask(200, "GET /overrides", "", "Cookie", cookie)
	checked := url.Values{}
	for _, match := range regexp.MustCompile(`name="pick" value="([^"]*)"`).FindAllStringSubmatch(page, -1) {
		checked.Add("pick", html.UnescapeString(match[1]))
	}
	listed, err := json.Marshal(decode[couplet.Review](s, s.api(200, "GET /api/overrides")).Differences)
	s.must(err)
	s.Exec(`UPDATE person SET city = 'Newer' WHERE id = 2`)

	_, header = s.ask(303, "POST /overrides/release", checked.Encode(), "Cookie", cookie, "Content-Type", form)
	for _, path := range []string{header.Get("Location"), "/runs/2"} {
		page, _ = s.ask(200, "GET "+path, "", "Cookie", cookie)
		s.mentions(page, "1 released, 1 left", "it has changed since it was listed")
	}
	s.mentions(s.api(200, "POST /api/overrides/release", string(listed)), `"left":2}`, "the cell has no override now", "it has changed since it was listed")
	s.equal(s.Rows("SELECT city FROM person WHERE id < 3 ORDER BY id"), []string{"Oslo", "Newer"})
}
