package file_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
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
		{parquet.Leaf(parquet.Int96Type), deprecated.Int96{0xc7b96000, 0xffffe26e, 0xf9b0aba8}, "timestamptz", "290000-12-30 23:00:00Z"},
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

var prefixEncoding = parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.DeltaByteArray)

func TestParquetCodecsAndPrefixes(t *testing.T) {
	type row struct {
		S *string
		L []string
	}
	rows := []row{{S: new("abc"), L: list{"x", "xy"}}, {}, {S: new("abd")}}
	cases := readCases{}
	for _, codec := range []compress.Codec{&parquet.Uncompressed, &parquet.Snappy, &parquet.Gzip, &parquet.Brotli, &parquet.Zstd, &parquet.Lz4Raw} {
		for version := 1; version <= 2; version++ {
			c := cases[""]
			c.text = parquetOf(rows, parquet.Compression(codec), parquet.DataPageVersion(version), prefixEncoding)
			c.want = list{"S|L", `abc|["x","xy"]`, "NULL|[]", "abd|[]"}
			cases[fmt.Sprint(codec, version)] = c
		}
	}
	cases.unnamed(t)
}

// parquetPage is a file with one page, in an optional column v of 32-bit integers unless schema says otherwise.
func parquetPage(codec format.CompressionCodec, header format.PageHeader, body string, rows int64, schema ...format.SchemaElement) string {
	if schema == nil {
		schema = []format.SchemaElement{{Name: "v", Type: thrift.New(format.Int32), RepetitionType: thrift.New(format.Optional)}}
	}
	var path list
	for _, element := range schema {
		path = append(path, element.Name)
	}
	header.CompressedPageSize = int32(len(body))
	page := string(must(thrift.Marshal(new(thrift.CompactProtocol), &header))) + body
	footer := must(thrift.Marshal(new(thrift.CompactProtocol), &format.FileMetaData{
		Version: 2, NumRows: rows, Schema: append([]format.SchemaElement{{Name: "row", NumChildren: thrift.New[int32](1)}}, schema...),
		RowGroups: []format.RowGroup{{NumRows: rows, Columns: []format.ColumnChunk{{MetaData: format.ColumnMetaData{
			Type: schema[len(schema)-1].Type.V, Codec: codec, PathInSchema: path, Encoding: []format.Encoding{format.Plain}, NumValues: rows,
			DataPageOffset: 4, TotalCompressedSize: int64(len(page)), TotalUncompressedSize: int64(len(page)),
		}}}}},
	}))
	return "PAR1" + page + string(binary.LittleEndian.AppendUint32(footer, uint32(len(footer)))) + "PAR1"
}

// nullPage has n NULLs, and so no bytes after its levels.
func nullPage(n int32) (header format.PageHeader, body string) {
	body = string(binary.AppendUvarint(nil, uint64(n)<<1)) + "\x00"
	return format.PageHeader{Type: format.DataPageV2, UncompressedPageSize: int32(len(body)), DataPageHeaderV2: thrift.New(
		format.DataPageHeaderV2{NumValues: n, NumNulls: n, NumRows: n, DefinitionLevelsByteLength: int32(len(body))})}, body
}

func TestParquetPageOfNulls(t *testing.T) {
	header, body := nullPage(2)
	for _, codec := range []format.CompressionCodec{format.Uncompressed, format.Snappy, format.Gzip, format.Brotli, format.Zstd, format.Lz4, format.Lz4Raw} {
		readCases{codec.String(): {text: parquetPage(codec, header, body, 2), want: list{"v", "NULL", "NULL"}}}.unnamed(t)
	}
}

func TestParquetMapWithNoValues(t *testing.T) {
	const repetitions, definitions, keys = "\x03\x02", "\x04\x01", "\x07\x00\x00\x00\x08\x00\x00\x00"
	header := format.PageHeader{Type: format.DataPageV2, UncompressedPageSize: 12, DataPageHeaderV2: thrift.New(
		format.DataPageHeaderV2{NumValues: 2, NumRows: 1, RepetitionLevelsByteLength: 2, DefinitionLevelsByteLength: 2})}
	one := thrift.New[int32](1)
	readCases{"keys": {want: list{"m", "[7,8]"}, text: parquetPage(format.Uncompressed, header, repetitions+definitions+keys, 1,
		format.SchemaElement{Name: "m", NumChildren: one, RepetitionType: thrift.New(format.Required), ConvertedType: thrift.New(deprecated.Map)},
		format.SchemaElement{Name: "key_value", NumChildren: one, RepetitionType: thrift.New(format.Repeated)},
		format.SchemaElement{Name: "key", Type: thrift.New(format.Int32), RepetitionType: thrift.New(format.Required)},
	)}}.unnamed(t)
}
