package couplet

import "context"

// Undo takes a stream back to just before one of its runs, by reversing that run and every later one in one transaction.
// Cells get their old values, deleted rows return with their ids, and inserted rows are removed unless they would be held.
// A local edit that was made since is kept. That is no error, nor is a row that the target refuses: the report's Undo lists both.
// A run then refuses a delivery that is the same as an undone one, unless it has Force.
func (c *Client) Undo(ctx context.Context, opts UndoOptions) (*Report, error) {
	return c.engine.Undo(ctx, opts)
}
