package merge

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/store"
	"github.com/couplet-db/couplet/types"
)

// BeginRelease finds the differences that a release is about, and locks the rows of the picks that have a digest.
// It returns the selection for [Run], which leaves out each pick that is no longer as it was listed.
func BeginRelease(ctx context.Context, tx pgx.Tx, stream string, opts Options, picks []types.Pick) (Release, error) {
	var listed any
	if len(picks) > 0 {
		listed = store.JSON(picks)
	}
	var selected Release
	err := tx.QueryRow(ctx, "SELECT couplet.begin_release($1, "+optionsArgument+", $3)", stream, store.JSON(opts), listed).Scan(&selected)
	opts.Handles, opts.Picks = selected.Handles, selected.Picks
	return opts.Release, typed(err)
}

// EndRelease says what [Run] made of the differences that [BeginRelease] found, and lists up to most of them.
func EndRelease(ctx context.Context, tx pgx.Tx, stream string, opts Options, most int) (report *types.ReleaseReport, err error) {
	err = tx.QueryRow(ctx, "SELECT couplet.end_release($1, "+optionsArgument+", $3)", stream, store.JSON(opts), most).Scan(&report)
	return report, err
}

// Keep ends the conflicts among the differences that [BeginRelease] found, and lists up to most of them.
func Keep(ctx context.Context, tx pgx.Tx, stream string, opts Options, most int) (report *types.ReleaseReport, err error) {
	err = tx.QueryRow(ctx, "SELECT couplet.keep($1, "+optionsArgument+", $3)", stream, store.JSON(opts), most).Scan(&report)
	return report, typed(err)
}
