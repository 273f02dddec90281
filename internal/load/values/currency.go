package values

import (
	"bytes"
	"fmt"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/currency"
	"golang.org/x/text/width"
)

// AnyCurrency is the setting under which a column may mix currencies.
const AnyCurrency = "any"

// currencyWords are the usual symbols that are neither a currency sign nor an ISO code.
var currencyWords = []string{"kr", "Kr", "zł", "Kč", "Ft", "lei", "Rs", "Rp", "円", "元"}

// currencyNamed returns one spelling for a currency's symbol or code, or "" if the word is neither.
func currencyNamed(word []byte) string {
	last, size := utf8.DecodeLastRune(word)
	switch prefix := word[:len(word)-size]; {
	case string(word) == "EUR":
		return "€"
	case last == '¢': // a hundredth of the unit
		return ""
	case unicode.Is(unicode.Sc, last) && len(prefix) <= 3 && upperCase(prefix), slices.Contains(currencyWords, string(word)):
		return string(word)
	case len(word) == 3 && upperCase(word):
		if _, err := currency.ParseISO(string(word)); err == nil {
			return string(word)
		}
	}
	return ""
}

func upperCase(word []byte) bool {
	return !slices.ContainsFunc(word, func(b byte) bool { return b < 'A' || b > 'Z' })
}

// cutCurrency takes the currency off either end of a number. A sign or parentheses may be on either side of it.
func cutCurrency(text []byte) (number []byte, symbol string) {
	inSymbol := func(r rune) bool { return unicode.IsLetter(r) || unicode.Is(unicode.Sc, r) }
	start := bytes.IndexFunc(text, inSymbol)
	if start < 0 {
		return text, ""
	}
	after := bytes.TrimLeftFunc(text[start:], inSymbol)
	word := text[start : len(text)-len(after)]
	if symbol = currencyNamed(word); symbol == "" {
		return text, ""
	}
	if last, _ := utf8.DecodeLastRune(word); unicode.IsLetter(last) && (string(after) == "." || bytes.HasPrefix(after, []byte(". "))) {
		after = after[1:] // kr. 5
	}
	before, after := bytes.TrimSpace(text[:start]), bytes.TrimSpace(after)
	leads, trails := len(bytes.Trim(before, "-+(")) == 0, len(bytes.Trim(after, "-)")) == 0
	// A code needs a space beside it, or it may be part of a name such as PEN100.
	attached := upperCase(word) && len(before)+len(word)+len(after) == len(text)
	if leads == trails || attached || bytes.HasPrefix(after, []byte(".")) && !unicode.Is(unicode.Sc, []rune(symbol)[0]) {
		return text, ""
	}
	return slices.Concat(before, after), symbol
}

// plainNumber rewrites full-width digits, and a minus as typesetters, mainframes and accountants write it, and takes off a currency.
func plainNumber(text []byte) (plain []byte, symbol string) {
	plain, symbol = cutCurrency(bytes.ReplaceAll(width.Fold.Bytes(text), []byte("−"), []byte("-")))
	if len(plain) > 0 && (plain[0] == '(' || plain[len(plain)-1] == '-') {
		if parts := negated.FindSubmatch(plain); parts != nil {
			plain = slices.Concat([]byte("-"), parts[1], parts[2])
		}
	}
	return plain, symbol
}

// encodeUnusual reads a number that the column's encoder has refused. An amount of money needs no settings for
// its marks; where they could be read in two ways, [Codec.Traits] says so.
func (c *Codec) encodeUnusual(dst, text []byte, form Form) ([]byte, error) {
	plain, symbol := plainNumber(text)
	switch {
	case symbol == "":
		return c.encode(dst, plain, form)
	case c.currency != "" && c.currency != AnyCurrency && c.currency != symbol:
		return nil, fmt.Errorf("is not in %s, which is the column's currency", c.currency)
	case c.marked:
	case eitherComma.Match(plain):
		plain = bytes.ReplaceAll(plain, []byte(","), nil)
	case !new(decimal).scan(plain):
		if h, unmarked := findHint(plain); h != nil {
			plain = unmarked
		}
	}
	return c.encode(dst, plain, form)
}
