package couplet

import (
	"context"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/load"
	"github.com/couplet-db/couplet/internal/merge/install"
	"github.com/couplet-db/couplet/source"
)

// delivery is the source's data for one run.
type delivery struct {
	data   source.DataSet
	layout source.Layout
	// reopen is nil for a source that can be read only once.
	reopen func() (source.DataSet, error)
	origin []source.Column
	table  *install.Delivery
	// fitted is set once the stream table and the couples have accepted the layout.
	fitted bool
	loaded *load.Result
}

// openDelivery reads the head of a stream's source.
func (c *Client) openDelivery(ctx context.Context, cfg *config.Stream, o opening) (*delivery, error) {
	data, repeatable, err := c.connect(ctx, cfg, o)
	if err != nil {
		return nil, err
	}
	d := &delivery{data: data, origin: o.origin}
	if _, incremental := data.(source.Incremental); repeatable && !incremental {
		d.reopen = func() (source.DataSet, error) {
			data, _, err := c.connect(ctx, cfg, o)
			return data, err
		}
	}
	if d.layout, err = data.Discover(ctx); err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

// close has nothing to report: the source has been read to its end, or is not needed.
func (d *delivery) close() { _ = d.data.Close() }
