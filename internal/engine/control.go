package engine

import (
	"context"
	"slices"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/types"
)

// Pause keeps the service from starting a stream, and a directory from loading its next batch, until [Engine.Resume].
func (e *Engine) Pause(ctx context.Context, stream string) error {
	return e.control(ctx, stream, "paused = true")
}

// Resume ends a pause.
func (e *Engine) Resume(ctx context.Context, stream string) error {
	return e.control(ctx, stream, "paused = false")
}

// Cancel tells each run of a stream that has begun, in whatever process, to roll back. They notice within a second.
func (e *Engine) Cancel(ctx context.Context, stream string) error {
	return e.control(ctx, stream, "cancelled_at = clock_timestamp()")
}

// Tune replaces a directory stream's protocol or rate, from its next batch until it is reset.
func (e *Engine) Tune(ctx context.Context, stream string, opts types.TuneOptions) error {
	switch err := e.RequireDirectory(stream); {
	case err != nil:
		return err
	case !slices.Contains([]string{"", "auto", "stream", "bulk"}, opts.Protocol):
		return config.Errorf(0, "there is no protocol %q; choose auto, stream or bulk", opts.Protocol)
	case opts.Rate != nil && *opts.Rate < 0:
		return config.Errorf(0, "the rate is negative; give rows a second, or 0 for no cap")
	}
	return e.control(ctx, stream, `protocol = coalesce(nullif($2, ''), CASE WHEN NOT $4 THEN protocol END),
		rate = coalesce($3::bigint, CASE WHEN NOT $4 THEN rate END)`, opts.Protocol, opts.Rate, opts.Reset)
}

// control updates a row that runs only read, and so waits for none of them.
func (e *Engine) control(ctx context.Context, stream, set string, args ...any) error {
	if _, err := e.Stream(stream); err != nil {
		return e.explain(err)
	}
	return e.write(ctx, func(tx *session.Tx) error {
		_, err := tx.Exec(ctx, "INSERT INTO couplet.controls (stream) VALUES ($1) ON CONFLICT DO NOTHING", stream)
		if err == nil {
			_, err = tx.Exec(ctx, "UPDATE couplet.controls SET "+set+" WHERE stream = $1", append([]any{stream}, args...)...)
		}
		return err
	})
}
