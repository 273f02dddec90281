//go:build replay

package acceptance_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/testdb/pgtest"
)

// pagilaTables has parents before their children.
var pagilaTables = []string{
	"country", "city", "address", "store", "staff", "customer", "language", "film", "actor", "film_actor", "category", "film_category",
	"inventory", "rental", "payment",
}

func loadPagila(t *testing.T, db *pgtest.DB, parts ...string) {
	t.Helper()
	root := os.Getenv("COUPLET_SAMPLES")
	if root == "" {
		t.Fatal("set COUPLET_SAMPLES to the directory of the samples")
	}
	for _, part := range parts {
		script := filepath.Join(root, "pagila", "pagila-"+part+".sql")
		if out, err := exec.Command(pgtest.Server(t).Program("psql"), "-Xq", "-v", "ON_ERROR_STOP=1", "-f", script, db.URL).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
}

func TestReplayInitBetweenCopiesOfPagila(t *testing.T) {
	for name, parts := range map[string][]string{"empty": {"schema"}, "full": {"schema", "data"}} {
		t.Run(name, func(t *testing.T) {
			upstream, s := pgtest.New(t), newSiteIn(t, pgtest.New(t), "")
			loadPagila(t, upstream, "schema", "data")
			loadPagila(t, s.DB, parts...)
			vars := map[string]string{"TEST_DATABASE": s.URL}
			s.options.Vars = vars
			// Every stream is drafted before any runs, so an empty target has no parents to go by.
			for _, table := range pagilaTables {
				vars[strings.ToUpper(table)+"_POSTGRES"] = upstream.URL
				_, err := couplet.Draft(t.Context(), filepath.Join(s.Dir, "couplet.yaml"),
					couplet.DraftOptions{Options: s.options, File: upstream.URL, SourceTable: table, Target: table})
				s.must(err)
			}
			sync := func() {
				for _, table := range pagilaTables {
					s.run(table)
					digest := "SELECT count(*), sum(hashtext((to_jsonb(t) - 'last_update')::text)) FROM " + table + " t"
					s.equal(table, s.Rows(digest), upstream.Rows(digest))
				}
			}
			sync()

			upstream.Exec(`UPDATE actor SET first_name = 'ADA' WHERE actor_id = 1;
				UPDATE store SET manager_staff_id = 1000000 WHERE store_id = 2;
				UPDATE film SET title = 'NEW TITLE' WHERE film_id = 2;
				INSERT INTO rental VALUES (20000, '2022-07-01', 1, 1, NULL, 1);
				INSERT INTO payment VALUES (40000, 1, 1, 20000, 1.99, '2022-07-01')`)
			s.Exec("UPDATE actor SET last_name = last_name WHERE actor_id <= 5")
			sync()
			s.equal("overrides", len(s.overrides(couplet.Selection{})), 0)

			s.Exec("UPDATE film SET title = 'LOCAL' WHERE film_id = 1")
			s.run("film")
			s.equal("overrides after one edit", len(s.overrides(couplet.Selection{})), 1)
		})
	}
}
