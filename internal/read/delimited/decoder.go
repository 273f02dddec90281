package delimited

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/source"
)

const brokenQuote = "text follows the closing quote; quote the whole cell and double the quotes in it"

// decoder turns a record into cells.
type decoder struct {
	syntax
	names []string
	// width is the number of cells in a record: the columns, and any empty ones that trail them.
	width int
	// padded is set when a space follows each delimiter.
	padded bool
	trim   bool
	nulls  []string
	// headerLine is 0 if there is no header.
	headerLine int64
	scratch    []byte
}

func newDecoder(c *candidate, opts Options) (decoder, error) {
	names, err := c.columnNames(opts)
	if err != nil {
		return decoder{}, err
	}
	d := decoder{names: names, width: c.width, trim: opts.Trim, nulls: slices.Sorted(slices.Values(opts.Nulls))}
	witnesses := c.rows
	if !opts.NoHeader {
		header := c.header()
		witnesses, d.headerLine = []row{header}, header.line
		d.quoteAll = !slices.ContainsFunc(header.cells[:len(names)], func(c cell) bool { return c.how == bare })
	}
	d.sep, d.padded = c.sep, padded(witnesses)
	d.spaced = (d.padded || d.trim) && c.spaced
	return d, nil
}

// Decode implements [source.RecordSet].
func (d *decoder) Decode(r source.Record, cells []source.Cell) error {
	raw := r.Raw
	if record.BadText(raw) != "" {
		return d.explain(raw)
	}
	cells, d.scratch = cells[:len(d.names)], d.scratch[:0]
	from, allQuoted := 0, d.quoteAll
	for i := range cells {
		if from > len(raw) {
			return d.explain(raw)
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
			text = d.trimmed(unquote(written, how, &d.scratch))
		}
		if len(written) == 0 || d.isNull(written) {
			cells[i] = source.Cell{Kind: source.Null}
		} else {
			cells[i] = source.Cell{Text: text}
		}
		from = next
	}
	if !d.endsWell(raw, from) {
		return d.explain(raw)
	}
	if d.isHeader(cells) {
		return d.repeatedHeader(r.Line)
	}
	if allQuoted {
		d.ignoreQuotes(cells)
	}
	return nil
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
			return false
		}
		written, _, next := d.cut(raw, from)
		if len(bytes.TrimSpace(written)) > 0 && string(written) != `""` {
			return false
		}
		from = next
	}
	return from > len(raw)
}

func (d *decoder) isHeader(cells []source.Cell) bool {
	if len(cells) == 1 { // One word is weak evidence.
		return d.headerLine > 0 && string(cells[0].Text) == d.names[0]
	}
	for i, name := range d.names {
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

// explain finds what is wrong with a record that did not decode.
func (d *decoder) explain(raw []byte) error {
	count := 0
	for from := 0; from <= len(raw); count++ {
		written, how, next := d.cut(raw, from)
		reason := record.BadText(written)
		if reason == "" && how == broken {
			reason = brokenQuote
		}
		if reason != "" {
			fault := &source.RecordError{Reason: reason}
			if count < len(d.names) {
				fault.Column = d.names[count]
			}
			return fault
		}
		from = next
	}
	return &source.RecordError{Reason: d.misfit(count)}
}

func (d *decoder) misfit(count int) string {
	const titleHint = "set `skip` if line %d is not the header"
	if count == d.width {
		reason := fmt.Sprintf("a value follows the last column, %q; remove it or name its column", d.names[len(d.names)-1])
		if d.headerLine > 0 {
			reason += fmt.Sprintf(", or "+titleHint, d.headerLine)
		}
		return reason
	}
	found, remedy := "1 cell", "add the missing cells, or quote a cell that has a line break"
	if count > 1 {
		found = fmt.Sprintf("%d cells", count)
	}
	if count > d.width {
		remedy = fmt.Sprintf("quote a cell that has %q in it", d.sep)
		if d.headerLine > 0 {
			remedy += fmt.Sprintf(", or "+titleHint, d.headerLine)
		}
	}
	return fmt.Sprintf("the record has %s instead of %d; %s", found, d.width, remedy)
}
