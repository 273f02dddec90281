// Package names matches the column names that people write with the ones that tables have.
package names

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// Snake spells a name in lower snake case: "Date added" and "DateAdded" become "date_added".
// The result is empty if the name has no letter or digit.
func Snake(name string) string {
	var out strings.Builder
	var previous rune
	for _, r := range name {
		if inWord(r) {
			if out.Len() > 0 && (!inWord(previous) || unicode.IsLower(previous) && unicode.IsUpper(r)) {
				out.WriteByte('_')
			}
			out.WriteRune(unicode.ToLower(r))
		}
		previous = r
	}
	return out.String()
}

func inWord(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }

// Match finds name among candidates: exactly, or else the one candidate that differs from it
// only in letter case and punctuation.
func Match(name string, candidates []string) (string, bool) {
	if slices.Contains(candidates, name) {
		return name, true
	}
	for _, fold := range []func(string) string{Snake, letters} {
		want := fold(name)
		found := slices.DeleteFunc(slices.Clone(candidates), func(c string) bool { return fold(c) != want })
		if want != "" && len(found) == 1 {
			return found[0], true
		}
	}
	return "", false
}

func letters(name string) string { return strings.ReplaceAll(Snake(name), "_", "") }

// DidYouMean returns `; did you mean "x"?` for the candidate closest to name, or "" if none is close.
func DidYouMean(name string, candidates []string) string {
	best, limit := "", max(2, len(name)/3)+1
	for _, candidate := range candidates {
		if d := levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(candidate)); d < limit {
			best, limit = candidate, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}
