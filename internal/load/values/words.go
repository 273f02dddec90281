package values

import (
	"bytes"
	"encoding/hex"
	"errors"
)

var errNotBoolean = errors.New("is not a boolean; write true or false, yes or no, on or off, t or f, y or n, 1 or 0")

// A wordBuffer has room for the longest word that any parser knows.
type wordBuffer [10]byte

// lower writes an ASCII word in lower case. One that is too long to be known gives nothing.
func (b *wordBuffer) lower(word []byte) []byte {
	if len(word) > len(b) {
		return nil
	}
	for i, c := range word {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		b[i] = c
	}
	return b[:len(word)]
}

func boolean(dst, text []byte, form Form) ([]byte, error) {
	var buffer wordBuffer
	var bit byte
	switch string(buffer.lower(text)) {
	case "true", "t", "yes", "y", "on", "1":
		bit = 1
	case "false", "f", "no", "n", "off", "0":
	default:
		return nil, errNotBoolean
	}
	if form == Text {
		bit = "ft"[bit]
	}
	return append(dst, bit), nil
}

// bytea has a binary form for hexadecimal, and leaves the escape format to the server.
func bytea(dst, text []byte, form Form) ([]byte, error) {
	if digits, ok := bytes.CutPrefix(text, []byte(`\x`)); ok && form == Binary {
		if out, err := hex.AppendDecode(dst, digits); err == nil {
			return out, nil
		}
	}
	return serverParsed(dst, text, form)
}

// uuid has a binary form for the standard spelling, and leaves the others to the server.
func uuid(dst, text []byte, form Form) ([]byte, error) {
	if form == Text || len(text) != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
		return serverParsed(dst, text, form)
	}
	for _, group := range [...][]byte{text[:8], text[9:13], text[14:18], text[19:23], text[24:]} {
		var err error
		if dst, err = hex.AppendDecode(dst, group); err != nil {
			return nil, ErrTextOnly
		}
	}
	return dst, nil
}
