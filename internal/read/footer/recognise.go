package footer

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/source"
)

const (
	units = `(?:row|record|line|item)s?`
	// The line starts with its label, and has no other word that a record could have. A short one after a digit is a currency.
	start = `^([^\pL\d]*)`
	rest  = `(?:[^\pL]|\d ?\pL{1,3}\b|(?i:` + units + `|count|amount|affected|selected|returned|exported))*$`
	// maxLength is above that of any footer.
	maxLength = 4096
)

var (
	total = regexp.MustCompile(start + `((?i:(?:grand |sub-?)?total[set]?|totaal|sum(?:me|ma)?|gesamt(?:summe)?))\b` + rest)
	mark  = regexp.MustCompile(start + `((?i:\d+ ` + units + `|` + units + `(?: ?count|:)|number of ` + units +
		`|end[ _-]of[ _-](?:file|report|data)|\* ?end)|EOF|TRAILER|TRL)` + rest)
	number          = regexp.MustCompile(`\d+`)
	plural          = regexp.MustCompile(`(?i)\b(row|record|line|item)s?\b`)
	secondCell      = regexp.MustCompile(`[,;|\t]"?\w`)
	gapBeforeNumber = regexp.MustCompile(`^[,;|\t]|[,;|\t](?:"")?[,;|\t].*\d`)
)

// recognise stops at a last line that looks like a footer, after so many records.
func recognise(text string, line, records int64) error {
	if len(text) > maxLength {
		return nil
	}
	var pattern string
	var otherwise []source.Setting
	if label := total.FindStringSubmatch(text); label != nil {
		pattern = "^" + quote(label[1]+label[2]) + `\b`
		if !gapBeforeNumber.MatchString(text) && strings.ContainsAny(text, ",;|\t") {
			otherwise = []source.Setting{{"footer": None}}
		}
	} else if mark.MatchString(text) && (!secondCell.MatchString(text) || hasCount(text, records)) {
		pattern = generalise(text, records)
	} else {
		return nil
	}
	return &record.Error{Line: line, Settings: append([]source.Setting{{"footer": pattern}}, otherwise...), Reason: fmt.Sprintf(
		"the last line looks like a footer; set `footer: '%s'` to leave it out, or `footer: none` if it is a record", strings.ReplaceAll(pattern, "'", "''"))}
}

// hasCount reports whether a line has the number of records, with or without the header and itself.
func hasCount(text string, records int64) bool {
	return slices.ContainsFunc(number.FindAllString(text, -1), func(digits string) bool {
		n, err := strconv.ParseInt(digits, 10, 64)
		return err == nil && records <= n && n <= records+2
	})
}

// generalise returns a pattern for a line that also fits later deliveries, and checks the number of records if the line has it.
// It ends at the first number, since what follows may be an amount or a date.
func generalise(text string, records int64) string {
	text = strings.TrimRight(text, ",;|\t ")
	at := number.FindStringIndex(text)
	if at == nil {
		return "^" + quote(text)
	}
	digits := `\d+`
	if n, err := strconv.ParseInt(text[at[0]:at[1]], 10, 64); err == nil && n == records {
		digits = `(?P<rows>\d+)`
	}
	after := text[at[1]:]
	if number.MatchString(after) {
		after = ""
	}
	return "^" + quote(text[:at[0]]) + digits + quote(after)
}

// quote returns a pattern for text, with or without the s of a plural.
func quote(text string) string {
	return plural.ReplaceAllString(strings.ReplaceAll(regexp.QuoteMeta(text), "\t", `\t`), "${1}s?")
}
