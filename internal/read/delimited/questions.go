package delimited

import (
	"bytes"
	"fmt"
	"iter"
	"regexp"
	"slices"

	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/source"
)

// questions says which settings are not stated, so that a record which reads well in two ways must stop the run.
// That is no RecordError: setting the record aside would leave others of its kind misread.
type questions struct {
	askQuote, askEscape, askComment bool
	// commentsAbove is set when there are comments above the header.
	commentsAbove bool
	// someQuoted is set when the sample has a quoted cell.
	someQuoted bool
	// somePath is set when it has a Windows path, whose backslashes are no escapes.
	somePath bool
}

var dumpSetting = source.Setting{"quote": None, "escape": "backslash"}

var windowsPath = regexp.MustCompile(`^[A-Za-z]:\\[^\\]`)

func (c *candidate) questions(opts Options) questions {
	table := c.rows[c.at:]
	// Only a writer that quotes gives a quoted name, a doubled quote, or a delimiter between quotes on one line.
	writerQuotes := !opts.NoHeader && slices.ContainsFunc(c.header().cells, func(x cell) bool { return x.how == quoted }) ||
		anyCell(table, func(x cell) bool {
			return x.how == escaped || x.how == quoted && bytes.Contains(x.text, c.sep) && !bytes.ContainsAny(x.text, "\r\n")
		})
	// Where most records start with "#", as order numbers may, that marks no comment.
	hasMark := func(r row) bool { return r.comment() && c.fits(r) && !bytes.HasPrefix(r.cells[0].text, []byte("# ")) }
	return questions{
		askQuote: opts.Quote == "" && !writerQuotes, askEscape: opts.Escape == "", askComment: opts.Comment == "" && (len(c.body) < 2 || !most(c.body, hasMark)),
		commentsAbove: slices.ContainsFunc(c.rows[:c.at], row.comment),
		someQuoted:    anyCell(table, func(x cell) bool { return x.how != bare }),
		somePath:      anyCell(table, func(x cell) bool { return windowsPath.Match(x.text) }),
	}
}

func anyCell(rows []row, test func(cell) bool) bool {
	return slices.ContainsFunc(rows, func(r row) bool { return slices.ContainsFunc(r.cells, test) })
}

// askSingleQuotes stops at a column whose values are mostly in single quotes, in a file that has no double ones.
func (c *candidate) askSingleQuotes(opts Options) error {
	if opts.Quote != "" || anyCell(c.rows[c.at:], func(x cell) bool { return x.how != bare }) {
		return nil
	}
	for i := range c.columns {
		filled := slices.DeleteFunc(slices.Clone(c.body), func(r row) bool { return len(r.text(i)) == 0 })
		wrapped := func(r row) bool {
			text := r.text(i)
			return len(text) > 1 && text[0] == '\'' && text[len(text)-1] == '\''
		}
		if most(filled, wrapped) {
			return &record.Error{Line: filled[slices.IndexFunc(filled, wrapped)].line, Settings: []source.Setting{{"quote": "'"}}, Reason: fmt.Sprintf(
				"the values of column %d are in single quotes; set `quote: \"'\"` to remove them, or `quote: '\"'` if they are part of the text", i+1)}
		}
	}
	return nil
}

// mayBeRecords stops at a quoted cell whose lines also read as records, as they do between two stray quotes.
func (d *decoder) mayBeRecords(r source.Record) error {
	if d.width < 2 || bytes.IndexByte(r.Raw, '\n') < 0 && bytes.IndexByte(r.Raw, '\r') < 0 || !d.fitsWith(r.Raw, 0) {
		return nil
	}
	all := slices.Collect(lines(r.Raw))
	if len(all) < 2 || (d.sep[0] == ',' || d.sep[0] == ';') && !d.unlikeProse(all) {
		return nil
	}
	return &record.Error{Line: r.Line, Settings: []source.Setting{{"quote": None}, {"quote": `"`}}, Reason: fmt.Sprintf(
		"a quote opens here, and the %d lines up to the next could be one record or %[1]d; "+
			"set `quote: none` if quotes are plain text in this file, or `quote: '\"'` if they enclose cells", len(all))}
}

// unlikeProse tells records from an address or a note, which may have the right number of commas by chance.
// It takes two delimiters past the first line, none followed by a space, and first cells that are all whole numbers or all not.
func (d *decoder) unlikeProse(lines [][]byte) bool {
	numbered := func(line []byte) bool { return len(bytes.Trim(line[:d.cellEnd(line, 0)], `"0123456789`)) == 0 }
	return (len(lines)-1)*(d.width-1) > 1 && !slices.ContainsFunc(lines[1:], func(line []byte) bool {
		return d.hasProse(line) || numbered(line) != numbered(lines[0])
	})
}

// hasProse tells whether a space follows a delimiter, in a file where that is not the rule.
func (d *decoder) hasProse(line []byte) bool {
	return !d.padded && bytes.Contains(line, append(slices.Clip(d.sep), ' '))
}

// lines gives those of a record that are not empty.
func lines(raw []byte) iter.Seq[[]byte] {
	return bytes.FieldsFuncSeq(raw, func(r rune) bool { return r == '\n' || r == '\r' })
}

// mayBeComment stops at a record that starts with "#", unless it is like the key #12 or the colour #FF0000.
func (d *decoder) mayBeComment(r source.Record) error {
	sentence := bytes.HasPrefix(r.Raw, []byte("# ")) && !bytes.Contains(r.Raw, append(slices.Clip(d.sep), d.quote))
	if !d.commentsAbove && (!sentence || d.width > 1 && !d.hasProse(r.Raw)) {
		return nil
	}
	settings := []source.Setting{{"comment": "#"}}
	if !sentence {
		settings = append(settings, source.Setting{"comment": None})
	}
	return &record.Error{Line: r.Line, Settings: settings,
		Reason: "this line could be a comment or a record; set `comment: \"#\"` to skip such lines, or `comment: none` to load them"}
}

// mayBeDump stops at a cell that holds just \N.
func (d *decoder) mayBeDump(line int64, column int) error {
	settings := []source.Setting{dumpSetting}
	if d.someQuoted || d.somePath || d.sep[0] != '\t' {
		settings = []source.Setting{{"nulls": dumpNull}}
	}
	return &record.Error{Line: line, Settings: settings, Reason: fmt.Sprintf("column %q has \\N, which is NULL in a database's dump; "+
		"set `quote: none` and `escape: backslash` for a dump, `nulls: ['\\N']` if other backslashes are text, or `escape: none` if this is too", d.names[column])}
}

// mayBeUnquoted stops at an escape outside quotes, where backslashes escape but it is not stated whether cells are quoted.
func (d *decoder) mayBeUnquoted(line int64, column int) error {
	return &record.Error{Line: line, Settings: []source.Setting{{"quote": None}, {"quote": `"`}}, Reason: fmt.Sprintf(
		"column %q has a backslash outside quotes; set `quote: none` if it escapes, as in a database's dump, or `quote: '\"'` if it is text", d.names[column])}
}
