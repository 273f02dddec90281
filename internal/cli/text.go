package cli

import (
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"

	"github.com/couplet-db/couplet"
)

// escape spells out control characters, direction marks and invalid bytes as Go would.
func escape(text string) string {
	return replaceUnsafe(text, func(character string) string {
		quoted := strconv.QuoteToASCII(character)
		return quoted[1 : len(quoted)-1]
	})
}

func replaceUnsafe(text string, spell func(character string) string) string {
	var out strings.Builder
	copied := 0
	for i := printableASCII(text); i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		// Joiners are invisible, but several scripts cannot be written without them.
		if r == utf8.RuneError && size == 1 || !unicode.IsGraphic(r) && !unicode.Is(unicode.Join_Control, r) {
			out.WriteString(text[copied:i] + spell(text[i:i+size]))
			copied = i + size
		}
		i += size
	}
	if copied == 0 {
		return text
	}
	return out.String() + text[copied:]
}

// printableASCII measures the start of text that needs no look at Unicode's tables.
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

// value shows a cell. It is in quotes wherever it could otherwise be taken for another.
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

// valueWidth is the most that a terminal shows of one value.
const valueWidth = 40

// shorten cuts a value to fit a terminal. Files and pipes get all of it.
func (s *screen) shorten(text string) string {
	if !s.isTerminal() {
		return text
	}
	return runewidth.Truncate(text, valueWidth, "…")
}

// contrast shows two values of one cell, shortened such that their first difference stays in view.
func (s *screen) contrast(first, second *string) (string, string) {
	a, b := value(first), value(second)
	if s.isTerminal() && max(width(a), width(b)) > valueWidth {
		const lead = 10
		x, y, same := []rune(a), []rune(b), 0
		for same < min(len(x), len(y)) && x[same] == y[same] {
			same++
		}
		if same > lead+lead/2 {
			a, b = "…"+string(x[same-lead:]), "…"+string(y[same-lead:])
		}
	}
	return s.shorten(a), s.shorten(b)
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
func number(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// counted writes "1 row" and "2 rows".
func counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

func took(r *couplet.Report) string {
	switch d := r.Finished.Sub(r.Started); {
	case d < time.Second:
		return strconv.FormatInt(d.Milliseconds(), 10) + "ms"
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	default:
		return d.Round(time.Second).String()
	}
}

func moment(t time.Time) string { return t.Local().Format("2006-01-02 15:04:05 MST") }
