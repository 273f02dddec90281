package config

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

func TestPublishedSchemaIsCurrent(t *testing.T) {
	published, err := os.ReadFile("../../couplet.schema.json")
	if err != nil || !bytes.Equal(published, Schema()) {
		t.Errorf("couplet.schema.json is out of date (%v); run go run ./cmd/couplet schema > couplet.schema.json", err)
	}
}

func validator(t *testing.T) func(content string) error {
	t.Helper()
	compiled, err := jsonschema.NewCompiler().Compile(write(t, "schema.json", string(Schema())))
	if err != nil {
		t.Fatal(err)
	}
	return func(content string) error {
		var value any
		if err := yaml.Unmarshal([]byte(content), &value); err != nil {
			t.Fatal(err)
		}
		return compiled.Validate(value)
	}
}

func TestSchemaAcceptsEveryConfiguration(t *testing.T) {
	validate, found := validator(t), 0
	err := filepath.WalkDir("../..", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != "couplet.yaml" {
			return err
		}
		found++
		content, err := os.ReadFile(path)
		if problem := validate(string(content)); problem != nil {
			t.Errorf("%s: %v", path, problem)
		}
		return err
	})
	if err != nil || found == 0 {
		t.Fatalf("found %d configurations: %v", found, err)
	}
	for _, content := range []string{
		withStream("load: ${L}", "allow_empty: yes", "max_rejects: 5", `scope: [year, {tenant: "${T}"}]`, "version: 1.10", "couples:"),
		withStream(`columns: {a: date, b: null, c: {decimal: ",", thousands: "."}}`, "assert: SELECT true"),
		withStream("journal: off"), withStream("journal: 30d"),
		withCouple("columns: [a, b]", "max_delete: ${N}%", "max_update: 2.5%", "missing: {set: {a: null, b: {sql: now()}}}"),
		withCouple("columns: {a: {lookup: t, by: k, unresolved: wait}, b: {value: null}}", "from: {function: f, args: [1, null]}"),
		"vars: {A: 1}\nstreams: {a: {source: {file: 'https://example.com/a', token: t, nulls: [NULL, NA]}}, b: {source: none}}",
	} {
		load(t, content, Vars{})
		if err := validate(content); err != nil {
			t.Errorf("%s\n%v", content, err)
		}
	}
}

func TestSchemaRefusesMistakes(t *testing.T) {
	validate := validator(t)
	for _, content := range []string{
		"database: x", "streams: {hr: {table: t}}", "streams: {hr: {source: a.csv}}", "streams: {hr: {source: {file: a, format: xml}}}",
		withStream("laod: append"), withStream("load: replace"), withStream("max_rejects: -1"), withStream("allow_empty: maybe"),
		withStream("couples: {name: a, target: t, handle: id}"), withStream("couples: [{name: a, handle: id}]"),
		withCouple("max_delete: lots"), withCouple("missing: set"), withCouple("columns: {a: {lokup: t}}"), withCouple("where: [a]"),
	} {
		refusal(t, content, Vars{})
		if validate(content) == nil {
			t.Errorf("the schema accepts\n%s", content)
		}
	}
}
