package couplet

import "github.com/couplet-db/couplet/types"

// Report is the outcome of one run of one stream, and an entry of the run history. See [types.Report].
type Report = types.Report

// The statuses of a [Report].
const (
	Done      = types.Done
	Failed    = types.Failed
	Cancelled = types.Cancelled
)

// RefreshReport counts what a refresh did to the stream table. See [types.RefreshReport].
type RefreshReport = types.RefreshReport

// CoupleReport counts rows of one couple's target. See [types.CoupleReport].
type CoupleReport = types.CoupleReport

// ColumnCount is how many cells of one column a run changed. See [types.ColumnCount].
type ColumnCount = types.ColumnCount

// Reason is why some rows are held or waiting. See [types.Reason].
type Reason = types.Reason

// UndoReport says what an undo reversed, and what it did not. See [types.UndoReport].
type UndoReport = types.UndoReport

// ReleaseReport says what became of each difference that a release was about. See [types.ReleaseReport].
type ReleaseReport = types.ReleaseReport

// ReleaseItem is a cell or a row that a release was about. See [types.ReleaseItem].
type ReleaseItem = types.ReleaseItem

// RunDetail is all that the history has of one run. See [types.RunDetail].
type RunDetail = types.RunDetail

// Reject is a bad row. See [types.Reject].
type Reject = types.Reject

// Progress says how far a run has come. See [types.Progress].
type Progress = types.Progress

// Handle is the value of each handle column, as text. See [types.Handle].
type Handle = types.Handle

// Change is one thing that a run does to one row of a target. See [types.Change].
type Change = types.Change

// CellChange is one cell of a [Change]. See [types.CellChange].
type CellChange = types.CellChange

// Difference is one way in which a target departs from upstream. See [types.Difference].
type Difference = types.Difference

// Conflict says how upstream has changed the cell of an override. See [types.Conflict].
type Conflict = types.Conflict

// Review is a page of differences. See [types.Review].
type Review = types.Review

// StreamStatus is where a stream stands. See [types.StreamStatus].
type StreamStatus = types.StreamStatus

// CoupleStatus is where a couple stands. See [types.CoupleStatus].
type CoupleStatus = types.CoupleStatus

// Finding is one result of [Client.Check]. See [types.Finding].
type Finding = types.Finding

// SourceColumn is one column of a stream's source. See [types.SourceColumn].
type SourceColumn = types.SourceColumn

// Drafted is the stream that [Draft] wrote. See [types.Drafted].
type Drafted = types.Drafted

// Event is something that happened while a directory was loaded. See [types.Event].
type Event = types.Event

// The kinds of [Event], which [types.EventLoaded] and the rest describe.
const (
	EventLoaded   = types.EventLoaded
	EventSkipped  = types.EventSkipped
	EventFailed   = types.EventFailed
	EventStopped  = types.EventStopped
	EventResumed  = types.EventResumed
	EventProtocol = types.EventProtocol
	EventPaused   = types.EventPaused
	EventRetrying = types.EventRetrying
)
