package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
)

// Entry is a row of couplet.ledger.
type Entry struct {
	Name  string `json:"name"`
	Hash  string `json:"hash"`
	Stamp string `json:"stamp"`
}

// Intake is what a directory stream must know before it loads: its row of couplet.controls, and part of its ledger.
type Intake struct {
	Paused bool `json:"paused"`
	// Protocol is empty, and Rate nil, where the configuration decides.
	Protocol string           `json:"protocol"`
	Rate     *int             `json:"rate"`
	Ledger   map[string]Entry `json:"ledger"`
	// CancelledAgo is the seconds since the stream's runs were last told to end.
	CancelledAgo *float64 `json:"cancelled_ago"`
}

// ReadIntake returns a stream's controls, and its entries for some names.
func ReadIntake(ctx context.Context, tx pgx.Tx, stream string, names []string) (in Intake, err error) {
	// OFFSET keeps it to one probe for each name, whatever the statistics say of a ledger that grows fast.
	err = tx.QueryRow(ctx, `SELECT json_build_object('paused', c.paused, 'protocol', c.protocol, 'rate', c.rate,
			'cancelled_ago', extract(epoch FROM clock_timestamp() - c.cancelled_at), 'ledger', (
			SELECT json_object_agg(l.name, l) FROM couplet.stream_state s, unnest($2::text[]) n,
				LATERAL (SELECT name, hash, stamp FROM couplet.ledger WHERE stream_id = s.id AND name = n OFFSET 0) l
			WHERE s.name = $1))
		FROM (SELECT) one LEFT JOIN couplet.controls c ON c.stream = $1`, stream, names).Scan(&in)
	return in, err
}

// SaveEntries puts entries, each with a name of its own, in a stream's ledger.
func SaveEntries(ctx context.Context, tx pgx.Tx, stream string, entries []Entry) error {
	_, err := tx.Exec(ctx, `INSERT INTO couplet.ledger (stream_id, name, hash, stamp)
		SELECT s.id, e.name, e.hash, e.stamp FROM couplet.stream_state s, json_populate_recordset(NULL::couplet.ledger, $2) e WHERE s.name = $1
		ON CONFLICT (stream_id, name) DO UPDATE SET (hash, stamp, seen_at) = (excluded.hash, excluded.stamp, excluded.seen_at)`, stream, JSON(entries))
	return err
}

// Expire forgets a directory stream's successful runs that are older than retain, and the entries that are and whose files are gone.
func Expire(ctx context.Context, tx pgx.Tx, stream *Stream, retain time.Duration, gone func(name string) bool) error {
	rows, _ := tx.Query(ctx, "SELECT name FROM couplet.ledger WHERE stream_id = $1 AND seen_at < now() - make_interval(secs => $2)", stream.ID, retain.Seconds())
	var name string
	var drop, keep []string
	_, err := pgx.ForEachRow(rows, []any{&name}, func() error {
		if gone(name) {
			drop = append(drop, name)
		} else {
			keep = append(keep, name)
		}
		return nil
	})
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `WITH dropped AS (DELETE FROM couplet.ledger WHERE stream_id = $1 AND name = ANY ($2::text[])),
			kept AS (UPDATE couplet.ledger SET seen_at = now() WHERE stream_id = $1 AND name = ANY ($3::text[]))
		DELETE FROM couplet.runs WHERE stream = $4 AND status = 'done' AND command IN ('run', 'watch') AND finished_at < now() - make_interval(secs => $5)`,
		stream.ID, drop, keep, stream.Name, retain.Seconds())
	return err
}
