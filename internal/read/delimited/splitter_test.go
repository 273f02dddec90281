package delimited

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/couplet-db/couplet/internal/read/record"
)

type parsed struct {
	Line  int64
	Cells []string
}

// outcome is the records of a text, and the line of a quote that never closes.
type outcome struct {
	Records  []parsed
	Unclosed int64
}

const brokenCell = "<broken>"

// split reads text through a buffer that starts at the given size.
func split(t *testing.T, text string, x syntax, size int) outcome {
	t.Helper()
	s := newSplitter(strings.NewReader(text), size)
	s.syntax = x
	var out outcome
	for {
		if raw, line, ok := s.next(); ok {
			if len(raw) > 0 && !x.isComment(raw) {
				out.Records = append(out.Records, parsed{line, cellsOf(x, raw)})
			}
			continue
		}
		if raw, _, ok := s.next(); ok {
			t.Fatalf("%q, buffer %d: asking again gave %q", text, size, raw)
		}
		err := s.fill()
		if fault, ok := errors.AsType[*record.Error](err); ok {
			out.Unclosed = fault.Line
		} else if err != nil && !errors.Is(err, io.EOF) {
			t.Fatal(err)
		}
		if err != nil {
			return out
		}
	}
}

func cellsOf(x syntax, raw []byte) []string {
	var cells []string
	for from := 0; from <= len(raw); {
		written, how, next := x.cut(raw, from)
		if how == broken {
			written = []byte(brokenCell)
		}
		cells, from = append(cells, string(x.unquote(written, how, new([]byte)))), next
	}
	return cells
}

// model states the rules forwards and a byte at a time, also for text that encoding/csv refuses.
// It leaves a dump's escapes as they are written, and knows nothing of ="007".
func model(text string, x syntax) outcome {
	var out outcome
	sep, quote, line := string(x.sep), string(x.quote), int64(1)
	take := func(prefix string) (found bool) {
		text, found = strings.CutPrefix(text, prefix)
		return found
	}
	step := func() string {
		n := 1
		if strings.HasPrefix(text, "\r\n") {
			n = 2
		}
		if text[0] == '\r' || text[0] == '\n' {
			line++
		}
		taken := text[:n]
		text = text[n:]
		return taken
	}
	atLineEnd := func() bool { return text == "" || text[0] == '\r' || text[0] == '\n' }
	rest := func() (cell string) {
		for !atLineEnd() && !strings.HasPrefix(text, sep) {
			if x.dump() && take(`\`) {
				if cell += `\`; slices.Contains([]string{"", "\n", "\r", "\r\n"}, text) {
					break
				} else if take(sep) {
					cell += sep
					continue
				}
			}
			cell += step()
		}
		return cell
	}
	for text != "" {
		take(byteOrderMark)
		r := parsed{Line: line}
		for comment := x.isComment([]byte(text)); comment && !atLineEnd(); {
			step()
		}
		for more := !atLineEnd(); more; more = take(sep) {
			if opening := strings.TrimLeft(text, " "); x.spaced && x.quote != 0 && strings.HasPrefix(opening, quote) {
				text = opening
			}
			if x.quote == 0 || !take(quote) {
				r.Cells = append(r.Cells, rest())
				continue
			}
			cell, opened := "", line
			for x.backslash && (strings.HasPrefix(text, `\\`) || strings.HasPrefix(text, `\`+quote)) && take(`\`) ||
				!take(quote) || strings.HasPrefix(text, quote) {
				if text == "" {
					out.Unclosed = opened
					return out
				}
				cell += step()
			}
			if strings.Trim(rest(), " \t") != "" {
				cell = brokenCell
			}
			r.Cells = append(r.Cells, cell)
		}
		if r.Cells != nil {
			out.Records = append(out.Records, r)
		}
		if text != "" {
			step()
		}
	}
	return out
}

// modes lists the ways of quoting. The first is the standard one.
var modes = []syntax{
	{quote: '"'}, {quote: '\''}, {}, {quote: '"', backslash: true}, {quote: '\'', backslash: true}, {backslash: true},
	{quote: '"', comment: []byte("##")}, {backslash: true, comment: []byte("#")},
}

// standard reads text with encoding/csv, unless that refuses it or has other rules for it.
func standard(text, sep string) (out outcome, ok bool) {
	if strings.Contains(strings.ReplaceAll(text, "\r\n", ""), "\r") || strings.Contains(text, byteOrderMark) {
		return out, false
	}
	r := csv.NewReader(strings.NewReader(text))
	r.Comma, _ = utf8.DecodeRuneInString(sep)
	r.FieldsPerRecord = -1
	for {
		cells, err := r.Read()
		if err != nil {
			return out, errors.Is(err, io.EOF)
		}
		line, _ := r.FieldPos(0)
		out.Records = append(out.Records, parsed{int64(line), cells})
	}
}

func (o outcome) equal(other outcome) bool {
	return o.Unclosed == other.Unclosed && slices.EqualFunc(o.Records, other.Records, func(a, b parsed) bool {
		return a.Line == b.Line && slices.Equal(a.Cells, b.Cells)
	})
}

// checkSplitter ends the first chunk at every offset. It reports whether encoding/csv had a say.
func checkSplitter(t *testing.T, text, sep string, spaced bool, mode int) bool {
	t.Helper()
	x := modes[mode]
	x.sep, x.spaced = []byte(sep), spaced
	want := model(text, x)
	var got outcome
	for size := 1; size <= len(text)+1; size++ {
		if got = split(t, text, x, size); !got.equal(want) {
			t.Fatalf("%q, spaced %t, mode %d, buffer %d (-want +got):\n%s", text, spaced, mode, size, cmp.Diff(want, got))
		}
	}
	want, ok := standard(text, sep)
	ok = ok && mode == 0
	for _, r := range got.Records {
		for i := range r.Cells {
			r.Cells[i] = strings.ReplaceAll(r.Cells[i], "\r\n", "\n") // As encoding/csv does.
		}
	}
	if ok && !got.equal(want) {
		t.Fatalf("%q (-encoding/csv +got):\n%s", text, cmp.Diff(want, got))
	}
	return ok
}

func FuzzSplitter(f *testing.F) {
	for _, seed := range []string{
		"", "a", "a,b\n1,2\n", "a,b\r\n1,2\r\n", "a\rb\r\r\nc\n\rd",
		"1,\"a\r\nb\"\r\n", "1,\"a\n2,b\"\n3,c", "1,3\" nail\n2,5\" nail\n", "3\" nail,\"a\nb\"\n",
		"\"\",\"\"\"\",\"\"\"\n\"\"\"\n", "\"a,\"\n\",\"\n\",\n\",\"\n", "\"\n\"\n\"\n\"",
		"a,\"b\nc\",\"d\ne\n", "a, \"b\n \" , c\n", "\"a\"b\"c,\"d\n\"\n", "\uFEFF\"a\nb\"\n\uFEFF",
		"\"a\"¦\"b¦\"\n¦æ\"\n", "\"quoted\",then more than eight bytes without a quote\n#\"#\n",
		"'a,''\n','b\\'\n'\n", "\"a\\\"\n\\\\\",\\\"\n", "a\\\nb\\,c\\\\\n\\\r\nd\\\n", "## \"a\\\n\"b\n## c\"\n",
	} {
		for i := range uint8(2 * len(modes)) {
			f.Add(seed, i%2 == 0, strings.Contains(seed, "¦"), i/2)
		}
	}
	f.Fuzz(func(t *testing.T, text string, spaced, wide bool, mode uint8) {
		sep := ","
		if wide {
			sep = "¦"
		}
		checkSplitter(t, strings.ReplaceAll(text[:min(len(text), 200)], "=", ""), sep, spaced, int(mode)%len(modes))
	})
}

func TestSplitterOnRandomText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{`"`, `"`, `""`, ",", ",", "\n", "\r", "\r\n", " ", "a", "#########", "'", `\`, `\`}
	word := func() string {
		var text strings.Builder
		for range random.IntN(14) {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		return text.String()
	}
	for i := range 24000 {
		checkSplitter(t, word()+word(), ",", i%2 == 0, i/2%len(modes))
	}
	for range 300 {
		var text bytes.Buffer
		w := csv.NewWriter(&text)
		w.UseCRLF = true
		if err := w.WriteAll([][]string{{word(), word()}, {word(), word(), word()}}); err != nil {
			t.Fatal(err)
		}
		if !checkSplitter(t, text.String(), ",", false, 0) {
			t.Fatalf("encoding/csv did not read its own %q", text.String())
		}
	}
}
