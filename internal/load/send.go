package load

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/load/values"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
)

// These surround the rows of a binary COPY.
const (
	binaryHeader  = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"
	binaryTrailer = "\xff\xff"
)

// send copies a chunk in one round trip. The rows that the server refuses become bad rows.
func (p *pass) send(ctx context.Context, b *chunk) error {
	p.connMu.Lock()
	defer p.connMu.Unlock()
	options, header, trailer := "ENCODING 'UTF8'", "", ""
	if b.form == values.Binary {
		options, header, trailer = "FORMAT binary", binaryHeader, binaryTrailer
	}
	sql := fmt.Sprintf("%s; COPY %s (%s) FROM STDIN (%s); %s",
		beginAttempt, p.copyTable, sqltext.Idents(p.copied), options, keepAttempt)
	return p.badRows.bisect(bisection{
		try: func(first, end int) (*pgconn.PgError, error) {
			data := b.data
			if end < len(b.rows) {
				data = data[:b.rows[end].data]
			}
			rows := io.MultiReader(strings.NewReader(header), bytes.NewReader(data[b.rows[first].data:]), strings.NewReader(trailer))
			_, err := p.conn.PgConn().CopyFrom(ctx, rows, sql)
			return refusal(ctx, p.conn, err)
		},
		explain: func(row int, refused *pgconn.PgError) BadRow { return p.badCellFrom(b, b.rows[row], refused) },
	}, len(b.rows))
}

// badCellFrom finds the column in the context of a COPY's error. In most languages that reads like
// `COPY t, line 1, column c: "value"`, with the value left out for a binary COPY.
func (p *pass) badCellFrom(b *chunk, row chunkRow, refused *pgconn.PgError) BadRow {
	bad, originals := p.badRowFrom(row.line, refused), b.originals[row.originals:]
	if bad.number = row.number; p.rejecting() {
		bad.record = bytes.Clone(b.records[row.record:row.recordEnd])
	}
	_, place, _ := strings.Cut(refused.Where, "COPY ")
	place, _, _ = strings.Cut(place, ":")
	longest := 0
	for _, c := range p.sentColumns() {
		var original []byte
		if b.keepsOriginal(c) {
			original, originals = originals[1:1+int(originals[0])], originals[1+int(originals[0]):]
		}
		if name, _, _ := strings.Cut(c.name, ":"); strings.Count(place, ",") >= 2 && strings.HasSuffix(strings.TrimSpace(place), " "+name) && len(name) > longest {
			if bad.Column, bad.Reason, longest = c.header, describe(refused), len(name); len(original) > 0 {
				bad.Reason = badValue(original, "is refused: "+bad.Reason)
			}
		}
	}
	return bad
}

// badRowFrom describes the refusal of a whole row.
func (p *pass) badRowFrom(line int64, refused *pgconn.PgError) BadRow {
	bad := BadRow{Line: line, Reason: describe(refused), constraint: refused.ConstraintName}
	if c := findColumn(p.columns, refused.ColumnName); c != nil {
		bad.Column = c.header
	}
	return bad
}
