package source

import "context"

// A Connector opens a data set for one run. A program that embeds Couplet registers it under a name,
// which a stream then gives as source: {connector: NAME, settings: {...}}.
// It should put off anything slow until Discover or Extract, and keep secrets out of its errors.
type Connector func(ctx context.Context, settings Settings) (DataSet, error)

// Settings are what the configuration says to a connector.
type Settings struct {
	// Values have their variables substituted.
	Values map[string]string
	// Dir is the configuration's directory, to which paths are relative.
	Dir string
}
