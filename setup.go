package couplet

import (
	"context"
	"os"
	"slices"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/directory"
	"github.com/couplet-db/couplet/internal/scaffold"
)

// Check validates the configuration against the database and the sources, and changes nothing.
// It connects to each source, and reads only its head. The error is for a check that could not be made.
func (c *Client) Check(ctx context.Context, opts ...CheckOptions) ([]Finding, error) {
	if slices.ContainsFunc(opts, func(o CheckOptions) bool { return o.TablesOnly }) {
		return c.engine.CheckTables(ctx)
	}
	return c.engine.Check(ctx, directory.Check)
}

// Validate finds the problems of the configuration at path that need no database and no source, and returns them as a [ConfigError].
// Variables need no values.
func Validate(path string, opts Options) error {
	_, err := config.Load(path, config.Vars{Given: opts.Vars, File: opts.VarsFile, Env: os.LookupEnv, MayLackValues: true})
	return err
}

// Discover lists the columns of a stream's source. It reads only the head, takes no lock and changes nothing.
// It works on a stream whose couples are wrong, so that it can help to correct them.
func (c *Client) Discover(ctx context.Context, stream string, opts DiscoverOptions) ([]SourceColumn, error) {
	return c.engine.Discover(ctx, stream, opts, func(cfg *config.Stream) (string, error) { return directory.SampleFile(ctx, c.engine, cfg) })
}

// Draft reads the whole of a source and the live schema, and adds a stream for them to the configuration at path.
// It creates the configuration if there is none, and otherwise leaves the rest of it as it was. It changes nothing in the database.
func Draft(ctx context.Context, path string, opts DraftOptions) (*Drafted, error) {
	return scaffold.AddStream(ctx, path, opts)
}

// Install creates the couplet schema, or brings it up to date. Any method that needs that does it by itself.
func (c *Client) Install(ctx context.Context) error { return c.engine.Install(ctx) }

// Rename carries the stored state of a stream, or of a STREAM.COUPLE, over to a new name.
// A stream table that has the default name is renamed with its stream.
func (c *Client) Rename(ctx context.Context, from, to string) error {
	return c.engine.Rename(ctx, from, to)
}

// Forget drops the stored state of a stream, or of a STREAM.COUPLE, and a stream table that Couplet made.
// Targets stay as they are. It refuses where there are overrides or exclusions, unless discard is set.
func (c *Client) Forget(ctx context.Context, name string, discard bool) error {
	return c.engine.Forget(ctx, name, discard)
}

// Uninstall removes Couplet from the database: the schema couplet with all that is in it, and the stream tables that Couplet made,
// for the streams of every configuration. Targets stay as they are. It refuses while anything else depends on those,
// and where there are overrides or exclusions, unless discard is set.
func (c *Client) Uninstall(ctx context.Context, discard bool) error {
	return c.engine.Uninstall(ctx, discard)
}
