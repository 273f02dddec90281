package scaffold

import (
	"cmp"
	"context"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/connect"
	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/types"
)

// opener opens the source any number of times, though it downloads a file or runs a program only once.
type opener struct {
	opts    types.DraftOptions
	entries []entry
	// extend validates the configuration with a stream added, and stream is that with only the user's settings.
	extend func(body string) (*config.Extended, error)
	stream *config.Stream
	// expected names the target's columns.
	expected []string
	spooled  *connect.Spooled
}

// open reads the settings back from their YAML, so that it opens the source as a run will.
func (o *opener) open(ctx context.Context, added source.Setting) (data source.DataSet, yaml string, err error) {
	yaml, stream := sourceYAML(o.entries, added), o.stream
	if len(added) > 0 {
		extended, err := o.extend("source: " + yaml + "\n")
		if err != nil {
			return nil, "", err
		}
		stream = extended.Stream(o.opts.Name)
	}
	cfg := &config.Table{Name: stream.Name, Loading: stream.Loading, Line: stream.Line}
	cfg.Columns = map[string]config.Column{}
	for i, name := range o.opts.Columns {
		if _, repeated := cfg.Columns[name]; repeated || name == "" {
			return nil, "", config.Errorf(0, "--columns must give each cell a name of its own")
		}
		cfg.Columns[name] = config.Column{Position: i + 1}
	}
	path := o.opts.File
	if cfg.Source.Kind != config.FromFile {
		// The configuration has a variable in place of a connection string that holds a password.
		path, cfg.Source.URL = "", cmp.Or(serverURL(o.opts), cfg.Source.URL)
	}
	sources := connect.Sources{Stdin: o.opts.Stdin, Connectors: o.opts.Connectors}
	if o.spooled == nil {
		if o.spooled, err = sources.Spool(ctx, cfg.Source, path); err != nil {
			return nil, "", err
		}
	}
	data, _, err = sources.Open(ctx, cfg, connect.Options{File: path, Expected: o.expected, Spooled: o.spooled})
	return data, yaml, err
}

func (o *opener) close() {
	if o.spooled != nil {
		o.spooled.Close()
	}
}
