package couplet

import (
	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/engine"
	"github.com/couplet-db/couplet/internal/pg/session"
)

// ConfigError is returned when the configuration or a call's options are wrong, as opposed to the data.
// It lists every problem that was found.
type ConfigError = config.Error

// Problem is one of the faults in a [ConfigError].
type Problem = config.Problem

// ErrOutcomeUnknown is returned when the connection is lost during a commit and cannot be made again.
// After any other error nothing was changed.
var ErrOutcomeUnknown = session.ErrOutcomeUnknown

// Transient reports whether a run that failed with err may well succeed in a moment: a server could not be reached,
// or was busy. It is false for a fault of the data or of the configuration.
func Transient(err error) bool { return engine.Transient(err) }
