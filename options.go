package couplet

import "github.com/couplet-db/couplet/types"

// Options say how [Open] reads a configuration. See [types.Options].
type Options = types.Options

// RunOptions vary one run or plan. See [types.RunOptions].
type RunOptions = types.RunOptions

// WatchOptions vary [Client.Watch]. See [types.WatchOptions].
type WatchOptions = types.WatchOptions

// Selection picks couples, and rows of their targets. See [types.Selection].
type Selection = types.Selection

// Filter narrows the differences of a [Selection]. See [types.Filter].
type Filter = types.Filter

// EraseOptions name the row for [Client.Erase]. See [types.EraseOptions].
type EraseOptions = types.EraseOptions

// UndoOptions say which runs [Client.Undo] reverses. See [types.UndoOptions].
type UndoOptions = types.UndoOptions

// KeepOptions say which conflicts [Client.Keep] marks as reviewed. See [types.KeepOptions].
type KeepOptions = types.KeepOptions

// ReleaseOptions say what [Client.Release] hands back to upstream. See [types.ReleaseOptions].
type ReleaseOptions = types.ReleaseOptions

// Pick is a cell or a row to release. See [types.Pick].
type Pick = types.Pick

// RunQuery picks runs from the history. See [types.RunQuery].
type RunQuery = types.RunQuery

// TuneOptions say what [Client.Tune] changes. See [types.TuneOptions].
type TuneOptions = types.TuneOptions

// CheckOptions vary [Client.Check]. See [types.CheckOptions].
type CheckOptions = types.CheckOptions

// DiscoverOptions vary [Client.Discover]. See [types.DiscoverOptions].
type DiscoverOptions = types.DiscoverOptions

// DraftOptions say what [Draft] reads. See [types.DraftOptions].
type DraftOptions = types.DraftOptions
