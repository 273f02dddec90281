// Package charset turns the bytes of a text file into UTF-8.
//
// Bytes that are not valid in the file's encoding come out as bytes that are not valid UTF-8, never
// as U+FFFD. One check, made by whoever knows the line and column, then serves every encoding.
package charset

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Lookup finds an encoding by its IANA name or its web label. No name means UTF-8.
func Lookup(name string) (encoding.Encoding, error) {
	if name == "" {
		return unicode.UTF8, nil
	}
	if found, err := ianaindex.IANA.Encoding(name); err == nil && found != nil {
		return found, nil
	}
	if found, err := htmlindex.Get(name); err == nil && found != encoding.Replacement {
		return found, nil
	}
	return nil, fmt.Errorf("unknown encoding %q; use a name such as utf-8, utf-16le, windows-1252, iso-8859-1 or shift_jis", name)
}

var marks = map[string]encoding.Encoding{
	"\xef\xbb\xbf": unicode.UTF8,
	"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
}

// NewReader reads r as UTF-8, without its byte-order mark, which overrules the stated encoding.
// It also reports whether the bytes are converted, and so differ in number from those of r.
func NewReader(r io.Reader, stated encoding.Encoding) (text io.Reader, converted bool, err error) {
	buffered := bufio.NewReader(r)
	start, err := buffered.Peek(3)
	if errors.Is(err, io.EOF) {
		buffered = bufio.NewReader(bytes.NewReader(start))
	} else if err != nil {
		return nil, false, err
	}
	for mark, marked := range marks {
		if bytes.HasPrefix(start, []byte(mark)) {
			stated = marked
			_, _ = buffered.Discard(len(mark)) // Cannot fail: the mark has been read.
		}
	}
	if stated == unicode.UTF8 {
		return buffered, false, nil
	}
	return transform.NewReader(buffered, newStrict(stated)), true, nil
}

const (
	replacement = "\uFFFD"
	invalid     = "\xff\xff\xff"
)

// strict spoils each U+FFFD that a decoder writes in place of bad input.
type strict struct {
	transform.Transformer
	// genuine is how the encoding itself spells U+FFFD. Few can, and none that has shift states.
	genuine []byte
}

func newStrict(from encoding.Encoding) strict {
	s := strict{Transformer: from.NewDecoder()}
	if encoded, err := from.NewEncoder().Bytes([]byte(replacement)); err == nil {
		s.genuine = bytes.TrimPrefix(encoded, []byte("\xfe\xff"))
	}
	return s
}

func (s strict) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = s.Transformer.Transform(dst, src, atEOF)
	for out, in := dst[:written], src; ; {
		at := bytes.Index(out, []byte(replacement))
		if at < 0 {
			return written, read, err
		}
		end, genuine := at+len(replacement), false
		if s.genuine != nil {
			// Decoding again, with room up to here only, tells which bytes it came from.
			_, used, _ := s.Transformer.Transform(out[:end], in, atEOF)
			genuine, in = bytes.HasSuffix(in[:used], s.genuine), in[used:]
		}
		if !genuine {
			copy(out[at:], invalid)
		}
		out = out[end:]
	}
}
