package config

import (
	"slices"
	"strings"
	"time"
)

// This file has the keys of database, command and connector sources.

// DefaultFullEvery is how often an incremental source is extracted in full.
const DefaultFullEvery = 24 * time.Hour

// FullNever is the value of Source.FullEvery for which only the first extraction is a full one.
const FullNever time.Duration = -1

var fullEvery = scalar("never or a length of time, such as 12h or 7d", func(s string) (time.Duration, bool, string) {
	if s == "never" {
		return FullNever, true, ""
	}
	length, ok := parseDuration(s)
	return length, ok && length > 0, ""
})

var (
	fullEveryKey = optional("full_every", "How often an incremental source is extracted in full, which finds its deletes, or never. Default: 24h.",
		fullEvery, func(s *Source) *time.Duration { return &s.FullEvery })
	cursorKey = optional("cursor", "A time or number column that rises when a row changes. Runs then read only the rows past it.",
		columnName, func(s *Source) *string { return &s.Cursor })
	overlapKey = optional("overlap", "How far back an increment reads again, for transactions that commit late.",
		duration, func(s *Source) *time.Duration { return &s.Overlap })
)

func databaseKeys(kind Kind, description string, location reader[string]) reader[Source] {
	query := confidential(sourceSQL(kind))
	keys := []key[Source]{
		required(string(kind), description, location, func(s *Source) *string { return &s.URL }),
		optional("table", "The table or view to read.", tableName, func(s *Source) *string { return &s.Table }),
		optional("query", "A query to read, in place of table.", query, func(s *Source) *string { return &s.Query }),
		cursorKey,
		optional("updates_query", "A query for the rows that changed since the time in its one parameter, in place of cursor.",
			query, func(s *Source) *string { return &s.UpdatesQuery }),
		overlapKey, fullEveryKey,
		optional("timezone", "The time zone of a cursor column whose type has no zone.", nonEmpty("a time zone"), func(s *Source) *string { return &s.Timezone }),
		optional("time_offset", "How far the clock that writes the cursor is ahead of Couplet's. Default: measured on the source.",
			pointer(signedDuration), func(s *Source) **time.Duration { return &s.TimeOffset }),
		optional("parallel", "How many connections read a table at once.", count, func(s *Source) *int { return &s.Parallel }),
	}
	if kind == MySQL {
		keys = append(keys, optional("nulls", "Values to take for NULL, such as 0000-00-00.",
			nullAsText(listOf(nullAsText(text))), func(s *Source) *[]string { return &s.Nulls }))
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
		confidential(listOf(nullAsText(text))).then(atLeastOne), func(s *Source) *[]string { return &s.Command }),
	cursorKey,
	optional("incremental", "The program prints only what changed since COUPLET_SINCE. A cursor implies it.",
		boolean, func(s *Source) *bool { return &s.Incremental }),
	overlapKey, fullEveryKey,
}, readingKeys)...)

var connectorKeys = object("a connector source",
	required("connector", "The name under which a program that embeds Couplet registered a connector.",
		nonEmpty("a connector's name"), func(s *Source) *string { return &s.Connector }),
	optional("settings", "Values for the connector.",
		confidential(reader[map[string]string]{schema: varsSchema, read: readSettings}), func(s *Source) *map[string]string { return &s.Settings }),
	fullEveryKey,
)

func readSettings(d *decoder, n node, into *map[string]string) {
	*into = map[string]string{}
	entriesOf("a map from names to values", reader[string]{schema: text.schema, read: func(d *decoder, n node, value *string) {
		text.read(d, n, value)
		(*into)[n.key] = *value
	}}).read(d, n, new([]string))
}

// connection never shows its value in an error, which may hold a password.
var connection = confidential(nonEmpty("a connection URL"))

// kinds lists the kinds of source. A source has the kind whose name is one of its keys.
var kinds = []struct {
	Kind
	reader[Source]
}{
	{FromFile, sourceKeys.then(refuseUnusedKeys)},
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
			// Matching by prefix gives a misspelt key, such as postgresql, the suggestions of the right kind.
			if !n.has("file") && slices.ContainsFunc(n.children, func(c node) bool { return strings.HasPrefix(c.key, string(k.Kind)) }) {
				chosen, s.Kind, s.Dir = k, k.Kind, d.dir
				break
			}
		}
		chosen.read(d, n, s)
	}}
}

// sourceSQL reads a query for another database. A MySQL or SQLite query with no variable is passed on unchecked.
func sourceSQL(kind Kind) reader[string] {
	return single("SQL", func(d *decoder, n node, into *string) {
		switch {
		case kind != Postgres && !strings.Contains(n.text, "${") && (!n.folded || !strings.Contains(n.text, "--")):
			*into = strings.TrimRight(n.text, whitespace+";")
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
