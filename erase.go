package couplet

import "context"

// Erase removes one row's values from Couplet's own tables, for a deletion request: from the stream table, the base, the journal
// and the stored bad rows. It writes no target, and cannot be undone. An exclusion stays one, so its handle is kept.
// The report's Notices say what may still hold the values.
func (c *Client) Erase(ctx context.Context, opts EraseOptions) (*Report, error) {
	return c.engine.Erase(ctx, opts)
}
