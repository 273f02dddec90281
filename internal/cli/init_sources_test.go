package cli

import (
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/couplet-db/couplet/internal/testdb/mysqltest"
	"github.com/couplet-db/couplet/internal/testdb/pgtest"
)

func TestInitFromOtherSources(t *testing.T) {
	const upstream = "CREATE TABLE staff (id integer PRIMARY KEY, name text); INSERT INTO staff VALUES (1, 'Ada'), (2, 'Bob');"
	const password = "very-secret"
	withUser := func(t *testing.T, address, user string) string {
		u, err := url.Parse(address)
		if err != nil {
			t.Fatal(err)
		}
		u.User = url.UserPassword(user, password)
		return u.String()
	}
	for kind, arguments := range map[string]func(*testing.T, *site) []string{
		"postgres": func(t *testing.T, _ *site) []string {
			db := pgtest.New(t)
			db.Exec(upstream)
			return []string{withUser(t, db.URL, "postgres"), "--table", "staff"}
		},
		"mysql": func(t *testing.T, _ *site) []string {
			db := mysqltest.New(t, upstream)
			return []string{db.User(url.UserPassword("drafter", password), ""), "--query", "SELECT * FROM staff"}
		},
		"sqlite": func(t *testing.T, s *site) []string {
			path := filepath.Join(s.dir, "app.db")
			conn, err := sqlite3.Open(path)
			if err == nil {
				defer conn.Close()
				err = conn.Exec(upstream)
			}
			if err != nil {
				t.Fatal(err)
			}
			return []string{path, "--table", "staff"}
		},
		"command": func(*testing.T, *site) []string { return []string{"--", "cat", "feed.csv"} },
	} {
		t.Run(kind, func(t *testing.T) {
			s := bareSite(t, "CREATE TABLE t (id int PRIMARY KEY, name text)", "id,name\n1,Ada\n2,Bob\n")
			given := arguments(t, s)
			shown := s.couplet(0, append([]string{"init", "--target", "t"}, given...)...).stdout
			t.Setenv("T_"+strings.ToUpper(kind), given[0])
			s.couplet(0, "check").prints("no problems")
			s.couplet(0, "discover", "t").prints("id", "name")
			s.couplet(0, "run").prints("2 inserted")

			shown += s.configuration() + s.rows("SELECT s::text FROM couplet.stream_state s UNION ALL SELECT t::text FROM couplet.table_state t UNION ALL SELECT r::text FROM couplet.runs r")
			if contains(t, shown, "{"+kind+": "); strings.Contains(shown, password) {
				t.Errorf("the password is in\n%s", shown)
			}
		})
	}
}
