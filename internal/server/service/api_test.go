package service_test

import (
	"encoding/csv"
	"encoding/json"
	"net/url"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

func TestEverythingButHealthAndMetricsNeedsAToken(t *testing.T) {
	const token = "a-token-of-some-length"
	s := newSite(t, "token: {ann: "+token+"}, hosts: [sync.example.org]", onRequest)
	s.must(s.run())
	s.start(token)
	for _, line := range []string{
		"GET /streams/hr", "GET /runs/1", "GET /overrides", "GET /overrides.csv", "POST /overrides/release", "POST /runs/1/approve",
		"POST /streams/hr/run", "POST /streams/hr/plan", "POST /streams/hr/pause", "POST /streams/hr/resume", "POST /streams/hr/cancel",
	} {
		s.ask(303, line, "", "Cookie", "couplet_session=00:99999999999:ann")
		for _, shown := range []string{"", "Bearer ", "Bearer " + token + "x", "Basic " + token} {
			s.ask(401, strings.Replace(line, " ", " /api", 1), "", "Authorization", shown)
		}
	}
	for _, path := range []string{"/healthz", "/readyz", "/metrics", "/signin", "/static/console.css"} {
		s.ask(200, "GET "+path, "")
	}

	const form = "application/x-www-form-urlencoded"
	s.ask(401, "POST /signin", "token=wrong", "Content-Type", form)
	_, header := s.ask(303, "POST /signin", "name=bob&next=//elsewhere.example&token="+token, "Content-Type", form)
	s.equal(header.Get("Location"), "/")
	s.mentions(header.Get("Set-Cookie"), "HttpOnly", "SameSite=Lax")
	cookie, _, _ := strings.Cut(header.Get("Set-Cookie"), ";")
	page, header := s.ask(200, "GET /", "", "Cookie", cookie, "Host", "Sync.example.org:8484")
	s.mentions(page, ">ann<")
	s.mentions(header.Get("Content-Security-Policy"), "default-src 'none'")

	s.ask(421, "GET /", "", "Cookie", cookie, "Host", "rebound.example")
	s.ask(421, "GET /metrics", "", "Host", "rebound.example")
	s.ask(403, "POST /streams/hr/pause", "", "Cookie", cookie, "Sec-Fetch-Site", "same-site")
	s.ask(403, "POST /streams/hr/pause", "", "Cookie", cookie, "Origin", "http://elsewhere.example")
	s.ask(405, "GET /streams/hr/pause", "", "Cookie", cookie)
	s.equal(s.Value("SELECT count(*) FROM couplet.controls WHERE paused"), "0")
}

func TestDifferencesAreSearchedPagedAndReleased(t *testing.T) {
	s := newSite(t, "", onRequest)
	s.deliver(30, "Oslo")
	s.must(s.run())
	s.Exec(`UPDATE person SET city = 'Lima' WHERE id <= 12; UPDATE person SET name = '100%_Ann' WHERE id = 2;
		DELETE FROM person WHERE id IN (20, 21); INSERT INTO person VALUES (99)`)
	s.start()
	list := func(query string) couplet.Review {
		return decode[couplet.Review](s, s.api(200, "GET /api/overrides?"+query))
	}

	page := list("in=hr.people&kind=override&column=city&offset=9&limit=2")
	s.equal([]any{page.Total, page.Differences[0].Handle, page.Differences[1].Handle}, []any{int64(12), couplet.Handle{"10"}, couplet.Handle{"11"}})
	s.equal(list("kind=local").Kinds, map[string]int64{"override": 13, "exclusion": 2, "local": 1})
	s.equal(list("q="+url.QueryEscape("%_ANN")).Total, int64(1))
	for _, wrong := range []string{"kind=odd", "in=nobody", "offset=-1", "limit=1001"} {
		s.api(400, "GET /api/overrides?"+wrong)
	}

	picks, err := json.Marshal(append(page.Differences, list("q=ann").Differences[0], list("kind=exclusion").Differences[0]))
	s.must(err)
	s.api(200, "POST /api/overrides/release", string(picks))
	s.equal(s.Rows("SELECT * FROM person WHERE id IN (2, 9, 10, 11, 20, 21) ORDER BY id"),
		[]string{"2|Name 2|Lima", "9|Name 9|Lima", "10|Name 10|Oslo", "11|Name 11|Oslo", "20|Name 20|Oslo"})
	record := decode[couplet.RunDetail](s, s.api(200, "GET /api/runs/2"))
	s.equal([]any{record.Command, record.RequestedBy, len(record.Changes), record.Total().Updated}, []any{"release", "Dana (shared token)", 4, int64(3)})
	s.api(400, "POST /api/overrides/release", `[{"stream": "hr", "couple": "people", "kind": "override", "handle": ["2"]}]`)
	s.api(400, "POST /api/overrides/release", `[]`)
}

func TestTheExportHoldsNoFormula(t *testing.T) {
	s := newSite(t, "", onRequest)
	s.deliver(7, "Oslo")
	s.must(s.run())
	s.Exec(`UPDATE person SET name = (ARRAY['=1+1', ' @SUM(A1)', '-2+3', '-2.5', 'a;=B1', E'a\n+1', NULL])[id]`)
	s.start()
	records, err := csv.NewReader(strings.NewReader(s.api(200, "GET /api/overrides.csv"))).ReadAll()
	s.must(err)
	var local []string
	for _, record := range records {
		local = append(local, record[5]+"|"+record[8])
	}
	s.equal(local, []string{"local|null", "'=1+1|", "' @SUM(A1)|", "'-2+3|", "-2.5|", "a;'=B1|", "a\n'+1|", "|local"})
}

func TestPlanAndUnknownNames(t *testing.T) {
	s := newSite(t, "", onRequest, `"a/b <c>": {source: {file: "${UPLOAD}"}}`)
	s.start()
	s.mentions(s.api(200, "POST /api/streams/hr/plan"), `"inserted":3`, `"after":"Name 3"`)
	s.equal(s.Value("SELECT count(*) FROM person"), "0")
	s.mentions(s.api(400, "POST /api/streams/"+url.PathEscape("a/b <c>")+"/run"), "needs a variable")
	s.api(404, "POST /api/streams/nobody/run")
	s.api(404, "GET /api/runs/7")
	s.must(s.run())
	s.api(409, "POST /api/runs/1/approve")
}
