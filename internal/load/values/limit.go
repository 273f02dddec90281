package values

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"unicode/utf8"

	"github.com/couplet-db/couplet/internal/pg/catalog"
)

// A Limit checks that a value, in its text form, fits a narrower type that it will be assigned to.
// Its error reads on from the quoted value.
type Limit func(text []byte) error

var integerBits = map[string]uint{"int2": 15, "int4": 31, "int8": 63}

// NewLimit returns nil where every value fits, or where only the server can tell. Messages call the destination name.
func NewLimit(from, to catalog.Type, name string) Limit {
	fromBits, toBits := integerBits[from.Builtin], integerBits[to.Builtin]
	textual := from.Builtin == "text" || from.Builtin == "varchar" || from.Builtin == "bpchar"
	tooLarge := fmt.Errorf("is too large for %s, of type %s", name, to.Sized)
	switch {
	case (to.Builtin == "varchar" || to.Builtin == "bpchar") && to.Modifier >= 4 && (textual || fromBits > 0):
		return lengthLimit(to.Modifier-4, fmt.Errorf("is too long for %s, of type %s", name, to.Sized))
	case !IsNumber(from) && !textual:
	case toBits > 0 && (fromBits == 0 || fromBits > toBits):
		edge, half := new(big.Rat).SetInt(new(big.Int).Lsh(big.NewInt(1), toBits)), big.NewRat(1, 2)
		return rangeLimit(new(big.Rat).Add(edge, half), new(big.Rat).Sub(edge, half), tooLarge)
	case to.Builtin == "numeric" && to.Modifier >= 4:
		precision, scale := (to.Modifier-4)>>16, ((to.Modifier-4)&0x7ff^1024)-1024
		// The least value that rounds to one digit too many is a row of nines and a five.
		edge, _ := new(big.Rat).SetString(fmt.Sprintf("%s5e%d", bytes.Repeat([]byte("9"), precision), -scale-1))
		return rangeLimit(edge, edge, tooLarge)
	}
	return nil
}

func lengthLimit(most int, tooLong error) Limit {
	return func(text []byte) error {
		if len(text) > most && utf8.RuneCount(bytes.TrimRight(text, " ")) > most {
			return tooLong
		}
		return nil
	}
}

// rangeLimit takes the numbers strictly between -below and above, and whatever is not a number.
func rangeLimit(below, above *big.Rat, tooLarge error) Limit {
	rough, _ := above.Float64()
	safeDigits := int(math.Floor(math.Log10(min(rough, math.MaxFloat64)) - 1e-9))
	return func(text []byte) error {
		var d decimal
		if text = bytes.TrimSpace(text); !d.scan(text) || !d.exotic && len(withoutLeadingZeros(d.whole)) <= safeDigits {
			return nil
		}
		// A float decides all but the values near the edge, and avoids exact arithmetic on 1e999999.
		f, _ := strconv.ParseFloat(string(text), 64)
		if f = math.Abs(f); f > 2*rough {
			return tooLarge
		} else if f < rough/2 {
			return nil
		}
		edge := above
		if d.negative {
			edge = below
		}
		if exact, ok := new(big.Rat).SetString(string(text)); ok && exact.Abs(exact).Cmp(edge) >= 0 {
			return tooLarge
		}
		return nil
	}
}
