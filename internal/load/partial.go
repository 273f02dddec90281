package load

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/couplet-db/couplet/internal/load/values"
	"github.com/couplet-db/couplet/source"
)

// goodCells has a record's values by column, with nil for NULL. It is nil if the record could not be split.
type goodCells map[string]*string

func (g goodCells) json() string {
	text, _ := json.Marshal(g) // strings always encode
	return string(text)
}

// sliceOf returns, as JSON, as much of a record's scope as is known.
func (p *pass) sliceOf(cells goodCells) string {
	known := goodCells{}
	for _, c := range p.scope {
		if c.constant != nil {
			known[c.name] = new(c.constantText())
		} else if cells[c.name] != nil {
			known[c.name] = cells[c.name]
		}
	}
	return known.json()
}

// parsePartial returns the raw text and the good cells of rejected records. It may flush sql.
func (p *pass) parsePartial(ctx context.Context, sql *script, rows []BadRow) (raws []string, good []goodCells, err error) {
	if len(rows) == 0 {
		return nil, nil, nil
	}
	e := newEncoder(p, nil, nil)
	for _, row := range rows {
		_, cells := unpackRecord(row.record)
		raws, good = append(raws, p.rawText(row.record)), append(good, e.readGood(cells, row.Column))
	}
	// A row has one fault on record, but may have more that only the server can find.
	for _, c := range p.columns {
		if c.typ.Declared != textType.Declared {
			texts := each(good, func(cells goodCells) *string { return cells[c.name] })
			sql.add("SELECT couplet.unreadable($1, $2, $3)", texts, c.typ.Declared, c.typ.Builtin == "json" || c.typ.Builtin == "jsonb").onRow = func(row [][]byte) {
				delete(good[bigint(row[0])-1], c.name)
			}
		}
	}
	return raws, good, sql.run(ctx, p.conn)
}

func (e *encoder) readGood(cells []source.Cell, badColumn string) goodCells {
	if cells == nil {
		return nil
	}
	good := goodCells{}
	for i := range e.fields {
		f := &e.fields[i]
		text, null, err := e.appendCell(nil, f, f.of(cells), values.Text)
		switch {
		case err != nil || f.header == badColumn && f.constant == nil:
		case null:
			good[f.name] = nil
		case storable(string(text)) == string(text):
			good[f.name] = new(string(text))
		}
	}
	return good
}

// storable writes as \xNN the bytes that a text value cannot hold.
func storable(text string) string {
	if utf8.ValidString(text) && strings.IndexByte(text, 0) < 0 {
		return text
	}
	var out []byte
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || r == utf8.RuneError && size == 1 {
			out = fmt.Appendf(out, `\x%02x`, text[0])
		} else {
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return string(out)
}
