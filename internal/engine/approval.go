package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/merge"
	"github.com/couplet-db/couplet/internal/store"
)

// ErrNotApproved ends the error of a run whose approval does not apply.
var ErrNotApproved = errors.New("run the stream again, and review what it then says")

// approval is what approving a stopped run consents to. Its JSON form is stored.
type approval struct {
	Delivery string        `json:"delivery"`
	Guards   []merge.Guard `json:"guards"`
}

// guardStop is the error of a run that a guard stopped.
type guardStop struct {
	error
	details
}

func (g *guardStop) Unwrap() error { return g.error }

// stoppedByGuard follows the rollback of a merge. Approving it also approves the guards that it had been let past.
func (r *run) stoppedByGuard(ctx context.Context, stopped *merge.Stopped, opts merge.Options) error {
	stop := &guardStop{error: stopped, changes: new(string(stopped.Changes))}
	if digest, err := merge.DeliveryDigest(ctx, r.tx, r.config.Name, opts); err == nil { // Without one the run merely cannot be approved.
		stop.approval = new(store.JSON(approval{Delivery: digest, Guards: append(slices.Clone(opts.Approved), stopped.Guard)}))
	}
	return stop
}

// approvable is true for a run r, with the details d, that can still be approved.
const approvable = `d.approval IS NOT NULL AND NOT EXISTS (
	SELECT FROM couplet.runs later WHERE later.stream = r.stream AND later.id > r.id AND later.status = 'done' AND later.command NOT IN ('release', 'keep'))`

// approvedGuards returns the guards that the delivery in hand may pass.
func (r *run) approvedGuards(ctx context.Context, opts merge.Options) ([]merge.Guard, error) {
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
	digest, err := merge.DeliveryDigest(ctx, r.tx, r.config.Name, opts)
	if err == nil && digest != given.Delivery {
		err = fmt.Errorf("the approval is for the delivery of run %d, and the source or the couples have changed since\n%w", id, ErrNotApproved)
	}
	return given.Guards, err
}
