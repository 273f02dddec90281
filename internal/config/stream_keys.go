package config

import (
	"slices"
	"strings"
	"time"
)

// DataSchema holds the stream tables that the configuration does not name.
const DataSchema = "couplet_data"

// DefaultHistory reaches back to the same day of last year, with a month to spare.
const DefaultHistory = 400 * 24 * time.Hour

// DefaultJournal is how long the journal keeps a change.
const DefaultJournal = 90 * 24 * time.Hour

// JournalOff is the value of Stream.Journal that keeps no journal.
const JournalOff time.Duration = -1

var fileKeys = object("the configuration",
	optional("database", "A connection URL or key=value string. Default: DATABASE_URL, then the PG* variables.",
		confidential(nonEmpty("a connection string")), func(f *File) *string { return &f.Database }),
	// Load reads vars before anything that could use them.
	optional("vars", "Defaults for the variables that ${NAME} stands for.",
		ignored[File](varsSchema), func(f *File) *File { return f }),
	required("streams", "Streams by name. They run in this order.",
		streams, func(f *File) *[]*Stream { return &f.Streams }),
	optional("serve", "Settings of couplet serve.",
		serveKeys, func(f *File) *Serve { return &f.Serve }),
).then(orderStreams).then(applyDefaultZone)

var streamKeys = object("a stream", slices.Concat([]key[Stream]{
	required("source", "Where the data comes from, or none where something else fills the table.",
		source, func(s *Stream) *Source { return &s.Source }),
	optional("version", "A label for the delivery, recorded with each run.",
		text, func(s *Stream) *string { return &s.Version }),
	optional("table", "The stream table. Default: couplet_data.NAME.",
		tableName, func(s *Stream) *string { return &s.Table }),
	optional("load", "Whether a delivery replaces the table's rows (snapshot, the default), adds to them, or replaces those with its keys (upsert).",
		oneOf(Snapshot, Append, Upsert), func(s *Stream) *LoadMode { return &s.Load }),
	optional("key", "For upsert: the source columns that tell its rows apart.",
		listOf(columnName).then(atLeastOne).then(distinct(func(name string) string { return name })), func(s *Stream) *[]string { return &s.Key }),
	optional("deleted_when", "For upsert: a condition under which a row removes its key.",
		sql, func(s *Stream) *string { return &s.DeletedWhen }),
	optional("retain", "For append and upsert: how long rows stay in the stream table, such as 30d. Targets keep them. Default: for ever.",
		duration, func(s *Stream) *time.Duration { return &s.Retain }),
	optional("history", "How long the stream's runs stay in the history. The last successful run always stays. Default: 400d.",
		duration, func(s *Stream) *time.Duration { return &s.History }),
	optional("journal", "How long the journal keeps the changes of the stream's runs, or off to keep none. Default: 90d.",
		journalRetention, func(s *Stream) *time.Duration { return &s.Journal }),
	optional("scope", "Columns that divide the table into slices. A snapshot replaces only the slices that it holds.",
		scope, func(s *Stream) *[]ScopeColumn { return &s.Scope }),
	optional("allow_empty", "Accept a file with no bytes, or with a header alone.",
		boolean, func(s *Stream) *bool { return &s.AllowEmpty }),
	optional("timezone", "The time zone for times that are written without one. Default: the database's.",
		nonEmpty("a time zone"), func(s *Stream) *string { return &s.Timezone }),
	optional("columns", "Settings by stream table column. With header: false, they name the cells in order.",
		streamColumns, func(s *Stream) *map[string]Column { return &s.Columns }),
	optional("ignore", "Source columns that are neither stored nor compared.",
		listOf(nonEmpty("a column's name")), func(s *Stream) *[]string { return &s.Ignore }),
	optional("max_rejects", "How many bad rows may be set aside before the run fails. Default: 0.",
		count, func(s *Stream) *int { return &s.MaxRejects }),
	optional("assert", "Queries that must each give true before the run commits.",
		assertions, func(s *Stream) *Stream { return s }),
	optional("lock_timeout", "How long a run waits for any one lock. Default: the role's lock_timeout, else 5m.",
		lockTimeout, func(s *Stream) *time.Duration { return &s.LockTimeout }),
	optional("couples", "The couples, which run in this order.",
		couples, func(s *Stream) *[]*Couple { return &s.Couples }),
}, directoryStreamKeys, timingKeys)...)

var assertions = reader[Stream]{schema: listOf(sql).schema, read: func(d *decoder, n node, s *Stream) {
	own := *d
	own.constants = &s.AssertVariables
	listOf(sql).read(&own, n, &s.Assert)
}}

var journalRetention = scalar("off or a length of time, such as 12h or 90d", func(s string) (time.Duration, bool, string) {
	if strings.EqualFold(s, "off") {
		return JournalOff, true, ""
	}
	length, ok := parseDuration(s)
	if ok && length <= 0 {
		return 0, false, ": it must be more than zero"
	}
	return length, ok, ""
})

var lockTimeout = duration.then(func(d *decoder, n node, length *time.Duration) {
	if *length > 0 && (*length < time.Millisecond || *length > 24*24*time.Hour) {
		d.refuse(n, "must be from 1ms to 24d")
	}
})

var streams = entriesOf("a map from names to streams", pointer(reader[Stream]{readStream, streamKeys.schema})).then(atLeastOne).then(refuseSharedTables)

func readStream(d *decoder, n node, s *Stream) {
	*s = Stream{Name: n.key, Load: Snapshot, Line: n.line}
	if !isValidName(s.Name) {
		d.problems.Addf(n.line, "%s cannot name a stream: it is not %s", keyName(s.Name), nameRule)
	}
	own := *d
	own.unset, own.unsetInFile = &Error{}, &Error{}
	streamKeys.read(&own, n, s)
	checkLoad(d, n, s)
	checkIgnore(d, n, s)
	checkDirectoryStream(d, n, s)
	gather := func(problems ...[]Problem) *Error {
		if all := slices.Concat(problems...); len(all) > 0 {
			return sortedByLine(&Error{Path: d.problems.Path, Problems: all})
		}
		return nil
	}
	s.Unset, s.UnsetBesidesFile = gather(own.unsetInFile.Problems, own.unset.Problems), gather(own.unset.Problems)
}

// refuseSharedTables refuses two streams with one table, where each refresh would remove the other's rows.
func refuseSharedTables(d *decoder, _ node, all *[]*Stream) {
	owners := map[string]string{}
	for _, s := range *all {
		table := s.Table
		if table == "" {
			table = DataSchema + "." + s.Name
		}
		if owner, taken := owners[table]; taken {
			d.problems.Addf(s.Line, "streams %q and %q have the same table, %q; give each its own, and read another's with a couple's from", owner, s.Name, table)
		}
		owners[table] = s.Name
	}
}

// scope is a list of columns, a map of constants, or a list of both.
var scope = reader[[]ScopeColumn]{schema: listOf(scopeItem).schema, read: func(d *decoder, n node, into *[]ScopeColumn) {
	var groups [][]ScopeColumn
	listOf(scopeItem).read(d, n, &groups)
	for _, group := range groups {
		*into = append(*into, group...)
	}
}}.then(distinct(func(c ScopeColumn) string { return c.Name }))

var scopeItem = forms[[]ScopeColumn]{
	want:   `a column name, or a constant such as {tenant_id: "${TENANT}"}`,
	scalar: listOf(at(columnName, func(c *ScopeColumn) *string { return &c.Name })),
	mapping: entriesOf("a map of constants", at(pointer(nonEmpty("a value for this slice")), func(c *ScopeColumn) **string { return &c.Constant }).
		then(func(_ *decoder, n node, c *ScopeColumn) { c.Name = n.key })),
}.reader()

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
