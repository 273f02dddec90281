package couplet

import "context"

// Overrides passes to each every way in which the selected targets depart from what upstream
// said at the couple's last run, by couple and then in the order of the handle. It blocks no run.
// Give it a [Selection] for all the differences of some couples, or a [Filter] to narrow them.
func (c *Client) Overrides[S Selection | Filter](ctx context.Context, sel S, each func(Difference) error) error {
	filter, narrowed := any(sel).(Filter)
	if !narrowed {
		filter.Selection = any(sel).(Selection)
	}
	return c.engine.Overrides(ctx, filter, each)
}

// Review returns one page of what [Client.Overrides] lists, with the totals: at most limit differences, after the first offset.
func (c *Client) Review(ctx context.Context, f Filter, offset, limit int64) (*Review, error) {
	return c.engine.Review(ctx, f, offset, limit)
}

// Release hands cells, and with Exclusions rows, back to upstream, at once. It applies what upstream
// said at the couple's last run. A held row that is released whole is deleted, unless something refers to it.
// To release only what a person was shown, give the picks that [types.Difference.Pick] returns.
// An item that cannot be released is no error: the report's Release lists it as left, with the reason.
func (c *Client) Release(ctx context.Context, opts ReleaseOptions) (*Report, error) {
	return c.engine.Release(ctx, opts)
}

// Keep marks conflicts as reviewed, and leaves the local values. Each is a conflict again when upstream next changes its cell.
// To keep only what a person was shown, give the picks that [types.Difference.Pick] returns.
// A pick that has changed, or is not a conflict, is no error: the report's Keep lists it as left, with the reason.
func (c *Client) Keep(ctx context.Context, opts KeepOptions) (*Report, error) {
	return c.engine.Keep(ctx, opts)
}
