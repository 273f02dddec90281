package load

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/pg/catalog"
)

//go:embed state.sql
var stateSQL string

// storedState is what a load needs to know of the database, beyond the table's definition.
type storedState struct {
	Timezone string `json:"timezone"`
	// Recorded and Managed are what table_state says of the table.
	Recorded catalog.Name `json:"recorded"`
	Managed  bool         `json:"managed"`
	// Seed, Scope, Fed and Traits are the table's row of refresh_state. Seed is 0 if it has none.
	Seed   int64                   `json:"seed"`
	Scope  string                  `json:"scope"`
	Fed    []string                `json:"fed"`
	Traits map[string]storedTraits `json:"traits"`

	HasCouples bool `json:"has_couples"`
	HasSchema  bool `json:"has_schema"`
	// Protection is the version of the trigger that refuses writes, or empty if the table is not protected.
	// Whoever gets round the trigger by disabling it for a moment changes its version.
	Protection string `json:"protection"`
	// Constrained is set if one row can keep another out, other than by an upsert's key.
	Constrained bool `json:"constrained"`
	// Viewed names the columns that a user's view, function or index expression reads.
	Viewed []string `json:"viewed"`
	// Types has the names that were asked about. One that names no type is nil.
	Types map[string]*catalog.Type `json:"types"`
}

func (s StreamTable) readState(ctx context.Context, conn *pgx.Conn, typeNames []string) (f storedState, err error) {
	var oid int64
	if s.Existing != nil {
		oid = int64(s.Existing.OID)
	}
	var sql script
	decoded := fmt.Errorf("couplet.table_state has no stream %d", s.ID)
	sql.add(stateSQL, s.ID, oid, s.protectionView(), s.Name.Schema, typeNames).onRow = func(row [][]byte) {
		decoded = json.Unmarshal(row[0], &f)
	}
	if err := sql.run(ctx, conn); err != nil {
		return f, fmt.Errorf("reading the state of %s: %w", s.Name, err)
	}
	return f, decoded
}
