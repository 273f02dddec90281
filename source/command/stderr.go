package command

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

const (
	// keptBytes is far more than is shown, so that a secret is masked before it can be cut in two.
	keptBytes  = 256 << 10
	shownLines = 5
	shownBytes = 1500
	// shortestSecret keeps words such as "--all" and "users" readable.
	shortestSecret = 6
)

// valuePart finds the value in --key=value, -pvalue, user:value@host and "Bearer value".
var valuePart = regexp.MustCompile(`(?i)(?:^-[a-z]|(?:[=:]\s*)?\b(?:bearer|basic|token) |[=:]\s*)["']?([^\s"'&;@=:]+)`)

// tail keeps the end of a program's standard error.
type tail struct {
	kept []byte
	mask func(string) string
}

func (t *tail) Write(p []byte) (int, error) {
	if t.kept = append(t.kept, p...); len(t.kept) > 2*keptBytes {
		t.kept = append(t.kept[:0], t.kept[len(t.kept)-keptBytes:]...)
	}
	return len(p), nil
}

// quote returns the last lines, fit to end an error that goes to a terminal and to the run history.
func (t *tail) quote(arguments []string) string {
	// Strip would take a stray byte of another encoding for the start of an escape sequence, and drop the text after it.
	text := ansi.Strip(strings.ToValidUTF8(string(t.kept), "\uFFFD"))
	if t.mask != nil {
		text = t.mask(text)
	}
	text = mask(text, arguments)
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	text = strings.Join(lines[max(0, len(lines)-shownLines):], "\n")
	text = strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' {
			return ' '
		}
		return r
	}, text[max(0, len(text)-shownBytes):]))
	if text == "" {
		return ", and printed no reason"
	}
	return ": " + text
}

// mask hides the arguments, and those parts of them that a program may repeat on their own.
func mask(text string, arguments []string) string {
	var secrets []string
	for _, argument := range arguments {
		_, value, _ := strings.Cut(argument, "=")
		secrets = append(secrets, argument, value)
		for _, match := range valuePart.FindAllStringSubmatch(argument, -1) {
			decoded, _ := url.PathUnescape(match[1])
			secrets = append(secrets, match[1], decoded)
		}
	}
	secrets = slices.DeleteFunc(secrets, func(s string) bool { return len(s) < shortestSecret })
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, strings.ToValidUTF8(secret, "\uFFFD"), "***")
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
