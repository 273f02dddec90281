package values

import (
	"bytes"
	"errors"
	"regexp"
)

// ErrNUL is the error for a value that has that character.
var ErrNUL = errors.New("has a NUL character, which PostgreSQL cannot store; to load it without, add nul: remove under columns")

// jsonEscape also matches an escaped backslash, after which u0000 is ordinary text.
var jsonEscape = regexp.MustCompile(`\\\\|\\u0000`)

// withoutEscapedNUL removes \u0000 from JSON, or refuses it.
func withoutEscapedNUL(text []byte, remove bool) ([]byte, error) {
	if !bytes.Contains(text, []byte(`\u0000`)) {
		return text, nil
	}
	kept := jsonEscape.ReplaceAllFunc(text, func(escape []byte) []byte {
		if escape[1] == 'u' {
			return nil
		}
		return escape
	})
	if len(kept) < len(text) && !remove {
		return nil, ErrNUL
	}
	return kept, nil
}
