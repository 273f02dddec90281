package acceptance_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/couplet-db/couplet"
)

const (
	itemTable = `
		CREATE TYPE site AS ENUM ('east', 'west'); CREATE TYPE mood AS ENUM ('ok', 'sad', 'mad'); CREATE DOMAIN grade AS int CHECK (VALUE > 0);
		CREATE TABLE item (site site, num int, code text, qty int, mood mood, moods mood[], grade grade, grades grade[],
			first_qty int, first_mood mood, note text, PRIMARY KEY (site, num), UNIQUE (site, code));`
	itemCouple = `name: items, target: item, handle: [site, num], on_insert: {first_qty: qty, first_mood: mood},
		columns: {site: site, num: num, code: code, qty: qty, mood: mood, moods: moods, grade: grade, grades: grades}`
	itemHeader = "site,num,code,qty,mood,moods,grade,grades"
)

// itemDifferences are those of a site from withLocalEdits.
var itemDifferences = []string{
	"override east,1 qty: 99, not 10", "override east,1 mood: mad, not sad", "exclusion east,2", "held east,3", "waiting east,4", "local east,90",
}

// items is a delivery of the rows with those numbers, all alike but for their codes.
func items(numbers string) []string {
	lines := []string{itemHeader}
	for n := range strings.FieldsSeq(numbers) {
		lines = append(lines, "east,"+n+",c"+n+`,10,sad,"{ok,sad}",7,"{1,2}"`)
	}
	return lines
}

// eachBase runs a test for a derived base and for a stored one, once withLocalEdits. It passes the settings of the couple.
func eachBase(t *testing.T, test func(s *site, couple string)) {
	t.Helper()
	t.Parallel()
	for name, more := range map[string]string{"derived": "", "stored": "distinct: true"} {
		t.Run(name, func(t *testing.T) {
			couple := joined(strings.Join(strings.Fields(itemCouple), " "), more)
			test(withLocalEdits(setup(t, itemTable, fed("in", "", couple))), couple)
		})
	}
}

// withLocalEdits gives the site itemDifferences. No run has seen the overrides or the exclusion.
func withLocalEdits(s *site) *site {
	s.t.Helper()
	s.sync("in", items("1 2 3 5 6")...)
	s.Exec(`UPDATE item SET note = 'mine' WHERE num = 3; INSERT INTO item (site, num, code) VALUES ('east', 90, 'c4')`)
	s.sync("in", items("1 2 4 5 6")...)
	s.Exec(`UPDATE item SET qty = 99, mood = 'mad' WHERE num = 1; DELETE FROM item WHERE num = 2`)
	return s
}

// replaced applies pairs of an old and a new text to each line, and leaves out the lines that this empties.
func replaced(lines []string, pairs ...string) (result []string) {
	for _, line := range lines {
		result = append(result, strings.NewReplacer(pairs...).Replace(line))
	}
	return slices.DeleteFunc(result, func(line string) bool { return line == "" })
}

const (
	replaceMood = `ALTER TYPE mood RENAME TO old_mood; CREATE TYPE mood AS ENUM ('new', 'mad', 'sad', 'ok');
		ALTER TABLE item ALTER mood TYPE mood USING mood::text::mood, ALTER moods TYPE mood[] USING moods::text::mood[],
			ALTER first_mood TYPE mood USING first_mood::text::mood;
		DROP TYPE old_mood;`
	swapItem = `INSERT INTO next SELECT * FROM item; ALTER TABLE item RENAME TO previous; ALTER TABLE next RENAME TO item; DROP TABLE previous`
)

func TestMigrationKeepsLocalEdits(t *testing.T) {
	t.Parallel()
	// The lists are pairs for replaced.
	for name, test := range map[string]struct {
		sql                       string
		config, feed, differences []string
		rebuilt                   bool
	}{
		"add a column": {sql: `ALTER TABLE item ADD shoe int NOT NULL DEFAULT 0, ADD feeling mood DEFAULT 'ok'`},
		"drop columns": {
			sql: `ALTER TABLE item DROP grade, DROP first_qty`, config: []string{"grade: grade, ", "", "first_qty: qty, ", ""},
		},
		"rename columns": {
			sql:         `ALTER TABLE item RENAME num TO number; ALTER TABLE item RENAME qty TO amount; ALTER TABLE item RENAME first_qty TO opening`,
			config:      []string{"num]", "number]", "num:", "number:", "first_qty:", "opening:", "qty:", "amount:"},
			differences: []string{"qty", "amount"},
		},
		"copy a column, and swap": {
			sql: `ALTER TABLE item ADD next bigint; UPDATE item SET next = qty; ALTER TABLE item RENAME qty TO previous;
				ALTER TABLE item RENAME next TO qty; ALTER TABLE item DROP previous`,
		},
		"retype columns": {
			sql:         `ALTER TABLE item ALTER num TYPE numeric(6, 1), ALTER qty TYPE numeric(6, 2), ALTER first_qty TYPE numeric(6, 2)`,
			differences: []string{",1 ", ",1.0 ", ",2", ",2.0", ",3", ",3.0", ",4", ",4.0", ",90", ",90.0", "99, not 10", "99.00, not 10.00"},
		},
		"retype columns to text": {
			sql: `ALTER TABLE item ALTER num TYPE text, ALTER site TYPE text, ALTER qty TYPE text, ALTER mood TYPE text,
				ALTER moods TYPE text[], ALTER first_mood TYPE text; DROP TYPE mood, site`,
		},
		"retype a column to an enum": {
			sql: `CREATE TYPE code AS ENUM ('c1', 'c2', 'c3', 'c4', 'c5', 'c6'); ALTER TABLE item ALTER code TYPE code USING code::code`,
		},
		"retype with no cast": {
			sql:  `ALTER TABLE item ALTER grade TYPE date USING date '2024-01-01' + grade`,
			feed: []string{",7,", ",2024-01-08,", ",8,", ",2024-01-09,"},
		},
		"retype with other values": {
			sql:         `ALTER TABLE item ALTER qty TYPE bigint USING qty * 100`,
			feed:        []string{",10,", ",1000,"},
			differences: []string{"99, not 10", "9900, not 1000", "held east,3", "held east,3\noverride east,3 qty: 1000, not 10"},
		},
		"replace an enum": {sql: replaceMood},
		"replace the handle's enum": {
			sql: `CREATE TYPE place AS ENUM ('north', 'east'); ALTER TABLE item ALTER site TYPE place USING site::text::place; DROP TYPE site`,
		},
		"rename and move enums": {sql: `ALTER TYPE mood RENAME TO feeling; CREATE SCHEMA app; ALTER TYPE site SET SCHEMA app`},
		"rename labels": {
			sql:  `ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'; ALTER TYPE site RENAME VALUE 'east' TO 'orient'`,
			feed: []string{"sad", "blue", "east", "orient"}, differences: []string{"sad", "blue", "east", "orient"},
		},
		"replace a domain": {
			sql: `ALTER DOMAIN grade RENAME TO old_grade; CREATE DOMAIN grade AS bigint CHECK (VALUE < 10);
				ALTER TABLE item ALTER grade TYPE grade, ALTER grades TYPE grade[]; DROP DOMAIN old_grade`,
		},
		"constrain a domain": {sql: `ALTER TABLE item ALTER grades TYPE int[]; ALTER DOMAIN grade ADD CHECK (VALUE < 10)`},
		"put a domain over an enum": {
			sql: `CREATE DOMAIN feeling AS mood; ALTER TABLE item ALTER mood TYPE feeling, ALTER moods TYPE feeling[] USING moods::text::feeling[]`,
		},
		"drop an enum with its columns": {
			sql:         `DROP TYPE mood CASCADE`,
			config:      []string{", first_mood: mood", "", "mood: mood, moods: moods, ", ""},
			differences: []string{"override east,1 mood: mad, not sad", ""},
		},
		"rename the table": {sql: `ALTER TABLE item RENAME TO article`, config: []string{"target: item", "target: article"}},
		"move the table":   {sql: `CREATE SCHEMA app; ALTER TABLE item SET SCHEMA app`, config: []string{"target: item", "target: app.item"}},
		"swap the table":   {sql: `CREATE TABLE next (LIKE item INCLUDING ALL);` + swapItem, rebuilt: true},
		"partition the table": {
			sql: `CREATE TABLE next (LIKE item INCLUDING ALL) PARTITION BY LIST (site);
				CREATE TABLE east PARTITION OF next FOR VALUES IN ('east'); CREATE TABLE others PARTITION OF next DEFAULT;` + swapItem,
			rebuilt: true,
		},
		"attach the table as a partition": {
			sql: `ALTER TABLE item RENAME TO east; CREATE TABLE item (LIKE east INCLUDING ALL) PARTITION BY LIST (site);
				ALTER TABLE item ATTACH PARTITION east FOR VALUES IN ('east')`,
			rebuilt: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			eachBase(t, func(s *site, couple string) {
				// As the service does, this session outlasts the migration with its temporary tables.
				client, err := s.Open(s.url, s.options)
				s.must(err)
				defer client.Close()
				_, err = client.Run(s.t.Context(), "in", couplet.RunOptions{RefreshOnly: true, Full: true})
				s.must(err)

				s.Exec(test.sql)
				s.configure(replaced([]string{fed("in", "", couple)}, test.config...)...)
				s.deliver("in", replaced(items("1 2 4 5 6"), test.feed...)...)
				if test.rebuilt {
					s.fails("in", "--rebuilt")
				}
				s.wrote(s.run("in", couplet.RunOptions{Rebuilt: test.rebuilt}), 0, 0, 0)
				differences := strings.Split(strings.Join(replaced(itemDifferences, test.differences...), "\n"), "\n")
				s.differs(differences...)

				// Row 5 follows upstream, and row 6 has no local data.
				s.wrote(s.sync("in", replaced(append(items("1 2 4"), `east,5,c5,11,ok,{mad},8,{3}`), test.feed...)...), 0, 1, 1)
				s.differs(differences...)
			})
		})
	}
}

// wrote compares the numbers of rows that a run's first couple inserted, updated and deleted.
func (s *site) wrote(report *couplet.Report, want ...int64) {
	s.t.Helper()
	c := report.Couples[0]
	s.equal("inserted, updated and deleted", []int64{c.Inserted, c.Updated, c.Deleted}, want)
}

func TestChangedValuesStopAtMaxOverridesAndAreReleased(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ using, value string }{
		"with a cast":  {"bigint USING v * 100", "5"},
		"with no cast": {"date USING date '2024-01-01' + v", "2030-01-01"},
	} {
		t.Run(name, func(t *testing.T) {
			s := setup(t, thingWith("int"), fed("in", "", things))
			s.sync("in", numbered("k,v", "#,5", 1, 20)...)
			s.Exec("ALTER TABLE thing ALTER v TYPE " + test.using)
			s.deliver("in", numbered("k,v", "#,"+test.value, 1, 20)...)
			s.fails("in", "max_overrides")
			s.run("in", couplet.RunOptions{Force: true})
			s.release("in.things", couplet.ReleaseOptions{All: true, Column: "v"})
			s.run("in")
			s.expect("SELECT DISTINCT v FROM thing", test.value)
			s.differs()
		})
	}
}

func TestClearedCellSurvivesARetypeWithNoCast(t *testing.T) {
	s := setup(t, thingWith("text"), fed("in", "", things))
	s.sync("in", "k,v", "1,one", "2,two", "3,3")
	s.Exec(`UPDATE thing SET v = NULL WHERE k = 1; ALTER TABLE thing ALTER v TYPE int USING replace(v, 'two', '2')::int`)
	s.sync("in", "k,v", "1,1", "2,2", "3,30")
	s.expect("TABLE thing", "1|NULL", "2|2", "3|30")
	s.differs("override 1 v: NULL, not 1")
}

func TestMigratedHandleIsCarriedOverByAnother(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ using, prefix string }{
		"other values": {"text USING 'n' || num", "n"},
		"no cast":      {"date USING date '2023-12-31' + num", "2024-01-0"},
	} {
		t.Run(name, func(t *testing.T) {
			eachBase(t, func(s *site, couple string) {
				s.Exec("DELETE FROM item WHERE num IN (3, 90)")
				s.run("in")
				s.Exec("ALTER TABLE item ALTER num TYPE " + test.using)
				s.deliver("in", replaced(items("1 2 4 5 6"), "east,", "east,"+test.prefix)...)
				s.fails("in", "--rehandle")
				for _, handle := range []string{"[site, code]", "[site, num]"} {
					s.configure(fed("in", "", strings.Replace(couple, "[site, num]", handle, 1)))
					s.wrote(s.run("in", couplet.RunOptions{Rehandle: true}), 0, 0, 0)
				}
				s.differs(replaced(itemDifferences[:3], "east,", "east,"+test.prefix)...)
			})
		})
	}
}

func TestDroppedHandleIsReplacedByAnother(t *testing.T) {
	eachBase(t, func(s *site, couple string) {
		s.Exec("DELETE FROM item WHERE num = 90; ALTER TABLE item DROP num")
		s.configure(fed("in", "", strings.NewReplacer("num]", "code]", "num: num, ", "").Replace(couple)))
		s.wrote(s.run("in", couplet.RunOptions{Rehandle: true}), 1, 0, 0)
		s.differs(replaced(itemDifferences[:4], "east,", "east,c")...)
	})
}

func TestRetypedHandleOfASharedTarget(t *testing.T) {
	s := twoFeeds(t)
	s.Exec(`UPDATE person SET name = 'Mine' WHERE emp = 1; ALTER TABLE person ALTER emp TYPE text`)
	s.run("hr")
	s.run("agency")
	s.differs("override 1 name: Mine, not Ann")
}
