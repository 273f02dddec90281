// Package sqltext is the one place where names and values become SQL text.
package sqltext

import (
	"fmt"
	"hash/fnv"
	"strings"
	"unicode/utf8"
)

// MaxName is the number of bytes at which PostgreSQL truncates a name.
const MaxName = 63

// Ident quotes a name. A NUL byte stays, so that the server refuses the statement.
func Ident(name string) string {
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// Idents quotes names and separates them with commas.
func Idents(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = Ident(name)
	}
	return strings.Join(quoted, ", ")
}

// Literal quotes a value. The result means the same whatever standard_conforming_strings says.
func Literal(value string) string {
	quoted := "'" + strings.ReplaceAll(value, "'", "''") + "'"
	if strings.Contains(value, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}

// Body quotes a function body with a dollar tag that it does not contain.
func Body(body string) string {
	tag := "$body"
	for strings.Contains(body, tag) {
		tag += "_"
	}
	return tag + "$" + body + tag + "$"
}

// Fit shortens a derived name to what PostgreSQL keeps, such that different names stay different.
func Fit(name string) string {
	if len(name) <= MaxName {
		return name
	}
	sum := fnv.New64a()
	_, _ = sum.Write([]byte(name))
	suffix := fmt.Sprintf("_%016x", sum.Sum64())
	end := MaxName - len(suffix)
	for !utf8.RuneStart(name[end]) {
		end--
	}
	return name[:end] + suffix
}
