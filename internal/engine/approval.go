package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/store"
)

// ErrNotApproved ends the error of a run whose approval does not apply.
var ErrNotApproved = errors.New("run the stream again, and review what it then says")

// approval is what approving a stopped run consents to. Its JSON form is stored.
type approval struct {
	Delivery string `json:"delivery"`
	// Guards are messages, which hold the counts: a guard that finds anything else trips anew.
	Guards []string `json:"guards"`
}

// guardStop is the error of a run that a guard stopped.
type guardStop struct {
	error
	details
}

func (g *guardStop) Unwrap() error { return g.error }

// stopped follows the rollback of a merge that a guard has stopped. Approved are the guards that it had been let past.
func (r *run) stopped(ctx context.Context, cause *pgconn.PgError, approved []string) error {
	guard := &failure.GuardError{Message: cause.Message, Hint: cause.Hint}
	stop := &guardStop{error: guard, details: details{changes: &cause.Detail}}
	if digest, err := r.deliveryDigest(ctx); err == nil { // Without one the run is only beyond approval.
		stop.approval = new(store.JSON(approval{Delivery: digest, Guards: append(slices.Clone(approved), cause.Message)}))
	}
	return stop
}

func (r *run) deliveryDigest(ctx context.Context) (digest string, err error) {
	err = session.Try(ctx, r.tx, false, func() error {
		return r.tx.QueryRow(ctx, "SELECT couplet.delivery_digest($1, $2)", r.config.Name, store.JSON(r.mergeArgument())).Scan(&digest)
	})
	return digest, err
}

// approvable is true for a run r, with the details d, that can still be approved.
const approvable = `d.approval IS NOT NULL AND NOT EXISTS (
	SELECT FROM couplet.runs later WHERE later.stream = r.stream AND later.id > r.id AND later.status = 'done' AND later.command <> 'release')`

// approved returns the guards that the delivery in hand may pass.
func (r *run) approved(ctx context.Context) ([]string, error) {
	id := r.opts.Approve
	if id == 0 {
		return nil, nil
	}
	var given approval
	err := r.tx.QueryRow(ctx, "SELECT d.approval FROM couplet.runs r JOIN couplet.run_details d ON d.run_id = r.id WHERE r.id = $1 AND r.stream = $2 AND "+approvable,
		id, r.config.Name).Scan(&given)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, fmt.Errorf("run %d cannot be approved: no guard of this stream stopped it, or a later run has succeeded\n%w", id, ErrNotApproved)
	} else if err != nil {
		return nil, err
	}
	digest, err := r.deliveryDigest(ctx)
	if err == nil && digest != given.Delivery {
		err = fmt.Errorf("the approval is for the delivery of run %d, and the source or the couples have changed since\n%w", id, ErrNotApproved)
	}
	return given.Guards, err
}
