package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf16"

	"golang.org/x/term"
)

// screen is standard output or standard error. Its methods escape all text, whoever wrote it.
// A write error is kept, and Flush returns it.
type screen struct {
	*bufio.Writer
	raw io.Writer
	// width is 0 unless the screen is a terminal.
	width  int
	colour bool
	buffer bytes.Buffer
}

func newScreen(w io.Writer) *screen {
	s := &screen{Writer: bufio.NewWriterSize(w, 32<<10), raw: w}
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		if s.width, _, _ = term.GetSize(int(f.Fd())); s.width <= 0 {
			s.width = 80
		}
		s.colour = os.Getenv("NO_COLOR") == ""
	}
	return s
}

func (s *screen) isTerminal() bool { return s.width > 0 }

type colour string

const (
	bold   colour = "1"
	faint  colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"
)

// painted is text that is already escaped, and may hold colour codes.
type painted string

func (s *screen) paint(c colour, text string) painted {
	if !s.colour {
		return painted(escape(text))
	}
	return painted("\x1b[" + string(c) + "m" + escape(text) + "\x1b[0m")
}

// line prints one line, with each string among args escaped.
func (s *screen) line(format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = escape(text)
		}
	}
	fmt.Fprintf(s, format, args...)
	_ = s.WriteByte('\n')
}

// paragraph prints a message. Lines after the first are indented further, so that none can be mistaken for a separate message.
func (s *screen) paragraph(indent, text string) {
	first, rest, more := strings.Cut(text, "\n")
	s.line("%s%s", indent, first)
	if more {
		for line := range strings.SplitSeq(rest, "\n") {
			s.line("%s  %s", indent, line)
		}
	}
}

// object prints one line of JSON. It also escapes the characters that JSON allows unescaped but a terminal would interpret.
func (s *screen) object(value any) error {
	s.buffer.Reset()
	encoder := json.NewEncoder(&s.buffer)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, _ = s.WriteString(replaceUnsafe(strings.TrimSuffix(s.buffer.String(), "\n"), func(character string) (escaped string) {
		for _, unit := range utf16.Encode([]rune(character)) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	}))
	return s.WriteByte('\n')
}

// objects prints a line of JSON for each value.
func objects[T any](s *screen, values []T) error {
	for _, value := range values {
		if err := s.object(value); err != nil {
			return err
		}
	}
	return nil
}
