package engine

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/config"
)

// rewordedError replaces the text of its cause with one for a person.
type rewordedError struct {
	text  string
	cause error
}

func (e *rewordedError) Error() string { return e.text }
func (e *rewordedError) Unwrap() error { return e.cause }

func (e *Engine) explain(err error) error { return Explain(e.file, err) }

// Explain readies an error for the caller: one [config.Error] with the file's name, or the server's message with its advice.
// It masks the secrets.
func Explain(file *config.File, err error) error {
	if err == nil {
		return nil
	}
	return maskError(file, reword(file, err))
}

func reword(file *config.File, err error) error {
	var problems config.Error
	for _, leaf := range joinedErrors(err) {
		if found, ok := errors.AsType[*config.Error](leaf); ok {
			problems.Problems = append(problems.Problems, found.Problems...)
		}
	}
	if problems.OrNil() != nil {
		if slices.ContainsFunc(problems.Problems, func(p config.Problem) bool { return p.Line > 0 }) {
			problems.Path = shortPath(file.Path)
		}
		return &problems
	}
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return err
	}
	lines := []string{pgErr.Message, pgErr.Detail, pgErr.Hint}
	if raisedByCouplet(pgErr) {
		lines[1] = "" // The detail is JSON for the program.
	}
	if pgErr.Code == "42501" && (pgErr.Routine == "check_enable_rls" || pgErr.Routine == "ExecWithCheckOptions") {
		lines[2] = "row-level security must let Couplet read and write every row: give the role a policy on that table with USING (true), or BYPASSRLS"
	}
	text := strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
	// The driver's wording is swapped within the whole message, to keep the context that callers have added around it.
	return &rewordedError{text: strings.Replace(err.Error(), pgErr.Error(), text, 1), cause: err}
}

func raisedByCouplet(err *pgconn.PgError) bool { return strings.HasPrefix(err.Code, "CP") }

// joinedErrors takes apart what errors.Join has joined.
func joinedErrors(err error) []error {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return []error{err}
	}
	var all []error
	for _, part := range joined.Unwrap() {
		all = append(all, joinedErrors(part)...)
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
