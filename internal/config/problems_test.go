package config

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestAllProblemsInOneGo(t *testing.T) {
	got := refusal(t, `streams:
  hr:
    source: {file: a.csv, delimeter: ";"}
    load: snapshott
    load: append
    couples:
      - name: people
        taget: person
        handle: [id, id]
      - name: people
        target: t
`, Vars{})
	equal(t, `line 3: the key "delimeter" is not known in a source; did you mean "delimiter"?
line 4: load: "snapshott" is not snapshot, append or upsert; did you mean "snapshot"?
line 5: the key "load" is given twice; the first is on line 4
line 8: the key "taget" is not known in a couple; did you mean "target"?
line 9: handle: "id" is listed twice
line 10: a couple needs the key "handle"
line 10: the couple on line 7 is also named "people"; give each its own name`, got)
}

func TestRefusals(t *testing.T) {
	source := func(s string) string { return "streams:\n  hr:\n    source: " + s + "\n" }
	for _, c := range []struct{ content, want string }{
		{"", `must be a YAML map with the key "streams"`},
		{"# nothing\n", `must be a YAML map`},
		{"id,name\n1,a\n", `line 1: the configuration must be a YAML map`},
		{source(`{postgres: "x://u:secret@h"}`), `line 3: a postgres source needs either table or query`},
		{source(`{postgresql: x, table: t}`), `did you mean "postgres"?`},
		{source(`{sqlite: a.db, table: t, cursor: at}`), `line 3: cursor: needs load: upsert`},
		{source(`{sqlite: a.db, table: t, full_every: 1d}`), `line 3: full_every: is only for an incremental source`},
		{source(`{sqlite: a.db, table: t, delimiter: ";"}`), `"delimiter" is not known in a sqlite source`},
		{source(`{postgres: x, query: "SELECT $1"}`), `line 3: query: the SQL has a $`},
		{source(`{mysql: x, query: "SELECT '${V}' # note"}`), `line 3: query: a query that has variables cannot hold`},
		{source(`{command: []}`), `line 3: command: cannot be empty`},
		{withStream("key: [id]"), `key: is only for load: upsert`},
		{"streams: {}", `line 1: streams: cannot be empty`},
		{"streams:\n  hr:\n", `line 2: hr: has no value`},
		{"streams:\n  hr: {table: t}", `line 2: a stream needs the key "source"`},
		{"streams:\n  a.b: {source: none}", `line 2: the key "a.b" cannot name a stream`},
		{"streams:\n  " + strings.Repeat("é", 32) + ": {source: none}", `1 to 63 bytes`},
		{`streams: {"": {source: none}}`, `line 1: streams: a name cannot be empty`},
		{"streams:\n  a: {source: none}\n  a: {source: none}", `line 3: the key "a" is given twice`},
		{"streams:\n  a: {source: none, table: t}\n  b: {source: none, table: t}", `line 3: streams "a" and "b" have the same table`},
		{"streams:\n  a: {source: none}\n  b: {source: none, table: couplet_data.a}", `line 3: streams "a" and "b" have the same table`},
		{source("none") + "---\nstreams: {}", `line 5: a second YAML document`},
		{source("none") + "\tload: append", `line 4: this is not valid YAML`},
		{source("people.csv"), `line 3: source: must be none, or a map such as {file: people.csv}`},
		{source(`{file: "ftp://example.com/a.csv", token: t}`), `line 3: file: the scheme of a URL must be http, https, s3 or sftp`},
		{source(`{file: a.csv, token: t}`), `line 3: token: is only for an http or https URL`},
		{source(`{file: "https://example.com/a.csv", region: r}`), `line 3: region: is only for an s3 URL`},
		{source(`{file: "s3://b/a.csv", known_hosts: k}`), `line 3: known_hosts: is only for an sftp URL`},
		{source(`{file: a, format: csv, sheet: s}`), `line 3: sheet: is only for xlsx, and the format is csv`},
		{source(`{file: a, format: parquet, delimiter: ";"}`), `line 3: delimiter: is only for csv`},
		{withStream(`columns: {pay: {decimal: ",", thousands: ","}}`), `line 4: pay: decimal and thousands are both ","`},
		{source("{file: ${F}}"), `a value with a variable needs quotes`},
		{source("{file: a, delimiter: ';;'}"), `line 3: delimiter: ";;" is not one character`},
		{source("{file: a, encoding: klingon}"), `line 3: encoding: "klingon" is not the name of an encoding`},
		{source("{file: a, skip: -1}"), `line 3: skip: "-1" is not a whole number`},
		{source("\n      file: -\n      trim: true"), `standard input is written with quotes`},
		{source("*other"), `line 3: this alias has no anchor`},
		{source("&self {file: *self}"), `line 3: this alias has no anchor`},
		{source("!env FILE"), `line 3: YAML tags are not supported`},
		{source("{<<: [a], file: a}"), `line 3: << merges a map`},
		{withStream("schedule: '0 2 * *'"), `line 4: schedule: "0 2 * *" is not a schedule`},
		{withStream("schedule: 10ms"), `the shortest interval is 1s`},
		{withStream("schedule: {at: '@daily', timezone: Mars}"), `line 4: timezone: "Mars" is not a time zone`},
		{withStream("after: [nobody]"), `after: there is no stream "nobody"`},
		{"streams: {a: {source: none, after: b}, b: {source: none, after: a}}", `after: b would wait for a, which waits for it`},
		{"serve: {token: short}\nstreams: {a: {source: none}}", `line 1: token: must be a token of at least 16 characters`},
		{"serve: {webhook: 'ftp://x'}\nstreams: {a: {source: none}}", `line 1: webhook: must be an http:// or https:// URL`},
		{withStream("load: upsert"), `line 4: load: upsert needs key`},
		{withStream("allow_empty: maybe"), `line 4: allow_empty: "maybe" is not true or false`},
		{withStream("version: [1]"), `line 4: version: must be a single value`},
		{withStream(`version: "a\0b"`), `line 4: a name or value cannot hold a NUL`},
		{withStream(`columns: {"a\x00": text}`), `line 4: a name or value cannot hold a NUL`},
		{withStream("version: a\x00b"), `line 4: this holds a NUL byte`},
		{withStream("version: caf\xe9"), `line 4: this holds a NUL byte or is not UTF-8`},
		{withStream("scope: [year, {year: 1}]"), `line 4: scope: "year" is listed twice`},
		{withStream("scope: {tenant: null}"), `line 4: tenant: has no value`},
		{withStream("columns: {pay: {type: numeric(6,2)}}"), `within { }, a value that holds a comma needs quotes`},
		{withStream("couples: {name: a}"), `line 4: couples: must be a list`},
		{withStream("couples: [{name: a.b, target: t, handle: id}]"), `line 4: name: "a.b" is not a name of 1 to 63 bytes with no dot`},
		{withStream("couples: [{name: a, target: t, handle: []}]"), `line 4: handle: cannot be empty`},
		{withStream(`couples: [{name: a, target: "", handle: id}]`), `line 4: target: "" is not a table name`},
		{withCouple("columns:"), `line 8: columns: has no value`},
		{withCouple("columns: [a, a]"), `line 8: columns: "a" is listed twice`},
		{withCouple("columns: {a: null}"), `line 8: a: has no value`},
		{withCouple("columns: {a: {sql: x, value: 1}}"), `line 8: a: has sql and value; keep one`},
		{withCouple("columns: {a: {lookup: t}}"), `line 8: a: a lookup needs by`},
		{withCouple("columns: {a: {lookup: t, by: {}}}"), `line 8: by: cannot be empty`},
		{withCouple("columns: {a: {from: b, take: id}}"), `line 8: take: has no meaning without lookup`},
		{withCouple("columns: {a: {lookup: t, by: k, unresolved: skip}}"), `line 8: unresolved: "skip" is not error or wait`},
		{withCouple("columns: {a: {lookup: t, by: {k: {lookup: u}}}}"), `line 8: the key "lookup" is not known in a key of a lookup`},
		{withCouple("on_insert: {a: {lookup: t}}"), `line 8: the key "lookup" is not known in a column of on_insert or on_write`},
		{withCouple("on_write: {a: {}}"), `line 8: a: needs from, sql or value`},
		{withCouple("missing: {set: {a: {lookup: t}}}"), `line 8: the key "lookup" is not known in a column of set`},
		{withCouple("missing: {set: {}}"), `line 8: set: cannot be empty`},
		{withCouple("missing: set"), `line 8: missing: "set" is not delete, keep or force`},
		{withCouple("missing: {set: {id: 0}}"), `line 8: column "id" is under both handle and set`},
		{withCouple("columns: [a]", "on_insert: {a: b}"), `line 9: column "a" is under both columns and on_insert`},
		{withCouple("on_write: {id: b}"), `line 8: column "id" is under both handle and on_write`},
		{withCouple("on_insert: {a: b}", "on_write: {a: b}"), `line 9: column "a" is under both on_insert and on_write`},
		{withCouple("columns: [a]", "disposable: [a]"), `line 9: column "a" is under both columns and disposable`},
		{withCouple("insert: false", "missing: delete"), `line 9: missing: a couple with insert: false never deletes`},
		{withCouple("insert: false", "missing: force"), `line 9: missing: a couple with insert: false never deletes`},
		{withCouple("insert: false", "on_insert: {a: b}"), `line 9: on_insert: a couple with insert: false never inserts`},
		{withCouple("from: {query: SELECT 1, function: f}"), `line 8: from: has query and function; keep one`},
		{withCouple("from: {query: SELECT 1, args: [1]}"), `line 8: args: has no meaning without function`},
		{withCouple("max_delete: 0.2"), `line 8: max_delete: "0.2" is not a number of rows or a percentage`},
		{withCouple("max_delete: -5"), `line 8: max_delete: "-5" is not`},
		{withCouple("max_update: NaN%"), `line 8: max_update: "NaN%" is not`},
		{withStream("version: " + strings.Repeat("[", 100_000)), `nested more than 64 deep`},
		{strings.Repeat("- ", 100_000), `line 1: a list or map has`},
		{strings.Repeat("a:\n", 100_000), `line 5001: a list or map has more than 5000 entries`},
		{withStream("version: " + strings.Repeat("x", maxFileSize)), `it is larger than 1 MB`},
	} {
		t.Run(c.want, func(t *testing.T) {
			if got := refusal(t, c.content, Vars{}); !strings.Contains(got, c.want) || strings.Contains(got, "\n") {
				t.Errorf("got %s\nwant this problem alone", got)
			}
		})
	}
}

func TestMissingFileIsNamed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "couplet.yaml")
	_, err := Load(path, Vars{})
	equal(t, path+": cannot be read: no such file or directory", fmt.Sprint(err))
}

func TestAliasExpansionIsBounded(t *testing.T) {
	content := "a0: &a0 [x, x]\n"
	for i := 1; i < 80; i++ {
		content += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	equal(t, "line 18: aliases expand to more than 16 MB", refusal(t, content, Vars{}))
}

func TestPasswordIsInNoProblem(t *testing.T) {
	const url = "postgres://app:hunter2@db/app"
	for _, line := range []string{
		"database: " + url + "\n  bad: indent",
		"database: " + url + "\nstreams: [",
		"database: '" + url,
		"database " + url,
		"database:" + url + ": x",
		"databse: " + url,
		"database: [" + url + "]",
		"database: {" + url + "}",
		"database: *hunter2",
		"database: !hunter2 x",
		"database: |hunter2",
		"database: " + url + "${",
		"database: " + url + "/${UNSET}",
		"database: \"" + url + "\\0\"",
		"database: " + url + "\ndatabase: " + url,
		"vars: {URL: \"" + url + "${X}\"}",
		"vars: " + url,
	} {
		if got := refusal(t, line+"\n"+withStream(), Vars{}); strings.Contains(got, "hunter2") {
			t.Errorf("%q gives %s", line, got)
		}
	}
	for _, source := range []string{
		url, "{file: '" + url + "'}", "{file: 'hunter2://x'}", "{file: a, token: hunter2}", "{file: a, token hunter2}",
		"{file: 'https://x/a', token: a,hunter2}", "{file: 'https://x/a', token: [hunter2]}", "{file: 'https://x/a?hunter2${'}",
	} {
		if got := refusal(t, "streams:\n  hr:\n    source: "+source, Vars{}); strings.Contains(got, "hunter2") {
			t.Errorf("%q gives %s", source, got)
		}
	}
	if got := refusal(t, withStream("load: ${URL}"), Vars{Given: map[string]string{"URL": url}}); strings.Contains(got, "hunter2") {
		t.Errorf("a variable's value is in %s", got)
	}
}
