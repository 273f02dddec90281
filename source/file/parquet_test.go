package file_test

import (
	"bytes"
	"fmt"
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
)

func parquetOf[T any](rows []T, opts ...parquet.WriterOption) string {
	var out bytes.Buffer
	must(0, parquet.Write(&out, rows, opts...))
	return out.String()
}

func TestParquetTypes(t *testing.T) {
	for _, c := range []struct {
		node      parquet.Node
		value     any
		sql, want string
	}{
		{parquet.String(), "é", "", "é"},
		{parquet.Leaf(parquet.BooleanType), true, "boolean", "true"},
		{parquet.Int(16), int32(-5), "smallint", "-5"},
		{parquet.Uint(32), int32(-1), "bigint", "4294967295"},
		{parquet.Uint(64), int64(-1), "numeric(20,0)", "18446744073709551615"},
		{parquet.Leaf(parquet.FloatType), float32(0.1), "real", "0.1"},
		{parquet.Leaf(parquet.DoubleType), math.Inf(-1), "double precision", "-Infinity"},
		{parquet.Decimal(2, 18, parquet.Int64Type), int64(9007199254740993), "numeric(18,2)", "90071992547409.93"},
		{parquet.Decimal(3, 4, parquet.FixedLenByteArrayType(2)), [2]byte{0xff, 0xfb}, "numeric(4,3)", "-0.005"},
		{parquet.Date(), int32(-719163), "date", "0001-12-31 BC"},
		{parquet.Time(parquet.Millisecond), int32(1500), "time", "00:00:01.5"},
		{parquet.Timestamp(parquet.Microsecond), int64(-1), "timestamptz", "1969-12-31 23:59:59.999999Z"},
		{parquet.TimestampAdjusted(parquet.Millisecond, false), int64(1), "timestamp", "1970-01-01 00:00:00.001"},
		{parquet.Leaf(parquet.Int96Type), deprecated.Int96{1e9, 0, 2440589}, "timestamptz", "1970-01-02 00:00:01Z"},
		{parquet.UUID(), [16]byte{0: 0xab, 15: 1}, "uuid", "ab000000-0000-0000-0000-000000000001"},
		{parquet.Leaf(parquet.ByteArrayType), []byte{0, 0xff}, "bytea", `\x00ff`},
	} {
		var out bytes.Buffer
		w := parquet.NewWriter(&out, parquet.NewSchema("row", parquet.Group{"v": parquet.Optional(c.node)}))
		must(w.WriteRows([]parquet.Row{{parquet.NullValue().Level(0, 0, 0)}, {parquet.ValueOf(c.value).Level(0, 1, 0)}}))
		must(0, w.Close())
		got := must(readBytes(t, out.String(), options{}))
		if diff := cmp.Diff(list{c.sql, "v", "NULL", c.want}, append(list{got.layout.Columns[0].Type}, got.rows...)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.node.Type(), diff)
		}
	}
}

func TestParquet(t *testing.T) {
	type point struct {
		X *int32
		Y []string `parquet:"Y,list"`
	}
	type nested struct {
		L []point `parquet:"L,list"`
		M map[int32]bool
		P *point
	}
	rows := []nested{{L: []point{{new(int32(1)), list{"a", `"`}}, {}}, M: map[int32]bool{7: true}}, {P: &point{}}}
	readCases{
		"nested": {text: parquetOf(rows), want: list{
			"L|M|P", `[{"X":1,"Y":["a","\""]},{"X":null,"Y":[]}]|{"7":true}|NULL`, `[]|{}|{"X":null,"Y":[]}`,
		}},
		"no rows":   {text: parquetOf([]point{}), want: list{"X|Y"}},
		"not UTF-8": {text: parquetOf([]struct{ S string }{{"a"}, {"\xff"}}), want: list{"error", `record 2: column "S"`, "UTF-8"}},
		"like CSV":  {text: "PAR1,PAR2\n1,2\n", want: list{"PAR1|PAR2", "1|2"}},
	}.unnamed(t)
}

func TestParquetRawIsCanonical(t *testing.T) {
	type row struct {
		N int64
		S *string
		B bool
	}
	rows, want := make([]row, 10_000), list{"N|S|B"}
	for i := range rows {
		text := "NULL"
		if rows[i] = (row{N: int64(i), B: i%3 == 0}); i%5 > 0 {
			text = fmt.Sprint("s", i%7)
			rows[i].S = &text
		}
		want = append(want, fmt.Sprintf("%d|%s|%t", i, text, i%3 == 0))
	}
	plain := must(readBytes(t, parquetOf(rows), options{}))
	other := must(readBytes(t, parquetOf(rows, parquet.MaxRowsPerRowGroup(999), parquet.PageBufferSize(512), parquet.DataPageVersion(1),
		parquet.Compression(&parquet.Zstd), parquet.DefaultEncoding(&parquet.RLEDictionary)), options{}))
	if !cmp.Equal(want, plain.rows) || !cmp.Equal(plain, other, cmp.AllowUnexported(contents{})) {
		t.Error("the same rows were read differently")
	}
}
