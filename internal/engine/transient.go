package engine

import (
	"errors"
	"io"
	"net"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/source"
)

// connectionLostError marks a failure that took the connection with it.
type connectionLostError struct{ error }

func (e connectionLostError) Error() string {
	return "the connection to the database was lost (" + e.error.Error() + ")\nrun again once the server answers"
}

func (e connectionLostError) Unwrap() error { return e.error }

// Transient reports whether a run that failed with err may well succeed in a moment: a server could not be reached,
// or was busy. It is false for a fault of the data or of the configuration.
func Transient(err error) bool {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		// The connection, a deadlock, resources, a lock's timeout, an operator, the server's disk, a standby.
		if slices.Contains([]string{"08", "40", "53", "57", "58"}, pgErr.Code[:2]) || pgErr.Code == "55P03" || pgErr.Code == "25006" {
			return true
		} else if _, connecting := errors.AsType[*pgconn.ConnectError](err); connecting {
			return false
		}
	}
	_, lost := errors.AsType[connectionLostError](err)
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	_, network := errors.AsType[*net.OpError](err)
	return lost || connecting || network || errors.Is(err, session.ErrOutcomeUnknown) || errors.Is(err, session.ErrRolledBack) || errors.Is(err, source.ErrUnavailable)
}

// markConnectionLost marks the failure to begin or end a transaction on a connection that had gone.
func markConnectionLost(err error) error {
	if errors.Is(err, session.ErrRolledBack) {
		return err
	} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || pgconn.SafeToRetry(err) {
		return connectionLostError{err}
	}
	return err
}
