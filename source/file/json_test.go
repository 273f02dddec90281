package file_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/couplet-db/couplet/source/file"
)

// readBytes reads a stream whose name says nothing of its format.
func readBytes(t *testing.T, data string, opts options) (contents, error) {
	t.Helper()
	return read(t, file.New("f", strings.NewReader(data), opts))
}

// unnamed runs cases whose content decides the format. Those that want a lone "error" in front must fail.
func (cases readCases) unnamed(t *testing.T) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			got, err := readBytes(t, c.text, c.opts)
			if len(c.want) > 0 && c.want[0] == "error" {
				wantError(t, err, c.want[1:]...)
			} else if err != nil || !slices.Equal(got.rows, c.want) {
				t.Errorf("got %.200q and %v, want %.200q", got.rows, err, c.want)
			}
		})
	}
}

func TestJSON(t *testing.T) {
	two := list{"a|b", "1|x", "2|NULL"}
	var wide strings.Builder
	for i := range 1001 {
		fmt.Fprintf(&wide, "{\"k%d\":1}\n", i)
	}
	readCases{
		"lines":          {text: "{\"b\":\"x\",\"a\":1}\n{\"a\":2}", want: two},
		"untidy lines":   {text: "\ufeff\r\n{ \"a\" : 1 , \"b\": \"x\" }\r\n\r\n{\"a\":2,\"b\":null}\r\n", want: two},
		"CR":             {text: "{\"a\":1,\"b\":\"x\"}\r{\"a\":2}\r", want: two},
		"array":          {text: `[{"a":1,"b":"x"},{"a":2}]`, want: two},
		"indented":       {text: "[\n {\n  \"a\": 1,\n  \"b\": \"x\"\n },\n {\"a\": 2}\n]\n", want: two},
		"series":         {text: "{\n \"a\": 1,\n \"b\": \"x\"\n}\n{\n \"a\": 2\n}\n", want: two},
		"options":        {text: `[{"a":1,"b":" x "},{"a":2,"b":"NA"}]`, opts: options{Trim: true, Nulls: list{"NA"}}, want: two},
		"empty array":    {text: "[ ]\n"},
		"numbers":        {text: `{"a":9007199254740993,"b":1.10,"c":true}`, want: list{"a|b|c", "9007199254740993|1.10|true"}},
		"nested":         {text: `{"a":{"b": [1, "} ]"]},"c":""}`, want: list{"a|c", `{"b":[1,"} ]"]}|`}},
		"escapes":        {text: `{"\u0061":"\"\\\n\u00e9\ud83d\ude00"}`, want: list{"a", "\"\\\né😀"}},
		"bracketed CSV":  {text: "[id],[name]\n1,a\n", want: list{"[id]|[name]", "1|a"}},
		"braced CSV":     {text: "{id};name\n1;a\n", want: list{"{id}|name", "1|a"}},
		"CSV of objects": {text: "{\"a\":1}\t2\n", opts: options{NoHeader: true}, want: list{"column_1|column_2", `{"a":1}|2`}},
		"format":         {text: "{}\n1\n", opts: options{Format: "csv"}, want: list{"{}", "1"}},

		"duplicate":     {text: "{\"a\":1}\n\n{\"a\":1,\"a\":2}", want: list{"error", `record 3: column "a"`, "twice"}},
		"not an object": {text: "[{\"a\":1},\n7]", want: list{"error", "record 2", "not a JSON object"}},
		"no objects":    {text: "[1,2]", want: list{"error", "f line 1", "not a JSON object"}},
		"invalid":       {text: "{\"a\":1}\n{\"a\":01}\n", want: list{"error", "record 2", "not valid JSON"}},
		"half a pair":   {text: `{"a":"\ud83d"}`, want: list{"error", `column "a"`, "half"}},
		"NUL":           {text: `{"a":1}` + "\n" + `{"\u0000":1}`, want: list{"error", "NUL"}},
		"cut line":      {text: "{\"a\":1}\n{\"a\":2\n", want: list{"error", "f line 2", "cut short"}},
		"two arrays":    {text: "[{\"a\":1}]\n[{\"a\":2}]", want: list{"error", "f line 2", "follows the end"}},
		"deep":          {text: `{"a":` + strings.Repeat("[", 200) + strings.Repeat("]", 200) + "}", want: list{"error", "200 levels"}},
		"wide":          {text: wide.String(), want: list{"error", "1000 columns"}},
		"long":          {text: `[{"a":"` + strings.Repeat("x", 65<<20), want: list{"error", "f line 1", "64 MB"}},
	}.unnamed(t)
}

func TestJSONKeyOnTheLastLineOfManyBatches(t *testing.T) {
	const rows, row, last = 50_000, `{"b":"a \"quoted\" ]} text"}`, `{"b":"y","a":1}`
	for _, text := range []string{strings.Repeat(row+"\n", rows) + last, "[" + strings.Repeat(row+",\n", rows) + last + "]"} {
		got, err := readBytes(t, text, options{})
		want := slices.Concat(list{"a|b"}, slices.Repeat(list{`NULL|a "quoted" ]} text`}, rows), list{"1|y"})
		if err != nil || !slices.Equal(got.rows, want) || got.lines[rows] != rows+1 {
			t.Errorf("got %d rows and %v", len(got.rows), err)
		}
	}
}
