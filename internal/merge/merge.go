// Package merge carries a stream's changes to its targets: delta, plan, apply and journal.
//
// The work is done in SQL, so that couplet.couple can do it without this program. Package routines has the
// fixed functions, package sqlgen generates each couple's own, and package install keeps those up to date.
// This package is the typed way to call them. docs/architecture.md is the tour.
package merge

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/store"
	"github.com/couplet-db/couplet/internal/strategy"
	"github.com/couplet-db/couplet/types"
)

const optionsArgument = "jsonb_populate_record(NULL::couplet.merge_options, $2)"

// Run merges a stream, whose locks the transaction must hold. The transaction outlives a failure.
// The error is a *[Stopped] if a guard stopped the merge, and a *[Refused] if a row was at fault.
func Run(ctx context.Context, tx pgx.Tx, stream string, opts Options) (reports []types.CoupleReport, err error) {
	err = session.Try(ctx, tx, false, func() error {
		return withThresholds(ctx, tx, func() error {
			return tx.QueryRow(ctx, "SELECT couplet.merge($1, "+optionsArgument+")", stream, store.JSON(opts)).Scan(&reports)
		})
	})
	return reports, typed(err)
}

// withThresholds lets a test's observer replace the thresholds of couplet.exceeds, and tells it the choices.
func withThresholds(ctx context.Context, tx pgx.Tx, merge func() error) error {
	observer := strategy.ObserverFrom(ctx)
	if observer == nil {
		return merge()
	}
	if _, err := tx.Exec(ctx, "SELECT set_config('couplet.thresholds', $1, true), set_config('couplet.choices', '[]', true)", store.JSON(observer.Sizes)); err != nil {
		return err
	}
	if err := merge(); err != nil {
		return err
	}
	var choices []strategy.Choice
	err := tx.QueryRow(ctx, "SELECT current_setting('couplet.choices')::json").Scan(&choices)
	for _, choice := range choices {
		observer.Record(choice)
	}
	return err
}

// DeliveryDigest sums up what a merge with these options is about to be given, and the couples' settings.
func DeliveryDigest(ctx context.Context, tx pgx.Tx, stream string, opts Options) (digest string, err error) {
	err = session.Try(ctx, tx, false, func() error {
		return tx.QueryRow(ctx, "SELECT couplet.delivery_digest($1, "+optionsArgument+")", stream, store.JSON(opts)).Scan(&digest)
	})
	return digest, err
}
