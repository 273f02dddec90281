package service_test

import (
	"encoding/json"
	"testing"

	"github.com/couplet-db/couplet"
)

func TestConflictsAreAnnouncedCountedListedAndKept(t *testing.T) {
	const token = "a-token-of-some-length"
	s := newSite(t, "", onRequest)
	url, next := s.receiver()
	s.configure("token: {ann: "+token+"}, webhook: '"+url+"'", onRequest)
	s.deliver(3, "Oslo")
	s.must(s.run())
	s.start(token)
	s.Await("EXISTS (SELECT FROM couplet.alerts)")
	s.Exec(`UPDATE person SET city = 'Lima' WHERE id < 3; UPDATE person SET name = 'Mine' WHERE id = 3`)
	s.deliver(3, "Rome")
	s.must(s.run())

	n := next()
	s.equal([]any{n.Event, n.Text, n.Run.Total().Conflicts}, []any{"conflict", "hr has new conflicts to review", int64(2)})
	s.mentions(s.api(200, "GET /metrics"), `couplet_conflicts{couple="people",stream="hr"} 2`, `couplet_new_conflicts_total{couple="people",stream="hr"} 0`)
	s.mentions(s.api(200, "GET /api/streams"), `"conflicts":2,"behind"`)
	s.mentions(s.api(200, "GET /api/overrides.csv?conflicts=true"), "null,earlier,changed_at,run_id", "1,city,Lima,Rome,,,Oslo,20")
	s.api(400, "GET /api/overrides?conflicts=some")

	review := decode[couplet.Review](s, s.api(200, "GET /api/overrides?conflicts=true"))
	s.equal([]any{review.Total, *review.Differences[0].Conflict.Earlier}, []any{int64(2), "Oslo"})
	listed, err := json.Marshal(review.Differences)
	s.must(err)
	s.Exec(`UPDATE person SET city = 'Newer' WHERE id = 2`)
	s.mentions(s.api(200, "POST /api/overrides/keep?note=moved+house", string(listed)), `"keep":{"done":1,"left":1,`, `"left":1}`)
	s.equal(s.Rows("SELECT requested_by, note FROM couplet.journal_merges WHERE command = 'keep'"), []string{"ann|moved house"})
	s.equal(decode[couplet.Review](s, s.api(200, "GET /api/overrides?conflicts=true")).Total, int64(0))
}
