package couplet

import (
	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/engine"
	"github.com/couplet-db/couplet/internal/pg/session"
)

// ConfigError says that the configuration or a call's options are wrong. It lists every problem that was found.
// See [failure.ConfigError].
type ConfigError = failure.ConfigError

// Problem is one of the faults in a [ConfigError]. See [failure.Problem].
type Problem = failure.Problem

// GuardError says that a guard stopped a run. The delivery may be right, in which case [RunOptions] can approve
// the run. Find it with [errors.AsType]. See [failure.GuardError].
type GuardError = failure.GuardError

// GuardCode names a guard.
type GuardCode = failure.GuardCode

// The codes of a [GuardError].
const (
	// EmptySource is a couple source with no rows, in all or in one slice.
	EmptySource = failure.EmptySource
	// HandleChanged is a handle that is computed in a new way, which most known rows no longer match.
	HandleChanged = failure.HandleChanged
	// MaxDelete is too many rows that have left upstream.
	MaxDelete = failure.MaxDelete
	// MaxLocalDelete is too many synced rows that are missing from the target.
	MaxLocalDelete = failure.MaxLocalDelete
	// MaxUpdate is too many updates.
	MaxUpdate = failure.MaxUpdate
	// MaxInsert is too many inserts.
	MaxInsert = failure.MaxInsert
	// MaxBlank is one column emptied in too many of the rows that had a value there.
	MaxBlank = failure.MaxBlank
	// MaxOverrides is one column newly found to differ from upstream in too many rows.
	MaxOverrides = failure.MaxOverrides
	// EmptiedTarget is a target that has lost every synced row.
	EmptiedTarget = failure.EmptiedTarget
	// RespelledHandle is a row that leaves while another arrives whose handle differs only in case or surrounding space.
	RespelledHandle = failure.RespelledHandle
	// CutShort is rows that leave with a delivery whose last record lacks the line end that earlier ones had.
	CutShort = failure.CutShort
	// UndoneDelivery is a delivery that is the same as one whose run was undone.
	UndoneDelivery = failure.UndoneDelivery
	// Assert is an assertion that does not hold.
	Assert = failure.Assert
)

// DataError says that a delivery is at fault, and where. Find it with [errors.AsType]. See [failure.DataError].
type DataError = failure.DataError

// BadRow is one of the rows of a [DataError]. See [failure.BadRow].
type BadRow = failure.BadRow

// DataCode says what kind of fault a delivery has.
type DataCode = failure.DataCode

// The codes of a [DataError].
const (
	// Unreadable is a file that is damaged, cut short, ambiguous or past a limit.
	Unreadable = failure.Unreadable
	// EmptyDelivery has no bytes or no rows, and allow_empty is not set.
	EmptyDelivery = failure.EmptyDelivery
	// BadHeader is a header that the stream cannot use, such as one that lacks a column.
	BadHeader = failure.BadHeader
	// BadRows are more bad rows than max_rejects allows, or bad rows with several codes.
	BadRows = failure.BadRows
	// DuplicateKey is an upsert's key that several rows have, with nothing to say which is the newest.
	DuplicateKey = failure.DuplicateKey
	// BadValue is a value that a couple cannot convert.
	BadValue = failure.BadValue
	// NullHandle is a row with NULL in its handle.
	NullHandle = failure.NullHandle
	// DuplicateHandle is a handle that several rows have.
	DuplicateHandle = failure.DuplicateHandle
	// UnresolvedLookup is a key that no row of the parent has, or more than one.
	UnresolvedLookup = failure.UnresolvedLookup
	// RefusedRow is a row that a constraint or a trigger refuses.
	RefusedRow = failure.RefusedRow
)

// ErrOutcomeUnknown is returned when the connection is lost during a commit and cannot be made again.
// After any other error nothing was changed.
var ErrOutcomeUnknown = session.ErrOutcomeUnknown

// Transient reports whether a run that failed with err may well succeed in a moment: a server could not be reached,
// or was busy. It is false for a fault of the data or of the configuration.
func Transient(err error) bool { return engine.Transient(err) }
