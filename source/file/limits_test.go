package file_test

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/file"
)

// endless repeats its text for ever.
type endless string

func (e endless) Read(p []byte) (int, error) { return copy(p, e), nil }

func TestRecordLimit(t *testing.T) {
	for name, c := range map[string]struct{ start, filler, want string }{
		"open quote":  {"a,b\n1,x\n2,\"y\n", "3,some more text\n", "f.csv line 3: a quote opens here and does not close within 64 MB"},
		"no line end": {"a,b\n1,x\n2,", "y", "f.csv line 3: the record is longer than the limit of 64 MB"},
		"no header":   {"", "a,", "f.csv line 1: the record is longer than the limit of 64 MB"},
	} {
		t.Run(name, func(t *testing.T) {
			r := io.MultiReader(strings.NewReader(c.start), endless(strings.Repeat(c.filler, 1<<15)))
			_, err := read(t, file.New("f.csv", r, options{}))
			wantError(t, err, c.want)
		})
	}
}

func TestHugeRecords(t *testing.T) {
	value := strings.Repeat("a \"line\", of; text\n", 100_000)
	record := `1,"` + strings.ReplaceAll(value, `"`, `""`) + "\"\n"
	want := list{"a|b", "1|" + value, "1|" + value, "2|x"}
	for header, opts := range map[string]options{"a,b\n": {}, "": {NoHeader: true, Names: list{"a", "b"}}} {
		got := mustRead(t, header+record+record+"2,x", opts)
		if !slices.Equal(got.rows, want) || got.lines[2]-got.lines[0] != 200_002 {
			t.Errorf("got %.40q on lines %d", got.rows, got.lines)
		}
	}
}

func TestColumnLimit(t *testing.T) {
	names := make(list, 1001)
	for i := range names {
		names[i] = fmt.Sprint("c", i)
	}
	got := mustRead(t, strings.Join(names[:1000], ",")+strings.Repeat(",", 15_000), options{Expected: names})
	if len(got.layout.Columns) != 1000 {
		t.Errorf("got %d columns", len(got.layout.Columns))
	}
	for _, opts := range []options{{}, {NoHeader: true}} {
		_, err := readText(t, strings.Join(names, ","), opts)
		wantError(t, err, "f.csv line 1:", "limit of 1000")
	}
}

func TestSteadyStateAllocatesNothing(t *testing.T) {
	text := "a,b,c\n" + strings.Repeat("1,\"x \"\"y\"\"\nz\",\n", 200_000)
	records, cells := extract(t, open(t, write(t, text))), make([]source.Cell, 3)
	allocations := testing.AllocsPerRun(20, func() {
		batch, err := records.Read()
		for i := 0; err == nil && i < len(batch); i++ {
			err = records.Decode(batch[i], cells)
		}
		if err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 1 { // For asking whether the file has changed.
		t.Errorf("a batch takes %v allocations", allocations)
	}
}

func BenchmarkRead(b *testing.B) {
	const plain = "E00387174,Ana,Park,user387174@example.org,D413,Engineer,71023.22,2010-01-14,true,8,867 Park Street"
	const header = "a,b,c,d,e,f,g,h,i,j,k\n"
	for name, record := range map[string]string{
		"plain":      plain + "\n",
		"CRLF":       plain + "\r\n",
		"all quoted": `"` + strings.ReplaceAll(plain, ",", `","`) + "\"\n",
		"one quoted": strings.Replace(plain, "Ana", `"Ana, Jr"`, 1) + "\n",
		"long text":  strings.Replace(plain, "Ana", `"`+strings.Repeat("She said \"\"yes\"\", and then went on for a line or so.\n", 20)+`"`, 1) + "\n",
	} {
		text := header + strings.Repeat(record, 32<<20/len(record))
		path := write(b, text)
		for _, decode := range []bool{false, true} {
			b.Run(fmt.Sprintf("%s/decode=%t", name, decode), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					records, cells := extract(b, open(b, path)), make([]source.Cell, 11)
					var err error
					for err == nil {
						var batch []source.Record
						batch, err = records.Read()
						for i := 0; decode && err == nil && i < len(batch); i++ {
							err = records.Decode(batch[i], cells)
						}
					}
					if !errors.Is(err, io.EOF) {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{"a,b\n1,2", "T\n\n#a;b;\n\"x\";;", ",a\n\"\",\"\"\n", "sep=\t\n \"a\"\t b", "\xff\xfea\x00"} {
		f.Add(seed, uint8(0))
		f.Add(seed, uint8(7))
	}
	f.Fuzz(func(t *testing.T, text string, flags uint8) {
		opts := options{NoHeader: flags&1 != 0, Trim: flags&2 != 0, Skip: int(flags >> 2 & 1)}
		if flags&8 != 0 {
			opts.Expected, opts.Names = list{"a", "b"}, list{"a", "b"}
		}
		got, err := readText(t, text, opts)
		if err != nil && !strings.HasPrefix(err.Error(), "f.csv line ") && !strings.HasPrefix(err.Error(), "record ") {
			t.Errorf("the error names no line: %v", err)
		}
		if all := strings.Join(got.rows, "\n"); strings.ToValidUTF8(all, "") != all || strings.Contains(all, "\x00") {
			t.Errorf("PostgreSQL cannot store %q", all)
		}
	})
}
