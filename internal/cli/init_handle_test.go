package cli

import (
	"fmt"
	"strings"
	"testing"
)

// credits has 419 different rows, with three roles.
func credits() string {
	var feed strings.Builder
	feed.WriteString("person,work,role\n")
	for i := range 419 {
		fmt.Fprintf(&feed, "%d,%d,role %d\n", i/20, i%20, i%3)
	}
	return feed.String()
}

func TestInitProposesOnlyATrueHandle(t *testing.T) {
	s := bareSite(t, "CREATE TABLE t (author int, book int, role text)", credits())
	s.init(1).complains("found no handle", `"person", "work"`)
	equal(t, "", s.configuration())
	s.init(0, "--columns", "author,book,role", "--skip", "1").prints("handle: [author, book]  # unique in the source")
	s.couplet(0, "run")
	equal(t, "419", s.db.Value("SELECT count(*) FROM t"))
}

func TestInitSaysWhatDistinctLeavesOut(t *testing.T) {
	s := bareSite(t, "CREATE TABLE t (role text PRIMARY KEY)", credits())
	s.init(0).prints("handle: [role]  # unique in the table; the source repeats it", "419 rows become 3 rows", "lines 2 and 5 have the same handle")
	s.couplet(0, "run")
	equal(t, "role 0 role 1 role 2", s.rows("SELECT role FROM t ORDER BY 1"))
}

func TestInitKeepsIDs(t *testing.T) {
	const table = "CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, code text UNIQUE"
	for _, c := range []struct{ name, schema, handle, rows string }{
		{"empty copy", table + ")", "id", "7|a 8|b"},
		{"referred to", table + ", note text); CREATE TABLE child (t_id int REFERENCES t)", "id", "7|a 8|b"},
		{"same ids so far", table + ", note text); INSERT INTO t OVERRIDING SYSTEM VALUE VALUES (7, 'a')", "id", "7|a 8|b"},
		{"other ids so far", table + "); INSERT INTO t OVERRIDING SYSTEM VALUE VALUES (8, 'a')", "code", "8|a 1|b"},
		{"only other rows", table + "); INSERT INTO t OVERRIDING SYSTEM VALUE VALUES (7, 'z')", "code", "1|a 2|b 7|z"},
		{"beside a natural primary key", "CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY UNIQUE, code text PRIMARY KEY)", "code", "7|a 8|b"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := bareSite(t, c.schema, "id,code\n7,a\n8,b\n")
			s.init(0).prints("handle: [" + c.handle + "]")
			s.couplet(0, "run")
			equal(t, c.rows, s.rows("SELECT id, code FROM t ORDER BY code"))
		})
	}
}

func TestInitLeavesColumnsToTriggers(t *testing.T) {
	s := bareSite(t, `
		CREATE TABLE t (id int PRIMARY KEY, email text, seen date DEFAULT current_date, "Changed" date NOT NULL, done date, words tsvector NOT NULL);
		CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			NEW.email := lower(NEW.email); -- NEW.seen is not read
			IF NEW IS DISTINCT FROM OLD THEN new.Seen = now(); END IF;
			NEW."Changed" := now();
			RETURN NEW; END $$;
		CREATE FUNCTION finish() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
			IF NEW.email IS NULL THEN NEW.done := now(); END IF;
			RETURN NEW; END $$;
		CREATE TRIGGER touch BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION touch();
		CREATE TRIGGER finish BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION finish();
		CREATE TRIGGER words BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION tsvector_update_trigger(words, 'pg_catalog.simple', email)`,
		"id,email,seen,changed,done,words\n1,ada,2020-01-01,2020-01-02,2020-01-03,stale\n")
	equal(t, false, strings.Contains(s.init(0).stdout, "to do:"))
	contains(t, s.configuration(), "ignore: [seen, words]", "on_insert: {Changed: changed}")
	s.couplet(0, "run")
	equal(t, "ada|t|2020-01-02|2020-01-03|'ada':1", s.rows(`SELECT email, seen = current_date, "Changed", done, words FROM t`))
	s.db.Exec("UPDATE t SET email = 'bob'")
	s.couplet(0, "run")
	equal(t, []string{"email"}, s.couplet(0, "overrides", "--json").fields("column"))
}
