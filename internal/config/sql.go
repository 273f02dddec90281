package config

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// sql reads one expression or statement. The result has no comment and no semicolon, and is balanced,
// so it is safe to put in parentheses. Variables become string constants.
var sql = confidential(single("SQL", func(d *decoder, n node, into *string) { scanSQL(d, n, into, false) }))

// scanSQL lets the SQL have $1 if parameter is set.
func scanSQL(d *decoder, n node, into *string, parameter bool) {
	s := sqlScanner{rest: n.text, folded: n.folded, parameter: parameter, substitute: func(text string) string {
		value, _ := d.substitute(n, text)
		d.noteConstant(value, text)
		return value
	}}
	result, err := s.scan()
	if err != nil {
		d.refuse(n, "%v", err)
	}
	*into = result
}

const whitespace = " \t\r\n\f\v"

// sqlScanner follows PostgreSQL's lexical rules as far as quotes, comments and brackets go.
type sqlScanner struct {
	rest       string
	folded     bool
	parameter  bool
	substitute func(string) string
	out        strings.Builder
	closers    []byte
	// afterString and afterSemicolon look back past blanks and comments.
	afterString, afterSemicolon bool
}

func (s *sqlScanner) scan() (string, error) {
	for s.rest != "" {
		if err := s.next(); err != nil {
			return "", err
		}
	}
	if len(s.closers) > 0 {
		return "", fmt.Errorf("the SQL lacks a closing %c", s.closers[len(s.closers)-1])
	}
	result := strings.Trim(s.out.String(), whitespace)
	if result == "" {
		return "", errors.New("the SQL is empty")
	}
	return result, nil
}

func (s *sqlScanner) next() error {
	switch c := s.rest[0]; {
	case strings.IndexByte(whitespace, c) >= 0:
		s.out.WriteString(s.take(1))
	case strings.HasPrefix(s.rest, "--") && s.folded:
		return errors.New("YAML joins these lines into one, so the -- comment would swallow those after it; start the value with | to keep them apart")
	case strings.HasPrefix(s.rest, "--"):
		s.take(strings.IndexAny(s.rest, "\r\n"))
	case strings.HasPrefix(s.rest, "/*"):
		return s.blockComment()
	case c == ';':
		s.take(1)
		s.afterSemicolon = true
	case s.afterSemicolon:
		return errors.New("the SQL must be one expression or statement, but goes on after a semicolon")
	default:
		return s.token()
	}
	return nil
}

// take consumes n bytes, or all that are left if n is negative.
func (s *sqlScanner) take(n int) (taken string) {
	if n < 0 {
		n = len(s.rest)
	}
	taken, s.rest = s.rest[:n], s.rest[n:]
	return taken
}

func (s *sqlScanner) blockComment() error {
	for depth := 0; s.rest != ""; {
		switch {
		case strings.HasPrefix(s.rest, "/*"):
			s.take(2)
			depth++
		case strings.HasPrefix(s.rest, "*/"):
			s.take(2)
			if depth--; depth == 0 {
				s.out.WriteByte(' ')
				return nil
			}
		default:
			s.take(1)
		}
	}
	return errors.New("a comment in the SQL is never closed")
}

func (s *sqlScanner) token() error {
	afterString := s.afterString
	s.afterString = false
	var err error
	switch prefix := stringPrefix(s.rest); {
	case strings.HasPrefix(s.rest, "${"):
		err = s.variable()
	case strings.HasPrefix(s.rest[len(prefix):], "'"):
		err = s.stringConstant(prefix)
	case s.rest[0] == '"':
		err = s.verbatim(quotedLength(s.rest, false), "a quoted name")
	case s.rest[0] == '$':
		err = s.dollarQuote()
	case isWordByte(s.rest[0]):
		err = s.word()
	default:
		err = s.symbol()
	}
	// PostgreSQL may read two strings in a row as one, under the escape rules of the first.
	if err == nil && afterString && s.afterString {
		return errors.New("the SQL has two values in a row; join them with ||")
	}
	return err
}

var errPartOfName = errors.New("a variable in SQL is a whole value, and cannot be part of a name or number")

func (s *sqlScanner) variable() error {
	end := strings.IndexByte(s.rest, '}') + 1
	if end == 0 {
		end = len(s.rest)
	}
	s.writeValue(s.substitute(s.take(end)))
	if s.rest != "" && (isWordByte(s.rest[0]) || s.rest[0] == '.') {
		return errPartOfName
	}
	return nil
}

func (s *sqlScanner) writeValue(value string) {
	// The constant may start with E, which must not join a word before it, as in date'${DAY}'.
	if before := s.out.String(); before != "" && !strings.ContainsAny(before[len(before)-1:], whitespace+"([,=") {
		s.out.WriteByte(' ')
	}
	s.out.WriteString(sqltext.Literal(value))
	s.afterString = true
}

// stringPrefix returns the letters that make a string constant at the start of text a special one.
func stringPrefix(text string) string {
	for _, opening := range []string{"e'", "b'", "x'", "n'", "u&'"} {
		if len(text) >= len(opening) && strings.EqualFold(text[:len(opening)], opening) {
			return text[:len(opening)-1]
		}
	}
	return ""
}

func (s *sqlScanner) stringConstant(prefix string) error {
	s.out.WriteString(s.take(len(prefix)))
	length := quotedLength(s.rest, strings.EqualFold(prefix, "e"))
	if prefix != "" || length < 0 || !hasVariable(s.rest[:length]) {
		s.afterString = true
		return s.verbatim(length, "a string that starts with "+prefix+"'")
	}
	body := s.take(length)[1 : length-1]
	s.writeValue(s.substitute(strings.ReplaceAll(body, "''", "'")))
	return nil
}

// quotedLength measures the quoted text that starts text. It is negative if the quote is never closed.
func quotedLength(text string, backslashEscapes bool) int {
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && backslashEscapes, text[i] == text[0] && strings.HasPrefix(text[i+1:], text[:1]):
			i++
		case text[i] == text[0]:
			return i + 1
		}
	}
	return -1
}

// verbatim copies quoted text in which a value could not be quoted safely.
func (s *sqlScanner) verbatim(length int, what string) error {
	if length < 0 {
		return fmt.Errorf("%s is never closed in the SQL", what)
	}
	text := s.take(length)
	if hasVariable(text) {
		return fmt.Errorf("a variable cannot be used in %s; write it as a value, ${NAME} or '${NAME}'", what)
	}
	s.out.WriteString(s.substitute(text))
	return nil
}

func (s *sqlScanner) dollarQuote() error {
	end := 1
	for end < len(s.rest) && isWordByte(s.rest[end]) {
		end++
	}
	if s.parameter && s.rest[:end] == "$1" {
		s.out.WriteString(s.take(end))
		return nil
	}
	if !strings.HasPrefix(s.rest[end:], "$") || isDigit(s.rest[1]) {
		return errors.New("the SQL has a $ that starts neither a dollar quote nor a variable, which is written ${NAME}")
	}
	tag := s.take(end + 1)
	s.out.WriteString(tag)
	if err := s.verbatim(strings.Index(s.rest, tag), "a dollar quote"); err != nil {
		return err
	}
	s.out.WriteString(s.take(len(tag)))
	return nil
}

// word copies a name, keyword or number. A name may hold a $, and a number may not.
func (s *sqlScanner) word() error {
	end := 1
	for ; end < len(s.rest); end++ {
		if strings.HasPrefix(s.rest[end:], "${") || strings.HasPrefix(s.rest[end:], ".${") {
			return errPartOfName
		}
		if c := s.rest[end]; !isWordByte(c) && (c != '$' || isDigit(s.rest[0])) {
			break
		}
	}
	s.out.WriteString(s.take(end))
	return nil
}

func (s *sqlScanner) symbol() error {
	c := s.take(1)[0]
	s.out.WriteByte(c)
	switch last := len(s.closers) - 1; c {
	case '(':
		s.closers = append(s.closers, ')')
	case '[':
		s.closers = append(s.closers, ']')
	case ')', ']':
		if last < 0 || s.closers[last] != c {
			return fmt.Errorf("the SQL has a %c that closes nothing", c)
		}
		s.closers = s.closers[:last]
	}
	return nil
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordByte(c byte) bool {
	return c == '_' || c >= utf8.RuneSelf || isDigit(c) || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
