package acceptance_test

import (
	"fmt"
	"testing"

	"github.com/couplet-db/couplet"
)

const moodType = `CREATE TYPE mood AS ENUM ('ok', 'sad');`

func TestValueThatIsNoLabelIsABadRow(t *testing.T) {
	s := setup(t, moodType+`CREATE TABLE thing (k int PRIMARY KEY, v mood, w mood[])`, fed("in", "", things))
	s.deliver("in", "k,v,w", `1, ok ,"{ok, NULL , ""sad""}"`, "2,fine,{}", `3,,"{ok,fine}"`, "4,,")
	s.fails("in", `line 3, column "v": "fine" is not a label`, `line 4, column "w"`)
	s.configure(fed("in", "max_rejects: 2", things))
	s.run("in")
	s.expect("TABLE thing", "1|ok|{ok,NULL,sad}", "4|NULL|NULL")
	s.Exec("ALTER TYPE mood ADD VALUE 'fine'")
	s.counts(s.run("in"), "inserted 2")

	s.configure(fed("in", "", things+`, columns: {k: k, v: {sql: "replace(trim(v), 'fine', 'odd')"}}`))
	s.fails("in", "line 3", "odd")
	s.configure(fed("in", "", things+`, on_insert: {v: {value: odd}}, columns: {k: k}`))
	s.misconfigured("in", `"odd" is not a label`)
}

func TestEnumsInKeysAndLookups(t *testing.T) {
	s := setup(t, moodType+`CREATE TABLE parent (id serial PRIMARY KEY, mood mood UNIQUE);
		CREATE TABLE child (k int PRIMARY KEY, parent_id int REFERENCES parent, mood mood REFERENCES parent (mood) ON UPDATE SET NULL, was mood DEFAULT 'ok');
		CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE child SET mood = mood WHERE k = 2 AND pg_trigger_depth() = 1; RETURN NULL; END';
		CREATE TRIGGER pass AFTER UPDATE ON child FOR EACH ROW EXECUTE FUNCTION pass()`,
		fed("in", "", "name: parents, target: parent, handle: [mood], distinct: true, columns: {mood: mood}",
			"name: children, target: child, handle: [k], missing: {set: {was: {value: sad}}}, "+
				"columns: {k: k, mood: mood, parent_id: {lookup: parent, by: {mood: mood}}}"))
	s.sync("in", "k,mood", "1,ok", "2,sad", "3,ok")
	s.Exec(`ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'; ALTER TYPE mood RENAME VALUE 'blue' TO 'sad'; ALTER TYPE mood ADD VALUE 'mad'`)
	s.Exec(`DELETE FROM child WHERE k = 3`)
	s.sync("in", "k,mood", "1,mad", "3,ok", "4,ok")
	s.expect("SELECT k, p.mood, c.mood, was FROM child c JOIN parent p ON p.id = parent_id", "1|mad|mad|ok", "2|sad|sad|sad", "4|ok|ok|ok")
	s.expect(columnsOfOwnTypes)
	s.Exec(`DELETE FROM child WHERE k = 4; DELETE FROM parent WHERE mood = 'ok'`)
	s.counts(s.sync("in", "k,mood", "1,mad", "3,ok", "4,ok", "5,ok"), "held 1", "waiting 1")
	s.release("in.parents", couplet.ReleaseOptions{Handle: couplet.Handle{"ok"}, Exclusions: true})
	s.run("in")
	s.expect("SELECT k FROM child", "1", "2", "5")
}

// columnsOfOwnTypes lists what Couplet has of the types in public.
const columnsOfOwnTypes = `
	SELECT DISTINCT o.identity FROM pg_depend JOIN pg_type t ON t.oid = refobjid, pg_identify_object(classid, objid, objsubid) o
	WHERE refclassid = 'pg_type'::regclass AND typnamespace = 'public'::regnamespace AND o.schema LIKE 'couplet%'`

func TestRenamedLabelInRowsThatNoDeliveryReplaces(t *testing.T) {
	s := setup(t, moodType+thingWith("mood"), fed("in", "load: upsert, key: [k]", things))
	s.sync("in", "k,v", "1,sad", "2,sad", "3,ok")
	s.Exec(`UPDATE thing SET v = 'ok' WHERE k = 1; ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'`)
	s.differs("override 1 v: ok, not blue")
	s.sync("in", "k,v", "3,blue")
	s.expect("TABLE thing", "1|ok", "2|blue", "3|blue")
	s.differs("override 1 v: ok, not blue")
}

func TestExclusionOutlastsItsLabel(t *testing.T) {
	s := setup(t, moodType+`CREATE TABLE thing (k mood PRIMARY KEY, v int)`, fed("in", "", things))
	s.sync("in", "k,v", "ok,1", "sad,2")
	s.Exec(`DELETE FROM thing WHERE k = 'sad';
		CREATE TYPE happy AS ENUM ('ok'); ALTER TABLE thing ALTER k TYPE happy USING k::text::happy; DROP TYPE mood`)
	s.counts(s.sync("in", "k,v", "ok,3"), "updated 1")
	s.differs("exclusion sad")
}

func TestMigratedCompositeType(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		before, after string
		differences   []string
	}{
		"renamed": {before: `ALTER TYPE pair RENAME TO two`, differences: []string{"override 1 v: (9), not (1)"}},
		"replaced": {
			before: `ALTER TYPE pair RENAME TO old; CREATE TYPE pair AS (a bigint); ALTER TABLE thing ALTER v TYPE pair USING v::text::pair`,
			after:  `DROP TYPE old`, differences: []string{"override 1 v: (9), not (1)"},
		},
		"dropped": {before: `DROP TYPE pair CASCADE`},
	} {
		t.Run(name, func(t *testing.T) {
			s := setup(t, `CREATE TYPE pair AS (a int);`+thingWith("pair"), fed("in", "", things))
			s.sync("in", "k,v", "1,(1)", "2,(2)", "3,(3)")
			s.Exec(`UPDATE thing SET v = '(9)' WHERE k = 1; DELETE FROM thing WHERE k = 2;` + test.before)
			s.wrote(s.run("in"), 0, 0, 0)
			s.Exec(test.after)
			s.differs(append(test.differences, "exclusion 2")...)
		})
	}
}

func TestTypeThatTheUserChoseIsNotDroppedSilently(t *testing.T) {
	s := setup(t, moodType+thingWith("text"), fed("in", "columns: {v: {type: mood}}", things))
	s.sync("in", "k,v", "1,ok", "2,sad")
	s.Exec(`DROP TYPE mood CASCADE;` + moodType)
	s.fails("in", `"v"`, "was dropped", "--force")
	s.run("in", couplet.RunOptions{Force: true})
	s.differs()
}

func TestSQLThatFollowsAMigrationKeepsLocalEdits(t *testing.T) {
	t.Parallel()
	const mapped = `columns: {k: k, v: {sql: "%s"}}`
	for migration, settings := range map[string][2]string{
		`ALTER TABLE thing ALTER v TYPE text; DROP TYPE mood`: {fmt.Sprintf(mapped, "lower(v)::mood"), fmt.Sprintf(mapped, "lower(v)")},
		`ALTER TYPE mood RENAME TO feeling`:                   {fmt.Sprintf(mapped, "lower(v)::mood"), fmt.Sprintf(mapped, "lower(v)::feeling")},
		`ALTER TYPE mood RENAME VALUE 'mad' TO 'cross'`:       {`where: "v < 'mad'"`, `where: "v < 'cross'"`},
	} {
		t.Run(migration, func(t *testing.T) {
			s := setup(t, `CREATE TYPE mood AS ENUM ('ok', 'sad', 'mad');`+thingWith("mood"), fed("in", "", things+", "+settings[0]))
			s.sync("in", "k,v", "1,ok", "2,sad", "3,ok")
			s.Exec(`UPDATE thing SET v = 'sad' WHERE k = 1; DELETE FROM thing WHERE k = 2;` + migration)
			s.configure(fed("in", "", things+", "+settings[1]))
			s.counts(s.sync("in", "k,v", "1,ok", "2,sad", "3,sad"), "updated 1")
			s.differs("override 1 v: sad, not ok", "exclusion 2")
		})
	}
}

func TestColumnKeepsItsEnumUnlessTextWouldDo(t *testing.T) {
	t.Parallel()
	for condition, want := range map[string]string{
		"v <> 'low'": "text", "v IN ('medium', 'high') AND v IS NOT NULL": "text", "v::text !~ 'w'": "text",
		"coalesce(v, 'low') >= 'medium'": "level", "(v) > 'low'": "level", "v <> 'low'::level": "level", "v = ANY ('{medium,high}'::level[])": "level",
	} {
		t.Run(condition, func(t *testing.T) {
			s := setup(t, `CREATE TYPE level AS ENUM ('low', 'medium', 'high');`+thingWith("level"), fed("in", "", things+`, where: "`+condition+`"`))
			s.sync("in", "k,v", "1,low", "2,medium", "3,high")
			s.expect(`SELECT k FROM thing`, "2", "3")
			s.expect(`SELECT DISTINCT pg_typeof(v)::text FROM couplet_data."in"`, want)
		})
	}
}

func TestColumnKeepsItsEnumForAnotherStream(t *testing.T) {
	s := setup(t, `CREATE TYPE level AS ENUM ('low', 'medium', 'high'); CREATE TABLE urgent (k int PRIMARY KEY);`+thingWith("level"), fed("tasks", "", things),
		stream("urgent", "source: none", `name: urgent, target: urgent, handle: [k], from: couplet_data.tasks, where: "v >= 'medium'"`))
	s.sync("tasks", "k,v", "1,low", "2,medium", "3,high")
	s.run("urgent")
	s.expect(`TABLE urgent`, "2", "3")
}

func TestConditionWithAFormerLabelStopsTheRun(t *testing.T) {
	s := setup(t, moodType+thingWith("mood"), fed("in", "", things+`, where: "v IN ('ok', 'sad')"`))
	s.sync("in", "k,v", "1,ok", "2,sad")
	s.Exec(`ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'`)
	s.deliver("in", "k,v", "1,ok", "2,blue")
	_ = s.refuses("in", couplet.RunOptions{}, `"sad"`, "mood")
	s.configure(fed("in", "", things+`, where: "v IN ('ok', 'blue')"`))
	s.counts(s.run("in"), "")
	s.differs()
}

func TestTwoStreamsFollowAMigrationOfTheirTargetWhere(t *testing.T) {
	streams := func(label string) []string {
		live := `, target_where: "state <> '` + label + `'"`
		return []string{hr("columns: [name]" + live), fed("homes", "", homes+"handle: [emp]"+live)}
	}
	s := setup(t, moodType+personTable+`ALTER TABLE person ADD state mood DEFAULT 'ok'`, streams("sad")...)
	s.sync("hr", hrHeader, ann, bob, cy)
	s.sync("homes", "emp,city", "1,Oslo", "2,Rome")
	s.Exec(`UPDATE person SET state = 'sad' WHERE emp = 1; ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'`)
	s.configure(streams("blue")...)
	s.counts(s.sync("hr", hrHeader, ann, bob), "deleted 1")
	s.counts(s.sync("homes", "emp,city", "1,Bern", "2,Bern"), "updated 1, excluded 1")
}

// testdata/format2_enums.sh tells how the database came to be.
func TestUpgradeFreesTheTypesOfFormatTwo(t *testing.T) {
	t.Parallel()
	const replace = `ALTER TYPE mood RENAME TO old_mood; CREATE TYPE mood AS ENUM ('mad', 'sad', 'ok');
		ALTER TABLE parent ALTER mood TYPE mood USING mood::text::mood;
		ALTER TABLE thing ALTER mood TYPE mood USING mood::text::mood, ALTER moods TYPE mood[] USING moods::text::mood[], ALTER grades TYPE int[];`
	const drop = `DROP TYPE old_mood; DROP DOMAIN grade`
	for name, test := range map[string]struct{ before, after string }{
		"before the migration": {"", replace + drop},
		"half-way through it":  {replace, drop},
	} {
		t.Run(name, func(t *testing.T) {
			s := restoredFrom(t, "testdata/format2_enums", 2)
			s.Exec(test.before)
			s.counts(s.run("viewed"), "") // A view keeps its column's type. The run upgrades the other streams too.
			s.Exec(test.after)
			s.counts(s.run("ordered"), "")
			s.expect("TABLE coat", "2|large")
			s.sync("sliced", "k,mood,moods,grades", "4,sad,{mad},{5}")
			s.expect("SELECT k, mood, moods, grades FROM thing", "1|sad|{ok}|{1}", "3|ok|{ok}|{3}", "4|sad|{mad}|{5}")
			s.differsIn(couplet.Selection{Stream: "sliced"}, "override 1 mood: sad, not ok", "exclusion 2", "held 3")
		})
	}
}

func TestRenamedLabelInTheConditionOfASharedTarget(t *testing.T) {
	configuration := func(label string) string {
		live := "handle: [k], target: thing, target_where: state <> '" + label + "', columns: {k: k, v: v}"
		return fed("in", "", "name: first, "+live, "name: second, insert: false, "+live)
	}
	s := setup(t, moodType+thingWith("mood, state mood DEFAULT 'ok'"), configuration("sad"))
	s.sync("in", "k,v", "1,sad", "2,sad", "3,sad")
	s.Exec(`UPDATE thing SET v = 'ok' WHERE k = 1; ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'`)
	s.configure(configuration("blue"))
	s.sync("in", "k,v", "1,blue", "2,blue", "3,ok")
	s.expect("SELECT k, v FROM thing", "1|ok", "2|blue", "3|ok")
	s.differs("override 1 v: ok, not blue")
}
