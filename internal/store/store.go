// Package store owns the couplet schema: its tables, their migrations, the fixed functions and the run history.
package store

import (
	"context"
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/merge/routines"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
)

// Format is the version of the stored data that this build writes.
// A file in migrations starts with the number of the format that it leads to.
const Format = 4

// withoutData stands for the format of a schema that was restored without its rows.
const withoutData = -1

//go:embed migrations/*.sql routines/*.sql drop_routines.sql reset.sql
var scripts embed.FS

// installLock is the advisory lock under which the schema is created or changed.
const installLock = `pg_catalog.pg_advisory_xact_lock(1668249968, 0)`

// Installed reports whether the database has a couplet schema. It refuses one of a newer format.
func Installed(ctx context.Context, tx pgx.Tx) (bool, error) {
	format, _, err := readVersion(ctx, tx)
	return format > 0, err
}

// Install creates the couplet schema or brings it up to date, and reports whether it had to.
func Install(ctx context.Context, tx pgx.Tx) (bool, error) {
	digest := RoutinesDigest()
	format, installed, err := readVersion(ctx, tx)
	if err != nil || format == Format && installed == digest {
		return false, err
	}
	if _, err := tx.Exec(ctx, "SELECT "+installLock); err != nil {
		return false, err
	}
	// Another process may have done the work while this one waited.
	if format, installed, err = readVersion(ctx, tx); err != nil || format == Format && installed == digest {
		return false, err
	}
	if format == withoutData {
		if _, err := tx.Exec(ctx, script(scripts, "reset.sql")); err != nil {
			return false, fmt.Errorf("setting up the couplet schema: %w", err)
		}
		return Install(ctx, tx)
	}
	var sql strings.Builder
	// The functions call each other, and their files are in no order.
	sql.WriteString("SET LOCAL check_function_bodies = off;\n")
	for next := format + 1; next <= Format; next++ {
		sql.WriteString(script(scripts, fmt.Sprintf("migrations/%03d_*.sql", next)))
	}
	sql.WriteString(routinesScript() + "SELECT couplet.index_stream_tables(), couplet.journal_tables();\n")
	fmt.Fprintf(&sql, "UPDATE couplet.version SET format = %d, routines = '%s'; SELECT couplet.hand_to_owner()", Format, digest)
	if err := tx.Conn().PgConn().Exec(ctx, sql.String()).Close(); err != nil {
		if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok && pgErr.Code == "42501" {
			err = fmt.Errorf("%w\nthe role must own the schemas couplet and couplet_data; a DBA can make each with CREATE SCHEMA ... AUTHORIZATION", err)
		}
		return false, fmt.Errorf("setting up the couplet schema: %w", err)
	}
	return true, nil
}

func readVersion(ctx context.Context, tx pgx.Tx) (format int, digest string, err error) {
	var present bool
	// A query of the catalog, unlike to_regclass, sees a schema that was committed a moment ago. It takes far longer to plan.
	if err = tx.QueryRow(ctx, "SELECT pg_catalog.to_regclass('couplet.version') IS NOT NULL").Scan(&present); err == nil && !present {
		err = tx.QueryRow(ctx, `SELECT EXISTS (SELECT FROM pg_catalog.pg_class c
			JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
			WHERE n.nspname = 'couplet' AND c.relname = 'version')`).Scan(&present)
	}
	if err == nil && present {
		err = tx.QueryRow(ctx, "SELECT format, routines FROM couplet.version").Scan(&format, &digest)
	}
	if errors.Is(err, pgx.ErrNoRows) {
		return withoutData, "", nil
	}
	if err == nil && format > Format {
		err = fmt.Errorf("the couplet schema in this database is from a newer Couplet: its format is %d, and this build knows those up to %d; upgrade Couplet", format, Format)
	}
	return format, digest, err
}

// RoutinesDigest differs between builds whose fixed or generated functions differ.
var RoutinesDigest = sync.OnceValue(func() string {
	sum := sha256.Sum256([]byte(routinesScript() + sqlgen.Version()))
	return hex.EncodeToString(sum[:16])
})

// routinesScript replaces the fixed functions. The merge's types must come before the store's functions.
func routinesScript() string {
	return script(scripts, "drop_routines.sql") + script(routines.Files, "*.sql") + script(scripts, "routines/*.sql")
}

// script joins the matching files in the order of their names. They are embedded, so reading them cannot fail.
func script(files embed.FS, pattern string) string {
	paths, _ := fs.Glob(files, pattern)
	var sql strings.Builder
	for _, path := range paths {
		text, _ := files.ReadFile(path)
		sql.Write(text)
	}
	return sql.String()
}
