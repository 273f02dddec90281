package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/internal/pg/catalog"
)

// Stream is a row of couplet.stream_state.
type Stream struct {
	ID int32 `json:"id"`
	Settings
}

// Settings are the part of a stream's row that follows its configuration.
type Settings struct {
	Name       string   `json:"name"`
	ConfigPath string   `json:"config_path"`
	Position   int      `json:"position"`
	Assertions []string `json:"assertions"`
	SearchPath string   `json:"search_path"`
	Timezone   string   `json:"timezone"`
	History    int64    `json:"history_seconds"`
	// Journal is 0 where none is kept.
	Journal int64 `json:"journal_seconds"`
	// Variables are those of the assertions.
	Variables config.Variables `json:"variables"`
}

// Table is a row of couplet.table_state: one of a stream's tables.
type Table struct {
	ID int32 `json:"id"`
	TableSettings
	TableSchema string `json:"table_schema"`
	TableName   string `json:"table_name"`
	Managed     bool   `json:"managed"`
	LastRow     int64  `json:"last_row"`
}

// TableSettings are the part of a table's row that follows its configuration.
type TableSettings struct {
	StreamID   int32           `json:"stream_id"`
	Position   int             `json:"position"`
	Source     string          `json:"source"`
	Load       config.LoadMode `json:"load"`
	Scope      []string        `json:"scope"`
	Key        []string        `json:"key"`
	MaxRejects int             `json:"max_rejects"`
}

// Relation is the stream table at the last run. Its name is empty if there was none.
func (t *Table) Relation() catalog.Name {
	return catalog.Name{Schema: t.TableSchema, Name: t.TableName}
}

// Couple is a row of couplet.couple_state.
type Couple struct {
	ID         int32          `json:"id"`
	Name       string         `json:"name"`
	Position   int            `json:"position"`
	Definition *config.Couple `json:"definition"`
	// Layout has no fields until the couple's tables exist.
	Layout  sqlgen.Layout `json:"layout"`
	Runtime struct {
		Turn   int    `json:"turn"`
		Source string `json:"source"`
		Alias  string `json:"alias"`
		Row    string `json:"row"`
	} `json:"runtime"`
	Digest string `json:"digest"`
	// TargetOID is that of the table that the couple last had, which a restore may have renumbered.
	TargetOID uint32 `json:"target_oid"`
	Stream    Stream `json:"stream"`
	Table     Table  `json:"table"`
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

// FindTables returns a stream's tables, in order.
func FindTables(ctx context.Context, tx pgx.Tx, streamID int32) ([]*Table, error) {
	rows, _ := tx.Query(ctx, "SELECT to_json(t) FROM couplet.table_state t WHERE stream_id = $1 ORDER BY position", streamID)
	return pgx.CollectRows(rows, pgx.RowTo[*Table])
}

// SaveStream stores a stream's settings, and returns its row.
func SaveStream(ctx context.Context, tx pgx.Tx, settings Settings) (*Stream, error) {
	s, err := FindStream(ctx, tx, settings.Name)
	if err != nil || s != nil && reflect.DeepEqual(s.Settings, settings) {
		return s, err
	}
	var id int32
	if s != nil {
		id = s.ID
	}
	const columns = "name, config_path, position, assertions, search_path, timezone, history_seconds, journal_seconds, variables"
	err = saveRow(ctx, tx, "couplet.stream_state", columns, id, settings).Scan(&s)
	return s, err
}

// SaveTable stores the settings of a table, whose row is stored or nil, and returns its row.
func SaveTable(ctx context.Context, tx pgx.Tx, stored *Table, settings TableSettings) (saved *Table, err error) {
	var id int32
	if stored != nil {
		if id = stored.ID; reflect.DeepEqual(stored.TableSettings, settings) {
			return stored, nil
		}
	}
	err = saveRow(ctx, tx, "couplet.table_state", "stream_id, position, source, load, scope, key, max_rejects", id, settings).Scan(&saved)
	return saved, err
}

// saveRow updates some columns of the row with that id or, if it is 0, inserts one. It returns the row as JSON.
func saveRow(ctx context.Context, tx pgx.Tx, table, columns string, id int32, values any) pgx.Row {
	selection := fmt.Sprintf("SELECT %s FROM json_populate_record(NULL::%s, $1)", columns, table)
	sql := fmt.Sprintf("INSERT INTO %s AS saved (%s) %s", table, columns, selection)
	if id != 0 {
		sql = fmt.Sprintf("UPDATE %s saved SET (%s) = (%s) WHERE id = %d", table, columns, selection, id)
	}
	return tx.QueryRow(ctx, sql+" RETURNING to_json(saved)", JSON(values))
}

// Couples returns those of a stream, and those of other streams on the same targets or on any of more.
func Couples(ctx context.Context, tx pgx.Tx, streamID int32, more []*catalog.Table) ([]*Couple, error) {
	oids, names := []uint32{}, []catalog.Name{}
	for _, table := range more {
		oids, names = append(oids, table.OID), append(names, table.Name)
	}
	return selectCouples(ctx, tx, `s.id = $1 OR c.target = ANY ($2::oid[]) OR $3::jsonb @> jsonb_build_array(c.layout -> 'target')
		OR c.target IN (SELECT target FROM couplet.couple_state WHERE stream_id = $1)`, streamID, oids, JSON(names))
}

// AllCouples returns those of every stream.
func AllCouples(ctx context.Context, tx pgx.Tx) ([]*Couple, error) {
	return selectCouples(ctx, tx, "true")
}

func selectCouples(ctx context.Context, tx pgx.Tx, where string, args ...any) ([]*Couple, error) {
	rows, _ := tx.Query(ctx, `
		SELECT json_build_object('id', c.id, 'name', c.name, 'position', c.position, 'definition', c.definition, 'layout', c.layout,
			'runtime', c.runtime, 'digest', c.digest, 'target_oid', c.target::oid::bigint, 'stream', to_json(s), 'table', to_json(t))
		FROM couplet.couple_state c JOIN couplet.stream_state s ON s.id = c.stream_id JOIN couplet.table_state t ON t.id = c.table_id
		WHERE `+where+` ORDER BY c.id`, args...)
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
