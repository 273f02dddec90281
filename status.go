package couplet

import (
	"context"

	"github.com/couplet-db/couplet/internal/directory"
)

// Status says where the named streams stand, in the order given. With no names it covers [Client.Streams].
func (c *Client) Status(ctx context.Context, streams ...string) ([]StreamStatus, error) {
	return c.engine.Status(ctx, streams, true)
}

// BriefStatus is [Client.Status] without the couples, whose counts take the time. It suits a caller that polls.
func (c *Client) BriefStatus(ctx context.Context, streams ...string) ([]StreamStatus, error) {
	return c.engine.Status(ctx, streams, false)
}

// Backlog counts the complete files that a directory stream has yet to load. For any other stream it is 0.
func (c *Client) Backlog(ctx context.Context, stream string) (int, error) {
	cfg, err := c.engine.Stream(stream)
	if err != nil {
		return 0, err
	}
	return directory.Backlog(ctx, c.engine, cfg)
}

// Runs returns runs from the history, newest first.
func (c *Client) Runs(ctx context.Context, q RunQuery) ([]Report, error) {
	return c.engine.Runs(ctx, q)
}

// RunDetail returns a run of one of the configuration's streams, or nil if the history has none with that ID.
func (c *Client) RunDetail(ctx context.Context, id int64) (*RunDetail, error) {
	return c.engine.RunDetail(ctx, id)
}

// Rejects passes to each the rows that are set aside for a stream, or for all streams if the name is empty,
// by stream, delivery and line.
func (c *Client) Rejects(ctx context.Context, stream string, each func(Reject) error) error {
	return c.engine.Rejects(ctx, stream, each)
}
