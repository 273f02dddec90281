package config

import (
	"path/filepath"

	"github.com/couplet-db/couplet/internal/remote"
)

// defaultSchema holds the stream tables that the configuration does not name.
const defaultSchema = "couplet_data"

var fileKeys = object("the configuration",
	optional("database", nonEmpty("a connection string"), func(f *File) *string { return &f.Database }),
	// Load reads vars before anything that could use them.
	key[File]{name: "vars", read: ignored[File]},
	required("streams", streams, func(f *File) *[]*Stream { return &f.Streams }),
)

var streamKeys = object("a stream",
	required("source", source, func(s *Stream) *Source { return &s.Source }),
	optional("version", text, func(s *Stream) *string { return &s.Version }),
	optional("table", tableName, func(s *Stream) *string { return &s.Table }),
	optional("load", oneOf(Snapshot, Append), func(s *Stream) *LoadMode { return &s.Load }),
	optional("scope", scope, func(s *Stream) *[]ScopeColumn { return &s.Scope }),
	optional("allow_empty", boolean, func(s *Stream) *bool { return &s.AllowEmpty }),
	optional("timezone", nonEmpty("a time zone"), func(s *Stream) *string { return &s.Timezone }),
	optional("columns", streamColumns, func(s *Stream) *map[string]Column { return &s.Columns }),
	optional("max_rejects", count, func(s *Stream) *int { return &s.MaxRejects }),
	optional("assert", listOf(sql), func(s *Stream) *[]string { return &s.Assert }),
	optional("couples", couples, func(s *Stream) *[]*Couple { return &s.Couples }),
)

var sourceKeys = object("a source",
	required("file", nonEmpty("a path").then(resolvePath), func(s *Source) *string { return &s.File }),
	optional("format", oneOf("csv", "jsonl", "json", "xlsx", "parquet"), func(s *Source) *string { return &s.Format }),
	optional("sheet", nonEmpty("a sheet's name"), func(s *Source) *string { return &s.Sheet }),
	optional("endpoint", nonEmpty("a URL"), func(s *Source) *string { return &s.Endpoint }),
	optional("region", nonEmpty("a region"), func(s *Source) *string { return &s.Region }),
	optional("token", nonEmpty("a bearer token"), func(s *Source) *string { return &s.Token }),
	optional("identity_file", nonEmpty("a path").then(resolvePath), func(s *Source) *string { return &s.IdentityFile }),
	optional("known_hosts", nonEmpty("a path").then(resolvePath), func(s *Source) *string { return &s.KnownHosts }),
	optional("delimiter", delimiter, func(s *Source) *string { return &s.Delimiter }),
	optional("encoding", encoding, func(s *Source) *string { return &s.Encoding }),
	optional("header", negated(boolean), func(s *Source) *bool { return &s.NoHeader }),
	optional("skip", count, func(s *Source) *int { return &s.Skip }),
	optional("nulls", spelled(listOf(spelled(text))), func(s *Source) *[]string { return &s.Nulls }),
	optional("trim", boolean, func(s *Source) *bool { return &s.Trim }),
)

var columnKeys = object("a column of a stream",
	optional("type", columnType, func(c *Column) *string { return &c.Type }),
	optional("format", nonEmpty("a format"), func(c *Column) *string { return &c.Format }),
	optional("decimal", oneOf(".", ","), func(c *Column) *string { return &c.Decimal }),
	optional("thousands", oneOf(",", ".", " ", "'"), func(c *Column) *string { return &c.Thousands }),
)

var streams = entriesOf("a map from names to streams", pointer(readStream)).then(atLeastOne).then(separateTables)

func readStream(d *decoder, n node, s *Stream) {
	*s = Stream{Name: n.key, Load: Snapshot, Line: n.line}
	if !isOwnName(s.Name) {
		d.problems.Addf(n.line, "%s cannot name a stream: it is not %s", keyName(s.Name), ownNameRule)
	}
	own := *d
	own.unset = &Error{Path: d.problems.Path}
	streamKeys(&own, n, s)
	if len(own.unset.Problems) > 0 {
		s.Unset = own.unset.sorted()
	}
}

// separateTables refuses two streams with one table, where each refresh would remove the other's rows.
func separateTables(d *decoder, _ node, all *[]*Stream) {
	owners := map[string]string{}
	for _, s := range *all {
		table := s.Table
		if table == "" {
			table = defaultSchema + "." + s.Name
		}
		if owner, taken := owners[table]; taken {
			d.problems.Addf(s.Line, "streams %q and %q have the same table, %q; give each its own, and read another's with a couple's from", owner, s.Name, table)
		}
		owners[table] = s.Name
	}
}

var source = forms[Source]{
	want:    "none, or a map such as {file: people.csv}",
	mapping: sourceKeys,
	scalar: func(d *decoder, n node, s *Source) {
		word, complete := d.substitute(n, n.text)
		if s.None = word == "none"; !s.None && complete {
			d.refuse(n, "must be none, or a map such as {file: people.csv}")
		}
	},
}.reader()

func resolvePath(d *decoder, _ node, path *string) {
	if *path != "-" && !remote.IsURL(*path) && !filepath.IsAbs(*path) {
		*path = filepath.Join(d.dir, *path)
	}
}

func negated(read reader[bool]) reader[bool] {
	return func(d *decoder, n node, into *bool) {
		value := !*into
		read(d, n, &value)
		*into = !value
	}
}

// scope is a list of columns, a map of constants, or a list of both.
var scope = reader[[]ScopeColumn](func(d *decoder, n node, into *[]ScopeColumn) {
	var groups [][]ScopeColumn
	listOf(scopeItem)(d, n, &groups)
	for _, group := range groups {
		*into = append(*into, group...)
	}
}).then(distinct(func(c ScopeColumn) string { return c.Name }))

var scopeItem = forms[[]ScopeColumn]{
	want:   `a column name, or a constant such as {tenant_id: "${TENANT}"}`,
	scalar: listOf(at(columnName, func(c *ScopeColumn) *string { return &c.Name })),
	mapping: entriesOf("a map of constants", func(d *decoder, n node, c *ScopeColumn) {
		c.Name = n.key
		pointer(nonEmpty("a value for this slice"))(d, n, &c.Constant)
	}),
}.reader()

var columnType = nonEmpty("a PostgreSQL type")

var streamColumn = forms[Column]{
	want:    "a type, or a map such as {type: date, format: DD/MM/YYYY}",
	null:    ignored[Column],
	scalar:  at(columnType, func(c *Column) *string { return &c.Type }),
	mapping: columnKeys,
}.reader()

func streamColumns(d *decoder, n node, into *map[string]Column) {
	*into = map[string]Column{}
	entriesOf("a map from column names to their settings", func(d *decoder, n node, c *Column) {
		c.Position, c.Line = len(*into)+1, n.line
		streamColumn(d, n, c)
		(*into)[n.key] = *c
	})(d, n, new([]Column))
}
