package values

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/testdb/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func codec(typ, format string) (*Codec, error) {
	return New(catalog.Type{Declared: typ, Sized: typ, Plain: typ, Builtin: typ, Modifier: -1}, Settings{Format: format, UTC: true})
}

// A server shows values as PostgreSQL reads them, in UTC.
type server struct {
	*testing.T
	conn *pgconn.PgConn
}

func newServer(t *testing.T) server {
	s := server{t, pgtest.New(t).Connect().PgConn()}
	if err := s.conn.Exec(t.Context(), "SET TimeZone = 'UTC'; SET DateStyle = 'ISO, MDY'; SET lc_monetary = 'C'").Close(); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s server) show(typ string, value []byte, format int16) (string, error) {
	result := s.conn.ExecParams(s.Context(), "SELECT $1::"+typ, [][]byte{value}, nil, []int16{format}, nil).Read()
	if result.Err != nil {
		return "", result.Err
	}
	return string(result.Rows[0][0]), nil
}

// read returns a cell's value, having checked that both forms give the same.
func (s server) read(typ, format, cell string) (value string, binary bool, err error) {
	s.Helper()
	c, err := codec(typ, format)
	if err != nil {
		return "", false, err
	}
	text, null, err := c.Append([]byte{}, []byte(cell), Text)
	if null || err != nil {
		return "NULL", false, err
	}
	if value, err = s.show(typ, text, 0); err != nil {
		return "", false, err
	}
	packed, _, err := c.Append([]byte{}, []byte(cell), Binary)
	if errors.Is(err, ErrTextOnly) {
		return value, false, nil
	}
	if again, refused := s.show(typ, packed, 1); again != value {
		s.Errorf("%s %q is %s as text, and %s in binary (%v, %v)", typ, cell, value, again, err, refused)
	}
	return value, true, nil
}

// A spelling's want is its value or, after "!", part of its error.
type spelling struct{ typ, format, cell, want string }

func check(t *testing.T, spellings []spelling) {
	s := newServer(t)
	for _, c := range spellings {
		got, _, err := s.read(c.typ, c.format, c.cell)
		if part, bad := strings.CutPrefix(c.want, "!"); bad && (err == nil || !strings.Contains(err.Error(), part)) || !bad && (err != nil || got != c.want) {
			t.Errorf("%s %q with format %q: got %s, %v; want %s", c.typ, c.cell, c.format, got, err, c.want)
		}
	}
}

// all gives cells of one type the same want.
func all(typ, want string, cells ...string) (spellings []spelling) {
	for _, cell := range cells {
		spellings = append(spellings, spelling{typ, "", cell, want})
	}
	return spellings
}

func TestNumbersAndWords(t *testing.T) {
	check(t, slices.Concat(
		all("text", " a ", " a "), all("text", "", ""), all("int4", "NULL", "", " \t"),
		all("int4", "7", "7", " +007 ", "7.0", "7.00", "\u00a07"),
		all("int2", "-32768", "-32768"), all("int8", "-9223372036854775808", "-9223372036854775808"),
		all("int2", "!out of range", "32768", "-32769", "18446744073709551617", "9999999999999999999"),
		all("int4", "!not a whole number", "1.5", "1e3", "NaN"), all("int4", "!could be a thousands separator", "1.000", "1,234"),
		all("numeric", "9007199254740993", "9007199254740993"), all("numeric", "0.50", ".50", "+0.50", "5.0e-1"),
		all("numeric", "0.0", "-0.0"), all("numeric", "NaN", "nan"), all("numeric", "-Infinity", "-inf"),
		all("numeric", "!has a decimal comma", "1,5", "0,123", "1234,567"), all("numeric", "!could be a thousands separator", "1,234"),
		all("numeric", "!has thousands separators", "1,234.50", "1.234,50", "1 234", "1'234'567", "12,34,567"),
		all("numeric", "!is not a number", "x", "-", ".", "1e", "0x10", "1.2.3", "5%", "$", "$5€", "5¢", "PEN100", "5 kg", "5$5", "$-", "Rs.5"),
		all("numeric", "-1000.00", "-1.000,00 €", "($1,000.00)", "$(1,000.00)", "-$1000.00", "$-1,000.00", "1 000,00- EUR", "CHF -1'000.00", "kr. -1.000,00", "-R$ 1.000,00"),
		all("int4", "400", "$400.00", "400 €", "￥400"),
		all("float8", "0.1", "0.1", "1e-1"), all("float4", "!out of range", "1e-60", "1e60"), all("float8", "!decimal comma", "1,5"),
		all("float4", "!more digits", "16777217", "-16777217.0"), all("float4", "1.2345679e+08", "123456790", "123456792", "123456789.5"),
		all("money", "$1,234.50", "$1,234.50", "1234.5"), all("money", "!decimal comma", "1,5"),
		all("bool", "t", "true", "TRUE", "t", "Yes", "y", "on", " 1"), all("bool", "f", "False", "F", "NO", "n", "off", "0"),
		all("bool", "!is not a boolean", "2", "tr", "a rather long word"),
		all("uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "{a0eebc999c0b4ef8bb6d6bb9bd380a11}"),
		all("jsonb", `{"a": 1.10}`, ` {"a":1.10}`),
	))
}

func TestDatesAndTimes(t *testing.T) {
	check(t, slices.Concat(
		all("date", "2024-01-31", "2024-01-31", "2024/1/31", "2024.01.31", "20240131", "31 Jan 2024", "31-JAN-2024", "31JAN2024", "January 31st, 2024",
			"Wed, 31 Jan 2024", "2024-Jan-31", "31/01/2024", "1/31/2024", "31.01.2024", "2024-01-31 00:00:00", "2024-01-31T00:00:00.000Z", "1/31/2024 12:00 AM"),
		all("date", "2024-04-04", "04/04/2024"), all("date", "2024-04-03", "3 Apr 2024", "Apr 3 2024"), all("date", "2024-02-29", "2024-02-29"),
		all("date", "0007-03-02", "0007-03-02"), all("date", "0044-03-15 BC", "0044-03-15 BC"), all("date", "12024-01-01", "12024-01-01"),
		all("date", "-infinity", "-Infinity"),
		all("date", "!format: DD/MM/YYYY or format: MM/DD/YYYY", "03/04/2024", "3/4/2024 10:00"),
		all("date", "!two-digit year; under columns, add format: MM/DD/YY", "12/31/99"), all("date", "!format: DD-Mon-YY", "31-Jan-24"),
		all("date", "!is not a date", "31/02/2024", "2023-02-29", "0000-00-00", "0000-01-01", "2024-13-01", "2024-31-01", "today", "now", "epoch",
			"45322", "2024", "2024-01", "Jan 2024", "240131", "31012024", "2024-01-31x", "13/13/2024", "99/99/99"),
		all("date", "!has a time of day", "2024-01-31 10:00"),
		all("timestamp", "2024-01-31 14:05:00", "2024-01-31 14:05", "2024-01-31T14:05:00Z", "31 Jan 2024, 2:05 pm", "20240131T140500", "20240131140500", "1/31/2024 2:05\u202fPM"),
		all("timestamp", "2024-02-01 00:00:00", "2024-02-01", "2024-01-31 24:00:00", "2024-01-31 23:59:60", "2024-01-31 23:59:59.9999999"),
		all("timestamp", "!has a time zone", "2024-01-31 14:05+02"),
		all("timestamp", "!is not a date and time", "2024-01-31 25:00", "2024-01-31 10:61", "2024-01-31 10", "2024-01-31 13:00 PM", "now", "1706709900", "1706709900000"),
		all("timestamptz", "2024-01-31 12:05:00+00", "2024-01-31 12:05", "2024-01-31 14:05+02", "2024-01-31T17:35:00+0530", "2024-01-31 07:05 -05:00",
			"2024-01-31 14:05 UTC+2", "2024-01-31 13:05 CET", "2024-01-31 13:05 Europe/Oslo", "Wed, 31 Jan 2024 12:05:00 GMT", "2024-01-31 12:05:30+00:00:30"),
		all("timestamptz", "!could mean several", "2024-01-31 12:05 IST"),
		all("time", "14:05:00", "14:05", "2:05 PM", "1405"), all("time", "00:00:00", "12 am"), all("time", "!is not a time of day", "now", "allballs", "14"),
		all("timetz", "14:05:00.5-03:30", "14:05:00,5-03:30"),
	))
}

func TestFormats(t *testing.T) {
	check(t, []spelling{
		{"date", "DD/MM/YYYY", "03/04/2024", "2024-04-03"},
		{"date", "mm/dd/yyyy", "3/4/2024", "2024-03-04"},
		{"date", "DD/MM/YYYY", "2024-04-03", "2024-04-03"},
		{"date", "DD/MM/YYYY", "04/13/2024", "!is not a date"},
		{"date", "DD/MM/YYYY", "03/04/24", "!does not have the format DD/MM/YYYY"},
		{"date", "DD/MM/YY", "03/04/2024", "!does not have the format"},
		{"date", "DD/MM/YY", "03/04/39", "2039-04-03"},
		{"date", "DD/MM/YY", "03/04/40", "!years: 1930-2029"},
		{"date", "DD/MM/YY", "2069-04-03", "2069-04-03"},
		{"date", "", "43861", "!format: excel"},
		{"date", "", "0000-00-00", "!nulls"},
		{"timestamp", "", "0000-00-00 00:00:00", "!nulls"},
		{"date", "excel", "43861", "2020-01-31"},
		{"date", "excel", "2020-01-31", "2020-01-31"},
		{"date", "excel", "60", "!not a day"},
		{"date", "excel", "43861.5", "!has a time of day"},
		{"date", "excel1904", "42399", "2020-01-31"},
		{"timestamp", "excel", "43861.5868055556", "2020-01-31 14:05:00"},
		{"time", "excel", "0,25", "06:00:00"},
		{"date", "DD-Mon-YY", "03-APR-70", "1970-04-03"},
		{"date", "DDMMYYYY", "03042024", "2024-04-03"},
		{"date", "DDMMYYYY", "3042024", "!does not have the format"},
		{"date", "YYYY-DD-MM", "2024-03-04", "2024-04-03"},
		{"date", "YYYY/DD/MM", "2024-03-04", "!does not have the format"},
		{"date", "MM/YYYY", "04/2024", "2024-04-01"},
		{"timestamp", "DD/MM/YYYY", "03/04/2024 2:05 PM", "2024-04-03 14:05:00"},
		{"timestamp", "dd.MM.yyyy HH:mm:ss", "03.04.2024 14:05:06", "2024-04-03 14:05:06"},
		{"timestamp", "Dy, Month DD YYYY HH12.MI AM", "Wed, April 3 2024 12.05 am", "2024-04-03 00:05:00"},
		{"timestamptz", `DD/MM/YYYY"T"HH24:MI:SS.FFTZ`, "03/04/2024T14:05:06.25+02", "2024-04-03 12:05:06.25+00"},
		{"time", "HH.MI", "14.05", "14:05:00"},
		{"date", "DD/MM", "", "!needs a year"},
		{"date", "DD/MM/YYYY/Q", "", `!stray "Q"`},
		{"time", "MI:SS", "", "!needs an hour"},
		{"int4", "DD/MM/YYYY", "", "!add a type"},
	})
}

// The server's own reading of a standard spelling is the reference for both forms.
func TestRandomValuesAreWhatTheServerReads(t *testing.T) {
	s, r := newServer(t), rand.New(rand.NewPCG(1, 2))
	digits := func(most int) string {
		return fmt.Sprintf("%018d%018d", r.Int64N(1e18), r.Int64N(1e18)*r.Int64N(2))[r.IntN(18):][:r.IntN(most+1)]
	}
	sign := func() string { return []string{"-", "+"}[r.IntN(2)] }
	date := func() string { return fmt.Sprintf("%04d-%02d-%02d", 1+r.IntN(9999), 1+r.IntN(12), 1+r.IntN(31)) }
	clock := func() string { return fmt.Sprintf("%02d:%02d:%02d.0%s", r.IntN(25), r.IntN(60), r.IntN(60), digits(5)) }
	number := func() string { return sign() + "0" + digits(18) + "." + digits(18) }
	for range 500 {
		for _, c := range [][2]string{
			{"numeric", number()}, {"float4", number() + "1"}, {"float8", number() + "1"}, {"int4", sign() + "0" + digits(11)}, {"int8", sign() + "9" + digits(18)},
			{"date", date()}, {"time", clock()}, {"timestamp", date() + " " + clock()},
			{"timestamptz", fmt.Sprintf("%sT%s%s%02d:%02d", date(), clock(), sign(), r.IntN(16), r.IntN(60))},
		} {
			want, refused := s.show(c[0], []byte(c[1]), 0)
			got, binary, err := s.read(c[0], "", c[1])
			if (err == nil) != (refused == nil) || err == nil && (got != want || !binary) {
				t.Fatalf("%s %q: got %s, %v, binary %t; the server gives %s, %v", c[0], c[1], got, err, binary, want, refused)
			}
		}
	}
}

// No cell may panic a codec, or be good in one form and bad in the other.
func FuzzFormsAgree(f *testing.F) {
	f.Add("Wed, 31st Jan 2024 2:05:06.5 PM UTC+02:00 BC", "")
	f.Add("03/04/24 1405", `DD/MM/YY HHMI`)
	f.Add("-1,234.50e3", "")
	f.Fuzz(func(t *testing.T, cell, format string) {
		for _, typ := range []string{"int2", "numeric", "float4", "bool", "uuid", "date", "time", "timetz", "timestamp", "timestamptz"} {
			c, err := codec(typ, format)
			if err != nil {
				continue
			}
			_, _, asText := c.Append(nil, []byte(cell), Text)
			if _, _, err := c.Append(nil, []byte(cell), Binary); (asText == nil) != (err == nil || errors.Is(err, ErrTextOnly)) {
				t.Errorf("%s: %v as text, and %v in binary", typ, asText, err)
			}
		}
	})
}
