package delimited

import (
	"bytes"
	"fmt"

	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/source"
)

// explain finds what is wrong with a record that did not decode.
func (d *decoder) explain(raw []byte) error {
	count := 0
	for from := 0; from <= len(raw); count++ {
		written, how, next := d.cut(raw, from)
		if reason, settings := d.cellFault(written, how); reason != "" {
			fault := &source.RecordError{Reason: reason, Settings: settings}
			if count < len(d.names) {
				fault.Column = d.names[count]
			}
			return fault
		}
		from = next
	}
	return d.misfit(raw, count)
}

// cellFault says why a cell cannot be read, or returns "".
func (x *syntax) cellFault(written []byte, how form) (reason string, settings []source.Setting) {
	if reason := record.BadText(written); reason != "" || how != broken {
		return reason, nil
	}
	remedy, settings := x.quoteRemedy(written)
	return "text follows the closing quote; " + remedy, settings
}

// quoteRemedy says what to do about text whose quotes do not pair up.
func (x *syntax) quoteRemedy(text []byte) (remedy string, settings []source.Setting) {
	const repair = "quote the whole cell and double the quotes in it"
	if x.escapesQuote(text) {
		return "set `escape: backslash` if a backslash escapes quotes in this file, or " + repair, []source.Setting{{"escape": "backslash"}}
	}
	return "set `quote: none` if quotes are plain text in this file, or " + repair, []source.Setting{{"quote": None}}
}

// escapesQuote tells whether text has a backslash before a quote, though backslashes do not escape.
func (x *syntax) escapesQuote(text []byte) bool {
	return !x.backslash && x.quote != 0 && bytes.Contains(text, []byte{'\\', x.quote})
}

// misfit is the fault of a record with so many cells.
func (d *decoder) misfit(raw []byte, count int) error {
	var titleHint string
	if d.headerLine > 0 {
		titleHint = fmt.Sprintf(", or set `skip` if line %d is not the header", d.headerLine)
	}
	if count == d.width {
		return &source.RecordError{Reason: fmt.Sprintf("a value follows the last column, %q; remove it or name its column%s", d.names[len(d.names)-1], titleHint)}
	}
	fault := &source.RecordError{Reason: fmt.Sprintf("the record has %d cells instead of %d; ", count, d.width)}
	if count == 1 {
		fault.Reason = fmt.Sprintf("the record has 1 cell instead of %d; ", d.width)
	}
	suggest := func(remedy string, setting source.Setting) {
		fault.Reason, fault.Settings = fault.Reason+remedy+", or ", append(fault.Settings, setting)
	}
	switch {
	case d.askComment && commentMark(raw) != "":
		suggest(fmt.Sprintf("set `comment: %q` if it is a comment", commentMark(raw)), source.Setting{"comment": commentMark(raw)})
	case d.escapesQuote(raw):
		suggest("set `escape: backslash` if a backslash escapes quotes in this file", source.Setting{"escape": "backslash"})
	case !d.backslash && (endsInEscape(raw) || count > d.width && bytes.Contains(raw, append([]byte{'\\'}, d.sep...))):
		suggest("set `quote: none` and `escape: backslash` if this is a database's dump", dumpSetting)
	case d.fitsWith(raw, 0):
		suggest("set `quote: none` if quotes are plain text in this file", source.Setting{"quote": None})
	case d.fitsWith(raw, '\''):
		suggest("set `quote: \"'\"` if cells are in single quotes", source.Setting{"quote": "'"})
	case count < d.width:
		suggest("set `short_rows: pad` if missing cells are NULL", source.Setting{"short_rows": "pad"})
	}
	if count < d.width {
		fault.Reason += "add the missing cells, or quote a cell that has a line break"
	} else {
		fault.Reason += fmt.Sprintf("quote a cell that has %q in it%s", d.sep, titleHint)
	}
	return fault
}

// commentMark returns the usual mark of a comment with which a line starts, or "".
func commentMark(line []byte) string {
	for _, mark := range []string{"#", "//", "--"} {
		if bytes.HasPrefix(line, []byte(mark)) {
			return mark
		}
	}
	return ""
}

// fitsWith tells whether each line of a record has the right number of cells with another quote, or none.
func (d *decoder) fitsWith(raw []byte, quote byte) bool {
	other := d.syntax
	other.quote = quote
	for line := range lines(raw) {
		count := 0
		for from := 0; from <= len(line); count++ {
			var how form
			if _, how, from = other.cut(line, from); how == broken {
				return false
			}
		}
		if count != d.width {
			return false
		}
	}
	return true
}
