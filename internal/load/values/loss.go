package values

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/couplet-db/couplet/internal/pg/catalog"
)

var (
	floatBits = map[string]int{"float4": 32, "float8": 64}
	// floatDigits is the length up to which a float holds every whole number.
	floatDigits = map[int]int{32: 7, 64: 15}
)

// NewLossLimit refuses a value that a cast would change, where a codec would refuse the same value as text.
// It returns nil if there can be none. Timezone is the session's, and messages call the destination name.
func NewLossLimit(from, to catalog.Type, timezone, name string) Limit {
	textual := from.Builtin == "text" || from.Builtin == "varchar" || from.Builtin == "bpchar"
	fromKind, fromMoment := momentKinds[from.Builtin]
	toKind, toMoment := momentKinds[to.Builtin]
	lost := func(what, remedy string) error {
		return fmt.Errorf("has %s, which %s, of type %s, would lose; if that is intended, map it with {sql: %s}", what, name, to.Sized, remedy)
	}
	switch {
	case from.Builtin == to.Builtin:
	case integerBits[to.Builtin] > 0 && (textual || from.Builtin == "numeric" || floatBits[from.Builtin] > 0):
		return fractionLimit(lost("a fraction", "round(...)"))
	case floatBits[to.Builtin] > 0 && (textual || IsNumber(from)) && from.Builtin != "float4" && from.Builtin != "int2":
		return digitsLimit(floatBits[to.Builtin], !textual, lost("digits", "...::"+to.Builtin))
	case !toMoment || !fromMoment && !textual:
	case fromKind.date && !toKind.date:
		err := lost("a date", "...::"+to.Builtin)
		return func([]byte) error { return err }
	case !toKind.clock && fromKind.zone:
		// The merge decides under a zone that only the server knows.
		if zone, err := time.LoadLocation(timezone); err == nil {
			return momentLimit(true, lost("a time of day in "+timezone, "...::date"), func(m *moment) bool { return m.hasClockIn(zone) })
		}
	case !toKind.clock:
		return momentLimit(true, lost("a time of day", "...::date"), (*moment).hasClock)
	case !toKind.zone && (textual || from.Builtin == "timetz"):
		return momentLimit(toKind.date, lost("a time zone", "...::"+to.Builtin), (*moment).hasZone)
	}
	return nil
}

func fractionLimit(lost error) Limit {
	return func(text []byte) error {
		var d decimal
		if text = bytes.TrimSpace(text); !d.scan(text) {
			return nil
		}
		whole := len(withoutLeadingZeros(d.fraction)) == 0
		if d.exotic {
			f, _ := strconv.ParseFloat(string(text), 64)
			whole = f == math.Trunc(f)
		}
		if !whole {
			return lost
		}
		return nil
	}
}

// digitsLimit judges a number of a numeric type as the server prints it, whatever exponent its source used.
func digitsLimit(bits int, typed bool, lost error) Limit {
	return func(text []byte) error {
		var d decimal
		if text = bytes.TrimSpace(text); !d.scan(text) {
			return nil
		}
		if d.exotic && typed {
			if f, _ := strconv.ParseFloat(string(text), 64); math.Abs(f) < 1e15 {
				d = decimal{}
				d.scan(strconv.AppendFloat(nil, f, 'f', -1, 64))
			}
		}
		if d.changedByFloat(bits) {
			return lost
		}
		return nil
	}
}

// changedByFloat reports whether d is a whole number, such as an id, that a float neither holds exactly nor prints as.
// A fraction or an exponent marks a measurement, which is rounded as it is for any precision.
func (d *decimal) changedByFloat(bits int) bool {
	if len(d.whole) <= floatDigits[bits] || d.exotic || len(withoutLeadingZeros(d.fraction)) > 0 {
		return false
	}
	whole := string(withoutLeadingZeros(d.whole))
	f, err := strconv.ParseFloat(whole, bits)
	return err == nil && whole != strconv.FormatFloat(f, 'f', -1, bits) && whole != strconv.FormatFloat(f, 'f', 0, 64)
}

// momentLimit leaves to the server what it cannot read.
func momentLimit(dated bool, lost error, loses func(*moment) bool) Limit {
	reader := &momentReader{date: dated, invalid: errShape}
	return func(text []byte) error {
		var m moment
		if text = bytes.TrimSpace(text); len(text) > 0 && reader.read(&m, text) == nil && loses(&m) {
			return lost
		}
		return nil
	}
}

func (m *moment) hasClock() bool {
	return m.hour+m.minute+m.second > 0 || len(withoutLeadingZeros(m.fraction)) > 0
}

func (m *moment) hasZone() bool { return m.offset != 0 || m.place != nil }

// hasClockIn reports whether an instant is known to be other than midnight in a zone.
func (m *moment) hasClockIn(zone *time.Location) bool {
	if !m.hasOffset {
		return m.place == nil && m.hasClock()
	}
	local := *m
	local.hour, local.minute, local.second = m.midnight().Add(time.Duration(m.hour*3600+m.minute*60+m.second-m.offset) * time.Second).In(zone).Clock()
	return local.hasClock()
}
