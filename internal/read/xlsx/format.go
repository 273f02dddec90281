package xlsx

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// display is what a number format makes of a number.
type display uint8

const (
	asNumber display = iota
	asDate
	asDateTime
	asTime
	asDuration
	// asDateOrTime is a built-in format that is a time in Chinese and a date in Japanese and Korean.
	// The workbook does not say which, but no date is less than one.
	asDateOrTime
)

// numberFormat has a section for the numbers that meet each condition, and one for the rest.
type numberFormat struct {
	conditional []section
	usual       section
}

type section struct {
	display display
	// digits is the width to which an integer is padded with zeros.
	digits int
	// operator, such as "<=", and operand make the condition.
	operator string
	operand  float64
}

func (f *numberFormat) sectionFor(stored []byte) *section {
	if len(f.conditional) > 0 {
		number, _ := strconv.ParseFloat(string(stored), 64) // The caller refuses what is no number.
		for i := range f.conditional {
			if s := &f.conditional[i]; strings.IndexByte(s.operator, "<=>"[1+cmp.Compare(number, s.operand)]) >= 0 {
				return s
			}
		}
	}
	return &f.usual
}

func displayOfBuiltin(id int) display {
	switch {
	case id == 22, id == 77:
		return asDateTime
	case id == 46, id == 79:
		return asDuration
	case id >= 18 && id <= 21, id == 32, id == 33, id == 45, id == 47, id == 75, id == 76, id == 78, id == 80:
		return asTime
	case id == 34, id == 35, id == 52, id == 53, id == 55, id == 56:
		return asDateOrTime
	case id >= 14 && id <= 17, id >= 27 && id <= 36, id >= 50 && id <= 58, id >= 71 && id <= 81:
		return asDate
	}
	return asNumber
}

// maxCodeSize is what is read of a format. Excel allows 255 characters.
const maxCodeSize = 1024

var (
	literals  = lazily(`"[^"]*"|[\\_*].|am/pm|a/p`)
	condition = lazily(`\[([<=>]{1,2}) *(-?[0-9.]+)\]`)
	elapsed   = lazily(`\[(h+|m+|s+)\]`)
	brackets  = lazily(`\[[^\]]*\]`)
	fraction  = lazily(`s[.,]0+`)
	words     = lazily(`\p{Latin}+`)
	// dateWord matches date and time codes that stand together, an era, a Buddhist year or a weekday.
	dateWord = lazily(`^([ymdhs]+(t[hms]*)?z?|t[hms]+z?|g*e+(m+d*)?|bb+|aaa+)$`)
)

// lazily compiles on first use, so that runs which read no workbook do not pay for it.
func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// parseFormat reads a code such as `0.00;(0.00)` or `[<=99999]00000;00000-0000`.
// A section that shows nothing of the number is left out, so that its numbers are read like the rest.
func parseFormat(code string) *numberFormat {
	code = literals().ReplaceAllString(strings.ToLower(code[:min(len(code), maxCodeSize)]), " ")
	f, explicit, hasUsual := &numberFormat{}, condition().MatchString(code), false
	sections := strings.Split(code, ";")
	for i, text := range sections[:min(len(sections), 3)] { // A fourth is for text.
		s, showsNumber := parseSection(text)
		if match := condition().FindStringSubmatch(text); match != nil {
			s.operator = match[1]
			s.operand, _ = strconv.ParseFloat(match[2], 64) // Excel writes no other operand.
		} else if !explicit {
			s.operator = [...]string{"", "<", "="}[i]
		}
		if !showsNumber {
			continue
		}
		if s.operator != "" {
			f.conditional = append(f.conditional, s)
		}
		if !hasUsual {
			f.usual, hasUsual = s, s.operator == ""
		}
	}
	return f
}

func parseSection(code string) (_ section, showsNumber bool) {
	if elapsed().MatchString(code) {
		return section{display: asDuration}, true
	}
	code = fraction().ReplaceAllString(brackets().ReplaceAllString(code, ""), "s")
	if strings.Contains(code, "general") {
		return section{}, true
	}
	// Letters beside digits are a unit or a currency that was left unquoted, as in `0.0 m` and `DM 0.00`.
	// A zero is text only after what is plainly a date or a time, as in `hh:mm:00`.
	before, _, hasZero := strings.Cut(code, "0")
	leading := dateCodes(before)
	isMoment := strings.Contains(leading, " ") || strings.Contains(leading, "yy") || strings.Contains(leading, "hh")
	if strings.ContainsAny(code, "#?") || hasZero && !isMoment {
		if strings.ContainsAny(code, ".,%/") || strings.Contains(code, "e+") || strings.Contains(code, "e-") {
			return section{}, true
		}
		return section{digits: strings.Count(code, "0")}, true
	}
	codes := dateCodes(code)
	switch date, clock := strings.ContainsAny(codes, "ydeba"), strings.ContainsAny(codes, "hs"); {
	case date && clock:
		return section{display: asDateTime}, true
	case clock:
		return section{display: asTime}, true
	case codes != "":
		return section{display: asDate}, true
	}
	return section{}, false
}

// dateCodes returns the words that are date and time codes, with a space between them. "Standard" is none.
func dateCodes(code string) string {
	var codes []string
	for _, word := range words().FindAllString(code, -1) {
		if dateWord().MatchString(word) {
			codes = append(codes, word)
		}
	}
	return strings.Join(codes, " ")
}
