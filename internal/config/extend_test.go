package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestExtendKeepsEveryByte(t *testing.T) {
	const added = "  new:\n    source: none\n"
	for _, c := range []struct{ head, inserted, tail string }{
		{"", "streams:\n" + added, ""},
		{"database: x # mine", "\nstreams:\n" + added, ""},
		{"streams:\n", added, "vars: {A: b}\n"},
		{"streams:\n  a: {source: none}\n  # b: {source: none}\n", "\n" + added, "\n# about vars\nvars: {A: b}\n"},
		{"\uFEFFstreams:\r\n    a:\r\n        source: none", "\r\n\r\n    new:\r\n      source: none\r\n", ""},
		{"---\nstreams:\n  a:\n    source: none\n    assert: |\n      SELECT true\n", "\n" + added, "...\n"},
	} {
		path := write(t, "couplet.yaml", c.head+c.tail)
		extended, err := Extend(path, "", "new", "source: none\n", Vars{})
		if err == nil {
			err = extended.Save()
		}
		got, _ := os.ReadFile(path)
		equal(t, nil, err)
		equal(t, c.head+c.inserted+c.tail, string(got))
	}
}

func TestSaveKeepsTheModeAndFollowsALink(t *testing.T) {
	path, link := write(t, "couplet.yaml", "streams:\n"), filepath.Join(t.TempDir(), "link.yaml")
	equal(t, nil, os.Chmod(path, 0o640))
	equal(t, nil, os.Symlink(path, link))
	extended, err := Extend(link, "", "new", "source: none\n", Vars{})
	if err != nil {
		t.Fatal(err)
	}
	equal(t, nil, extended.Save())
	got, _ := os.ReadFile(path)
	equal(t, "streams:\n  new:\n    source: none\n", string(got))
	info, err := os.Stat(path)
	if err != nil {
		t.Fatal(err)
	}
	equal(t, os.FileMode(0o640), info.Mode())
}

func TestExtendRefusals(t *testing.T) {
	for content, want := range map[string]string{
		"streams:\n  new: {source: none}\n":                        `line 2: there is a stream "new" already`,
		"streams: {a: {source: none}}\n":                           "cannot be added within { }",
		"streams:\n  a: {source: none}\ndatabse: x\n":              `line 3: the key "databse"`,
		"streams:\n  a: {source: none, table: couplet_data.new}\n": "have the same table",
		"id,name\n": "must be a YAML map",
	} {
		if _, err := Extend(write(t, "couplet.yaml", content), "", "new", "source: none\n", Vars{}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q gives %v, want %s", content, err, want)
		}
	}
}

func TestQuotedTextIsReadBack(t *testing.T) {
	for _, text := range []string{"a", "null", "No", "1.10", "a: b, #c", "${X}", "$${X}", "$", `"\`, "a\nb\t\x1b\u2028\u00a0\U000e0001", "é", "<<", "- x", " a ", "~"} {
		got := load(t, withCouple(fmt.Sprintf("columns: {%s: %s}", QuoteKey(text), Quote(text))), Vars{}).Streams[0].Couples[0].Columns[1]
		equal(t, []string{text, text}, []string{got.Column, got.From})
	}
}
