package values

import (
	"fmt"
	"regexp"
	"strconv"
)

// A yearRange holds the years that two digits stand for.
type yearRange struct {
	first, last int
	outside     error
}

// The ranges that messages and guesses offer. They are fixed, so that a file reads the same on any day.
const (
	PastYears   = "1930-2029"
	FutureYears = "2000-2099"
)

// defaultYears leaves out 40 to 69, which are as likely to be years of birth as to lie decades ahead.
var defaultYears = yearRange{1970, 2039, settingNeeded(
	"has a two-digit year that could be in either century; under columns, add years: " + PastYears + " or years: " + FutureYears)}

var yearsPattern = regexp.MustCompile(`^([1-9]\d{3})-(\d{4})$`)

func parseYears(text string) (r yearRange, err error) {
	if parts := yearsPattern.FindStringSubmatch(text); parts != nil {
		r.first, _ = strconv.Atoi(parts[1]) // The pattern has only digits.
		r.last, _ = strconv.Atoi(parts[2])
	}
	if r.first == 0 || r.last < r.first || r.last > r.first+99 {
		return r, fmt.Errorf("years %q is not a range of at most 100 years, such as %s", text, PastYears)
	}
	r.outside = fmt.Errorf("has a year outside %s, which are the column's years", text)
	return r, nil
}

// expand returns the earliest year from the start of the range that ends in two digits. It may lie past the range.
func (r yearRange) expand(short int) int { return r.first + (short+100-r.first%100)%100 }
