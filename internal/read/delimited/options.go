package delimited

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// None turns off the setting Quote, Escape or Comment.
const None = "none"

// MaxHeaderRows is the limit on HeaderRows.
const MaxHeaderRows = 10

// Options are those of [github.com/couplet-db/couplet/source/file.Options] that concern this format.
type Options struct {
	Delimiter    string
	Quote        string
	Escape       string
	Comment      string
	PadShortRows bool
	NoHeader     bool
	HeaderRows   int
	Skip         int
	Nulls        []string
	Trim         bool
	Names        []string
	Expected     []string
}

// Validate reports an option that no file can be read with.
func (o Options) Validate() error {
	sep, err := ParseDelimiter(o.Delimiter)
	switch {
	case err != nil:
		return err
	case o.Quote != "" && o.Quote != None && (len(o.Quote) != 1 || !strings.ContainsAny(o.Quote, "\"'`~^|$%*#@")):
		return fmt.Errorf("%q cannot be the quote; use `none`, or one of \" ' ` ~ ^ | $ %% * # @", o.Quote)
	case o.Escape != "" && o.Escape != None && o.Escape != "backslash":
		return fmt.Errorf("%q cannot be the escape; use `backslash` or `none`", o.Escape)
	case sep != "" && (sep == o.Quote || sep == `\` && o.Escape == "backslash"):
		return fmt.Errorf("%q cannot be both the delimiter and the quote or the escape", sep)
	case strings.ContainsAny(o.Comment, "\r\n"):
		return fmt.Errorf("%q cannot start a comment, since it has a line end", o.Comment)
	case o.Skip < 0:
		return fmt.Errorf("cannot skip %d lines; use 0 or more", o.Skip)
	case o.HeaderRows < 0 || o.HeaderRows > MaxHeaderRows:
		return fmt.Errorf("a header cannot have %d rows; use 1 to %d", o.HeaderRows, MaxHeaderRows)
	case o.HeaderRows > 0 && o.NoHeader:
		return fmt.Errorf("`header_rows: %d` does not go with `header: false`; use `skip` to pass over lines", o.HeaderRows)
	}
	return nil
}

// ParseDelimiter returns the character that a setting stands for, or "" if there is no setting.
func ParseDelimiter(setting string) (string, error) {
	switch {
	case setting == "tab" || setting == `\t`:
		return "\t", nil
	case utf8.RuneCountInString(setting) > 1 || !utf8.ValidString(setting),
		setting == `"`, setting == "\r", setting == "\n", setting == "\x00":
		return "", fmt.Errorf("%q cannot be a delimiter; use `tab`, or one character other than a quote or a line end", setting)
	}
	return setting, nil
}

// syntax is that with which the top of a file is sampled.
func (o Options) syntax(delimiter string) syntax {
	x := syntax{sep: []byte(delimiter), quote: '"', backslash: o.Escape == "backslash", spaced: delimiter != " "}
	if o.Quote == None {
		x.quote = 0
	} else if o.Quote != "" {
		x.quote = o.Quote[0]
	}
	if o.Comment != None {
		x.comment = []byte(o.Comment)
	}
	x.quoteAll = !o.NoHeader && x.quote != 0
	return x
}
