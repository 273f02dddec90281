package couplet

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/config"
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

// serverError is an error of the server's, in words for a person.
type serverError struct {
	text  string
	cause error
}

func (e *serverError) Error() string { return e.text }
func (e *serverError) Unwrap() error { return e.cause }

// explain readies an error for the caller: one ConfigError with the file's name, or the server's message with its advice.
func (c *Client) explain(err error) error {
	var problems ConfigError
	for _, leaf := range leaves(err) {
		if found, ok := errors.AsType[*ConfigError](leaf); ok {
			problems.Problems = append(problems.Problems, found.Problems...)
		}
	}
	if problems.OrNil() != nil {
		if slices.ContainsFunc(problems.Problems, func(p config.Problem) bool { return p.Line > 0 }) {
			problems.Path = shortPath(c.file.Path)
		}
		return &problems
	}
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	lines := []string{pgErr.Message, pgErr.Detail, pgErr.Hint}
	if raisedByCouplet(pgErr) {
		lines[1] = ""
	}
	text := strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
	return &serverError{text: strings.Replace(err.Error(), pgErr.Error(), text, 1), cause: err}
}

func raisedByCouplet(err *pgconn.PgError) bool { return strings.HasPrefix(err.Code, "CP") }

// leaves takes apart what errors.Join has joined.
func leaves(err error) []error {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return []error{err}
	}
	var all []error
	for _, part := range joined.Unwrap() {
		all = append(all, leaves(part)...)
	}
	return all
}

func shortPath(path string) string {
	dir, _ := os.Getwd()
	if short, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(short) {
		return short
	}
	return path
}
