package file_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/zip"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/file"
)

const cappedFile = "COUPLET_TEST_CAPPED_FILE"

func hasRaceDetector() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// capMemory lets the process take 1 GB more than it has. The race detector maps 2.5 bytes of its own for each one.
func capMemory() {
	var size, resident, shared, text, library, data uint64
	must(fmt.Sscan(string(must(os.ReadFile("/proc/self/statm"))), &size, &resident, &shared, &text, &library, &data))
	limit := uint64(1 << 30)
	if hasRaceDetector() {
		limit = limit * 7 / 2
	}
	limit += data * uint64(os.Getpagesize())
	must(0, syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: limit, Max: limit}))
}

// summarise reads a file and keeps only the end of its last cell.
func summarise(t *testing.T, path string) string {
	t.Helper()
	set := must(file.Open(path, options{Settled: true}))
	defer set.Close()
	layout, err := set.Discover(t.Context())
	if err != nil {
		return err.Error()
	}
	records, cells, rows, last := extract(t, set), make([]source.Cell, len(layout.Columns)), 0, ""
	for {
		batch, err := records.Read()
		if errors.Is(err, io.EOF) {
			return fmt.Sprintf("%d rows, ending in %q", rows, last)
		} else if err != nil {
			return err.Error()
		}
		for _, record := range batch {
			must(0, records.Decode(record, cells))
			text := cells[len(cells)-1].Text
			rows, last = rows+1, string(text[max(0, len(text)-8):])
		}
	}
}

// bigWorkbook has one part of start, n pieces and end. It is never in memory uncompressed.
func bigWorkbook(sheet, part, start string, n int, piece func(int) string, end string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for parts := workbookParts("", sheet); len(parts) > 0; parts = parts[2:] {
		plain := must(w.Create(parts[0]))
		if parts[0] != part {
			must(io.WriteString(plain, parts[1]))
			continue
		}
		must(io.WriteString(plain, start))
		for i := range n {
			must(io.WriteString(plain, piece(i)))
		}
		must(io.WriteString(plain, end))
	}
	must(0, w.Close())
	return out.String()
}

// block is about 30 KB of a repeated text, after enough noise to keep it within the limit on compression.
func block(open, repeated, end string) func(int) string {
	noise, filler := rand.New(rand.NewPCG(1, 2)), strings.Repeat(repeated, 30_000/len(repeated))
	return func(int) string {
		return fmt.Sprintf("%s%x%x%x%x%x%s", open, noise.Uint64(), noise.Uint64(), noise.Uint64(), noise.Uint64(), noise.Uint64(), strings.ReplaceAll(end, "#", filler))
	}
}

func TestLimitsUnderMemoryCap(t *testing.T) {
	if path := os.Getenv(cappedFile); path != "" {
		capMemory()
		fmt.Println(summarise(t, path))
		return
	}
	// The race detector makes parsing ten times slower, so the files that load are then smaller.
	scale := 12
	if hasRaceDetector() {
		scale = 1
	}
	sharedStrings := 1250 * scale // 450 MB in full, and always more than is kept in memory.
	header := sheetRow(1, word("v"))
	cell := func(blocks int) string {
		return bigWorkbook("", "xl/S0.xml", "<worksheet><sheetData>"+header+`<row><c t="inlineStr"><is><t>`, blocks, block("", "x", "#"),
			"</t></is></c></row></sheetData></worksheet>")
	}
	forged := func(codec format.CompressionCodec, size int32, body string) string {
		header, levels := nullPage(1)
		header.UncompressedPageSize = size
		return parquetPage(codec, header, levels+body, 1)
	}
	type text struct{ S string }
	for name, c := range map[string]struct {
		build func() string
		want  string
	}{
		"shared text": {func() string {
			text := block("<si><t>", "x", "#")
			rows := sheetRow(2, `<c t="s"><v>0</v></c>`) + sheetRow(3, fmt.Sprintf(`<c t="s"><v>%d</v></c>`, sharedStrings-2))
			return bigWorkbook(header+rows, "xl/strings.xml", "<sst>", sharedStrings, func(i int) string { return fmt.Sprintf("%s%08d</t></si>", text(i), i) }, "</sst>")
		}, fmt.Sprintf(`2 rows, ending in "%08d"`, sharedStrings-2)},
		"largest cell":  {func() string { return cell(183 * scale) }, `1 rows, ending in "xxxxxxxx"`},
		"too long cell": {func() string { return cell(2300) }, "limit of 64 MB"},
		"attributes": {func() string {
			return bigWorkbook(header, "xl/styles.xml", "<styleSheet", 150*scale, block(` a="`, ` a=""`, `"#`), "/>")
		}, "attributes in one tag"},
		"number formats": {func() string {
			return bigWorkbook(header, "xl/styles.xml", "<styleSheet><cellXfs>", 200_000, func(i int) string { return fmt.Sprintf(`<xf numFmtId="%d"/>`, i) }, "</cellXfs></styleSheet>")
		}, "more number formats than the limit"},
		"links": {func() string {
			return bigWorkbook(header, "_rels/.rels", "<r>", 150*scale, block("<!--", `<r Target="a"/>`, "-->#"), "</r>")
		}, "more parts than the limit"},
		"merged text": {func() string {
			rows := sheetRow(1, word("k"), word("v")) + sheetRow(2, styled(0, "1"), word(strings.Repeat("x", 1<<20)))
			return mergedWorkbook(rows+strings.Repeat("<row>"+styled(0, "1")+"</row>", 5000), "B2:XFD1048576")
		}, "merged cells repeat more text than the limit"},
		"page size":   {func() string { return forged(format.Zstd, math.MaxInt32, "x") }, "smaller pages"},
		"page length": {func() string { return forged(format.Snappy, 100, "\xff\xff\xff\xff\x07") }, "larger than its header says"},
		"page of NULLs": {func() string {
			header, body := nullPage(math.MaxInt32)
			return parquetPage(format.Uncompressed, header, body, math.MaxInt32)
		}, "smaller pages"},
		"dictionary": {func() string {
			header := format.PageHeader{Type: format.DictionaryPage, UncompressedPageSize: math.MaxInt32}
			header.DictionaryPageHeader.Valid = true
			return parquetPage(format.Zstd, header, "x", 1)
		}, "smaller pages"},
		"prefixes": {func() string {
			// The first of 4097 strings is a suffix of 1 MB, and each of the others has all of it as its prefix.
			const n, long = 4097, 1 << 20
			prefixes, suffixes := slices.Repeat([]int32{long}, n), make([]int32, n)
			prefixes[0], suffixes[0] = 0, long
			header, _ := nullPage(n)
			body := string(binary.AppendUvarint(nil, n<<1)) + "\x01" + string(must(parquet.DeltaBinaryPacked.EncodeInt32(nil, prefixes))) +
				string(must(parquet.DeltaBinaryPacked.EncodeInt32(nil, suffixes))) + strings.Repeat("x", long)
			header.UncompressedPageSize, header.DataPageHeaderV2.V.NumNulls, header.DataPageHeaderV2.V.Encoding = int32(len(body)), 0, format.DeltaByteArray
			return parquetPage(format.Uncompressed, header, body, n,
				format.SchemaElement{Name: "v", Type: thrift.New(format.ByteArray), RepetitionType: thrift.New(format.Optional)})
		}, "smaller pages"},
		"largest value": {func() string {
			return parquetOf([]text{{strings.Repeat("x", 5*scale<<20)}}, parquet.Compression(&parquet.Snappy), parquet.SkipPageBounds("S"), parquet.DataPageStatistics(false))
		}, `1 rows, ending in "xxxxxxxx"`},
		"footer": {func() string {
			return "PAR1" + string(binary.LittleEndian.AppendUint32(make([]byte, 65<<20), 65<<20)) + "PAR1"
		}, "footer is larger than the limit"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "f")
			must(0, os.WriteFile(path, []byte(c.build()), 0o600))
			child := exec.CommandContext(t.Context(), must(os.Executable()), "-test.run=^TestLimitsUnderMemoryCap$")
			child.Env = append(os.Environ(), cappedFile+"="+path, "GORACE=atexit_sleep_ms=0")
			if out, err := child.CombinedOutput(); err != nil || !strings.Contains(string(out), c.want) {
				t.Errorf("got %v and %.500s, want %s", err, out, c.want)
			}
		})
	}
}
