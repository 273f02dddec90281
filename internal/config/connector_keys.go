package config

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// The sources other than files.

var (
	fullEveryKey = optional("full_every", "How often an incremental source is extracted in full, which finds its deletes. Default: never.",
		duration, func(s *Source) *time.Duration { return &s.FullEvery })
	cursorKey = optional("cursor", "A time or number column that rises when a row changes. Runs then read only the rows past it.",
		columnName, func(s *Source) *string { return &s.Cursor })
	overlapKey = optional("overlap", "How far back an increment reads again, for transactions that commit late.",
		duration, func(s *Source) *time.Duration { return &s.Overlap })
)

func databaseKeys(kind Kind, description string, location reader[string]) reader[Source] {
	query := sourceSQL(kind)
	keys := []key[Source]{
		required(string(kind), description, location, func(s *Source) *string { return &s.URL }),
		optional("table", "The table or view to read.", tableName, func(s *Source) *string { return &s.Table }),
		optional("query", "A query to read, in place of table.", query, func(s *Source) *string { return &s.Query }),
		cursorKey,
		optional("updates_query", "A query for the rows that changed since the time in its one parameter, in place of cursor.",
			query, func(s *Source) *string { return &s.UpdatesQuery }),
		overlapKey, fullEveryKey,
		optional("timezone", "The zone of a cursor that has none.", nonEmpty("a time zone"), func(s *Source) *string { return &s.Timezone }),
		optional("time_offset", "The clock that writes the cursor, less ours. Default: measured on the source.",
			pointer(offset), func(s *Source) **time.Duration { return &s.TimeOffset }),
		optional("parallel", "How many connections read a table at once.", count, func(s *Source) *int { return &s.Parallel }),
	}
	if kind == MySQL {
		keys = append(keys, optional("nulls", "Values to take for NULL, such as 0000-00-00.",
			spelled(listOf(spelled(text))), func(s *Source) *[]string { return &s.Nulls }))
	}
	return object("a "+string(kind)+" source", keys...).then(func(d *decoder, n node, _ *Source) {
		if n.has("table") == n.has("query") {
			d.problems.Addf(n.line, "a %s source needs either table or query", kind)
		}
		if n.has("cursor") && n.has("updates_query") {
			d.problems.Addf(n.lineOf("updates_query"), "updates_query: give either it or cursor")
		}
	})
}

var commandKeys = object("a command source", slices.Concat([]key[Source]{
	required("command", "A program and its arguments. It runs without a shell, and prints CSV or JSON Lines.",
		listOf(spelled(text)).then(atLeastOne), func(s *Source) *[]string { return &s.Command }),
	cursorKey,
	optional("incremental", "The program prints only what changed since COUPLET_SINCE. A cursor implies it.",
		boolean, func(s *Source) *bool { return &s.Incremental }),
	overlapKey, fullEveryKey,
}, readingKeys)...)

var connectorKeys = object("a connector source",
	required("connector", "The name under which a program that embeds Couplet registered a connector.",
		nonEmpty("a connector's name"), func(s *Source) *string { return &s.Connector }),
	optional("settings", "Values for the connector.",
		reader[map[string]string]{schema: varsSchema, read: readSettings}, func(s *Source) *map[string]string { return &s.Settings }),
	fullEveryKey,
)

func readSettings(d *decoder, n node, into *map[string]string) {
	*into = map[string]string{}
	entriesOf("a map from names to values", reader[string]{schema: text.schema, read: func(d *decoder, n node, value *string) {
		text.read(d, n, value)
		(*into)[n.key] = *value
	}}).read(d, n, new([]string))
}

// connection never quotes its value, which may hold a password.
var connection = nonEmpty("a connection URL")

// kinds are told apart by the key of their name.
var kinds = []struct {
	Kind
	reader[Source]
}{
	{FromFile, sourceKeys.then(refuseIdleKeys)},
	{Postgres, databaseKeys(Postgres, "A connection URL or key=value string.", connection)},
	{MySQL, databaseKeys(MySQL, "A connection URL, mysql://user:password@host/database.", connection)},
	{SQLite, databaseKeys(SQLite, "The path of the database file.", nonEmpty("a path").then(resolvePath))},
	{Directory, directoryKeys},
	{Command, commandKeys},
	{Connector, connectorKeys},
}

func anyKind() reader[Source] {
	var schemas []*schema
	for _, k := range kinds {
		schemas = append(schemas, k.schema)
	}
	return reader[Source]{schema: anyOf(schemas...), read: func(d *decoder, n node, s *Source) {
		chosen := kinds[0]
		for _, k := range kinds[1:] {
			// A key such as postgresql gets the advice that fits it.
			if !n.has("file") && slices.ContainsFunc(n.children, func(c node) bool { return strings.HasPrefix(c.key, string(k.Kind)) }) {
				chosen, s.Kind, s.Dir = k, k.Kind, d.dir
				break
			}
		}
		chosen.read(d, n, s)
	}}
}

// sourceSQL reads a query for another database. One that has no variable is that server's business alone.
func sourceSQL(kind Kind) reader[string] {
	return single("SQL", func(d *decoder, n node, into *string) {
		switch {
		case kind != Postgres && !strings.Contains(n.text, "${") && (!n.folded || !strings.Contains(n.text, "--")):
			*into = strings.TrimRight(n.text, blanks+";")
		case kind == MySQL && strings.ContainsAny(n.text, `\#"`):
			d.refuse(n, `a query that has variables cannot hold \, # or ", which MySQL reads in ways that depend on its settings`)
		default:
			scanSQL(d, n, into, n.key == "updates_query")
			if kind != Postgres && strings.Contains(*into, `\`) && (kind == MySQL || strings.Contains(*into, ` E'`)) {
				d.refuse(n, "a variable in a query for %s cannot hold a backslash", kind)
			}
		}
	})
}

var (
	offset = scalar("a length of time, such as 90s, -5m, 24h or 7d", func(s string) (time.Duration, bool, string) {
		length, ok := parseLength(s)
		return length, ok, ""
	})
	duration = offset.then(func(d *decoder, n node, length *time.Duration) {
		if *length < 0 || n.text == "0" || n.text == "0s" {
			d.refuse(n, "must be more than zero")
		}
	})
)

func parseLength(s string) (time.Duration, bool) {
	if days, ok := strings.CutSuffix(s, "d"); ok {
		n, err := strconv.ParseInt(days, 10, 16)
		return time.Duration(n) * 24 * time.Hour, err == nil
	}
	length, err := time.ParseDuration(s)
	return length, err == nil
}

// checkLoad refuses keys that do not go with the stream's load.
func checkLoad(d *decoder, n node, s *Stream) {
	if load, _ := n.child("load"); hasVariable(load.text) && s.Load != Upsert {
		return
	}
	src, _ := n.child("source")
	if s.Load == Upsert && !n.has("key") && !s.Source.None {
		d.problems.Addf(n.lineOf("load"), "load: upsert needs key, the source columns that tell its rows apart")
	}
	for _, name := range []string{"key", "deleted_when"} {
		if n.has(name) && s.Load != Upsert {
			d.problems.Addf(n.lineOf(name), "%s: is only for load: upsert", name)
		}
	}
	incremental := false
	for _, name := range []string{"cursor", "updates_query", "incremental"} {
		if src.has(name) && (name != "incremental" || s.Source.Incremental) {
			if incremental = true; s.Load != Upsert {
				d.problems.Addf(src.lineOf(name), "%s: needs load: upsert, since an increment is only a part of the rows", name)
			}
		}
	}
	for _, name := range []string{"full_every", "overlap", "timezone", "time_offset"} {
		if src.has(name) && !incremental && s.Source.Kind != Connector {
			d.problems.Addf(src.lineOf(name), "%s: is only for an incremental source; add cursor, or remove it", name)
		}
	}
}
