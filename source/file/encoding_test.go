package file_test

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
)

func inUTF16(order binary.AppendByteOrder, text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

func TestEncodings(t *testing.T) {
	const text = "id\tnamé\r\n1\t\uFFFD😀\uFFFD\r\n"
	want := list{"id|namé", "1|\uFFFD😀\uFFFD"}
	little, big := binary.LittleEndian, binary.BigEndian
	readCases{
		"UTF-8":               {text, options{Encoding: "utf8"}, want},
		"marked UTF-16LE":     {inUTF16(little, "\uFEFF"+text), options{}, want},
		"marked UTF-16BE":     {inUTF16(big, "\uFEFF"+text), options{}, want},
		"stated UTF-16LE":     {inUTF16(little, text), options{Encoding: "utf-16le"}, want},
		"stated UTF-16":       {inUTF16(big, text), options{Encoding: "UTF-16"}, want},
		"the mark overrules":  {"\uFEFF" + text, options{Encoding: "windows-1252"}, want},
		"Windows":             {"v\n\x80\xe9", options{Encoding: "cp1252"}, list{"v", "€é"}},
		"a bar inside a sign": {"a|b\n\x83\x7c|x", options{Encoding: "Shift_JIS"}, list{"a|b", "ポ|x"}},
		"EBCDIC":              {"\x81\x6b\x82\x25\xf1\x6b\xf2", options{Encoding: "IBM037"}, list{"a|b", "1|2"}},
	}.run(t)

	start := inUTF16(little, "\uFEFFa,b\n1,\uFFFD\n\uFFFD,")
	third := list{`record 3: column "b"`, "`encoding`"}
	errorCases{
		"half a pair":        {start + "\x00\xd8x\x00", options{}, third},
		"cut inside a unit":  {start + "x\x00y", options{}, third},
		"no such character":  {"a,b\n1,x\n2,\xd2", options{Encoding: "windows-1253"}, third},
		"cut inside a sign":  {"a,b\n1,x\n2,\x83", options{Encoding: "shift_jis"}, third},
		"invalid, as stated": {"a,b\n1,x\n2,\xe9", options{Encoding: "UTF-8"}, third},
		"in the header":      {"a,\xe9\n1,2", options{}, list{"f.csv line 1:", "`encoding`"}},
		"unmarked UTF-16":    {inUTF16(little, "a,b\n1,2\n"), options{}, list{"f.csv line 1:", "`encoding`"}},
		"unknown":            {"a", options{Encoding: "klingon"}, list{`unknown encoding "klingon"`}},
	}.run(t)
}

func TestGenuineReplacementCharactersAcrossBuffers(t *testing.T) {
	value := strings.Repeat("\uFFFD😀\uFFFDx", 5000)
	got := mustRead(t, inUTF16(binary.LittleEndian, "\uFEFFv\n"+value), options{})
	if !slices.Equal(got.rows, list{"v", value}) {
		t.Errorf("got %.80q", got.rows)
	}
}
