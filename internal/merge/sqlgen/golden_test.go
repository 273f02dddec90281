package sqlgen_test

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/testdb/pgtest"
	"github.com/couplet-db/couplet/internal/testdb/testsite"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

func TestMain(m *testing.M) { pgtest.Main(m) }

const (
	person = `CREATE TABLE person (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, emp_no int NOT NULL UNIQUE, name text, city text, note text);`
	people = `name: people, target: person, handle: [emp_no]`

	// The functions of the first couple, in the order in which they were created.
	generated = `
		SELECT format(E'CREATE FUNCTION couplet.%s(%s) RETURNS %s AS $$%s$$;\n', proname, pg_get_function_arguments(oid), pg_get_function_result(oid), prosrc)
		FROM pg_proc WHERE starts_with(proname, 'couple_1_') ORDER BY oid`
)

var typicalCouples = map[string]struct {
	schema, stream string
	feed           []string
}{
	"plain": {person, testsite.FileStream("hr", "", people), []string{"emp_no,name,city", "1,Ann,Oslo"}},
	"query": {
		person, testsite.FileStream("hr", "", people+`, from: {query: "SELECT emp_no::int, name, upper(city) AS city FROM couplet_data.hr"}`),
		[]string{"emp_no,name,city", "1,Ann,Oslo"},
	},
	"scoped_upsert": {person, testsite.FileStream("hr", "load: upsert, key: [emp_no], scope: [city]", people), []string{"emp_no,name,city", "1,Ann,Oslo"}},
	"shared_target": {
		person, testsite.FileStream("hr", "", people+", columns: [emp_no, name]", "name: cities, target: person, handle: [emp_no], insert: false"),
		[]string{"emp_no,name,city", "1,Ann,Oslo"},
	},
	"parts": {
		`CREATE TABLE person (emp_no int PRIMARY KEY, settings jsonb, tags text[])`,
		testsite.FileStream("hr", "", people+", columns: {settings: {merge: keys}, tags: {merge: set}}"), []string{"emp_no,settings,tags", "1,{},{}"},
	},
	"application": {
		`CREATE TABLE person (id serial PRIMARY KEY, emp_no int NOT NULL UNIQUE, email text UNIQUE, manager_id int REFERENCES person,
			active boolean NOT NULL DEFAULT true, updated_at timestamptz);
		CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.updated_at := now(); RETURN NEW; END';
		CREATE TRIGGER touch BEFORE UPDATE ON person FOR EACH ROW EXECUTE FUNCTION touch()`,
		testsite.FileStream("hr", "", people+`, missing: {set: {active: {value: false}}},
			columns: {emp_no: emp_no, email: email, manager_id: {lookup: person, by: {emp_no: manager}}}`),
		[]string{"emp_no,email,manager", "1,ann@example.org,"},
	},
}

func TestGeneratedSQL(t *testing.T) {
	for name, test := range typicalCouples {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			site := testsite.New(t)
			site.Exec(test.schema)
			site.Configure(test.stream)
			site.Deliver("hr", test.feed...)
			client, err := site.Open(site.URL, couplet.Options{})
			if err != nil {
				t.Fatal(err)
			}
			defer client.Close()
			if _, err := client.Run(t.Context(), "hr", couplet.RunOptions{}); err != nil {
				t.Fatal(err)
			}
			got := strings.Join(site.Rows(generated), "\n")

			writes := regexp.MustCompile(`(INSERT INTO|MERGE INTO|UPDATE|DELETE FROM) \S*person\b`).FindAllStringSubmatch(got, -1)
			if len(writes) != 2 || writes[0][1] != "UPDATE" || writes[1][1] != "INSERT INTO" {
				t.Errorf("the target is written by %q; want one UPDATE and one INSERT", writes)
			}
			compareWithFile(t, filepath.Join("testdata", name+".sql"), got)
		})
	}
}

func compareWithFile(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Errorf("%s (-) and the generated SQL (+) differ; if that is meant, run the test with -update:\n%s", path, diff)
	}
}
