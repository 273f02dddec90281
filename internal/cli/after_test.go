package cli

import "testing"

func TestAStreamIsSkippedAfterOneThatFailed(t *testing.T) {
	s := newSite(t)
	s.configure(hrStream + `    after: [roles]
  roles: {source: {file: people.csv}, after: [users]}
  users: {source: {file: users.csv}}
  other: {source: {file: people.csv}}
`)
	out := s.couplet(1, "run", "--json")
	equal(t, []string{"users failed", "roles skipped", "hr skipped", "other done"}, out.fields("stream", "status"))
	out.complains("hr: skipped, since it runs after roles")
	equal(t, []string{"other done", "users failed", "roles skipped"}, s.couplet(1, "run", "--json", "other", "roles", "users").fields("stream", "status"))
	equal(t, "", s.people())

	s.write("users.csv", "id\n1\n")
	s.couplet(0, "run")
	equal(t, "1|Ada 2|Bob 3|Cy", s.people())
}
