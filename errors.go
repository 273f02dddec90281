package couplet

import "github.com/couplet-db/couplet/internal/config"

// ConfigError is returned when the configuration or a call's options are wrong, as opposed to the data.
// It lists every problem that was found.
type ConfigError = config.Error
