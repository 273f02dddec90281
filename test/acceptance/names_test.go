package acceptance_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

func TestNamesAndValuesStayText(t *testing.T) {
	const odd = `it's "$body$ $1 %s \; --{{x}}`
	table, parent, key, column := "T "+odd, "P "+odd, "K "+odd, "C "+odd
	s := setup(t, strings.NewReplacer("<T>", sqltext.Ident(table), "<P>", sqltext.Ident(parent), "<K>", sqltext.Ident(key), "<C>", sqltext.Ident(column)).Replace(`
		CREATE TABLE <P> (id int PRIMARY KEY, <K> text UNIQUE);
		CREATE TABLE <T> (<K> text PRIMARY KEY, <C> text UNIQUE, fixed text, parent int REFERENCES <P>, "Local 'data'" text);
		CREATE VIEW plain (k, v, fixed, parent, note) AS TABLE <T>; CREATE VIEW parents (id, k) AS TABLE <P>`),
		fed("in", "", strings.NewReplacer("<T>", strconv.Quote(table), "<P>", strconv.Quote(parent), "<K>", strconv.Quote(key), "<C>", strconv.Quote(column)).Replace(`
			name: odd, target: <T>, handle: [<K>],
			columns: {<K>: k, <C>: v, fixed: {value: <C>}, parent: {lookup: <P>, by: {<K>: {value: <K>}}}}`)))
	s.Exec(`INSERT INTO parents VALUES (5, $1)`, key)
	cell := sqltext.Ident(odd) // CSV quotes a cell as SQL quotes a name.
	s.sync("in", "k,v", cell+",a", "b,"+cell)
	s.expect(`SELECT k, v, fixed, parent FROM plain`, odd+"|a|"+column+"|5", "b|"+odd+"|"+column+"|5")
	s.Exec(`UPDATE plain SET v = 'mine' WHERE v = 'a'; UPDATE plain SET note = 'x' WHERE k = 'b'`)
	s.deliver("in", "k,v", cell+",c")
	s.plan("in")
	s.reasonIs(s.run("in"), "held", "Local 'data'")
	s.differs("override "+odd+" "+column+": mine, not c", "held b")
	s.release("in.odd", couplet.ReleaseOptions{Handle: couplet.Handle{odd}, Column: column})
	s.differs("held b")
}

func TestColumnsNamedLikeKeywordsAndLikeTheEnginesOwnWords(t *testing.T) {
	names := strings.Fields("order user found options staged locking updates inserts which how_many t s b n old new state handle base target source row reason inserted updated stream full c1 h1")
	s := setup(t, `CREATE TABLE "table" ("`+strings.Join(names, `" text, "`)+`" text, PRIMARY KEY ("order"))`,
		fed("select", "", `name: from, target: table, handle: [order], where: "found <> stream OR state = t OR inserted = updated"`))
	row := func(key, value string) string { return key + strings.Repeat(","+value, len(names)-1) }
	s.counts(s.sync("select", strings.Join(names, ","), row("1", "a"), row("2", "a")), "inserted 2")
	s.Exec(`UPDATE "table" SET t = 'mine' WHERE "order" = '1'`)
	s.counts(s.sync("select", strings.Join(names, ","), row("1", "b")), "updated 1, deleted 1, overridden 1")
	s.differs("override 1 t: mine, not b")
}

func TestLongNamesThatDifferInTheLastByte(t *testing.T) {
	a, b := strings.Repeat("x", 62)+"a", strings.Repeat("x", 62)+"b"
	s := setup(t, "CREATE TABLE "+a+" (k int PRIMARY KEY, "+a+" text, "+b+" text); CREATE TABLE "+b+" (LIKE "+a+" INCLUDING ALL)",
		fed(a, "", "name: "+a+", target: "+a+", handle: [k]"), fed(b, "", "name: "+b+", target: "+b+", handle: [k]"))
	s.sync(a, "k,"+a+","+b, "1,p,q")
	s.sync(b, "k,"+a+","+b, "2,r,s")
	s.sync(a, "k,"+a+","+b, "1,p,t")
	s.expect("TABLE "+a, "1|p|t")
	s.expect("TABLE "+b, "2|r|s")
}

func TestTargetInAnotherSchemaWithCapitals(t *testing.T) {
	s := setup(t, `CREATE SCHEMA "App"; CREATE TABLE "App"."Person" ("EmpNo" int PRIMARY KEY, "Date added" date, "firstName" text)`,
		fed("hr", "", `name: people, target: App.Person, handle: [EmpNo]`))
	s.sync("hr", "EmpNo,Date added,firstName", "1,2024-01-02,Ann")
	s.expect(`TABLE "App"."Person"`, "1|2024-01-02|Ann")
}

func TestVariablesReachSQLOnlyAsValues(t *testing.T) {
	const value = `x' OR 'a' = 'a`
	s := setup(t, personTable, hr(`where: "city = '${CITY}'", columns: {emp: emp, name: {value: "${CITY}"}}`))
	s.options.Vars = map[string]string{"CITY": value}
	s.sync("hr", hrHeader, ann, "2,Bob,"+value)
	s.expect(everyone, "2|"+value+"|NULL")
}

func TestSQLMayEndInAComment(t *testing.T) {
	s := staffed(t, `where: "emp > 1 -- not Ann", columns: {emp: emp, name: {sql: "upper(name) -- loud"}}`)
	s.expect(`SELECT name FROM person`, "BOB", "CY")
}
