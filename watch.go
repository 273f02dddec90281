package couplet

import "context"

// Watch keeps loading a directory stream.
func (c *Client) Watch(ctx context.Context, stream string, opts WatchOptions) error {
	_, err := c.directoryStream(stream)
	return err
}
