package values

import (
	"strings"
	"testing"

	"github.com/couplet-db/couplet/internal/pg/catalog"
)

func TestGuesses(t *testing.T) {
	for _, c := range []struct {
		builtin, cells string
		want           Guess
	}{
		{"", "", Guess{Type: "text"}},
		{"", "1|0| ", Guess{Type: "integer"}},
		{"", "1|3000000000", Guess{Type: "bigint"}},
		{"", "1|7.0", Guess{Type: "numeric"}},
		{"", "1.234|0.5", Guess{Type: "numeric"}},
		{"", "742|00742", Guess{Type: "text"}},
		{"", "01020304", Guess{Type: "text"}},
		{"", "+4722334455", Guess{Type: "text"}},
		{"", "Nan|Inf", Guess{Type: "text"}},
		{"", "yes|N|1|0", Guess{Type: "boolean"}},
		{"", "1,5|1,234", Guess{Type: "numeric", Decimal: ","}},
		{"", "1.234|1.234,5", Guess{Type: "numeric", Decimal: ",", Thousands: "."}},
		{"", "1,234|1,234,567", Guess{Type: "integer", Thousands: ","}},
		{"", "12|1,234", Guess{Type: "numeric", Ambiguous: true, Example: "1,234"}},
		{"", "2024-01-31|3 Feb 2024", Guess{Type: "date"}},
		{"", "03/04/2024|31/01/2024", Guess{Type: "date", Format: "DD/MM/YYYY"}},
		{"", "1/31/2024", Guess{Type: "date", Format: "MM/DD/YYYY"}},
		{"", "03.04.2024", Guess{Type: "date", Ambiguous: true, Example: "03.04.2024"}},
		{"", "31/01/2024|01/31/2024", Guess{Type: "text"}},
		{"", "2024-01-31 00:00", Guess{Type: "timestamp"}},
		{"", "03/14/2024 2:05 PM|03/04/2024 1:00 AM", Guess{Type: "timestamp", Format: "MM/DD/YYYY"}},
		{"", "2024-01-31T10:00Z", Guess{Type: "timestamptz"}},
		{"", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", Guess{Type: "uuid"}},
		{"int4", "007|1,234", Guess{Thousands: ","}},
		{"int4", "1|x", Guess{Example: "x"}},
		{"numeric", "1\u00a0234,5", Guess{Decimal: ",", Thousands: " "}},
		{"date", "31-Jan-24", Guess{Ambiguous: true, Example: "31-Jan-24"}},
		{"date", "31-Jan-99", Guess{Format: "DD-Mon-YY"}},
		{"date", "16-07-68|14-02-91", Guess{Format: "DD-MM-YY", Years: "1930-2029"}},
		{"date", "16-07-68", Guess{Ambiguous: true, Example: "16-07-68"}},
		{"", "$400.00|($30.00)|$1,200", Guess{Type: "numeric"}},
		{"", "-1.000,00 €|2,50 €", Guess{Type: "numeric"}},
		{"", "1.000 €|2,50 €", Guess{Type: "numeric", Decimal: ",", Thousands: "."}},
		{"", "$1,200", Guess{Type: "numeric", Ambiguous: true, Example: "$1,200"}},
		{"", "$4|5 €", Guess{Type: "text"}},
		{"text", "1,5", Guess{}},
	} {
		g := NewGuesser(c.builtin)
		for cell := range strings.SplitSeq(c.cells, "|") {
			g.Add([]byte(cell))
		}
		if got := g.Result(); got != c.want {
			t.Errorf("%q for %q: got %+v, want %+v", c.cells, c.builtin, got, c.want)
		}
	}
}

func TestMarks(t *testing.T) {
	s := newServer(t)
	for _, c := range []struct{ typ, decimal, thousands, cell, want string }{
		{"numeric", ",", "", "-1,50", "-1.50"}, {"numeric", ",", "", "1.5", ""}, {"numeric", ",", "", "1,2,3", ""},
		{"numeric", "", ".", "1.234.567,8", "1234567.8"}, {"numeric", "", ".", "1234,5", "1234.5"}, {"numeric", "", ".", "1.5", ""},
		{"numeric", "", ".", "0.123", ""}, {"numeric", "", ",", "1,23,45,678.9", "12345678.9"}, {"numeric", "", ",", "123,45,678", ""},
		{"numeric", "", ",", "1,234,56,789", ""}, {"numeric", "", ",", "1,23,456,789", ""}, {"numeric", "", ",", "1234,567", ""},
		{"numeric", "", ",", "1,50", ""}, {"numeric", "", ",", ",123", ""}, {"numeric", "", ",", "1,234,", ""},
		{"float8", ",", " ", "1\u202f234\u00a0567,5", "1234567.5"}, {"float8", ",", "", "1,5E3", "1500"}, {"int8", "", "'", "1’234", "1234"},
		{"numeric", "", ",", "(1,234.50)", "-1234.50"}, {"numeric", "", "", "1.5-", "-1.5"}, {"int4", "", "", "−１２", "-12"},
		{"int4", "", "", "(-1)", ""}, {"int4", "", "", "-1-", ""}, {"int4", "", "", "1-2-", ""},
		{"int4", "", ".", "1.000", "1000"}, {"int4", ".", "", "1.000", "1"}, {"int4", ",", "", "1,5", ""},
	} {
		codec, err := New(catalog.Type{Builtin: c.typ, Modifier: -1}, Settings{Decimal: c.decimal, Thousands: c.thousands})
		if err != nil {
			t.Fatal(err)
		}
		for code, form := range []Form{Text, Binary} {
			var got string
			if value, _, err := codec.Append([]byte("ab"), []byte(c.cell), form); err == nil {
				got, _ = s.show(c.typ, value[2:], int16(code))
			}
			if got != c.want {
				t.Errorf("%+v in form %d: got %q", c, code, got)
			}
		}
	}
}

func TestLimitsAgreeWithTheServer(t *testing.T) {
	s := newServer(t)
	for _, to := range []catalog.Type{
		{Sized: "int2", Builtin: "int2"}, {Sized: "int8", Builtin: "int8"},
		{Sized: "numeric(4,2)", Builtin: "numeric", Modifier: 4<<16 | 2 + 4},
		{Sized: "numeric(2,2)", Builtin: "numeric", Modifier: 2<<16 | 2 + 4},
		{Sized: "numeric(1,3)", Builtin: "numeric", Modifier: 1<<16 | 3 + 4},
		{Sized: "numeric(2,-3)", Builtin: "numeric", Modifier: 2<<16 | 2045 + 4},
	} {
		limit := NewLimit(catalog.Type{Builtin: "numeric"}, to, "c")
		for digits := range strings.FieldsSeq(`0 0.0094 0.0095 .994 .995 1 99.99 99.9949 0099.995 100 9.9995e1 1e-99 1e99 32767.4 32767.5 32768.4 32768.5
			99499 99500 9223372036854775807 9223372036854775808 9223372036854775809 Infinity`) {
			for _, text := range []string{digits, "-" + digits} {
				if _, refused := s.show("numeric::"+to.Sized, []byte(text), 0); (refused == nil) != (limit([]byte(text)) == nil) {
					t.Errorf("%s as %s: the server says %v", text, to.Sized, refused)
				}
			}
		}
	}
}
