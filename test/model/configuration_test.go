package model_test

import (
	"fmt"
	"strings"

	"github.com/couplet-db/couplet/internal/testdb/testsite"
)

func (a arrangement) schema() string {
	target := `(id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, part int NOT NULL DEFAULT 0, k int NOT NULL,
		a text, b text DEFAULT 'p', c text, note text, seen text, active text NOT NULL DEFAULT 'yes',
		v ` + a.valueType.target + `, u text, parent_id int, stamp timestamptz, deleted boolean, UNIQUE (k, part));`
	sql := "CREATE TABLE parent " + target + "CREATE TABLE item " + target + `
		CREATE TABLE child (item_id int REFERENCES item ON DELETE CASCADE);
		CREATE TABLE label (code text, word text);
		CREATE TABLE violation ();` + fillLabels(0)
	if a.foreignKey {
		sql += "ALTER TABLE item ADD FOREIGN KEY (parent_id) REFERENCES " + a.parents() + ";"
	}
	sql += map[string]string{"plain": "CREATE UNIQUE INDEX ON item (u);", "deferrable": "ALTER TABLE item ADD UNIQUE (u) DEFERRABLE;"}[a.unique]
	if a.softDeletes {
		sql += "ALTER TABLE item DROP CONSTRAINT item_k_part_key; CREATE UNIQUE INDEX ON item (k, part) WHERE deleted IS NULL;"
	}
	sql += map[string]string{
		"check": "ALTER TABLE item ADD CHECK (a <> 'q' OR note IS NULL);",
		"skip": `CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
			CREATE TRIGGER skip BEFORE UPDATE ON item FOR EACH ROW
			WHEN (OLD.note IS NOT NULL AND current_setting('couplet.running', true) LIKE '["%') EXECUTE FUNCTION skip();`,
	}[a.refusal]
	if a.afterTrigger {
		sql += `CREATE FUNCTION fold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE item SET a = lower(a) WHERE id = NEW.id; RETURN NULL; END';
			CREATE TRIGGER fold AFTER INSERT OR UPDATE ON item FOR EACH ROW WHEN (NEW.a <> lower(NEW.a)) EXECUTE FUNCTION fold();`
	} else if a.trigger {
		sql += `CREATE FUNCTION fold() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.a := lower(NEW.a); RETURN NEW; END';
			CREATE TRIGGER fold BEFORE INSERT OR UPDATE ON item FOR EACH ROW EXECUTE FUNCTION fold();`
	}
	for _, stream := range a.streams() {
		if a.managed() {
			break
		}
		sql += fmt.Sprintf(`CREATE TABLE %[1]s (part int, k int, x text, y text, tag text, p int, v %[2]s, u text, noise text, op text);
			CREATE VIEW %[1]s_view AS TABLE %[1]s;`, stream, a.valueType.source)
		if a.keyed() {
			sql += "ALTER TABLE " + stream + " ADD PRIMARY KEY (part, k);"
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

// configuration has an assert that a step can make false.
func (a arrangement) configuration() (streams []string) {
	for _, name := range a.streams() {
		settings := fmt.Sprintf(`allow_empty: %t, max_rejects: %d, assert: ["SELECT count(*) = 0 FROM violation"], `, !a.guarded, a.maxRejects)
		settings += map[string]string{
			"snapshot": "load: snapshot", "append": "load: append", "upsert": `load: upsert, key: [part, k], deleted_when: "op = 'D'"`,
			"scope": "scope: [part]", "constant scope": `scope: {part: "${PART}"}`,
		}[a.load]
		if a.retain {
			settings += ", retain: 1d"
		}
		if a.managed() {
			settings += `, columns: {k: {type: integer}, p: {type: integer}, v: {type: "` + a.valueType.source + `"}}`
		} else {
			settings += ", table: " + name
		}
		var couples []string
		for _, c := range a.couplesOf(name) {
			couples = append(couples, strings.Join(a.coupleSettings(c), ", "))
		}
		streams = append(streams, testsite.FileStream(name, settings, couples...))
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
		"missing: " + c.missing, "disposable: [seen]", fmt.Sprint("allow_empty: ", !a.guarded),
	}, append(c.defaults.settings(), c.guardSettings()...)...)
	for _, optional := range []struct {
		used    bool
		setting string
	}{
		{a.source == "view", "from: " + c.stream + "_view"},
		{a.source == "query", "from: {query: SELECT * FROM " + c.stream + "}"},
		{a.source == "managed query", "from: {query: SELECT * FROM couplet_data." + c.stream + "}"},
		{c.where != "", "where: " + c.where},
		{a.softDeletes, "target_where: deleted IS NULL"},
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

func (c modelCouple) guardSettings() []string {
	settings := []string{fmt.Sprint("max_delete: ", c.maxDelete), "max_blank: 100%", "max_overrides: 100%"}
	if c.maxUpdate != "" {
		settings = append(settings, fmt.Sprint("max_update: ", c.maxUpdate))
	}
	if c.maxInsert != "" {
		settings = append(settings, fmt.Sprint("max_insert: ", c.maxInsert))
	}
	return settings
}
