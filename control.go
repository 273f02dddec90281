package couplet

import "context"

// Pause keeps the service from starting a stream, and a directory from loading its next batch, until [Client.Resume].
func (c *Client) Pause(ctx context.Context, stream string) error { return c.engine.Pause(ctx, stream) }

// Resume ends a pause.
func (c *Client) Resume(ctx context.Context, stream string) error {
	return c.engine.Resume(ctx, stream)
}

// Cancel tells each run of a stream that has begun, in whatever process, to roll back. They notice within a second.
func (c *Client) Cancel(ctx context.Context, stream string) error {
	return c.engine.Cancel(ctx, stream)
}

// Tune replaces a directory stream's protocol or rate, from its next batch until it is reset.
func (c *Client) Tune(ctx context.Context, stream string, opts TuneOptions) error {
	return c.engine.Tune(ctx, stream, opts)
}
