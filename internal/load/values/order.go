package values

import "bytes"

// Order is a set of the ways round that a date's day and month are written.
type Order uint8

// The orders.
const (
	DayFirst Order = 1 << iota
	MonthFirst
)

// Order says which way round a date such as 31/01/2024 was taken to be, for want of a format.
// It is 0 for any other cell. A column that has both orders cannot be trusted in either.
func (c *Codec) Order(text []byte) Order {
	if !c.InfersOrder || len(text) < 8 || isDigit(text[0]) && isDigit(text[1]) && isDigit(text[2]) {
		return 0
	}
	var m moment
	if m.readDate(&cursor{text: bytes.TrimSpace(text)}) != nil || !m.validDate() {
		return 0
	}
	return m.order
}
