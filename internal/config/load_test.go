package config

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

var ignoreLines = cmp.Options{cmpopts.IgnoreFields(Mapping{}, "Line"), cmpopts.IgnoreFields(Couple{}, "Line")}

func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, content string, vars Vars) *File {
	t.Helper()
	file, err := Load(write(t, "couplet.yaml", content), vars)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// refusal returns the problems of a configuration, a line each.
func refusal(t *testing.T, content string, vars Vars) string {
	t.Helper()
	_, err := Load(write(t, "couplet.yaml", content), vars)
	problems, ok := errors.AsType[*Error](err)
	if !ok {
		t.Fatalf("got %v, want an *Error", err)
	}
	problems.Path = ""
	return problems.Error()
}

// withCouple is a configuration whose only couple has the given further keys, from line 8.
func withCouple(keys ...string) string {
	return withStream("couples:", "  - name: people", "    target: person", "    handle: [id]") +
		"        " + strings.Join(keys, "\n        ") + "\n"
}

// withStream is a configuration whose only stream has the given further keys, from line 4.
func withStream(keys ...string) string {
	return "streams:\n  hr:\n    source: {file: people.csv}\n    " + strings.Join(keys, "\n    ") + "\n"
}

func equal(t *testing.T, want, got any, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, append(options, cmpopts.IgnoreUnexported(File{}))...); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

const everyKey = `database: postgres:///app
streams:
  hr:
    source: {file: feeds/people.csv, delimiter: ";", encoding: latin1, header: false, skip: 2, nulls: [NULL, "", ~, NA], trim: yes}
    version: 1.10
    table: staging.hr
    load: append
    scope: [year, {tenant_id: 007}]
    allow_empty: true
    timezone: Europe/Paris
    columns:
      name:
      hired: {type: date, format: DD/MM/YYYY}
      pay: numeric(8,2)
    assert: ["SELECT max(salary) < 1e6 FROM person;"]
    couples:
      - name: people
        from: hr_current
        where: status <> 'applicant'
        target: person
        handle: [org, emp_no]
        distinct: true
        columns:
          emp_no: number
          email: {sql: lower(email), adopt: upstream}
          origin: {value: hr}
          department_id:
            lookup: department
            by: {code: dept, site: {value: 1}, year: {sql: year + 1}}
            take: id
            unresolved: wait
          grade: {local_edits: overwrite}
        on_insert: {created_at: {sql: now()}, first_grade: grade}
        on_write: {updated_by: {value: feed}}
        local_edits: until_changed
        adopt: upstream
        disposable: [last_seen]
        missing: {set: {active: false, desk: null, left_at: {sql: now()}}}
        max_delete: 100
        max_update: 12.5%
        max_insert: 0
        allow_empty: true
  derived:
    source: none
    couples:
      - {name: a, target: t, handle: id, from: {query: SELECT 1 AS id}, insert: false, columns: [name]}
      - {name: b, target: t, handle: id, from: {function: f, args: [1.50, null, x]}}
`

func TestEveryKey(t *testing.T) {
	got := load(t, everyKey, Vars{})
	people := &Couple{
		Name: "people", From: From{Relation: "hr_current"}, Where: "status <> 'applicant'", Target: "person",
		Handle: []string{"org", "emp_no"}, Distinct: true,
		Columns: []Mapping{
			{Column: "org", From: "org", Line: 21},
			{Column: "emp_no", From: "number", Line: 24},
			{Column: "email", SQL: "lower(email)", Adopt: AdoptUpstream, Line: 25},
			{Column: "origin", Value: new("hr"), Line: 26},
			{Column: "department_id", Line: 27, Lookup: &Lookup{Table: "department", Take: "id", Wait: true, By: []Mapping{
				{Column: "code", From: "dept", Line: 29},
				{Column: "site", Value: new("1"), Line: 29},
				{Column: "year", SQL: "year + 1", Line: 29},
			}}},
			{Column: "grade", From: "grade", LocalEdits: Overwrite, Line: 32},
		},
		OnInsert:   []Mapping{{Column: "created_at", SQL: "now()", Line: 33}, {Column: "first_grade", From: "grade", Line: 33}},
		OnWrite:    []Mapping{{Column: "updated_by", Value: new("feed"), Line: 34}},
		LocalEdits: UntilChanged, Adopt: AdoptUpstream, Disposable: []string{"last_seen"}, Insert: true, Missing: MissingSet,
		Set: []Mapping{
			{Column: "active", Value: new("false"), Line: 38}, {Column: "desk", Line: 38}, {Column: "left_at", SQL: "now()", Line: 38},
		},
		MaxDelete: Limit{Amount: 100}, MaxUpdate: &Limit{Amount: 12.5, Percent: true}, MaxInsert: &Limit{}, AllowEmpty: true, Line: 17,
		MaxBlank: &Limit{Amount: 50, Percent: true}, MaxOverrides: &Limit{Amount: 50, Percent: true},
	}
	defaults := Couple{Target: "t", Handle: []string{"id"}, LocalEdits: Keep, MaxDelete: Limit{Amount: 20, Percent: true}}
	defaults.MaxBlank, defaults.MaxOverrides = &Limit{Amount: 50, Percent: true}, &Limit{Amount: 50, Percent: true}
	a, b := defaults, defaults
	a.Name, a.From, a.Missing, a.Line = "a", From{Query: "SELECT 1 AS id"}, MissingKeep, 46
	a.Columns = []Mapping{{Column: "id", From: "id", Line: 46}, {Column: "name", From: "name", Line: 46}}
	b.Name, b.From, b.Line = "b", From{Function: "f", Args: []*string{new("1.50"), nil, new("x")}}, 47
	b.Insert, b.Missing = true, MissingDelete

	equal(t, &File{Path: got.Path, Database: "postgres:///app", Order: []string{"hr", "derived"}, Serve: defaultServe, Streams: []*Stream{
		{
			Name: "hr", Version: "1.10", Table: "staging.hr", Load: Append, AllowEmpty: true, Timezone: "Europe/Paris", Line: 3,
			Source: Source{
				File: filepath.Join(filepath.Dir(got.Path), "feeds/people.csv"), Delimiter: ";", Encoding: "latin1",
				NoHeader: true, Skip: 2, Nulls: []string{"NULL", "", "~", "NA"}, Trim: true,
			},
			Scope: []ScopeColumn{{Name: "year"}, {Name: "tenant_id", Constant: new("007")}},
			Columns: map[string]Column{
				"name":  {Position: 1, Line: 12},
				"hired": {Type: "date", Format: "DD/MM/YYYY", Position: 2, Line: 13},
				"pay":   {Type: "numeric(8,2)", Position: 3, Line: 14},
			},
			Assert:  []string{"SELECT max(salary) < 1e6 FROM person"},
			Couples: []*Couple{people},
		},
		{Name: "derived", Source: Source{None: true}, Load: Snapshot, Couples: []*Couple{&a, &b}, Line: 43},
	}}, got)
}

func TestJournalIsADurationOrOff(t *testing.T) {
	vars := Vars{Given: map[string]string{"OFF": "off", "WEEK": "7d", "ZERO": "0"}}
	equal(t, time.Duration(0), load(t, withStream(), vars).Streams[0].Journal)
	for written, want := range map[string]time.Duration{
		"90d": DefaultJournal, "12h": 12 * time.Hour, "${WEEK}": 7 * 24 * time.Hour,
		"off": JournalOff, `"off"`: JournalOff, "OFF": JournalOff, "${OFF}": JournalOff,
	} {
		equal(t, want, load(t, withStream("journal: "+written), vars).Streams[0].Journal)
	}
	// Zero must not be mistaken for the default, nor -1ns for JournalOff.
	for _, written := range []string{"0", "0d", "${ZERO}", "-1ns", "90", "on", "false", "", "[off]"} {
		if got := refusal(t, withStream("journal: "+written), vars); !strings.Contains(got, "journal: ") || !strings.Contains(got, "off or a length of time") {
			t.Errorf("journal: %s gave %s", written, got)
		}
	}
}

func TestScalarsKeepTheirSpelling(t *testing.T) {
	cases := map[string]*string{
		"null": nil, "~": nil, "": nil, `"null"`: new("null"), "!!str null": new("null"), `""`: new(""),
		`'it''s'`: new("it's"), `"a\tb"`: new("a\tb"), "|\n              a\n              b": new("a\nb\n"),
	}
	for s := range strings.FieldsSeq("007 no True 1.10 1e3 0x1F 0o17 1_000 +1 -0 .inf .NaN 2024-01-31 12:30:00 123456789012345678901234567890.10") {
		cases[s] = &s
	}
	for written, want := range cases {
		file := load(t, withCouple("columns:", "  x:", "    value: "+written), Vars{})
		equal(t, Mapping{Column: "x", Value: want}, file.Streams[0].Couples[0].Columns[1], ignoreLines)
	}
}

func TestKeysKeepTheirSpelling(t *testing.T) {
	file := load(t, withCouple("columns: {007: a, null: b, true: c, Date added: d, id: e}"), Vars{})
	var got []string
	for _, m := range file.Streams[0].Couples[0].Columns {
		got = append(got, m.Column)
	}
	equal(t, []string{"007", "null", "true", "Date added", "id"}, got)
}

func TestSourceSpellings(t *testing.T) {
	for written, want := range map[string]Source{
		`{file: "-", delimiter: "\t"}`:       {File: "-", Delimiter: "\t"},
		`{file: /a, delimiter: tab}`:         {File: "/a", Delimiter: "tab"},
		`{file: /a, header: true, nulls: x}`: {File: "/a", Nulls: []string{"x"}},
		`{file: /a, nulls: NULL}`:            {File: "/a", Nulls: []string{"NULL"}},
		`{file: -}`:                          {File: "-"},
	} {
		t.Run(written, func(t *testing.T) {
			equal(t, want, load(t, "streams:\n  s:\n    source: "+written+"\n", Vars{}).Streams[0].Source)
		})
	}
}

func TestFileAsEditorsSaveIt(t *testing.T) {
	clean := "# Feeds\n\n" + strings.ReplaceAll(everyKey, "feeds/", "/")
	utf16 := "\xff\xfe"
	for _, c := range []byte(clean) {
		utf16 += string([]byte{c, 0})
	}
	want := load(t, clean, Vars{}).Streams
	for name, content := range map[string]string{
		"CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "mark": "\ufeff" + clean, "UTF-16": utf16,
		"document markers": strings.Replace(clean, "\n\n", "\n---\n", 1) + "...\n",
	} {
		t.Run(name, func(t *testing.T) { equal(t, want, load(t, content, Vars{}).Streams) })
	}
}

func TestAnchorsAndMerges(t *testing.T) {
	file := load(t, `streams:
  a:
    source: &none none
    couples:
      - &first
        name: one
        target: t
        handle: &key [id]
        columns: &common {id: id, x: x, y: y}
  b:
    source: *none
    couples:
      - name: two
        <<: *first
        disposable: [seen]
        columns:
          w: w
          <<: [{y: other}, *common]
          x: mine
`, Vars{})
	want := *file.Streams[0].Couples[0]
	want.Name, want.Disposable = "two", []string{"seen"}
	want.Columns = []Mapping{{Column: "w", From: "w"}, {Column: "y", From: "other"}, {Column: "id", From: "id"}, {Column: "x", From: "mine"}}
	equal(t, &want, file.Streams[1].Couples[0], ignoreLines)
}

func FuzzLoad(f *testing.F) {
	f.Add(everyKey)
	f.Add("a: &a [1, {b: !!str }]\n? c\n: *a\n<<: *a\n")
	f.Fuzz(func(t *testing.T, content string) {
		file, err := Load(write(t, "couplet.yaml", content), Vars{})
		if _, refused := errors.AsType[*Error](err); refused == (file != nil) {
			t.Fatalf("got %v and %v, want either a file or an *Error", file, err)
		}
	})
}
