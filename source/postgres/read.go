package postgres

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/read/record"
	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/database"
)

const (
	binaryFormat = 1
	// pagesPerReader is the least that is worth a connection.
	pagesPerReader = 128
)

// extraction is what the readers of one Read share.
type extraction struct {
	layout source.Layout
	args   [][]byte
	// oids are the types to expect, 0 for a column that was not asked for.
	oids     []uint32
	formats  []int16
	decoders []decoder
	lines    atomic.Int64
}

func (b *backend) Read(ctx context.Context, request source.Request, selection database.Selection) ([]source.RecordSet, error) {
	leader, err := b.lead(ctx)
	if err != nil {
		return nil, err
	}
	conns, err := b.recruit(ctx, leader, selection)
	if err != nil {
		return nil, leader.preferCancellation(err)
	}
	shared, list := b.plan(request)
	shared.args = b.arguments(selection.Args)
	sets := make([]source.RecordSet, len(conns))
	for i, c := range conns {
		conditions := []string{selection.Where, leader.unseen(selection.Seen)}
		if i > 0 {
			conditions = append(conditions, fmt.Sprintf("ctid >= '(%d,0)'", leader.pages*int64(i)/int64(len(conns))))
		}
		if i < len(conns)-1 {
			conditions = append(conditions, fmt.Sprintf("ctid < '(%d,0)'", leader.pages*int64(i+1)/int64(len(conns))))
		}
		query := "SELECT " + list + " FROM " + selection.From
		if conditions = slices.DeleteFunc(conditions, func(c string) bool { return c == "" }); len(conditions) > 0 {
			query += " WHERE " + strings.Join(conditions, " AND ")
		}
		sets[i] = &reader{extraction: shared, conn: c, query: query}
	}
	return sets, nil
}

// lead takes over the snapshot of Observe, or else takes one.
func (b *backend) lead(ctx context.Context) (*snapshot, error) {
	if leader := b.leader; leader != nil {
		b.leader = nil
		return leader, nil
	}
	c, err := b.connect(ctx)
	if err != nil {
		return nil, err
	}
	leader, err := b.takeSnapshot(c)
	return leader, c.preferCancellation(err)
}

// recruit returns a connection for each reader, the leader's first.
func (b *backend) recruit(ctx context.Context, leader *snapshot, selection database.Selection) ([]*conn, error) {
	conns := []*conn{leader.conn}
	wanted := int(min(int64(b.opts.Parallel), leader.pages/pagesPerReader))
	if wanted < 2 || !selection.IsTable || !leader.addressable {
		return conns, nil
	}
	var exported string
	if err := leader.QueryRow(leader.quiet, "SELECT pg_catalog.pg_export_snapshot()").Scan(&exported); err != nil {
		return nil, err
	}
	for len(conns) < wanted {
		c, err := b.join(ctx, exported)
		if err != nil {
			// A limit on connections, or a balancer that chose another server: fewer readers do the same work.
			break
		}
		conns = append(conns, c)
	}
	return conns, ctx.Err()
}

// plan also returns the select list.
func (b *backend) plan(request source.Request) (*extraction, string) {
	e := &extraction{layout: b.shape.layout}
	var list []string
	for i, col := range b.shape.columns {
		if request.Columns != nil && !slices.Contains(request.Columns, e.layout.Columns[i].Name) {
			col = column{expression: "NULL"}
		}
		var format int16
		if decoders[col.oid].format != nil {
			format = binaryFormat
		}
		list, e.oids = append(list, col.expression), append(e.oids, col.oid)
		e.formats, e.decoders = append(e.formats, format), append(e.decoders, decoders[col.oid])
	}
	return e, strings.Join(list, ", ")
}

// A reader is the record set of one connection. A raw record packs the values as the server sent them.
type reader struct {
	*extraction
	conn  *conn
	query string
	rows  *pgconn.ResultReader
	// end is what Read returns once the rows have run out.
	end   error
	batch record.Batch
	text  []byte
}

func (r *reader) Read() ([]source.Record, error) {
	if r.rows == nil {
		r.rows = r.conn.PgConn().ExecParams(r.conn.quiet, r.query, r.args, nil, nil, r.formats)
		r.end = r.checkTypes()
	}
	if r.end == nil {
		r.end = r.conn.ctx.Err()
	}
	r.batch.Reset()
	for r.end == nil && !r.batch.Full() {
		if !r.rows.NextRow() {
			r.end = r.conclude()
			break
		}
		data := r.batch.Data
		start := len(data)
		for _, value := range r.rows.Values() {
			if value == nil {
				data = record.AppendNull(data)
			} else {
				data = record.AppendValue(data, value)
			}
		}
		r.batch.Data = data
		r.batch.Add(start, 0)
	}
	records := r.batch.Records
	if len(records) == 0 {
		return nil, r.end
	}
	before := r.lines.Add(int64(len(records))) - int64(len(records))
	for i := range records {
		records[i].Line = before + int64(i) + 1
	}
	return records, nil
}

// checkTypes protects the decoders, which trust the server's bytes.
func (r *reader) checkTypes() error {
	for i, field := range r.rows.FieldDescriptions() {
		if r.oids[i] != 0 && r.oids[i] != field.DataTypeOID {
			return fmt.Errorf("column %q has another type than the source gave for it; run again if it was just altered, or cast it in updates_query",
				r.layout.Columns[i].Name)
		}
	}
	return nil
}

// conclude lets go of the source at once, so that its locks do not last through the merge.
func (r *reader) conclude() error {
	_, err := r.rows.Close()
	r.conn.finish()
	if err != nil {
		return fmt.Errorf("reading %s from the source: %w", r.layout.Name, r.conn.preferCancellation(err))
	}
	return io.EOF
}

func (r *reader) Decode(rec source.Record, cells []source.Cell) error {
	r.text = r.text[:0]
	rest := rec.Raw
	for i, d := range r.decoders {
		var cell source.Cell
		if cell, _, rest = record.Cut(rest); cell.Kind == source.Value && d.format != nil {
			start := len(r.text)
			r.text = d.format(r.text, cell.Text)
			cell.Text, cell.Number = r.text[start:len(r.text):len(r.text)], d.number
		}
		cells[i] = cell
	}
	return nil
}
