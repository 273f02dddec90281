package store

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/internal/pg/catalog"
)

// Stream is a row of couplet.stream_state.
type Stream struct {
	ID int32 `json:"id"`
	Settings
	TableSchema string `json:"table_schema"`
	TableName   string `json:"table_name"`
	Managed     bool   `json:"managed"`
	LastRow     int64  `json:"last_row"`
}

// Settings are the part of a stream's row that follows its configuration.
type Settings struct {
	Name       string          `json:"name"`
	ConfigPath string          `json:"config_path"`
	Position   int             `json:"position"`
	Source     string          `json:"source"`
	Load       config.LoadMode `json:"load"`
	Scope      []string        `json:"scope"`
	Key        []string        `json:"key"`
	Assertions []string        `json:"assertions"`
	SearchPath string          `json:"search_path"`
	Timezone   string          `json:"timezone"`
	History    int64           `json:"history_seconds"`
}

// Table is the stream table at the last run. Its name is empty if there was none.
func (s *Stream) Table() catalog.Name { return catalog.Name{Schema: s.TableSchema, Name: s.TableName} }

// Couple is a row of couplet.couple_state.
type Couple struct {
	ID         int32          `json:"id"`
	Name       string         `json:"name"`
	Position   int            `json:"position"`
	Definition *config.Couple `json:"definition"`
	// Layout has no fields until the couple's tables exist.
	Layout  sqlgen.Layout `json:"layout"`
	Runtime struct {
		Turn int `json:"turn"`
	} `json:"runtime"`
	Digest string `json:"digest"`
	// TargetOID is that of the table that the couple last had, which a restore may have renumbered.
	TargetOID uint32 `json:"target_oid"`
	Stream    Stream `json:"stream"`
}

// FindStream returns the stream of that name, or nil.
func FindStream(ctx context.Context, tx pgx.Tx, name string) (*Stream, error) {
	var s *Stream
	err := tx.QueryRow(ctx, "SELECT to_json(s) FROM couplet.stream_state s WHERE name = $1", name).Scan(&s)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return s, err
}

// SaveStream stores a stream's settings, and returns its row.
func SaveStream(ctx context.Context, tx pgx.Tx, settings Settings) (*Stream, error) {
	s, err := FindStream(ctx, tx, settings.Name)
	if err != nil || s != nil && sqlgen.Digest(s.Settings) == sqlgen.Digest(settings) {
		return s, err
	}
	const columns = "name, config_path, position, source, load, scope, key, assertions, search_path, timezone, history_seconds"
	const values = "SELECT " + columns + " FROM json_populate_record(NULL::couplet.stream_state, $1)"
	sql := "INSERT INTO couplet.stream_state AS s (" + columns + ") " + values
	if s != nil {
		sql = "UPDATE couplet.stream_state s SET (" + columns + ") = (" + values + ") WHERE name = $1::json ->> 'name'"
	}
	err = tx.QueryRow(ctx, sql+" RETURNING to_json(s)", JSON(settings)).Scan(&s)
	return s, err
}

// Couples returns those of a stream, and those of other streams on the same targets or on any of more.
func Couples(ctx context.Context, tx pgx.Tx, streamID int32, more []*catalog.Table) ([]*Couple, error) {
	oids, names := []uint32{}, []catalog.Name{}
	for _, table := range more {
		oids, names = append(oids, table.OID), append(names, table.Name)
	}
	rows, _ := tx.Query(ctx, `
		SELECT json_build_object('id', c.id, 'name', c.name, 'position', c.position, 'definition', c.definition, 'layout', c.layout,
			'runtime', json_build_object('turn', c.runtime -> 'turn'), 'digest', c.digest, 'target_oid', c.target::oid::bigint, 'stream', to_json(s))
		FROM couplet.couple_state c JOIN couplet.stream_state s ON s.id = c.stream_id
		WHERE s.id = $1 OR c.target = ANY ($2::oid[]) OR $3::jsonb @> jsonb_build_array(c.layout -> 'target')
		   OR c.target IN (SELECT target FROM couplet.couple_state WHERE stream_id = $1)
		ORDER BY c.id`, streamID, oids, JSON(names))
	return pgx.CollectRows(rows, pgx.RowTo[*Couple])
}

// JSON is a value as the argument for a json or jsonb parameter.
func JSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // The callers pass only plain data.
	}
	return string(text)
}
