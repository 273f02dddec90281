package values

import (
	"bytes"
	"strings"
)

// A Trait is something that one cell shows of the way its column is written. Traits are stored, so their texts must not change.
type Trait string

// The traits, apart from those of currencies.
const (
	// DayFirst and MonthFirst are dates that only the size of the day made readable.
	DayFirst   Trait = "day first"
	MonthFirst Trait = "month first"
	// DecimalPoint and DecimalComma are numbers whose mark can be nothing else.
	DecimalPoint Trait = "decimal point"
	DecimalComma Trait = "decimal comma"
	// EitherPoint is a number such as 1.000, and EitherAmount one such as $1,000. Both are read as if the decimal mark were a point.
	EitherPoint  Trait = "either point"
	EitherAmount Trait = "either amount"
	// NoMark is a number with only digits.
	NoMark Trait = "no mark"
)

const currencyTrait = "currency "

// Currency returns the currency that a trait stands for, or "".
func (t Trait) Currency() string {
	if symbol, ok := strings.CutPrefix(string(t), currencyTrait); ok {
		return symbol
	}
	return ""
}

// Traits returns what a cell shows of its notation and of its currency. Either may be empty.
func (c *Codec) Traits(text []byte) (notation, currency Trait) {
	if !c.number {
		return c.order(text), ""
	}
	var symbol string
	if text = bytes.TrimSpace(text); !BareNumber(text) {
		if text, symbol = plainNumber(text); symbol != "" && c.currency == "" {
			currency = Trait(currencyTrait + symbol)
		}
	}
	if c.InfersMark {
		notation = markOf(text, symbol != "")
	}
	return notation, currency
}

// BareNumber reports, at little cost, that a number has no currency around it.
func BareNumber(text []byte) bool {
	return len(text) == 0 || isDigit(text[len(text)-1]) && (isDigit(text[0]) || text[0] != '$' && text[0] < '0' && isDigit(text[1]))
}

// order says which way round a date such as 31/01/2024 was taken to be, for want of a format.
func (c *Codec) order(text []byte) Trait {
	if !c.InfersOrder || len(text) < 8 || isDigit(text[0]) && isDigit(text[1]) && isDigit(text[2]) {
		return ""
	}
	var m moment
	if m.readDate(&cursor{text: bytes.TrimSpace(text)}) != nil || !m.validDate() {
		return ""
	}
	return m.order
}

func markOf(text []byte, amount bool) Trait {
	var d decimal
	switch {
	case !d.scan(text):
	case d.exotic:
		return ""
	case len(d.fraction) == 0:
		return NoMark
	case len(d.fraction) != 3 || len(d.whole) == 0 || len(d.whole) > 3 || d.whole[0] == '0':
		return DecimalPoint
	case amount:
		return EitherAmount
	default:
		return EitherPoint
	}
	if eitherComma.Match(text) {
		if amount {
			return EitherAmount
		}
		return ""
	}
	switch h, _ := findHint(text); {
	case h == nil:
	case h.decimal == ',':
		return DecimalComma
	case h.thousands[0] == "," || bytes.IndexByte(text, '.') >= 0:
		return DecimalPoint
	}
	return ""
}

// Suspect reports whether a column's traits, and its file's delimiter, give reason to think that 1.000 is a thousand.
// Semicolons separate cells where commas are decimal marks. Between tabs, 1.000 is suspect beside 250, which would be 250.000.
func Suspect(has func(Trait) bool, delimiter string) bool {
	return has(EitherAmount) || delimiter == ";" || delimiter != "" && delimiter != "," && has(NoMark)
}
