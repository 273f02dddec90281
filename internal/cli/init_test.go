package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/couplet-db/couplet/internal/testdb/pgtest"
)

// bareSite has tables and a file feed.csv, and no configuration.
func bareSite(t *testing.T, schema, feed string) *site {
	s := &site{t: t, db: pgtest.New(t), dir: t.TempDir()}
	t.Setenv("DATABASE_URL", s.db.URL)
	s.db.Exec(schema)
	s.write("feed.csv", feed)
	return s
}

func (s *site) init(status int, flags ...string) output {
	s.t.Helper()
	return s.couplet(status, append([]string{"init", filepath.Join(s.dir, "feed.csv"), "--target", "t"}, flags...)...)
}

func (s *site) configuration() string {
	content, _ := os.ReadFile(filepath.Join(s.dir, "couplet.yaml"))
	return string(content)
}

func (s *site) rows(query string) string { return strings.Join(s.db.Rows(query), " ") }

const departments = `CREATE TABLE department (id serial PRIMARY KEY, code text UNIQUE, name text);
	INSERT INTO department (code) VALUES ('OPS'), ('DEV');`

func TestInitThenRun(t *testing.T) {
	for _, c := range []struct {
		name, schema, feed string
		flags, drafted     []string
		rows               string
	}{
		{
			name: "clean", schema: "CREATE TABLE t (id serial PRIMARY KEY, emp_no int UNIQUE, full_name text, note text)",
			feed:    "id,Emp No,FullName,Shoe size\n70,1,Ada,38\n80,2,Bob,44\n",
			drafted: []string{"{file: feed.csv}", "handle: [emp_no]", "# Left alone in the table: note", "ignore: [id, shoe_size]"},
			rows:    "(1,1,Ada,) (2,2,Bob,)",
		},
		{
			name: "semicolons", schema: "CREATE TABLE t (id int PRIMARY KEY, hired date, pay numeric)",
			feed:    "id;hired;pay\n1;03/04/2024;1.234,50\n2;31/01/2024;7,5\n",
			drafted: []string{"hired: {format: DD/MM/YYYY}", `pay: {decimal: ",", thousands: "."}`},
			rows:    "(1,2024-04-03,1234.50) (2,2024-01-31,7.5)",
		},
		{
			name: "foreign key", schema: departments + "CREATE TABLE t (id int PRIMARY KEY, department_id int NOT NULL REFERENCES department)",
			feed:    "id,floor,unit\n1,1,DEV\n2,2,OPS\n",
			drafted: []string{"department_id: {lookup: department, by: {code: unit}}"}, rows: "(1,2) (2,1)",
		},
		{
			name: "foreign key with an unknown value", schema: departments + "CREATE TABLE t (id int PRIMARY KEY, department_id int REFERENCES department)",
			feed:    "id,department_id\n1,DEV\n2,OPS\n3,NEW\n",
			drafted: []string{"by: {code: department_id}, unresolved: wait}"}, rows: "(1,2) (2,1)",
		},
		{
			name: "lookup in the handle", schema: departments + "CREATE TABLE t (department_id int REFERENCES department, year int, n int, PRIMARY KEY (department_id, year))",
			feed:    "dept,year,n\nDEV,2026,5\nDEV,2027,5\n",
			drafted: []string{"handle: [department_id, year]"}, rows: "(2,2026,5) (2,2027,5)",
		},
		{
			name: "soft deletes", schema: `CREATE TABLE t (name text, code text, deleted boolean DEFAULT false);
				CREATE UNIQUE INDEX ON t (code) WHERE NOT deleted; INSERT INTO t VALUES ('old', 'A', true)`,
			feed:    "name,code\nnew,A\n",
			drafted: []string{"handle: [code]", "target_where: ", "NOT deleted"}, rows: "(new,A,f) (old,A,t)",
		},
		{
			name: "partial index that new rows are not in", schema: `CREATE TABLE t (code text, status text DEFAULT 'draft');
				CREATE UNIQUE INDEX ON t (code) WHERE status = 'published'`,
			feed: "code\nA\n", drafted: []string{"handle: [code]"}, rows: "(A,draft)",
		},
		{
			name: "own parent", schema: "CREATE TABLE t (id serial PRIMARY KEY, login text UNIQUE, manager_id int REFERENCES t)",
			feed:    "login,manager\nada,\nbob,ada\n",
			drafted: []string{"manager_id: {lookup: t, by: {login: manager}}"}, rows: "(1,ada,) (2,bob,1)",
		},
		{
			name: "composite handle from the data", schema: "CREATE TABLE t (year int, region text, student_id int, mark numeric)",
			feed:    "year,region,student_id,mark\n2026,n,1,1.5\n2026,n,2,2.5\n2027,n,01,3.5\n2027,n,1,3.5\n",
			drafted: []string{"handle: [student_id, year]", "distinct: true"}, rows: "(2026,n,1,1.5) (2026,n,2,2.5) (2027,n,1,3.5)",
		},
		{
			name: "surrogate as the handle", schema: "CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text)",
			feed: "id,name\n7,a\n8,a\n", drafted: []string{"handle: [id]"}, rows: "(7,a) (8,a)",
		},
		{
			name: "no header", schema: "CREATE TABLE t (id int PRIMARY KEY, name text, n int)", feed: "1|Zo\xeb|NA\n",
			flags:   []string{"--columns", "id,name,n", "--encoding", "windows-1252", "--delimiter", "|", "--null", "NA"},
			drafted: []string{"header: false"}, rows: "(1,Zoë,)",
		},
		{
			name: "no header, and a cell to ignore", schema: "CREATE TABLE t (id int PRIMARY KEY, name text)", feed: "1,secret,Ada\n",
			flags: []string{"--columns", "id,password,name"}, drafted: []string{"ignore: [password]"}, rows: "(1,Ada)",
		},
		{
			name: "odd names", schema: `CREATE TABLE t ("${Key}" int PRIMARY KEY, "null" text, "a: #b" text, "#" text, U&"x\000Ay: 1" text)`,
			feed: "key,null,a b,#,\"\n?\n!\"\n1,n,ab,h,z\n", flags: []string{"--name", "${x} y"},
			drafted: []string{`handle: ["$${Key}"]`}, rows: "(1,n,ab,h,)",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := bareSite(t, c.schema, c.feed)
			if out := s.init(0, c.flags...); strings.Contains(out.stdout, "to do:") {
				t.Error(out.stdout)
			}
			contains(t, s.configuration(), c.drafted...)
			equal(t, "NULL", s.db.Value("SELECT to_regnamespace('couplet')"))
			s.couplet(0, "run")
			equal(t, c.rows, s.rows("SELECT t FROM t ORDER BY 1"))
		})
	}
}

func TestInitPrintsTheMissingTable(t *testing.T) {
	s := bareSite(t, "", "Order;zip;price;day;\"?\x1b\"\n1;00742;1,5;31.01.2024;yes\n2;00742;2;01.02.2024;no\n")
	out := s.couplet(0, "init", filepath.Join(s.dir, "feed.csv"), "--target", `new.a"b`)
	s.db.Exec(regexp.MustCompile(`(?s)CREATE SCHEMA.*\);`).FindString(out.stdout))
	s.couplet(0, "run")
	equal(t, "(1,00742,1.5,2024-01-31,t) (2,00742,2,2024-02-01,f)", s.rows(`SELECT t FROM new."a""b" t ORDER BY 1`))
}

func TestInitSaysWhatIsLeftToDo(t *testing.T) {
	s := bareSite(t, "CREATE TABLE t (id int PRIMARY KEY, hired date, pay numeric, n int, tenant int NOT NULL, age int NOT NULL)",
		"id;hired;pay;n;age\n1;03/04/2024;1,234;x;1\n1;05/06/2024;2;1;\n")
	s.init(0).prints(`"03/04/2024", which can be read in more than one way`, `"tenant" is NOT NULL and has no default`,
		`lines 2 and 3 have the same handle`, `"x", which cannot be read as integer`, `"age" is empty in 1 row, first on line 3`)
	contains(t, s.configuration(), "{format: DD/MM/YYYY} or {format: MM/DD/YYYY}", `{decimal: ","} or {thousands: ","}`, "# tenant: {value: ...}")
	s.couplet(1, "run")
}

func TestInitFindsALateClash(t *testing.T) {
	var feed strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&feed, "%d,%d\n", i%2999, i/2999)
	}
	s := bareSite(t, "CREATE TABLE t (id int, part int)", "id,part\n"+feed.String())
	s.init(0).prints("handle: [id, part]", "3,000 rows")
}

func TestInitAddsToAConfiguration(t *testing.T) {
	s := newSite(t)
	s.db.Exec("CREATE TABLE t (code text PRIMARY KEY)")
	s.write("feed.csv", "code\na\n")
	before := s.configuration()
	s.init(0, "--dry-run").prints("would add")
	s.init(2, "--name", "hr").complains(`there is a stream "hr" already`)
	s.init(2, "--database", "dbname=other").complains("names its database")
	s.init(2, "--encoding", "klingon").complains(`"klingon" is not the name of an encoding`)
	s.init(2, "--handle", "cod").complains(`did you mean "code"?`)
	s.init(1, "--columns", "other").complains("none of its columns")
	equal(t, before, s.configuration())

	equal(t, []string{"t 1"}, s.init(0, "--json").fields("stream", "rows"))
	equal(t, true, strings.HasPrefix(s.configuration(), before))
	s.couplet(0, "run")
	equal(t, "1|Ada 2|Bob 3|Cy a", s.people()+" "+s.rows("TABLE t"))
}

func TestInitWritesNoPassword(t *testing.T) {
	s := bareSite(t, "CREATE TABLE t (id int PRIMARY KEY)", "id\n1\n")
	t.Setenv("DATABASE_URL", "not a database")
	separator := map[bool]string{true: "&", false: "?"}[strings.Contains(s.db.URL, "?")]
	out := s.init(0, "--database", s.db.URL+separator+"password=hunter2")
	out.prints("PGPASSWORD")
	equal(t, false, strings.Contains(out.stdout+s.configuration(), "hunter2"))
	s.couplet(0, "run")
}

func TestDiscover(t *testing.T) {
	s := newSite(t)
	other := s.write("other.csv", "ID;Date added;Name\n")
	equal(t, "COLUMN      TYPE  IN THE STREAM TABLE\nID          -     id\nDate added  -     date_added\nName        -     name\n",
		s.couplet(0, "discover", "hr", "--file", other).stdout)
	s.configure("  own:\n    source: {file: \"${UNSET_FILE}\"}\n    table: person\n  idle: {source: none}\n")
	equal(t, []string{"ID id", "Date added", "Name name"}, s.couplet(0, "discover", "own", "--file", other, "--json").fields("name", "stream_column"))
	s.couplet(2, "discover", "own").complains("UNSET_FILE")
	s.couplet(2, "discover", "idle").complains("source: none")
	equal(t, "NULL", s.db.Value("SELECT to_regnamespace('couplet')"))
}

func TestCompletion(t *testing.T) {
	s := &site{t: t, dir: t.TempDir()}
	path := s.write("couplet.yaml", "database: not a database\nstreams:\n"+hrStream+"  shop: {source: none}\n")
	for line, want := range map[string]string{
		"run ": "hr shop", "run hr ": "shop", "discover s": "shop", "discover hr ": "", "release ": "hr.people",
		"overrides h": "hr hr.people", "plan hr --couple ": "people", "check ": "", "completion z": "zsh",
	} {
		var out, ignored strings.Builder
		Main(t.Context(), append([]string{"__complete", "-c", path}, strings.Split(line, " ")...), nil, &out, &ignored)
		offered, _, _ := strings.Cut(out.String(), ":")
		equal(t, line+want, line+strings.Join(strings.Fields(offered), " "))
	}
	s.couplet(0, "completion", "bash").prints("__start_couplet")
	s.couplet(2, "completion", "csh")
	s.couplet(0, "schema").prints(`"max_rejects"`)
}
