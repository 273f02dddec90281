package delimited

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// syntax is what it takes to tell where records and cells end.
type syntax struct {
	sep []byte
	// quote is 0 where cells are never quoted.
	quote byte
	// backslash is set where a backslash escapes: inside quotes or, if there are none, anywhere.
	backslash bool
	// comment starts a line that is no record. It is empty if there are none.
	comment []byte
	// spaced lets spaces come before an opening quote.
	spaced bool
	// quoteAll is set when the header quotes every cell.
	quoteAll bool
}

// dump tells whether the text is as databases dump it, with escapes in place of quotes.
func (x *syntax) dump() bool { return x.backslash && x.quote == 0 }

func (x *syntax) isComment(raw []byte) bool {
	return len(x.comment) > 0 && bytes.HasPrefix(raw, x.comment)
}

// endsInEscape tells whether text ends with a backslash that escapes what follows.
func endsInEscape(text []byte) bool {
	return (len(text)-len(bytes.TrimRight(text, `\`)))%2 == 1
}

// quotedAfter tells whether a line ends inside quotes, and whether any opened or closed on it.
//
// It works backwards, because the last quote of a line usually decides that. A run of quotes of even
// length changes nothing. An odd run where a cell could start opens a cell, or closes the one that
// is open. Any other odd run closes a cell or is plain text: either way, none is open after it.
// A quote that a backslash escapes is no part of its run.
func (x *syntax) quotedAfter(line []byte, inside bool) (after, moved bool) {
	flipped := false
	for last := lastIndex(line, x.quote); last >= 0; last = lastIndex(line, x.quote) {
		first := last
		for first > 0 && line[first-1] == x.quote {
			first--
		}
		if line = line[:first]; x.backslash && endsInEscape(line) {
			first++
		}
		if (last-first+1)%2 == 0 {
			continue
		}
		if !x.startsCell(line) {
			return flipped, true
		}
		flipped, moved = !flipped, true
	}
	return inside != flipped, moved
}

func (x *syntax) startsCell(before []byte) bool {
	if x.spaced {
		before = bytes.TrimRight(before, " ")
	}
	return len(before) == 0 || before[len(before)-1] == x.sep[len(x.sep)-1] && bytes.HasSuffix(before, x.sep)
}

// lastIndex is bytes.LastIndexByte, eight bytes at a time.
func lastIndex(line []byte, c byte) int {
	const ones, low = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	n := len(line)
	for ; n >= 8; n -= 8 {
		word := binary.LittleEndian.Uint64(line[n-8:]) ^ (uint64(c) * ones)
		if zeros := ^((word&low + low) | word | low); zeros != 0 {
			return n - 1 - bits.LeadingZeros64(zeros)/8
		}
	}
	return bytes.LastIndexByte(line[:n], c)
}

// blank tells whether a record has nothing but delimiters and white space.
func (x *syntax) blank(raw []byte) bool {
	const dosEndOfFile = 0x1a
	for len(raw) > 0 {
		switch c := raw[0]; {
		case c == x.sep[0] && bytes.HasPrefix(raw, x.sep):
			raw = raw[len(x.sep):]
		case c == ' ' || c == '\t' || c == dosEndOfFile:
			raw = raw[1:]
		case c == x.quote && x.quoteAll && len(raw) > 1 && raw[1] == c && (len(raw) == 2 || raw[2] != c):
			raw = raw[2:]
		default:
			return c == '\\' && x.dump() && string(raw) == `\.` // It ends the data of a COPY.
		}
	}
	return true
}
