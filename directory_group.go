package couplet

import (
	"context"
	"errors"

	"github.com/couplet-db/couplet/internal/read/parcel"
)

// groupRows ends a group, so that a batch can keep to its time.
const groupRows = 50_000

// errRespelled undoes a group in which the server found two keys equal that are not spelled alike.
var errRespelled = errors.New("a key is spelled in more than one way")

// group is files that were read ahead and are still to be loaded. Where the couples treat each row on its own,
// they are merged together, in as many rounds as any one key has versions. The outcome is that of merging each in turn.
type group struct {
	parcels []*parcel.Parcel
	rows    int
	// separable is nil until the server has been asked.
	separable *bool
	// used is set once the batch has taken any file this way. Its errors then name no line, so it is repeated the ordinary way.
	used bool
}

// gather adds a file to the group, and loads that if it is full.
func (b *batch) gather(ctx context.Context, p *parcel.Parcel) error {
	g, r := &b.group, b.run
	g.parcels, g.rows, g.used = append(g.parcels, p), g.rows+p.Rows(), true
	if g.separable == nil && b.limit > 1 && b.stream.DeletedWhen == "" {
		if err := r.tx.QueryRow(ctx, "SELECT couplet.separable($1)", r.deployed.State.ID).Scan(&g.separable); err != nil {
			return err
		}
	}
	if g.separable != nil && *g.separable && g.rows < groupRows {
		return nil
	}
	return b.loadGroup(ctx)
}

func (b *batch) loadGroup(ctx context.Context) error {
	r, parcels := b.run, b.group.parcels
	if b.group.parcels, b.group.rows = nil, 0; len(parcels) == 0 {
		return nil
	}
	var key []int
	if len(parcels) > 1 {
		key = r.delivery.table.KeyCells()
	}
	for _, round := range parcel.Rounds(parcels, key) {
		if err := b.deliver(ctx, round, round.Starts); err != nil {
			return err
		}
		if len(parcels) > 1 && r.delivery.loaded.Superseded != round.Repeats {
			return errRespelled
		}
	}
	for _, p := range parcels {
		b.total.addFile(p.Layout.Name)
	}
	return nil
}
