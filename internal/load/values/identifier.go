package values

import (
	"bytes"
	"errors"
	"regexp"
	"strconv"
)

var (
	errLostDigits = errors.New("has lost digits, as a long number does in a spreadsheet, so it cannot identify a row; have the column exported as text")

	scientific = regexp.MustCompile(`^-?[1-9](?:[.,](\d+))?([eE]\+?)(\d{1,3})$`)
)

// MayBeRounded is false, at little cost, for nearly every cell that [Codec.CheckIdentifier] passes.
func MayBeRounded(text []byte) bool {
	return len(text) > 3 && (text[0] < '0' || isDigit(text[0]) && (text[1] == '.' || text[1] == ',' || text[1]|0x20 == 'e'))
}

// CheckIdentifier refuses a handle or key that was rounded to a power of ten, as 8.94412E+19 was.
// It passes codes such as 12E3, and the round numbers that programs write exactly, such as 1e+05.
func (c *Codec) CheckIdentifier(text []byte) error {
	if !c.number && !c.Textual || !bytes.ContainsAny(text, "eE") {
		return nil
	}
	parts := scientific.FindSubmatch(bytes.TrimSpace(text))
	if parts == nil || c.Textual && len(parts[2]) == 1 {
		return nil
	}
	least := 15 // A float has no more digits.
	if spreadsheet := string(parts[2]) == "E+"; spreadsheet && len(parts[1]) > 0 {
		least = 7
	} else if spreadsheet {
		least = 11
	}
	if exponent, _ := strconv.Atoi(string(parts[3])); exponent >= least && exponent > len(parts[1]) {
		return errLostDigits
	}
	return nil
}
