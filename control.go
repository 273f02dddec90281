package couplet

import (
	"context"
	"slices"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/session"
)

// Pause keeps the service from starting a stream, and a directory from loading its next batch, until [Client.Resume].
func (c *Client) Pause(ctx context.Context, stream string) error {
	return c.control(ctx, stream, "paused = true")
}

// Resume ends a pause.
func (c *Client) Resume(ctx context.Context, stream string) error {
	return c.control(ctx, stream, "paused = false")
}

// Cancel tells each run of a stream that has begun, in whatever process, to roll back. They hear of it within a second.
func (c *Client) Cancel(ctx context.Context, stream string) error {
	return c.control(ctx, stream, "cancelled_at = clock_timestamp()")
}

// Tune replaces a directory stream's protocol or rate, from its next batch until it is reset.
func (c *Client) Tune(ctx context.Context, stream string, opts TuneOptions) error {
	switch err := c.requireDirectory(stream); {
	case err != nil:
		return c.explain(err)
	case !slices.Contains([]string{"", protocolAuto, protocolStream, protocolBulk}, opts.Protocol):
		return config.Errorf(0, "there is no protocol %q; choose auto, stream or bulk", opts.Protocol)
	case opts.Rate != nil && *opts.Rate < 0:
		return config.Errorf(0, "the rate is negative; give rows a second, or 0 for no cap")
	}
	return c.control(ctx, stream, `protocol = coalesce(nullif($2, ''), CASE WHEN NOT $4 THEN protocol END),
		rate = coalesce($3::bigint, CASE WHEN NOT $4 THEN rate END)`, opts.Protocol, opts.Rate, opts.Reset)
}

// control updates a row that runs only read, and so waits for none of them.
func (c *Client) control(ctx context.Context, stream, set string, args ...any) error {
	if _, err := c.stream(stream); err != nil {
		return c.explain(err)
	}
	return c.write(ctx, func(tx *session.Tx) error {
		_, err := tx.Exec(ctx, "INSERT INTO couplet.controls (stream) VALUES ($1) ON CONFLICT DO NOTHING", stream)
		if err == nil {
			_, err = tx.Exec(ctx, "UPDATE couplet.controls SET "+set+" WHERE stream = $1", append([]any{stream}, args...)...)
		}
		return err
	})
}

func (c *Client) requireDirectory(name string) error {
	cfg, err := c.stream(name)
	if err == nil && cfg.Source.Kind != config.Directory {
		err = config.Errorf(cfg.Line, "the source of %s is not a directory, so there is nothing to watch or tune; use couplet run", name)
	}
	return err
}
