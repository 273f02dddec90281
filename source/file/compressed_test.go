package file_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/couplet-db/couplet/source/file"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(io.WriteString(w, text))
	must(0, w.Close())
	return out.String()
}

func zstandard(text string) string {
	return string(must(zstd.NewWriter(nil)).EncodeAll([]byte(text), nil))
}

// zipped takes names and contents in turn.
func zipped(files ...string) string {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for ; len(files) > 0; files = files[2:] {
		must(io.WriteString(must(w.Create(files[0])), files[1]))
	}
	must(0, w.Close())
	return out.String()
}

func TestCompressed(t *testing.T) {
	const csv = "a,b\n1,x\n"
	one, bomb := list{"a|b", "1|x"}, strings.Repeat("\n", 40<<20)
	readCases{
		"gzip":         {text: gzipped(csv), want: one},
		"members":      {text: gzipped(csv[:5]) + gzipped(csv[5:]), want: one},
		"zstd":         {text: zstandard(`{"a":1,"b":"x"}`), want: one},
		"zip":          {text: zipped("d/", "", "d/f.csv", csv, "__MACOSX/d/._f.csv", "x"), want: one},
		"inner name":   {text: zipped("f.CSV", "{}\n1\n"), want: list{"{}", "1"}},
		"two files":    {text: zipped("a.csv", csv, "b.csv", csv), want: list{"error", "2 files", "b.csv"}},
		"twice":        {text: gzipped(gzipped(csv)), want: list{"error", "twice"}},
		"cut member":   {text: gzipped(csv) + gzipped(csv)[:5], want: list{"error", "cut short"}},
		"gzip ratio":   {text: gzipped(bomb), want: list{"error", "500 times"}},
		"zstd ratio":   {text: zstandard(bomb), want: list{"error", "500 times"}},
		"zip ratio":    {text: zipped("f", bomb), want: list{"error", "500 times"}},
		"zstd window":  {text: "\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00", want: list{"error", "128 MB"}},
		"xls":          {text: "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", want: list{"error", ".xls", "save it as .xlsx"}},
		"wrong format": {text: csv, opts: options{Format: "xlsx"}, want: list{"error", "not an xlsx"}},
	}.unnamed(t)
}

func TestEveryCutIsAnError(t *testing.T) {
	const csv = "a,b\n1,x\n2,y\n"
	for name, whole := range map[string]string{
		"f.gz": gzipped(csv), "f.zst": zstandard(csv), "f.zip": zipped("f", csv), "f.json": `[{"a":1}, {"a":"x"}]`,
		"f.xlsx": workbook("", sheetRow(1, word("a"))), "f.parquet": parquetOf([]struct{ A int32 }{{1}}),
	} {
		for size := 1; size <= len(whole); size++ {
			if _, err := read(t, file.New(name, strings.NewReader(whole[:size]), options{})); (err == nil) != (size == len(whole)) {
				t.Errorf("%d of the %d bytes of %s gave %v", size, len(whole), name, err)
			}
		}
	}
}

func TestSpoolHasNoName(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	set := file.New("f", strings.NewReader(`{"a":1}`), options{})
	defer set.Close()
	must(set.Discover(t.Context()))
	if left := must(os.ReadDir(dir)); len(left) > 0 {
		t.Errorf("a crash would leave %v", left)
	}
}
