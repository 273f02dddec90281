package merge

import (
	"encoding/json"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/failure"
)

// The SQLSTATEs that the merge raises. docs/sql.md describes them.
const (
	stateRefused = "CP001"
	stateGuard   = "CP002"
	stateStale   = "CP003"
)

// Guard identifies a guard and what it found, so that an approval lets pass nothing else. Its JSON form is stored.
type Guard struct {
	Code   failure.GuardCode `json:"code"`
	Couple string            `json:"couple"`
	Digest string            `json:"digest"`
}

// Stopped is the error of a merge that a guard stopped. It wraps a [failure.GuardError].
type Stopped struct {
	cause error
	Guard
	// Changes are some of the affected rows, as the JSON of a list of types.Change.
	Changes json.RawMessage `json:"changes"`
}

func (s *Stopped) Error() string { return s.cause.Error() }
func (s *Stopped) Unwrap() error { return s.cause }

// Refused is the error of a merge that found a source row at fault.
type Refused struct {
	cause error
	Code  failure.DataCode `json:"code"`
	// Rows are those of the stream table TableID, by number or by ctid: the bad one, then any that it collides with.
	// It is empty if the couple reads something else.
	TableID int32    `json:"table"`
	Rows    []string `json:"rows"`
	// Column is the stream table's, if one is at fault.
	Column string `json:"column"`
	// Message starts with the couple's name. Constraint is set only in a [Listing].
	Message    string `json:"message"`
	Hint       string `json:"hint"`
	Constraint string `json:"constraint"`
}

func (r *Refused) Error() string { return r.Message }
func (r *Refused) Unwrap() error { return r.cause }

// typed decodes the detail of the merge's own errors, and leaves others as they are.
func typed(err error) error {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case !ok:
	case pgErr.Code == stateGuard:
		var stopped Stopped
		// A guard of a stream that a trigger ran has no detail, and is not this run's to approve.
		if json.Unmarshal([]byte(pgErr.Detail), &stopped) == nil {
			stopped.cause = &failure.GuardError{Code: stopped.Code, Couple: stopped.Couple, Message: pgErr.Message, Hint: pgErr.Hint}
			return &stopped
		}
	case pgErr.Code == stateRefused:
		if refused := (Refused{cause: err, Message: pgErr.Message, Hint: pgErr.Hint}); json.Unmarshal([]byte(pgErr.Detail), &refused) == nil {
			return &refused
		}
	}
	return err
}

// IsStale reports whether err says that a target has changed since its couple's functions were generated.
func IsStale(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.Code == stateStale
}
