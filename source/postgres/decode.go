package postgres

import (
	"encoding/binary"
	"math"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgtype"
)

// A decoder formats a type's binary form as text that PostgreSQL reads back to the same value.
// It allocates nothing, unlike the driver's codecs.
type decoder struct {
	format func(text, wire []byte) []byte
	number bool
}

// decoders has the common types that cost the server most to format. All others come as text.
var decoders = map[uint32]decoder{
	pgtype.Int2OID:    {formatInteger, true},
	pgtype.Int4OID:    {formatInteger, true},
	pgtype.Int8OID:    {formatInteger, true},
	pgtype.NumericOID: {formatNumeric, true},
	pgtype.Float4OID: {func(text, wire []byte) []byte {
		return formatFloat(text, float64(math.Float32frombits(binary.BigEndian.Uint32(wire))), 32)
	}, true},
	pgtype.Float8OID: {func(text, wire []byte) []byte {
		return formatFloat(text, math.Float64frombits(binary.BigEndian.Uint64(wire)), 64)
	}, true},
	pgtype.BoolOID:        {format: func(text, wire []byte) []byte { return strconv.AppendBool(text, wire[0] != 0) }},
	pgtype.DateOID:        {format: formatDate},
	pgtype.TimestampOID:   {format: func(text, wire []byte) []byte { return formatTimestamp(text, wire, "") }},
	pgtype.TimestamptzOID: {format: func(text, wire []byte) []byte { return formatTimestamp(text, wire, "+00") }},
}

func integer(wire []byte) int64 {
	n := int64(int8(wire[0]))
	for _, b := range wire[1:] {
		n = n<<8 | int64(b)
	}
	return n
}

func formatInteger(text, wire []byte) []byte { return strconv.AppendInt(text, integer(wire), 10) }

func formatFloat(text []byte, f float64, bits int) []byte {
	size := math.Abs(f)
	switch {
	case math.IsInf(f, 1):
		return append(text, "Infinity"...)
	case math.IsInf(f, -1):
		return append(text, "-Infinity"...)
	case size >= 1e15 || size < 1e-4:
		return strconv.AppendFloat(text, f, 'g', -1, bits)
	}
	return strconv.AppendFloat(text, f, 'f', -1, bits)
}

// formatNumeric reads a count, a weight, a sign and a scale, and then digits in base 10000.
func formatNumeric(text, wire []byte) []byte {
	weight, scale, digits := int(integer(wire[2:4])), int(integer(wire[6:8])), wire[8:]
	switch wire[4] {
	case 0xC0:
		return append(text, "NaN"...)
	case 0xD0:
		return append(text, "Infinity"...)
	case 0xF0:
		return append(text, "-Infinity"...)
	case 0x40:
		text = append(text, '-')
	}
	digit := func(power int) int64 {
		if i := 2 * (weight - power); i >= 0 && i < len(digits) {
			return integer(digits[i : i+2])
		}
		return 0
	}
	top := max(weight, 0)
	text = strconv.AppendInt(text, digit(top), 10)
	for power := top - 1; power >= 0; power-- {
		text = appendPadded(text, digit(power), 4)
	}
	if scale == 0 {
		return text
	}
	text = append(text, '.')
	end := len(text) + scale
	for power := -1; len(text) < end; power-- {
		text = appendPadded(text, digit(power), 4)
	}
	return text[:end]
}

func appendPadded(text []byte, n int64, width int) []byte {
	for limit := int64(10); width > 1; width, limit = width-1, limit*10 {
		if n < limit {
			text = append(text, '0')
		}
	}
	return strconv.AppendInt(text, n, 10)
}

// epoch is 2000-01-01, from which PostgreSQL counts, in Unix time.
const epoch = 946684800

func formatDate(text, wire []byte) []byte {
	days := integer(wire)
	if days == math.MaxInt32 || days == math.MinInt32 {
		return formatInfinity(text, days)
	}
	t := time.Unix(epoch+days*86400, 0).UTC()
	return appendEra(appendDate(text, t), t)
}

func formatTimestamp(text, wire []byte, zone string) []byte {
	micros := integer(wire)
	if micros == math.MaxInt64 || micros == math.MinInt64 {
		return formatInfinity(text, micros)
	}
	t := time.Unix(epoch+micros/1e6, micros%1e6*1e3).UTC()
	text = t.AppendFormat(appendDate(text, t), " 15:04:05.999999")
	return appendEra(append(text, zone...), t)
}

func formatInfinity(text []byte, sign int64) []byte {
	if sign < 0 {
		text = append(text, '-')
	}
	return append(text, "infinity"...)
}

func appendDate(text []byte, t time.Time) []byte {
	year, month, day := t.Date()
	if year <= 0 {
		year = 1 - year
	}
	text = append(appendPadded(text, int64(year), 4), '-')
	text = append(appendPadded(text, int64(month), 2), '-')
	return appendPadded(text, int64(day), 2)
}

func appendEra(text []byte, t time.Time) []byte {
	if t.Year() <= 0 {
		return append(text, " BC"...)
	}
	return text
}
