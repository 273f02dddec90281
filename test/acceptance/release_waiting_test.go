package acceptance_test

import (
	"testing"

	"github.com/couplet-db/couplet"
)

func TestWaitingRowIsListedAndReleasedWithWhatUpstreamSaysNow(t *testing.T) {
	s := setup(t, `CREATE TABLE person (emp int PRIMARY KEY, lo int, hi int, CHECK (lo <= hi))`, hr(""))
	s.sync("hr", "emp,lo,hi", "1,1,9")
	s.Exec(`UPDATE person SET hi = 5`)
	s.sync("hr", "emp,lo,hi", "1,7,8")
	s.differs("waiting 1", "override 1 hi: 5, not 8")
	s.equal("upstream", spelled(s.overrides(couplet.Selection{})[0].Upstream), `{"emp":1,"lo":7,"hi":8}`)

	picks := s.listed()
	s.sync("hr", "emp,lo,hi", "1,7,800")
	s.released(s.release("hr.people", picks), "override 1 hi: left: it has changed since it was listed")
	s.released(s.release("hr.people", s.listed()), "override 1 hi: done")
	s.expect(`TABLE person`, "1|1|800")
	s.counts(s.run("hr"), "updated 1")
	s.differs()
	s.expect(`SELECT count(*) FROM couplet.waiting_updates`, "0")
}

func TestReleasedLookupOfAWaitingRowGetsItsNewParent(t *testing.T) {
	s := setup(t, `CREATE TABLE team (id int PRIMARY KEY, code text); INSERT INTO team VALUES (1, 'a'), (2, 'b'), (3, 'c');
		CREATE TABLE person (emp int PRIMARY KEY, team_id int, lo int, cap int, CHECK (lo <= cap))`,
		hr("columns: {lo: lo, team_id: {lookup: team, by: {code: team}}}"))
	s.sync("hr", "emp,team,lo", "1,a,1", "2,a,1")
	s.Exec(`UPDATE person SET team_id = 3, cap = 5`)
	s.counts(s.sync("hr", "emp,team,lo", "1,b,7", "2,,7"), "waiting 2")
	s.released(s.release("hr.people", s.listed()), "override 1 team_id: done", "override 2 team_id: done")
	s.expect(`SELECT emp, team_id FROM person`, "1|2", "2|NULL")
}

func TestReleaseFollowsARenamedReferringTable(t *testing.T) {
	s := setup(t, personTable+`; CREATE TABLE badge (owner int)`, hr("referenced_by: [badge.owner]"))
	s.sync("hr", hrHeader, ann, bob)
	s.Exec(`INSERT INTO badge SELECT id FROM person WHERE emp = 2`)
	s.sync("hr", hrHeader, ann)
	s.Exec(`ALTER TABLE badge RENAME TO pass`)
	all := couplet.ReleaseOptions{All: true}
	s.equal("configuration error", isConfigError(s.rejects(releasing(all, new(*couplet.Report)), "badge")), true)
	s.configure(hr("referenced_by: [pass.owner]"))
	s.released(s.release("hr.people", all), "held 2: left: referred to by pass")
}
