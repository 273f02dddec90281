package install

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/session"
)

// dependants lists what dropping the couplet schema would take with it, and the functions that would fail without it.
const dependants = `
SELECT own.type || ' ' || own.identity
FROM pg_depend d, pg_identify_object(d.refclassid, d.refobjid, 0) needed, pg_identify_object(d.classid, d.objid, d.objsubid) own
WHERE d.deptype = 'n' AND d.refobjid >= 16384 AND needed.schema = 'couplet' AND own.identity !~ '(^| )(couplet|pg_temp\w*)\.'
UNION
SELECT 'function ' || oid::regprocedure FROM pg_proc
WHERE pronamespace <> 'couplet'::regnamespace AND prosrc ~* '\mcouplet"?\."?(couples?|overrides|streams|runs|rejects)\M'
ORDER BY 1`

// Uninstall forgets every stream, and drops the couplet schema. It drops that of the stream tables if nothing else is in it.
func Uninstall(ctx context.Context, tx *session.Tx, discard bool) error {
	rows, _ := tx.Query(ctx, "SELECT name FROM couplet.stream_state ORDER BY id")
	streams, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err != nil {
		return err
	}
	// All are examined first, since forgetting a couple leaves its peers unable to say.
	for _, stream := range streams {
		_, picked, _, err := stored(ctx, tx, stream)
		for i := 0; i < len(picked) && err == nil && !discard; i++ {
			err = refuseEdits(ctx, tx, picked[i])
		}
		if err != nil {
			return err
		}
	}
	if _, err := tx.Exec(ctx, "SELECT couplet.drop_couple(id) FROM couplet.couple_state; SELECT couplet.drop_stream(id) FROM couplet.stream_state"); err != nil {
		return err
	}
	rows, _ = tx.Query(ctx, dependants)
	if found, err := pgx.CollectRows(rows, pgx.RowTo[string]); err != nil {
		return err
	} else if len(found) > 0 {
		return fmt.Errorf("these use the couplet schema: %s\ndrop or change them first", strings.Join(found, ", "))
	}
	_, err = tx.Exec(ctx, `DROP SCHEMA couplet CASCADE;
		DO $$ BEGIN
			DROP SCHEMA IF EXISTS `+config.DataSchema+`;
		EXCEPTION WHEN dependent_objects_still_exist OR insufficient_privilege THEN NULL;
		END $$`)
	return err
}
