package jsonrows

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/source"
)

const maxDepth = 200

// decoder turns an object into cells.
type decoder struct {
	index   map[string]int
	seen    []bool
	scratch []byte
}

// Decode implements [source.RecordSet].
func (d *decoder) Decode(r source.Record, cells []source.Cell) error {
	raw := r.Raw
	if reason := malformed(raw); reason != "" {
		return &source.RecordError{Reason: reason}
	}
	d.scratch = d.scratch[:0]
	for i := range d.seen {
		cells[i], d.seen[i] = source.Cell{Kind: source.Null}, false
	}
	for quoted, start := member(raw, 0); quoted != nil; {
		key, reason := unquote(quoted, &d.scratch)
		i, known := d.index[string(key)]
		end := valueEnd(raw, start)
		switch {
		case reason != "":
			reason = "in a key, " + reason
		case !known && bytes.IndexByte(key, 0) >= 0:
			key, reason = nil, "in a key, "+record.NUL
		case !known:
			reason = "the key occurs only in faulty records; correct this one"
		case d.seen[i]:
			reason = "the key occurs twice in the record; remove one"
		default:
			d.seen[i] = true
			cells[i], reason = d.cell(raw[start:end])
		}
		if reason != "" {
			return &source.RecordError{Column: string(key), Reason: reason}
		}
		quoted, start = member(raw, end)
	}
	return nil
}

// malformed says why raw is not an object that can be read, or returns "".
func malformed(raw []byte) string {
	if reason := record.BadText(raw); reason != "" {
		return reason
	}
	if raw[0] != '{' {
		return fmt.Sprintf(`what starts with %.1q is not a JSON object; write each record as {"name": value, ...}`, raw)
	}
	if bytes.Count(raw, []byte("{"))+bytes.Count(raw, []byte("[")) > maxDepth {
		if _, depth := nestedEnd(raw, 0); depth > maxDepth {
			return fmt.Sprintf("the record is nested deeper than the limit of %d levels; flatten it", maxDepth)
		}
	}
	if !json.Valid(raw) {
		return fmt.Sprintf("the record is not valid JSON (%v); correct it", json.Unmarshal(raw, new(json.RawMessage)))
	}
	return ""
}

func (d *decoder) cell(value []byte) (cell source.Cell, reason string) {
	switch value[0] {
	case 'n':
		cell.Kind = source.Null
	case '"':
		// Only an escape can give a NUL, and every escape shortens the text.
		if cell.Text, reason = unquote(value, &d.scratch); len(cell.Text) < len(value)-2 && bytes.IndexByte(cell.Text, 0) >= 0 {
			cell.Kind = source.WithNUL
		}
	case '{', '[':
		// Compact, so that a text column does not change with the indentation.
		out := bytes.NewBuffer(d.scratch)
		_ = json.Compact(out, value) // Cannot fail: the record is valid.
		cell.Text, d.scratch = out.Bytes()[len(d.scratch):], out.Bytes()
	default:
		cell.Text, cell.Number = value, value[0] != 't' && value[0] != 'f'
	}
	return cell, reason
}

// unquote returns the text of a string. Text that has to be rewritten is appended to scratch.
// Unlike encoding/json, it refuses half a surrogate pair instead of replacing it.
func unquote(quoted []byte, scratch *[]byte) (text []byte, reason string) {
	text = quoted[1 : len(quoted)-1]
	if bytes.IndexByte(text, '\\') < 0 {
		return text, ""
	}
	out, start := *scratch, len(*scratch)
	for i := bytes.IndexByte(text, '\\'); i >= 0; i = bytes.IndexByte(text, '\\') {
		out, text = append(out, text[:i]...), text[i:]
		if short := strings.IndexByte(`"\/bfnrt`, text[1]); short >= 0 {
			out, text = append(out, "\"\\/\b\f\n\r\t"[short]), text[2:]
			continue
		}
		r, size := codeUnit(text), len(`\u0000`)
		if utf16.IsSurrogate(r) {
			if pair := utf16.DecodeRune(r, codeUnit(text[size:])); pair != utf8.RuneError {
				r, size = pair, 2*size
			}
		}
		if !utf8.ValidRune(r) {
			return nil, fmt.Sprintf("%.6s is only half of a character; correct or remove it", text)
		}
		out, text = utf8.AppendRune(out, r), text[size:]
	}
	out = append(out, text...)
	*scratch = out
	return out[start:], ""
}

// codeUnit reads the \u escape that text starts with, or returns -1.
func codeUnit(text []byte) rune {
	if len(text) >= 6 && text[0] == '\\' && text[1] == 'u' {
		if unit, err := strconv.ParseUint(string(text[2:6]), 16, 16); err == nil {
			return rune(unit)
		}
	}
	return -1
}
