package jsonrows

import (
	"encoding/binary"
	"math/bits"
)

// These functions find where things end, and check nothing. They return -1 if the text ends first.

func isSpace(c byte) bool { return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t') }

func skipSpace(text []byte, i int) int {
	for i < len(text) && isSpace(text[i]) {
		i++
	}
	return i
}

// stringEnd returns the place after the string that opens at i. It takes eight bytes at a time,
// which beats bytes.IndexByte on strings as short as most are.
func stringEnd(text []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for i++; i < len(text); {
		if i+8 <= len(text) {
			word := binary.LittleEndian.Uint64(text[i:])
			quotes, slashes := word^('"'*ones), word^('\\'*ones)
			found := ((quotes-ones)&^quotes | (slashes-ones)&^slashes) & highs
			if found == 0 {
				i += 8
				continue
			}
			i += bits.TrailingZeros64(found) / 8
		}
		switch text[i] {
		case '"':
			return i + 1
		case '\\':
			i++
		}
		i++
	}
	return -1
}

// nestedEnd returns the place after the object or array that opens at i, and how deep it goes.
func nestedEnd(text []byte, i int) (end, deepest int) {
	for depth := 0; i >= 0 && i < len(text); {
		switch text[i] {
		case '"':
			i = stringEnd(text, i)
			continue
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1, deepest
			}
		}
		i++
	}
	return -1, deepest
}

var endsScalar = [256]bool{',': true, '}': true, ']': true, ' ': true, '\t': true, '\r': true, '\n': true}

// valueEnd returns the place after the value that starts at i.
func valueEnd(text []byte, i int) int {
	if i >= len(text) {
		return -1
	}
	switch text[i] {
	case '"':
		return stringEnd(text, i)
	case '{', '[':
		end, _ := nestedEnd(text, i)
		return end
	}
	for i++; i < len(text); i++ {
		if endsScalar[text[i]] {
			return i
		}
	}
	return -1
}

// member finds the key, with its quotes, and the value that follow the brace or comma at or after i.
// The key is nil if none follows.
func member(object []byte, i int) (key []byte, value int) {
	open := skipSpace(object, skipSpace(object, i)+1)
	if open >= len(object) || object[open] != '"' {
		return nil, 0
	}
	end := stringEnd(object, open)
	if end < 0 {
		return nil, 0
	}
	return object[open:end], skipSpace(object, skipSpace(object, end)+1)
}
