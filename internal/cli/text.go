package cli

import (
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"

	"github.com/couplet-db/couplet"
)

// escape escapes control characters, direction marks and invalid bytes as Go would.
func escape(text string) string {
	return replaceUnsafe(text, func(character string) string {
		quoted := strconv.QuoteToASCII(character)
		return quoted[1 : len(quoted)-1]
	})
}

func replaceUnsafe(text string, replacement func(character string) string) string {
	var out strings.Builder
	copied := 0
	for i := printableASCII(text); i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		// Joiners are invisible, but several scripts cannot be written without them.
		if r == utf8.RuneError && size == 1 || !unicode.IsGraphic(r) && !unicode.Is(unicode.Join_Control, r) {
			out.WriteString(text[copied:i] + replacement(text[i:i+size]))
			copied = i + size
		}
		i += size
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

// printableASCII returns the length of text's printable ASCII prefix, which needs no Unicode lookups.
func printableASCII(text string) int {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return i
		}
	}
	return len(text)
}

// width is the number of terminal cells that escaped text takes.
func width(text string) int {
	if printableASCII(text) == len(text) {
		return len(text)
	}
	return runewidth.StringWidth(text)
}

// value shows a cell. It is quoted if it would be ambiguous, like "NULL" or " a".
func value(cell *string) string {
	if cell == nil {
		return "NULL"
	}
	text := *cell
	if text == "" || text == "NULL" || text[0] == '"' || strings.TrimSpace(text) != text || escape(text) != text {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

// valueWidth is how wide each of two values may be on a line where other text takes the given width.
// Only a terminal has a limit: files and pipes get whole values.
func (s *screen) valueWidth(taken int) int {
	if !s.isTerminal() {
		return math.MaxInt
	}
	return max(16, (s.width-taken)/2)
}

func shorten(text string, valueWidth int) string {
	if len(text) <= valueWidth {
		return text
	}
	return runewidth.Truncate(text, valueWidth, "…")
}

// shortenPair shows two values of one cell, shortened such that their first difference stays in view.
func shortenPair(first, second *string, valueWidth int) (string, string) {
	a, b := value(first), value(second)
	if max(width(a), width(b)) > valueWidth {
		x, y, same := []rune(a), []rune(b), 0
		for same < min(len(x), len(y)) && x[same] == y[same] {
			same++
		}
		if lead := valueWidth / 4; same > lead+1 {
			a, b = "…"+string(x[same-lead:]), "…"+string(y[same-lead:])
		}
	}
	return shorten(a, valueWidth), shorten(b, valueWidth)
}

func handleText(handle couplet.Handle) string {
	if len(handle) == 1 {
		return value(&handle[0])
	}
	parts := make([]string, len(handle))
	for i, part := range handle {
		if parts[i] = value(&part); strings.Contains(part, ",") {
			parts[i] = strconv.QuoteToGraphic(part)
		}
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// number writes a count with thousands separators.
func number(n int64) string { return humanize.Comma(n) }

// counted writes "1 row" and "2 rows".
func counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

func formatDuration(r *couplet.Report) string {
	switch d := r.Finished.Sub(r.Started); {
	case d < time.Second:
		return strconv.FormatInt(d.Milliseconds(), 10) + "ms"
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	default:
		return d.Round(time.Second).String()
	}
}

func formatTime(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05 MST") }
