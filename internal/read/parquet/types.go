package parquet

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// maxPrecision is that of PostgreSQL's numeric.
const maxPrecision = 1000

// kind says how to read the values of a leaf column.
type kind struct {
	// sql is the PostgreSQL type. Strings have none, so that they can be read as their target's.
	sql string
	// toText appends a value as PostgreSQL reads it. It is nil where the bytes are text already.
	toText func(out, value []byte) []byte
	// bare is set where that spelling is JSON too, unless it is of no finite number.
	bare bool
}

var le = binary.LittleEndian

// kindOf maps a leaf's type. It reports false for one that has no counterpart.
func kindOf(t pq.Type, element *format.SchemaElement) (kind, bool) {
	logical := element.LogicalType.Value
	if converted := t.LogicalType(); logical == nil && converted != nil {
		logical = converted.Value
	}
	switch l := logical.(type) {
	case *format.StringType, *format.EnumType, *format.NullType:
		return kind{}, true
	case *format.JsonType:
		return kind{sql: "jsonb", bare: true}, true
	case *format.UUIDType:
		return kind{sql: "uuid", toText: func(out, v []byte) []byte {
			return fmt.Appendf(out, "%x-%x-%x-%x-%x", v[:4], v[4:6], v[6:8], v[8:10], v[10:])
		}}, true
	case *format.DecimalType:
		return decimal(l, t.Kind()), l.Scale >= 0 && l.Scale <= l.Precision && l.Precision <= maxPrecision
	case *format.DateType:
		return kind{sql: "date", toText: func(out, v []byte) []byte {
			return appendMoment(out, time.Unix(signed(v)*86400, 0), time.DateOnly)
		}}, true
	case *format.TimeType:
		return clock("time", "15:04:05.999999999", l.Unit), true
	case *format.TimestampType:
		if l.IsAdjustedToUTC {
			return clock("timestamptz", instant, l.Unit), true
		}
		return clock("timestamp", wallClock, l.Unit), true
	case *format.IntType:
		return integer(int(l.BitWidth), l.IsSigned), true
	case *format.Float16Type:
		return float("real", 32, half), true
	}
	if element.ConvertedType.Valid && element.ConvertedType.V == deprecated.Interval {
		return kind{sql: "interval", toText: func(out, v []byte) []byte {
			return fmt.Appendf(out, "%d months %d days %d milliseconds", le.Uint32(v), le.Uint32(v[4:]), le.Uint32(v[8:]))
		}}, true
	}
	return physical(t.Kind()), true
}

func physical(k pq.Kind) kind {
	switch k {
	case pq.Boolean:
		return kind{"boolean", func(out, v []byte) []byte { return strconv.AppendBool(out, v[0] == 1) }, true}
	case pq.Int32:
		return integer(32, true)
	case pq.Int64:
		return integer(64, true)
	case pq.Int96: // Nanoseconds of a Julian day, which Spark and Hive write in UTC.
		const unixEpoch = 2440588
		return kind{sql: "timestamptz", toText: func(out, v []byte) []byte {
			day, nanoseconds := signed(v[8:]), signed(v[:8])
			if day < 0 { // Spark's count of microseconds overflows in the far future. The same overflow undoes that.
				return appendMoment(out, time.UnixMicro((day-unixEpoch)*86400e6+nanoseconds/1e3), instant)
			}
			return appendMoment(out, time.Unix((day-unixEpoch)*86400, nanoseconds), instant)
		}}
	case pq.Float:
		return float("real", 32, func(v []byte) float64 { return float64(math.Float32frombits(le.Uint32(v))) })
	case pq.Double:
		return float("double precision", 64, func(v []byte) float64 { return math.Float64frombits(le.Uint64(v)) })
	}
	return kind{sql: "bytea", toText: func(out, v []byte) []byte { return hex.AppendEncode(append(out, `\x`...), v) }}
}

func unsigned(v []byte) uint64 {
	if len(v) == 4 {
		return uint64(le.Uint32(v))
	}
	return le.Uint64(v)
}

func signed(v []byte) int64 {
	if len(v) == 4 {
		return int64(int32(le.Uint32(v)))
	}
	return int64(le.Uint64(v))
}

func integer(bits int, hasSign bool) kind {
	k := kind{"numeric(20,0)", func(out, v []byte) []byte { return strconv.AppendInt(out, signed(v), 10) }, true}
	if !hasSign {
		k.toText = func(out, v []byte) []byte { return strconv.AppendUint(out, unsigned(v), 10) }
		bits++
	}
	switch {
	case bits <= 16:
		k.sql = "smallint"
	case bits <= 32:
		k.sql = "integer"
	case bits <= 64:
		k.sql = "bigint"
	}
	return k
}

// float formats the shortest decimal that reads back as the same number.
func float(sql string, bits int, read func([]byte) float64) kind {
	return kind{sql, func(out, v []byte) []byte {
		switch f := read(v); {
		case math.IsInf(f, 1):
			return append(out, "Infinity"...)
		case math.IsInf(f, -1):
			return append(out, "-Infinity"...)
		default:
			return strconv.AppendFloat(out, f, 'f', -1, bits)
		}
	}, true}
}

func half(v []byte) float64 {
	bits := le.Uint16(v)
	sign, exponent, fraction := 1-2*float64(bits>>15), int(bits>>10&0x1f), float64(bits&0x3ff)
	switch {
	case exponent == 0:
		return sign * math.Ldexp(fraction, -24)
	case exponent < 0x1f:
		return sign * math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		return sign * math.Inf(1)
	}
	return math.NaN()
}

func decimal(d *format.DecimalType, stored pq.Kind) kind {
	scale := int(d.Scale)
	return kind{fmt.Sprintf("numeric(%d,%d)", d.Precision, scale), func(out, v []byte) []byte {
		var n big.Int
		if stored == pq.Int32 || stored == pq.Int64 {
			n.SetInt64(signed(v))
		} else if n.SetBytes(v); len(v) > 0 && v[0] >= 0x80 { // Big-endian two's complement.
			n.Sub(&n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(v))))
		}
		if n.Sign() < 0 {
			out = append(out, '-')
		}
		digits := n.Abs(&n).String()
		digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
		if out = append(out, digits[:len(digits)-scale]...); scale > 0 {
			out = append(append(out, '.'), digits[len(digits)-scale:]...)
		}
		return out
	}, true}
}

const (
	wallClock = "2006-01-02 15:04:05.999999999"
	instant   = wallClock + "Z07:00"
)

func clock(sql, layout string, unit format.TimeUnit) kind {
	perSecond := int64(1e9)
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		perSecond = 1e3
	case *format.MicroSeconds:
		perSecond = 1e6
	}
	return kind{sql: sql, toText: func(out, v []byte) []byte {
		n := signed(v)
		if sql == "time" && n == 86400*perSecond {
			return append(out, "24:00:00"...)
		}
		return appendMoment(out, time.Unix(n/perSecond, n%perSecond*(1e9/perSecond)), layout)
	}}
}

func appendMoment(out []byte, t time.Time, layout string) []byte {
	if t = t.UTC(); t.Year() < 1 {
		return append(t.AppendFormat(fmt.Appendf(out, "%04d", 1-t.Year()), layout[len("2006"):]), " BC"...)
	}
	return t.AppendFormat(out, layout)
}
