package delimited

import (
	"bytes"
	"slices"

	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/source"
)

// decoder turns a record into cells.
type decoder struct {
	syntax
	questions
	names []string
	// header has the cells by which a repeated header is known.
	header []string
	// width is the number of cells in a record: the columns, and any empty ones that trail them.
	width int
	// padded is set when a space follows each delimiter.
	padded bool
	// padShort is set when cells may be missing from the end of a record.
	padShort bool
	trim     bool
	nulls    []string
	// headerLine is 0 if there is no header.
	headerLine int64
	scratch    []byte
}

func newDecoder(c *candidate, opts Options) (decoder, error) {
	names, err := c.columnNames(opts)
	if err != nil {
		return decoder{}, err
	}
	d := decoder{
		syntax: c.syntax, questions: c.questions(opts), names: names, header: slices.Clone(names), width: c.width,
		padShort: opts.PadShortRows, trim: opts.Trim, nulls: slices.Sorted(slices.Values(opts.Nulls)),
	}
	for i := 0; c.topRow != nil && i < len(names); i++ {
		d.header[i] = string(c.topRow.text(i))
	}
	witnesses := c.rows
	if !opts.NoHeader {
		header := c.header()
		witnesses, d.headerLine = []row{header}, header.line
		d.quoteAll = !slices.ContainsFunc(header.cells[:len(names)], func(c cell) bool { return c.how == bare })
	}
	d.padded = padded(witnesses)
	d.spaced = (d.padded || d.trim) && c.spaced
	return d, nil
}

// Decode implements [source.RecordSet].
func (d *decoder) Decode(r source.Record, cells []source.Cell) error {
	raw := r.Raw
	if record.BadText(raw) != "" {
		return d.explain(raw)
	}
	if d.askComment && bytes.HasPrefix(raw, []byte("#")) {
		if err := d.mayBeComment(r); err != nil {
			return err
		}
	}
	cells, d.scratch = cells[:len(d.names)], d.scratch[:0]
	from, allQuoted, someQuoted := 0, d.quoteAll, false
	for i := range cells {
		if from > len(raw) {
			if !d.padShort {
				return d.explain(raw)
			}
			cells[i] = source.Cell{Kind: source.Null}
			continue
		}
		written, how, next := d.cut(raw, from)
		text := written
		switch how {
		case broken:
			return d.explain(raw)
		case bare:
			if d.padded && i > 0 && len(text) > 0 && text[0] == ' ' {
				text = text[1:]
			}
			text = d.trimmed(text)
			written, allQuoted = text, false
		default:
			text, someQuoted = d.trimmed(d.unquote(written, how, &d.scratch)), true
		}
		switch {
		case len(written) == 0 && !d.dump() || d.isNull(written) || d.backslash && string(written) == dumpNull:
			cells[i] = source.Cell{Kind: source.Null}
		case d.askEscape && string(written) == dumpNull:
			return d.mayBeDump(r.Line, i)
		case how == bare && d.backslash && bytes.IndexByte(text, '\\') >= 0:
			var err error
			if cells[i], err = d.escapedCell(text, r.Line, i); err != nil {
				return err
			}
		default:
			cells[i] = source.Cell{Text: text}
		}
		from = next
	}
	if !d.endsWell(raw, from) {
		return d.explain(raw)
	}
	if someQuoted && d.askQuote {
		if err := d.mayBeRecords(r); err != nil {
			return err
		}
	}
	if d.isHeader(cells) {
		return d.repeatedHeader(r.Line)
	}
	if allQuoted {
		d.ignoreQuotes(cells)
	}
	return nil
}

// dumpNull is NULL in a database's dump.
const dumpNull = `\N`

// escapedCell decodes a cell that has a backslash outside quotes, where backslashes escape.
func (d *decoder) escapedCell(text []byte, line int64, column int) (source.Cell, error) {
	plain, ok := unescape(text, &d.scratch)
	switch {
	case d.dump() && !ok:
		return source.Cell{}, &source.RecordError{Column: d.names[column],
			Reason: `a backslash starts no escape that a database writes; double it, or remove ` + "`escape`"}
	case d.dump() && bytes.IndexByte(plain, 0) >= 0:
		return source.Cell{Text: plain, Kind: source.WithNUL}, nil
	case d.dump():
		return source.Cell{Text: plain}, nil
	case d.askQuote && ok:
		return source.Cell{}, d.mayBeUnquoted(line, column)
	}
	return source.Cell{Text: text}, nil
}

func (d *decoder) trimmed(text []byte) []byte {
	if d.trim {
		return bytes.TrimSpace(text)
	}
	return text
}

func (d *decoder) isNull(text []byte) bool {
	return slices.Contains(d.nulls, string(text))
}

// ignoreQuotes is for a writer that quotes everything, whose quotes therefore mean nothing.
func (d *decoder) ignoreQuotes(cells []source.Cell) {
	for i, cell := range cells {
		if cell.Kind == source.Null || d.isNull(cell.Text) {
			cells[i] = source.Cell{Kind: source.Null}
		} else if len(cell.Text) == 0 {
			cells[i].Kind = source.Blank
		}
	}
}

// endsWell tells whether just the usual empty cells follow the last column. One more than usual is
// not let through: it is what a stray delimiter leaves in a record whose last column is empty.
func (d *decoder) endsWell(raw []byte, from int) bool {
	for range d.width - len(d.names) {
		if from > len(raw) {
			return d.padShort
		}
		written, how, next := d.cut(raw, from)
		if len(bytes.TrimSpace(written)) > 0 && (how != quoted || len(written) > len(`""`)) {
			return false
		}
		from = next
	}
	return from > len(raw)
}

func (d *decoder) isHeader(cells []source.Cell) bool {
	if len(cells) == 1 { // One word is weak evidence.
		return d.headerLine > 0 && string(cells[0].Text) == d.header[0]
	}
	for i, name := range d.header {
		text := bytes.TrimSpace(cells[i].Text)
		if len(text) == 0 && i < len(cells)-1 && isUnnamed(name, i) {
			continue
		}
		if len(text) != len(name) || !bytes.EqualFold(text, []byte(name)) {
			return false
		}
	}
	return true
}

// repeatedHeader is no RecordError, since setting the one record aside would let doubled rows in.
func (d *decoder) repeatedHeader(line int64) error {
	if d.headerLine == 0 {
		return record.ErrorAt(line, "this is a header, but `header` is false; remove the line or that setting")
	}
	return record.ErrorAt(line, "the header of line %d is repeated, as when two files are joined; "+
		"remove it, and check that no rows are doubled", d.headerLine)
}
