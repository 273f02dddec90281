package file_test

import (
	"archive/tar"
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

// tarred takes names and contents in turn. A content that starts with "=" names the target of a hard link.
func tarred(files ...string) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for ; len(files) > 0; files = files[2:] {
		if target, isLink := strings.CutPrefix(files[1], "="); isLink {
			must(0, w.WriteHeader(&tar.Header{Name: files[0], Typeflag: tar.TypeLink, Linkname: target}))
			continue
		}
		must(0, w.WriteHeader(&tar.Header{Name: files[0], Size: int64(len(files[1]))}))
		must(io.WriteString(w, files[1]))
	}
	must(0, w.Close())
	return out.String()
}

func TestMember(t *testing.T) {
	const a, b = "k,v\n1,a\n", "k,v\n2,b\n"
	wantA, wantB := list{"k|v", "1|a"}, list{"k|v", "2|b"}
	book := workbook("", sheetRow(1, word("k"), word("v"))+sheetRow(2, word("1"), word("a")))
	for kind, pack := range map[string]func(...string) string{
		"zip": zipped, "tar": tarred,
		"tar.gz":  func(files ...string) string { return gzipped(tarred(files...)) },
		"tar.zst": func(files ...string) string { return zstandard(tarred(files...)) },
	} {
		two, alike := pack("d/", "", "d/a.csv", a, "./b.csv", b), pack("x/a.csv", a, "y/a.csv", b, "y/A.csv", a)
		t.Run(kind, readCases{
			"only":         {text: pack("./", "", "./a.csv", a, "./._a.csv", "x"), want: wantA},
			"not set":      {text: two, want: list{"error", "2 files", "set `member` to one of [\"d/a.csv\" \"b.csv\"]"}},
			"first":        {text: two, opts: options{Member: "d/a.csv"}, want: wantA},
			"second":       {text: two, opts: options{Member: "b.csv"}, want: wantB},
			"no directory": {text: two, opts: options{Member: "A.CSV"}, want: wantA},
			"missing":      {text: two, opts: options{Member: "c.csv"}, want: list{"error", `no file "c.csv"`, `["d/a.csv" "b.csv"]`}},
			"ambiguous":    {text: alike, opts: options{Member: "a.csv"}, want: list{"error", "several", `"x/a.csv" "y/a.csv"`}},
			"exact":        {text: alike, opts: options{Member: "y/A.csv"}, want: wantA},
			"twice":        {text: pack("a", a, "a", b), opts: options{Member: "a"}, want: list{"error", `"a" twice`}},
			"workbook":     {text: pack("a.xlsx", book, "b.csv", b), opts: options{Member: "a.xlsx"}, want: wantA},
			"nested":       {text: pack("a.tar", tarred("a", a)), want: list{"error", "another archive"}},
			"empty":        {text: pack("d/", ""), want: list{"error", "no file"}},
		}.unnamed)
	}
	noArchive := list{"error", "`member` is set", "remove"}
	readCases{
		"text":        {text: a, opts: options{Member: "a"}, want: noArchive},
		"gzip":        {text: gzipped(a), opts: options{Member: "a"}, want: noArchive},
		"workbook":    {text: book, opts: options{Member: "a"}, want: noArchive},
		"gzip in tar": {text: tarred("a.csv.gz", gzipped(a)), want: wantA},
		"hard link":   {text: tarred("a", a, "b", b, "c", "=a"), opts: options{Member: "c"}, want: wantA},
		"cut between": {text: tarred("a", a, "b", b)[:1024], want: list{"error", "cut short"}},
		"cut within":  {text: tarred("a", a)[:516], want: list{"error", "cut short"}},
	}.unnamed(t)
}

func TestNamedZip(t *testing.T) {
	const csv = "a,b\n1,x\n"
	whole := zipped("f.csv", csv)
	for _, text := range []string{"#!/bin/sh\nunzip $0\nexit\n" + whole, csv} {
		if got, err := read(t, file.New("f.zip", strings.NewReader(text), options{})); err != nil || got.rows[1] != "1|x" {
			t.Errorf("%q gave %q and %v", text, got.rows, err)
		}
	}
	lastPart := []byte(whole[36:])
	lastPart[len(lastPart)-18] = 1
	_, err := read(t, file.New("f.zip", bytes.NewReader(lastPart), options{}))
	wantError(t, err, "split zip archive")
}

func TestCompressed(t *testing.T) {
	const csv = "a,b\n1,x\n"
	one, bomb := list{"a|b", "1|x"}, strings.Repeat("\n", 40<<20)
	readCases{
		"gzip":           {text: gzipped(csv), want: one},
		"members":        {text: gzipped(csv[:5]) + gzipped(csv[5:]), want: one},
		"padding":        {text: gzipped(csv) + strings.Repeat("\x00", 70_000), want: one},
		"line end":       {text: gzipped(csv) + "\r\n", want: one},
		"padded members": {text: gzipped(csv[:5]) + "\x00\x00" + gzipped(csv[5:]) + "\x00", want: one},
		"appended text":  {text: gzipped(csv) + "\x00\x002,y\n3,z\n4,w\n", want: list{"error", "damaged"}},
		"split mark":     {text: "PK\x07\x08" + zipped("f", csv), want: one},
		"unsplit mark":   {text: "PK00" + zipped("f", csv), want: one},
		"first part":     {text: "PK\x07\x08" + zipped("f", csv)[:40], want: list{"error", "split zip archive"}},
		"like a mark":    {text: "PK00,b\n1,x\n", want: list{"PK00|b", "1|x"}},
		"zstd":           {text: zstandard(`{"a":1,"b":"x"}`), want: one},
		"zip":            {text: zipped("d/", "", "d/f.csv", csv, "__MACOSX/d/._f.csv", "x"), want: one},
		"inner name":     {text: zipped("f.CSV", "{}\n1\n"), want: list{"{}", "1"}},
		"two files":      {text: zipped("a.csv", csv, "b.csv", csv), want: list{"error", "2 files", "b.csv"}},
		"twice":          {text: gzipped(gzipped(csv)), want: list{"error", "twice"}},
		"cut member":     {text: gzipped(csv) + gzipped(csv)[:5], want: list{"error", "cut short"}},
		"gzip ratio":     {text: gzipped(bomb), want: list{"error", "500 times"}},
		"zstd ratio":     {text: zstandard(bomb), want: list{"error", "500 times"}},
		"zip ratio":      {text: zipped("f", bomb), want: list{"error", "500 times"}},
		"zstd window":    {text: "\x28\xb5\x2f\xfd\x00\xa0\x01\x00\x00", want: list{"error", "128 MB"}},
		"xls":            {text: "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", want: list{"error", ".xls", "save it as .xlsx"}},
		"wrong format":   {text: csv, opts: options{Format: "xlsx"}, want: list{"error", "not an xlsx"}},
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
