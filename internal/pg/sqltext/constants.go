package sqltext

import (
	"regexp"
	"strings"
)

// token finds a quoted name, a string constant, the tag of a dollar quote, or a word, which may hold a $ or end in E.
var token = regexp.MustCompile(`(?s)"[^"]*"|[Ee]'(?:[^'\\]|\\.|'')*'|(?:[BbXxNn]|[Uu]&)?'(?:[^']|'')*'|\$[\pL\w]*\$|[\pL\w][\pL\w$]*`)

// SplitConstants cuts SQL that has no comments around the string constants that meet a condition, and puts them at the odd indexes.
func SplitConstants(sql string, wanted func(constant string) bool) (parts []string) {
	for at := 0; ; {
		found := token.FindStringIndex(sql[at:])
		if found == nil {
			return append(parts, sql)
		}
		start, end := at+found[0], at+found[1]
		switch text := sql[start:end]; {
		case text[0] == '$':
			at = min(len(sql), end+strings.Index(sql[end:], text)+len(text))
		case strings.HasSuffix(text, "'") && wanted(text):
			parts, sql, at = append(parts, sql[:start], text), sql[end:], 0
		default:
			at = end
		}
	}
}
