package acceptance_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/testdb/pgtest"
)

// marker is in the value of each variable, and so must not be found where other roles can read.
const marker = "m4rk3r"

// readableByOthers returns the catalogs and Couplet's documented relations as a reviewer reads them, that role's dump, and a dump of the whole schema.
func (s *site) readableByOthers() string {
	s.t.Helper()
	role := "reviewer_" + s.Value(`SELECT current_database()`)
	if s.Value(`SELECT to_regrole($1) IS NULL`, role) == "t" {
		s.Exec(fmt.Sprintf(`CREATE USER %[1]s; GRANT USAGE ON SCHEMA couplet TO %[1]s; GRANT SELECT ON couplet.streams, couplet.couples, couplet.runs TO %[1]s`, role))
	}
	s.Exec("SET ROLE " + role)
	var all []string
	for _, relation := range s.Rows(`SELECT oid::regclass FROM pg_class WHERE has_table_privilege(oid, 'SELECT') AND (
		relnamespace = 'couplet'::regnamespace OR relnamespace = 'pg_catalog'::regnamespace AND (relkind = 'r' OR relname IN ('pg_stats', 'pg_indexes', 'pg_views')))`) {
		all = append(all, s.Rows("SELECT x::text FROM "+relation+" x")...)
	}
	s.Exec("RESET ROLE")
	for _, args := range [][]string{{"--schema-only", s.URL}, {"--table", "couplet.runs", "--table", "couplet.couples", s.URLFor(role)}} {
		dump, err := exec.CommandContext(s.t.Context(), pgtest.Server(s.t).Program("pg_dump"), append([]string{"--exclude-table-data", "couplet.*_seq"}, args...)...).CombinedOutput()
		if err != nil {
			s.t.Fatalf("%v: %s", err, dump)
		}
		all = append(all, string(dump))
	}
	return strings.Join(all, "\n")
}

func (s *site) hides(text string, secrets ...string) {
	s.t.Helper()
	for _, secret := range secrets {
		if at := strings.Index(text, secret); at >= 0 {
			s.t.Errorf("%s can be read in: %s", secret, text[max(0, at-200):min(len(text), at+100)])
		}
	}
}

func TestVariablesOfEveryKeyAreHiddenFromOtherRoles(t *testing.T) {
	const schema = `CREATE TABLE dept (id int PRIMARY KEY, code text, tenant int); INSERT INTO dept VALUES (1, 'A', 8), (2, 'A', 7654321);
		CREATE TABLE item (tenant int, k text, hash text, note text, dept int REFERENCES dept, made text, touched text, state text, PRIMARY KEY (tenant, k));
		CREATE TABLE log (k text PRIMARY KEY, v text);
		CREATE TABLE tally (k text PRIMARY KEY, v text);
		CREATE FUNCTION tallies(text, int) RETURNS TABLE (k text, v text) LANGUAGE sql AS 'SELECT $2::text, md5($1)'`
	s := setup(t, schema,
		fed("in", `load: append, assert: ["SELECT md5(${KEY}) <> k FROM item"]`,
			`name: items, target: item, handle: [tenant, k], where: "k <> ${KEY}", target_where: "tenant = ${T} AND state IS DISTINCT FROM ${KEY}",
			columns: {tenant: {value: "${T}"}, k: k, hash: {sql: "md5(ssn || ${KEY})"}, dept: {lookup: dept, by: {code: dept}, where: "tenant = ${T}"}},
			on_insert: {made: {sql: "md5('made ${KEY}')"}}, on_write: {touched: {sql: "md5(k || ${KEY})"}}, missing: {set: {note: {sql: "md5(${KEY})"}}}`,
			`name: logs, target: log, handle: [k], columns: {k: {sql: "md5(k || ${KEY})"}, v: ssn}`),
		stream("other", "source: none",
			`name: notes, target: item, handle: [tenant, k], insert: false, from: {query: "SELECT tenant, k, md5(${KEY}) AS made FROM item WHERE tenant = ${T}"}, adopt: local`,
			`name: tallies, target: tally, handle: [k], from: {function: tallies, args: ["${KEY}", "${T}"]}`))
	key := marker + `'\x`
	s.options.Vars = map[string]string{"KEY": key, "T": "7654321"}
	s.counts(s.sync("in", "k,ssn,dept", "a,1,A"), "inserted 1", "inserted 1")
	s.run("other")
	s.hides(s.readableByOthers(), marker, "7654321")
	s.mentions(s.Value(`SELECT definition FROM couplet.couples WHERE name = 'items'`), `k <> '${KEY}'`, `"value": "${T}"`)

	s.deliver("in", "k,ssn,dept", "b,2,A")
	s.run("in", couplet.RunOptions{RefreshOnly: true})
	s.expect(`SELECT name, inserted FROM couplet.couple('in')`, "items|1", "logs|1")
	s.Exec(`UPDATE item SET hash = 'mine' WHERE k = 'a'`)
	s.equal("override", s.Value(`SELECT upstream = md5('1' || $1) FROM couplet.overrides('in', 'items')`, key), "t")
	s.equal("row", s.Value(`SELECT tenant, dept, hash = md5('2' || $1), made = md5('made ' || $1), touched = md5('b' || $1) FROM item WHERE k = 'b'`, key), "7654321|2|t|t|t")

	s.options.Vars["KEY"] = marker + "-new"
	s.counts(s.run("other", couplet.RunOptions{Couples: []string{"tallies"}}), "updated 1")
	s.equal("tally", s.Value(`SELECT v = md5($1) FROM tally`, marker+"-new"), "t")
	s.hides(s.readableByOthers(), marker, "7654321")
}

func TestVariableTakesTheTypeOfItsPlace(t *testing.T) {
	s := setup(t, `CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE DOMAIN amount AS int NOT NULL;
		CREATE TABLE feed AS SELECT n AS k, n AS tenant, n::text AS code, date '2027-01-31' AS day, 'glad'::mood AS mood, 'ab'::char(2) AS two FROM generate_series(1, 2000) n;
		CREATE INDEX ON feed (tenant); ANALYZE feed; CREATE TABLE copy (k int PRIMARY KEY)`)
	s.options.Vars = map[string]string{"N": "7", "DAY": "2027-01-31", "MOOD": "glad", "TWO": "ab", "LIST": "{7,8}", "FIELD": "year", "OTHER": "3"}
	configure := func(condition string) {
		s.configure(stream("in", "source: none", `name: c, target: copy, handle: [k], from: {query: "SELECT k FROM feed WHERE tenant = ${N} AND `+condition+`"}`))
	}
	for _, condition := range []string{
		"code = ${N}", "day = ${DAY}", "day = date '${DAY}'", "day = timestamp with time zone ${DAY}", "day + interval '${N}' day = '2027-02-07'",
		"mood = ${MOOD}", "two = ${TWO}", "k = ANY (${LIST})", "k = ${N}::amount", "length(concat(${N}, ${TWO})) = 3", "code LIKE '${N}%' AND $$'$$ <> ${TWO}",
		"code || 'ab' IN (SELECT code || ${TWO} FROM feed GROUP BY code || ${TWO})", "k + 1 IN (SELECT k + ${N} - 6 FROM feed GROUP BY k + ${N})",
		"day + ${N}::interval day = '2027-02-07'", "extract(hour FROM CAST(${N} AS interval hour)) * 2 = 14",
		"14 IN (SELECT DISTINCT ON (k + ${N}) k + ${N} FROM feed ORDER BY k + ${N})", "0 IN (SELECT (k - ${N}) * ${OTHER} FROM feed GROUP BY (k - ${N}) * ${OTHER})",
		"extract('${FIELD}' FROM day) = 2027",
	} {
		configure(condition)
		s.run("in")
		s.expect(`TABLE copy`, "7")
		s.hides(s.Value(`SELECT prosrc FROM pg_proc WHERE proname = 'couple_1_upstream'`), "'7", "2027-01-31", "glad", "{7,8}")
	}
	s.mentions(strings.Join(s.Rows(`EXPLAIN SELECT * FROM couplet.couple_1_upstream()`), "\n"), "Index Cond: (tenant = 7)")

	s.Exec(`ALTER TABLE feed ALTER tenant TYPE text`)
	s.counts(s.run("in"), "")
}

func TestVariableIsReadAsItsColumnsInterval(t *testing.T) {
	s := setup(t, thingWith("interval day"), fed("in", "", things+`, columns: {v: {value: "${N}"}}`))
	s.options.Vars = map[string]string{"N": "7"}
	s.sync("in", "k", "1")
	s.expect(`SELECT v::text FROM thing`, "7 days")
}

func TestKeyOfALookupThatAVariableGivesIsNotListed(t *testing.T) {
	s := setup(t, thingWith("int")+`CREATE TABLE place (id int PRIMARY KEY, code text, token text); INSERT INTO place VALUES (1, 'A', 'hush-hush')`,
		fed("in", "", things+`, columns: {v: {lookup: place, by: {code: v, token: {value: "${TOKEN}"}}}}`))
	s.options.Vars = map[string]string{"TOKEN": "hush-hush"}
	s.sync("in", "k,v", "1,A", "2,A")
	s.Exec(`DELETE FROM thing WHERE k = 1`)
	listed := s.Value(`SELECT upstream FROM couplet.overrides('in')`)
	s.mentions(listed, `"A"`)
	s.hides(listed, "hush-hush")
}

func TestHandleWithAVariableKeepsTheRestOfItsIndex(t *testing.T) {
	things := func(tenant string) string {
		return fed("in", "load: append", `name: c, target: thing, handle: [tenant, k], columns: {tenant: {value: "`+tenant+`"}, k: k}`)
	}
	s := setup(t, `CREATE TABLE thing (tenant text, k text, PRIMARY KEY (tenant, k))`, things(marker))
	s.sync("in", "k", "a")
	s.options.Vars = map[string]string{"T": marker}
	s.configure(things("${T}"))
	s.counts(s.sync("in", "k", "b"), "inserted 1")
	s.mentions(s.Value(`SELECT pg_get_indexdef('couplet_data.couplet_handle_1'::regclass)`), "btree (k)")
	s.hides(s.readableByOthers(), marker)
}

func TestScopeThatIsAddedLaterIsInNoDefault(t *testing.T) {
	s := setup(t, personTable, hr(""))
	s.sync("hr", hrHeader, ann)
	s.options.Vars = map[string]string{"T": marker}
	s.configure(fed("hr", `scope: {tenant: "${T}"}`, "name: people, target: person, handle: [emp]"))
	s.run("hr")
	s.expect(`SELECT tenant FROM couplet_data.hr`, marker)
	s.expect(`SELECT attname FROM pg_attribute WHERE attmissingval::text LIKE '%` + marker + `%'`)
}

func TestErrorOfACallFromSQLShowsNoVariable(t *testing.T) {
	s := setup(t, personTable, fed("hr", `assert: ["SELECT md5(${KEY}) <> '' AND 10 / (3 - count(*)) < 10 FROM person"]`, "name: people, target: person, handle: [emp]"))
	s.options.Vars = map[string]string{"KEY": marker}
	s.sync("hr", hrHeader, ann)
	for emp, fact := range []string{"does not hold: SELECT md5('${KEY}')", "division by zero"} {
		s.Exec(`INSERT INTO person (emp, name) VALUES ($1, 'Local')`, 100+emp)
		_, err := s.Connect().Exec(t.Context(), `SELECT couplet.couple('hr')`)
		s.mentions(fmt.Sprint(err), fact)
		s.hides(fmt.Sprintf("%#v", err), marker)
	}
}

func TestUpgradeTakesConstantsOutOfTheFunctions(t *testing.T) {
	s := restored(t, 2)
	// That build stored a variable as any other constant. One of the two couples no longer fits its target.
	const query = `SELECT year, sum(amount) AS amount FROM couplet_data.budget WHERE $$'$$ <> E'` + marker + `''\\x' AND year <> '1999' GROUP BY year`
	s.Exec(`UPDATE couplet.couple_state SET definition = jsonb_set(definition, '{from,query}', to_jsonb($1::text)) WHERE name = 'totals'`, query)
	s.Exec(`UPDATE couplet.couple_state SET definition = jsonb_set(definition, '{where}', to_jsonb($1::text)) WHERE name = 'shops'`, "name <> '"+marker+"'")
	s.Exec(`UPDATE couplet.stream_state SET assertions = ARRAY[$1] WHERE name = 'budget'`, "md5('"+marker+"') <> ''")
	s.Exec(`ALTER TABLE shop RENAME TO store`)
	const functions = `SELECT string_agg(prosrc, ' ') FROM pg_proc WHERE starts_with(proname, 'couple_')`
	s.mentions(s.Value(functions), "('left')")

	s.run("north")
	s.hides(s.Value(functions), "('left')", "1999")
	s.hides(s.readableByOthers(), marker)
	s.expect(`SELECT name, inserted, updated, deleted FROM couplet.couple('budget')`, "lines|0|0|0", "totals|0|0|0")
	s.Exec(`ALTER TABLE store RENAME TO shop`)
	s.counts(s.run("shops", couplet.RunOptions{Force: true, AllowDeletes: true, CoupleOnly: true}), "")
}
