package config

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
	"github.com/couplet-db/couplet/internal/read/charset"
	"github.com/couplet-db/couplet/internal/read/delimited"
)

var (
	text = scalar("a single value", func(s string) (string, bool, string) { return s, true, "" })

	columnName = nonEmpty("a column name")
	tableName  = nonEmpty("a table name")

	// constant is a value for the database, where nil is NULL.
	constant = forms[*string]{want: "a single value, or null", null: ignored[*string](nullSchema), scalar: pointer(constantText)}.reader()

	constantText = confidential(text).then(func(d *decoder, n node, value *string) { d.noteConstant(*value, n.text) })

	boolean = scalar("true or false", func(s string) (bool, bool, string) {
		i := slices.Index([]string{"true", "yes", "on", "false", "no", "off"}, strings.ToLower(s))
		return i < 3, i >= 0, ""
	}).as(booleanSchema)

	count = scalar("a whole number", func(s string) (int, bool, string) {
		n, err := strconv.ParseUint(s, 10, 31)
		return int(n), err == nil, ""
	}).as(countSchema)

	limit = scalar("a number of rows or a percentage, such as 500 or 20%", func(s string) (Limit, bool, string) {
		number, percent := strings.CutSuffix(s, "%")
		number, allowed := strings.TrimSpace(number), "0123456789"
		if percent {
			allowed += "."
		}
		amount, err := strconv.ParseFloat(number, 64)
		return Limit{Amount: amount, Percent: percent}, err == nil && strings.Trim(number, allowed) == "", ""
	}).as(limitSchema)

	delimiter = scalar("one character that can separate cells, or tab", func(s string) (string, bool, string) {
		_, err := delimited.ParseDelimiter(s)
		return s, s != "" && err == nil, ""
	})

	footerPattern = scalar("none or a regular expression", func(s string) (string, bool, string) {
		if _, err := regexp.Compile(s); err != nil {
			return s, false, ": " + err.Error()
		}
		return s, s != "", ""
	})

	encoding = scalar("the name of an encoding, such as utf-8, windows-1252 or shift_jis", func(s string) (string, bool, string) {
		_, err := charset.Lookup(s)
		return s, s != "" && err == nil, ""
	})

	nameRule           = fmt.Sprintf("a name of 1 to %d bytes with no dot", sqltext.MaxName)
	streamOrCoupleName = scalar(nameRule, func(s string) (string, bool, string) { return s, isValidName(s), "" })
)

// isValidName reports whether s can name a stream or a couple. A dot separates the two on the command line.
func isValidName(s string) bool {
	return strings.TrimSpace(s) != "" && len(s) <= sqltext.MaxName && !strings.Contains(s, ".")
}

func nonEmpty(want string) reader[string] {
	return scalar(want, func(s string) (string, bool, string) { return s, s != "", ": it is empty" })
}

func oneOf[V ~string](values ...V) reader[V] {
	words := make([]string, len(values))
	for i, v := range values {
		words[i] = string(v)
	}
	return scalar(joinWords(words, "or"), func(s string) (V, bool, string) {
		return V(s), slices.Contains(words, s), names.DidYouMean(s, words)
	}).as(anyOf(&schema{Type: []string{"string"}, Enum: words}, variableSchema))
}

// nullAsText reads the word NULL as text, where YAML would read it as no value.
func nullAsText[V any](value reader[V]) reader[V] {
	return reader[V]{schema: anyOf(value.schema, nullSchema), read: func(d *decoder, n node, into *V) {
		if n.shape == nullShape && n.text != "" {
			n.shape = scalarShape
		}
		value.read(d, n, into)
	}}
}

// flag reads one of two words.
func flag(off, on string) reader[bool] {
	word := oneOf(off, on)
	return reader[bool]{schema: word.schema, read: func(d *decoder, n node, into *bool) {
		var got string
		word.read(d, n, &got)
		*into = got == on
	}}
}

// distinct refuses a list that names something twice. A name that could not be read is empty.
func distinct[V any](name func(V) string) step[[]V] {
	return func(d *decoder, n node, values *[]V) {
		seen := map[string]bool{}
		for _, v := range *values {
			if name(v) != "" && seen[name(v)] {
				d.refuse(n, "%q is listed twice", name(v))
			}
			seen[name(v)] = true
		}
	}
}

func atLeastOne[V any](d *decoder, n node, _ *[]V) {
	if (n.shape == listShape || n.shape == mapShape) && len(n.children) == 0 {
		d.refuse(n, "cannot be empty")
	}
}

var columnNames = listOf(columnName).then(distinct(func(name string) string { return name }))
