package install

import (
	"context"
	"fmt"
	"strings"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/internal/pg/catalog"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/pg/sqltext"
	"github.com/couplet-db/couplet/internal/store"
)

// stored locks a stream and returns its row, the couples that name picks, and their peers.
// The name is STREAM or STREAM.COUPLE.
func stored(ctx context.Context, tx *session.Tx, name string) (stream *store.Stream, picked, rest []*store.Couple, err error) {
	streamName, coupleName, _ := strings.Cut(name, ".")
	if _, err = tx.Exec(ctx, "SELECT couplet.lock_stream($1)", streamName); err != nil {
		return nil, nil, nil, err
	}
	if stream, err = store.FindStream(ctx, tx, streamName); err != nil {
		return nil, nil, nil, err
	}
	if stream == nil {
		return nil, nil, nil, config.Errorf(0, "the database knows no stream %q; couplet.streams lists those that it does", streamName)
	}
	all, err := store.Couples(ctx, tx, stream.ID, nil)
	for _, c := range all {
		if c.Stream.ID == stream.ID && (coupleName == "" || c.Name == coupleName) {
			picked = append(picked, c)
		} else {
			rest = append(rest, c)
		}
	}
	if err == nil && coupleName != "" && picked == nil {
		err = config.Errorf(0, "the database knows no couple %q; couplet.couples lists those that it does", name)
	}
	return stream, picked, rest, err
}

// Rename carries the stored state of a stream or a couple over to a new name.
func Rename(ctx context.Context, tx *session.Tx, from, to string) error {
	fromStream, _, isCouple := strings.Cut(from, ".")
	toStream, toCouple, toIsCouple := strings.Cut(to, ".")
	if isCouple && !toIsCouple {
		toStream, toCouple, toIsCouple = fromStream, to, true
	}
	if isCouple != toIsCouple || isCouple && fromStream != toStream || toStream == "" || isCouple && toCouple == "" ||
		len(toStream) > sqltext.MaxName || strings.Contains(toCouple, ".") {
		return config.Errorf(0, "cannot rename %s to %s; rename a stream to a stream, or a couple to a couple of the same stream", from, to)
	}
	stream, picked, _, err := stored(ctx, tx, from)
	if err != nil {
		return err
	}
	var taken bool
	err = tx.QueryRow(ctx, `SELECT couplet.lock_stream($1), EXISTS (SELECT FROM couplet.stream_state s LEFT JOIN couplet.couple_state c ON c.stream_id = s.id
		WHERE s.name = $1 AND $2 IN ('', c.name))`, toStream, toCouple).Scan(nil, &taken)
	if err != nil {
		return err
	}
	if taken {
		return config.Errorf(0, "%s has already run, and has state of its own; drop that first with: couplet forget %[1]s", strings.TrimSuffix(toStream+"."+toCouple, "."))
	}
	if isCouple {
		_, err = tx.Exec(ctx, "UPDATE couplet.couple_state SET name = $2 WHERE id = $1", picked[0].ID, toCouple)
		return err
	}
	tables, err := store.FindTables(ctx, tx, stream.ID)
	if err != nil {
		return err
	}
	for _, t := range tables {
		table := catalog.Name{Schema: config.DataSchema, Name: from}
		if !t.Managed || t.Relation() != table {
			continue
		}
		_, err = tx.Exec(ctx, fmt.Sprintf(`ALTER TABLE %s RENAME TO %s; UPDATE couplet.table_state SET table_name = %s WHERE id = %d;
			SELECT couplet.follow_table(%[4]d, %s, %s)`,
			table.SQL(), sqltext.Ident(to), sqltext.Literal(to), t.ID,
			sqltext.Literal(table.SQL()), sqltext.Literal(catalog.Name{Schema: config.DataSchema, Name: to}.SQL())))
		if err != nil {
			return err
		}
	}
	_, err = tx.Exec(ctx, `WITH history AS (UPDATE couplet.runs SET stream = $2 WHERE stream = $1),
			details AS (UPDATE couplet.run_details SET stream = $2 WHERE stream = $1)
		UPDATE couplet.stream_state SET name = $2 WHERE name = $1`, from, to)
	return err
}

// Forget drops the stored state of a stream or a couple. Unless discard is set, it refuses if edits depend on that state.
func Forget(ctx context.Context, tx *session.Tx, name string, discard bool) error {
	stream, picked, rest, err := stored(ctx, tx, name)
	if err != nil {
		return err
	}
	for _, c := range picked {
		if !discard {
			if err := refuseEdits(ctx, tx, c); err != nil {
				return err
			}
		}
		if err := leavePeers(ctx, tx, c, rest); err != nil {
			return err
		}
	}
	for _, c := range picked {
		if _, err := tx.Exec(ctx, "SELECT couplet.drop_couple($1)", c.ID); err != nil {
			return err
		}
	}
	if !strings.Contains(name, ".") {
		_, err = tx.Exec(ctx, "SELECT couplet.drop_stream($1)", stream.ID)
	}
	return err
}

func refuseEdits(ctx context.Context, tx *session.Tx, c *store.Couple) error {
	var overrides, exclusions int64
	var exists bool
	if err := tx.QueryRow(ctx, "SELECT EXISTS (SELECT FROM pg_class WHERE oid = $1::oid)", c.TargetOID).Scan(&exists); err != nil || !exists {
		return err
	}
	err := tx.QueryRow(ctx, "SELECT count(*) FILTER (WHERE kind = 'override'), count(*) FILTER (WHERE kind = 'exclusion') "+
		"FROM couplet.couple_state c, couplet.differences(c, NULL) WHERE c.id = $1", c.ID).Scan(&overrides, &exclusions)
	const way = "to forget them all the same, run again with --discard-edits; the target stays as it is"
	switch {
	case err != nil:
		return fmt.Errorf("cannot tell whether %s.%s has overrides or exclusions: %w\n%s", c.Stream.Name, c.Name, err, way)
	case overrides+exclusions > 0:
		return fmt.Errorf("%s.%s has local edits that a later couple would not know of (overrides: %d, exclusions: %d)\n%s", c.Stream.Name, c.Name, overrides, exclusions, way)
	}
	return nil
}

// leavePeers hands the couple's cells over. The peers' functions read its table, so they are made anew by their next run.
func leavePeers(ctx context.Context, tx *session.Tx, c *store.Couple, rest []*store.Couple) error {
	target, err := catalog.Describe(ctx, tx, c.Layout.Target)
	if err != nil || target == nil {
		return err
	}
	var peers []*sqlgen.Layout
	for _, other := range rest {
		if couples(other, target) {
			peers = append(peers, other.Layout.Follow(target))
		}
	}
	layout := c.Layout.Follow(target)
	sql, err := sqlgen.HandOver(layout, peers)
	if err != nil {
		return err
	}
	for _, peer := range peers {
		sql += fmt.Sprintf("\nUPDATE couplet.couple_state SET digest = '', shape = '' WHERE id = %d;", peer.ID)
	}
	if sql != "" {
		_, err = tx.Exec(ctx, sql)
	}
	return err
}
