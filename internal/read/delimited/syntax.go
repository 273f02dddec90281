package delimited

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// syntax is what it takes to tell where records and cells end.
type syntax struct {
	sep []byte
	// spaced lets spaces come before an opening quote.
	spaced bool
	// quoteAll is set when the header quotes every cell.
	quoteAll bool
}

// quotedAfter tells whether a line ends inside quotes, and whether any opened or closed on it.
//
// It works backwards, because the last quote of a line usually decides that. A run of quotes of even
// length changes nothing. An odd run where a cell could start opens a cell, or closes the one that
// is open. Any other odd run closes a cell or is plain text: either way, none is open after it.
func (x *syntax) quotedAfter(line []byte, inside bool) (after, moved bool) {
	flipped := false
	for last := lastQuote(line); last >= 0; last = lastQuote(line) {
		first := last
		for first > 0 && line[first-1] == '"' {
			first--
		}
		line = line[:first]
		if (last-first)%2 == 1 {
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

// lastQuote is bytes.LastIndexByte, eight bytes at a time.
func lastQuote(line []byte) int {
	const ones, low = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	n := len(line)
	for ; n >= 8; n -= 8 {
		word := binary.LittleEndian.Uint64(line[n-8:]) ^ ('"' * ones)
		if zeros := ^((word&low + low) | word | low); zeros != 0 {
			return n - 1 - bits.LeadingZeros64(zeros)/8
		}
	}
	return bytes.LastIndexByte(line[:n], '"')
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
		case c == '"' && x.quoteAll && len(raw) > 1 && raw[1] == '"' && (len(raw) == 2 || raw[2] != '"'):
			raw = raw[2:]
		default:
			return false
		}
	}
	return true
}

// form is how a cell is written.
type form uint8

const (
	bare form = iota
	quoted
	// escaped is quoted, with doubled quotes inside.
	escaped
	// broken opens with a quote but does not end with the one that closes it.
	broken
)

// cut returns the cell at from, quotes included, and where the next starts: past the end, after the last.
func (x *syntax) cut(raw []byte, from int) (cell []byte, how form, next int) {
	open := from
	for x.spaced && open < len(raw) && raw[open] == ' ' {
		open++
	}
	if open == len(raw) || raw[open] != '"' {
		end := x.cellEnd(raw, from)
		return raw[from:end], bare, end + len(x.sep)
	}
	closed := open + 1
	for how = quoted; ; how = escaped {
		i := bytes.IndexByte(raw[closed:], '"')
		if i < 0 {
			return raw[open:], broken, len(raw) + 1
		}
		if closed += i + 1; closed == len(raw) || raw[closed] != '"' {
			break
		}
		closed++
	}
	end := closed
	if end < len(raw) && (len(x.sep) > 1 || raw[end] != x.sep[0]) {
		if end = x.cellEnd(raw, closed); len(bytes.TrimLeft(raw[closed:end], " \t")) > 0 {
			return raw[open:end], broken, end + len(x.sep)
		}
	}
	return raw[open:closed], how, end + len(x.sep)
}

func (x *syntax) cellEnd(raw []byte, from int) int {
	var i int
	if len(x.sep) == 1 {
		i = bytes.IndexByte(raw[from:], x.sep[0])
	} else {
		i = bytes.Index(raw[from:], x.sep)
	}
	if i < 0 {
		return len(raw)
	}
	return from + i
}

// unquote returns the text of a cell. Text that has to be rewritten is appended to scratch.
func unquote(cell []byte, how form, scratch *[]byte) []byte {
	switch how {
	case quoted:
		return cell[1 : len(cell)-1]
	case escaped:
		return undouble(cell[1:len(cell)-1], scratch)
	default:
		return cell
	}
}

func undouble(text []byte, scratch *[]byte) []byte {
	out, start := *scratch, len(*scratch)
	for i := bytes.IndexByte(text, '"'); i >= 0; i = bytes.IndexByte(text, '"') {
		out, text = append(out, text[:i+1]...), text[i+2:]
	}
	out = append(out, text...)
	*scratch = out
	return out[start:]
}
