package inbox

import (
	"cmp"
	"regexp"
	"strings"
)

var (
	word   = regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}|[[:alnum:]]+`)
	number = regexp.MustCompile(`\d+`)
	// identifier matches a UUID, a ULID or a long hexadecimal number. These sort by time as text, and their runs of digits mean nothing.
	identifier = regexp.MustCompile(`(?i)^([[:xdigit:]-]{24,}|[0-7][0-9A-HJKMNP-TV-Z]{25})$`)
)

// sortKey puts the length of each number before its digits, so that 9 sorts before 10.
func sortKey(name string) string {
	return word.ReplaceAllStringFunc(name, func(w string) string {
		if identifier.MatchString(w) {
			return w
		}
		return number.ReplaceAllStringFunc(w, func(digits string) string {
			digits = strings.TrimLeft(digits, "0")
			return "0" + string(rune(len(digits))) + digits
		})
	})
}

func (d *Dir) compare(a, b File) int {
	if order := a.info.ModTime().Compare(b.info.ModTime()); d.ByTime && order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(a.sortKey, b.sortKey), strings.Compare(a.Name, b.Name))
}
