package config

import "github.com/couplet-db/couplet/failure"

// Error is every problem found in one go.
type Error = failure.ConfigError

// Problem is one thing wrong with a configuration.
type Problem = failure.Problem

// Errorf returns an Error with one problem.
func Errorf(line int, format string, args ...any) *Error {
	e := &Error{}
	e.Addf(line, format, args...)
	return e
}
