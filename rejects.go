package couplet

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/pg/session"
)

// Reject is a bad row that max_rejects let a run set aside.
type Reject struct {
	Stream   string    `json:"stream"`
	Rejected time.Time `json:"rejected_at"`
	Source   string    `json:"source"`
	Line     int64     `json:"line"`
	// Column is the source's name for the column at fault, or empty.
	Column string `json:"column,omitempty"`
	Reason string `json:"reason"`
	// Raw is the record as delivered, with \xNN for each byte that is not valid text.
	Raw string `json:"raw"`
}

// Rejects passes to each the rows that are set aside for a stream, or for all streams if the name is empty,
// by stream, delivery and line.
func (c *Client) Rejects(ctx context.Context, stream string, each func(Reject) error) error {
	var found int64
	err := c.read(ctx, func(tx *session.Tx) error {
		rows, _ := tx.Query(ctx, `SELECT stream, rejected_at, source, line, coalesce("column", ''), reason, raw
			FROM couplet.rejects WHERE $1 IN ('', stream) ORDER BY stream, rejected_at, source, line`, stream)
		var r Reject
		tag, err := pgx.ForEachRow(rows, []any{&r.Stream, &r.Rejected, &r.Source, &r.Line, &r.Column, &r.Reason, &r.Raw}, func() error { return each(r) })
		found = tag.RowsAffected()
		return err
	})
	if err == nil && found == 0 && stream != "" {
		_, err = c.stream(stream)
	}
	return err
}
