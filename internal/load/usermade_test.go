package load

import (
	"fmt"
	"strings"
	"testing"

	"github.com/couplet-db/couplet/internal/config"
)

func TestUserMadeTableIsUsedAsItIs(t *testing.T) {
	f := userMade(t, `CREATE TABLE t (
			id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, "Name" text NOT NULL, pay numeric(6,2),
			twice numeric GENERATED ALWAYS AS (pay * 2) STORED, origin text DEFAULT 'feed');
		CREATE VIEW v AS SELECT * FROM t`)
	const feed = "ID,name,pay,twice,extra\n7,a,1.005,0,x\n9,b,2,0,x\n"
	o := f.load(feed, 2, 0)
	f.same(o.notices, `public.t has no column to take "twice", "extra" from f.csv, so that is ignored`)
	f.same(f.Rows("SELECT * FROM v"), "7|a|1.01|2.02|feed", "9|b|2.00|4.00|feed")
	f.same(f.Rows(`INSERT INTO t ("Name") VALUES ('by hand') RETURNING id`), "10")
	f.Exec("UPDATE t SET pay = 3, origin = 'edited' WHERE id = 9")

	untouched := f.Value("SELECT xmin, ctid FROM t WHERE id = 7")
	f.lines("SELECT ctid::text FROM t ORDER BY id DESC", 3, 2)
	f.load(feed, 1, 2)
	f.holds("id, pay, origin", "7|1.01|feed", "9|2.00|edited")
	f.same(f.Rows("SELECT xmin, ctid FROM t WHERE id = 7"), untouched)
	f.load(feed, 0, 0)
	f.same(f.Rows("SELECT count(*) FROM pg_trigger WHERE tgrelid = 't'::regclass UNION ALL SELECT count(*) FROM pg_indexes WHERE tablename = 't'"), "0", "1")

	f.same(f.load(`"id","name"`+"\n"+`"7",""`+"\n", 1, 2).loader.Absent(), "pay")
	f.holds(`"Name", pay`, "|1.01")
	f.same(f.load("id,name\n7,\"\"\n", 0, 0).loader.Absent())
	f.refuse("x,y\n1,2\n", "none of its columns")
	f.types("pay", "date").refuse(feed, "does not alter")
}

func TestChangedRowKeepsItsChildren(t *testing.T) {
	const child = "CREATE TABLE child (code text REFERENCES %s (code) ON DELETE CASCADE); INSERT INTO child VALUES ('a'), ('b'), ('c')"
	for _, f := range []*fixture{newFixture(t), userMade(t, "CREATE TABLE t (id text, code text, v text)")} {
		f.load("id,code,v\n1,a,x\n2,b,x\n3,c,x\n4,,x\n", 4, 0)
		f.Exec("CREATE UNIQUE INDEX ON " + f.name.SQL() + " (code)")
		f.Exec(fmt.Sprintf(child, f.name.SQL()))
		const next = "id,code,v\n1,a,x\n5,b,y\n3,d,x\n4,,y\n"
		o := f.load(next, 3, 3)
		f.same(f.Rows("TABLE child"), "a", "b")
		f.holds("id, code, v", "1|a|x", "5|b|y", "3|d|x", "4|NULL|y")
		if o.loader.table.Managed {
			f.same(o.removed, "2|b|x", "3|c|x", "4|NULL|x")
			f.same(o.added, "5|b|y", "3|d|x", "4|NULL|y")
		}
		f.load(next, 0, 0)
		f.refuse(next+"6,a,z\n", "f.csv line 6: ")

		f.opts.Full = true
		_, err := f.tryData(csv(next))
		f.must(err)
		f.same(f.Rows("TABLE child"), "a", "b")
	}
}

func TestRowThatKeepsAnyKeyIsUpdatedInPlace(t *testing.T) {
	f := userMade(t, `CREATE TABLE t (id int PRIMARY KEY, code text UNIQUE); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c');
		CREATE TABLE child (id int REFERENCES t ON DELETE CASCADE ON UPDATE CASCADE, code text REFERENCES t (code) ON DELETE CASCADE ON UPDATE CASCADE);
		INSERT INTO child TABLE t`)
	f.refuse("id,code\n1,a\n8,b\n9,b\n", "line 4: duplicate key")
	f.load("id,code\n1,x\n9,b\n4,d\n", 3, 3)
	f.same(f.Rows("TABLE child"), "1|x", "9|b")
}

func TestKeylessTableIsComparedAsAMultiset(t *testing.T) {
	f := userMade(t, "CREATE EXTENSION citext; CREATE TABLE t (j json, p point, c citext, n numeric, serial serial)")
	const row = `{},"(1,2)",a,1.0` + "\n"
	f.load("j,p,c,n\n"+row+row+row, 3, 0)
	f.lines("SELECT ctid::text FROM t ORDER BY serial", 2, 3)
	f.load("j,p,c,n\n"+row+row, 0, 1)
	f.load("j,p,c,n\n"+row+`{},"(1,2)",A,1.0`+"\n", 1, 1)
	f.load("j,p,c,n\n"+`{},"(1,2)",a,1.00`+"\n"+`{},"(1,2)",A,1.0`+"\n", 1, 1)
	f.holds("c, n, serial", "A|1.0|4", "a|1.00|5")
}

func TestKeyThatChangesOnlyItsCase(t *testing.T) {
	f := userMade(t, "CREATE EXTENSION citext; CREATE TABLE t (c citext PRIMARY KEY, j json, serial serial)")
	f.load("c,j\na,{}\n", 1, 0)
	f.load("c,j\na,{}\n", 0, 0)
	f.load("c,j\nA,{}\n", 1, 1)
	f.holds("c, serial", "A|1")
}

func TestConstraintFailuresNameTheLine(t *testing.T) {
	f := userMade(t, `CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1);
		CREATE TABLE t (id int PRIMARY KEY, code varchar(3) NOT NULL UNIQUE, n int CHECK (n > 0), parent int REFERENCES parent);
		CREATE TABLE child (id int REFERENCES t);
		CREATE FUNCTION no_13() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN IF NEW.n = 13 THEN RAISE 'unlucky'; END IF; RETURN NEW; END $$;
		CREATE TRIGGER no_13 BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION no_13()`)
	const good = "id,code,n,parent\n1,a,1,1\n"
	f.load(good, 1, 0)
	f.refuse(good+"2,abcdef,1,1\n", `f.csv line 3, column "code": "abcdef" is refused: value too long`)
	f.refuse(good+"1,a,1,1\n", `f.csv line 3: the key "1" is also on line 2`)
	f.refuse("id,code,n,parent\n1,a,0,1\n2,,1,1\n3,c,1,1\n4,c,1,1\n5,e,1,2\n6,f,13,1\n",
		`line 2: new row for relation "t" violates check`, `line 3, column "code": null value`, "line 5: duplicate key", "line 6: insert or update", "line 7: unlucky")
	f.Exec("INSERT INTO child VALUES (1)")
	f.refuse("id,code,n,parent\n2,b,1,1\n", "f.csv lacks a row that cannot be deleted from public.t", "(id)=(1)")
	f.config.Load = config.Append
	f.refuse(good, "f.csv line 2: duplicate key")
	f.load("id,code\n2,b\n", 1, 0)
	f.holds("id", "1", "2")
}

func TestReferencesWithinTheTable(t *testing.T) {
	f := userMade(t, "CREATE TABLE t (id int PRIMARY KEY, boss int REFERENCES t ON DELETE CASCADE, code text UNIQUE CHECK (code <> 'bad'))")
	f.load("id,boss,code\n2,1,b\n1,,a\n", 2, 0)
	f.load("id,boss,code\n2,3,a\n3,,b\n", 2, 2)
	f.holds("id, boss", "2|3", "3|NULL")
	if err := f.try("id,boss,code\n4,5,c\n5,,d\n6,,bad\n"); !strings.HasPrefix(fmt.Sprint(err), "f.csv line 4") {
		t.Errorf("got %v, and only line 4 is bad", err)
	}
}

func TestScopedPartitionedTable(t *testing.T) {
	f := userMade(t, `CREATE TABLE t (year int, v text) PARTITION BY LIST (year);
		CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1); CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2)`).scope("year")
	f.load("year,v\n1,a\n2,a\n", 2, 0)
	f.same(f.load("year,v\n02,b\n", 1, 1).slices, "(2,1)")
	f.refuse("year,v\n3,b\n", "f.csv line 2: no partition")
	f.config.AllowEmpty = true
	f.load("", 0, 0)
	f.scope("year=1").load("", 0, 1)
	f.holds("*", "2|b")
}

func TestHandEditThatCommitsDuringALoad(t *testing.T) {
	f := userMade(t, "CREATE TABLE t (v text); INSERT INTO t VALUES ('a')")
	editor, err := f.Connect().Begin(t.Context())
	f.must(err)
	_, err = editor.Exec(t.Context(), "UPDATE t SET v = 'edited'")
	f.must(err)
	done := make(chan error)
	go func() {
		_, err := f.tryData(csv("v\nb\n"))
		done <- err
	}()
	f.WaitForLock()
	f.must(editor.Commit(t.Context()))
	f.must(<-done)
	f.holds("v", "b")
}
