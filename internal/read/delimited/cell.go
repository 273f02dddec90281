package delimited

import "bytes"

// form is how a cell is written.
type form uint8

const (
	bare form = iota
	quoted
	// escaped is quoted, with doubled quotes or backslashes inside.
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
	if open < len(raw) && x.quote != 0 {
		if raw[open] == x.quote {
			return x.cutQuoted(raw, open)
		}
		if raw[open] == '=' && x.quote == '"' && bytes.HasPrefix(raw[open:], []byte(`="`)) {
			// Exports write ="007" so that a spreadsheet keeps the text as it is.
			switch cell, how, next = x.cutQuoted(raw, open+1); {
			case len(cell) == len(`""`) && how == quoted:
				return nil, bare, next
			case how != broken && !bytes.ContainsAny(cell, "\r\n"):
				return cell, how, next
			}
		}
	}
	end := x.cellEnd(raw, from)
	for x.dump() && end < len(raw) && endsInEscape(raw[from:end]) {
		end = x.cellEnd(raw, end+len(x.sep))
	}
	return raw[from:end], bare, end + len(x.sep)
}

func (x *syntax) cutQuoted(raw []byte, open int) (cell []byte, how form, next int) {
	closed := open + 1
	for how = quoted; ; how = escaped {
		i := bytes.IndexByte(raw[closed:], x.quote)
		if i < 0 {
			return raw[open:], broken, len(raw) + 1
		}
		before := raw[closed : closed+i]
		closed += i + 1
		if x.backslash && bytes.IndexByte(before, '\\') >= 0 {
			if how = escaped; endsInEscape(before) {
				continue
			}
		}
		if closed == len(raw) || raw[closed] != x.quote {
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
func (x *syntax) unquote(cell []byte, how form, scratch *[]byte) []byte {
	switch how {
	case quoted:
		return cell[1 : len(cell)-1]
	case escaped:
		text := x.undouble(cell[1:len(cell)-1], scratch)
		if len(text) > len(`=""`) && text[0] == '=' && bytes.IndexByte(text[2:], '"') == len(text)-3 && text[1] == '"' {
			return text[2 : len(text)-1] // The quoted form of ="007".
		}
		return text
	default:
		return cell
	}
}

// undouble drops the first of two quotes and, where backslashes escape, one before a quote or a backslash.
func (x *syntax) undouble(text []byte, scratch *[]byte) []byte {
	out, start := *scratch, len(*scratch)
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == x.quote || c == '\\' && x.backslash && (text[i+1] == x.quote || text[i+1] == c) {
			i++
		}
		out = append(out, text[i])
	}
	*scratch = out
	return out[start:]
}

// dumpEscapes gives the byte that each letter stands for after a backslash, in PostgreSQL's and MySQL's dumps.
var dumpEscapes = map[byte]byte{'t': '\t', 'n': '\n', 'r': '\r', 'b': '\b', 'f': '\f', 'v': '\v', 'Z': 0x1a, '0': 0}

// unescape returns the text of a dump's cell, or false if a backslash comes before a letter or digit that is no escape.
func unescape(cell []byte, scratch *[]byte) (text []byte, ok bool) {
	out, start := *scratch, len(*scratch)
	for {
		before, after, found := bytes.Cut(cell, []byte{'\\'})
		if out = append(out, before...); !found {
			*scratch = out
			return out[start:], true
		}
		if len(after) == 0 {
			return nil, false
		}
		c, known := dumpEscapes[after[0]]
		if !known || c == 0 && len(after) > 2 && after[1]-'0' < 8 && after[2]-'0' < 8 { // It may be an octal number.
			if c = after[0]; '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' {
				return nil, false
			}
		}
		out, cell = append(out, c), after[1:]
	}
}
