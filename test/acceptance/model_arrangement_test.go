package acceptance_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// arrangement is a schema and a configuration.
type arrangement struct {
	// source is "managed", "table" (the user made the stream table), "view" or "query" (over such a table).
	source string
	// load is "snapshot", "append", "scope" or "constant scope".
	load                           string
	composite, trigger, foreignKey bool
	couples                        []modelCouple
}

type modelCouple struct {
	stream, name, target, where, missing string
	insert, distinct, wait, stamped      bool
	defaults                             cellPolicy
	columns                              [colCount]modelMapping
}

type cellPolicy struct{ localEdits, adopt string }

type modelMapping struct {
	// expression is a key of feedExpressions, or empty where the column is not mapped.
	expression string
	cellPolicy
}

const (
	setUnsynced    = `{set: {active: "no"}}`
	setSynced      = `{set: {a: r}}`
	subqueryColumn = `sql: "(SELECT word FROM label WHERE code = x)"`
	lookupColumn   = `lookup: parent, by: {k: p}, take: id`
	// parentFilter lets a feed name a parent that it does not deliver.
	parentFilter = "p > 0 OR p = 0 AND tag IS NOT NULL"
)

// labelVersions are the contents that the table label can have.
var labelVersions = []map[string]string{{"p": "q", "q": "Q"}, {"p": "p", "Q": "q"}}

var feedExpressions = map[string]func(r feedRecord, labels int) string{
	"from: x":               func(r feedRecord, _ int) string { return r.fields[fieldX] },
	"from: y":               func(r feedRecord, _ int) string { return r.fields[fieldY] },
	"value: q":              func(feedRecord, int) string { return "q" },
	`sql: "lower(x)"`:       func(r feedRecord, _ int) string { return strings.ToLower(r.fields[fieldX]) },
	`sql: "coalesce(y, x)"`: func(r feedRecord, _ int) string { return cmp.Or(r.fields[fieldY], r.fields[fieldX]) },
	subqueryColumn:          func(r feedRecord, labels int) string { return labelVersions[labels][r.fields[fieldX]] },
	lookupColumn:            func(r feedRecord, _ int) string { return r.fields[fieldParent] },
}

var feedFilters = map[string]func(feedRecord) bool{
	"":                         func(feedRecord) bool { return true },
	"tag <> 'p'":               func(r feedRecord) bool { return r.fields[fieldTag] != "p" && r.fields[fieldTag] != "" },
	"tag IS DISTINCT FROM 'q'": func(r feedRecord) bool { return r.fields[fieldTag] != "q" },
	parentFilter: func(r feedRecord) bool {
		return r.fields[fieldParent] > "0" || r.fields[fieldParent] == "0" && r.fields[fieldTag] != ""
	},
}

func (c modelCouple) maps(col int) bool { return c.columns[col].expression != "" }

func (c modelCouple) policy(col int) cellPolicy {
	own := c.columns[col]
	return cellPolicy{cmp.Or(own.localEdits, c.defaults.localEdits), cmp.Or(own.adopt, c.defaults.adopt)}
}

func (a arrangement) streams() (names []string) {
	for _, c := range a.couples {
		names = append(names, c.stream)
	}
	return slices.Compact(names)
}

func (a arrangement) couplesOf(stream string) []modelCouple {
	return slices.DeleteFunc(slices.Clone(a.couples), func(c modelCouple) bool { return c.stream != stream })
}

func (a arrangement) hasLookup() bool { return a.couples[0].target == parentTable }

func (a arrangement) readsOtherTables() bool {
	return a.source == "view" || a.source == "query" || slices.ContainsFunc(a.couples, func(c modelCouple) bool {
		return slices.ContainsFunc(c.columns[:], func(m modelMapping) bool { return m.expression == subqueryColumn })
	})
}

// places lists every handle that a history can use in a table.
func (a arrangement) places(table string) []place {
	switch {
	case table == parentTable:
		return []place{{table, 0, 0}, {table, 0, 1}, {table, 0, 2}}
	case a.composite:
		return []place{{table, 0, 0}, {table, 1, 0}, {table, 0, 1}, {table, 1, 1}, {table, 0, 2}}
	}
	return []place{{table, 0, 0}, {table, 0, 1}, {table, 0, 2}, {table, 0, 3}}
}

func (a arrangement) handleOf(at place) []string {
	if a.composite && at.table == itemTable {
		return []string{strconv.Itoa(at.part), strconv.Itoa(at.k)}
	}
	return []string{strconv.Itoa(at.k)}
}

func (a arrangement) schema() string {
	const target = `(id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, part int NOT NULL DEFAULT 0, k int NOT NULL,
		a text, b text DEFAULT 'p', c text, note text, seen text, active text NOT NULL DEFAULT 'yes',
		parent_id int, stamp timestamptz, UNIQUE (k, part));`
	sql := "CREATE TABLE parent " + target + "CREATE TABLE item " + target + `
		CREATE TABLE child (item_id int REFERENCES item ON DELETE CASCADE);
		CREATE TABLE label (code text, word text);
		CREATE TABLE tripwire ();` + fillLabels(0)
	if a.foreignKey {
		sql += "ALTER TABLE item ADD FOREIGN KEY (parent_id) REFERENCES parent;"
	}
	if a.trigger {
		sql += `CREATE FUNCTION fold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.a := lower(NEW.a); RETURN NEW; END';
			CREATE TRIGGER fold BEFORE INSERT OR UPDATE ON item FOR EACH ROW EXECUTE FUNCTION fold();`
	}
	for _, stream := range a.streams() {
		if a.source != "managed" {
			sql += fmt.Sprintf(`CREATE TABLE %[1]s (part int, k int, x text, y text, tag text, p int, noise text);
				CREATE VIEW %[1]s_view AS TABLE %[1]s;`, stream)
		}
	}
	return sql
}

func fillLabels(version int) string {
	sql := "DELETE FROM label;"
	for _, code := range cellChoices {
		if word := labelVersions[version][code]; word != "" {
			sql += fmt.Sprintf(" INSERT INTO label VALUES ('%s', '%s');", code, word)
		}
	}
	return sql
}

// configuration keeps the guards out of the way, except for an assert that a step can trip.
func (a arrangement) configuration() (streams []string) {
	for _, name := range a.streams() {
		settings := `allow_empty: true, assert: ["SELECT count(*) = 0 FROM tripwire"], ` + map[string]string{
			"snapshot": "load: snapshot", "append": "load: append",
			"scope": "scope: [part]", "constant scope": `scope: {part: "${PART}"}`,
		}[a.load]
		if a.source == "managed" {
			settings += ", columns: {k: {type: integer}, p: {type: integer}}"
		} else {
			settings += ", table: " + name
		}
		var couples []string
		for _, c := range a.couplesOf(name) {
			couples = append(couples, strings.Join(a.coupleSettings(c), ", "))
		}
		streams = append(streams, fed(name, settings, couples...))
	}
	return streams
}

func (a arrangement) coupleSettings(c modelCouple) []string {
	handle, columns := "[k]", []string{"k: k"}
	if c.target == parentTable {
		columns = []string{"k: p"}
	} else if a.composite {
		handle, columns = "[part, k]", []string{"part: part", "k: k"}
	}
	for col, mapping := range c.columns {
		if c.maps(col) {
			settings := append([]string{mapping.expression}, mapping.settings()...)
			if col == colParent && c.wait {
				settings = append(settings, "unresolved: wait")
			}
			columns = append(columns, fmt.Sprintf("%s: {%s}", columnNames[col], strings.Join(settings, ", ")))
		}
	}
	settings := append([]string{
		"name: " + c.name, "target: " + c.target, "handle: " + handle, "columns: {" + strings.Join(columns, ", ") + "}",
		"missing: " + c.missing, "disposable: [seen]", "max_delete: 100%", "allow_empty: true",
	}, c.defaults.settings()...)
	for _, optional := range []struct {
		used    bool
		setting string
	}{
		{a.source == "view", "from: " + c.stream + "_view"},
		{a.source == "query", "from: {query: SELECT * FROM " + c.stream + "}"},
		{c.where != "", "where: " + c.where},
		{c.distinct, "distinct: true"},
		{!c.insert, "insert: false"},
		{c.stamped, "on_write: {stamp: {sql: clock_timestamp()}}"},
	} {
		if optional.used {
			settings = append(settings, optional.setting)
		}
	}
	return settings
}

func (p cellPolicy) settings() (settings []string) {
	if p.localEdits != "" {
		settings = append(settings, "local_edits: "+p.localEdits)
	}
	if p.adopt != "" {
		settings = append(settings, "adopt: "+p.adopt)
	}
	return settings
}
