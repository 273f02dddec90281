package types

import "time"

// Selection picks couples, and rows of their targets.
type Selection struct {
	// Stream is empty for every stream, and Couple for every couple of the stream.
	Stream, Couple string
	// Scope gives values for scope columns, and keeps the rows of the slices that have them.
	Scope map[string]string
}

// Filter narrows the differences of a selection. What is empty lets all pass.
type Filter struct {
	Selection
	// Kind and Column must equal those of the [Difference].
	Kind, Column string
	// Text must occur, in any letter case, in its handle, column, values or reason.
	Text string
	// Conflicts lets only conflicts pass. Listing them reads no other rows.
	Conflicts bool
}

// Difference is one way in which a target departs from upstream.
type Difference struct {
	Stream string `json:"stream"`
	Couple string `json:"couple"`
	// Kind is "override", "exclusion", "held", "waiting" or "local".
	Kind   string `json:"kind"`
	Handle Handle `json:"handle"`
	// Column, Local and Upstream are those of an override; nil is NULL.
	// For the other kinds Column is empty, and the values are whole rows as JSON objects, where they exist.
	Column   string  `json:"column,omitempty"`
	Local    *string `json:"local"`
	Upstream *string `json:"upstream"`
	Reason   string  `json:"reason,omitempty"`
	// These are the natural keys of the lookups, where they are known. LocalKeys has those of a whole row, by column.
	HandleKeys  HandleKeys             `json:"handle_keys,omitempty"`
	LocalKey    *NaturalKey            `json:"local_key,omitempty"`
	UpstreamKey *NaturalKey            `json:"upstream_key,omitempty"`
	LocalKeys   map[string]*NaturalKey `json:"local_keys,omitempty"`
	// Digest sums up what is listed and, for a held row, its other columns too. See [Pick.Digest].
	Digest string `json:"digest"`
	// Conflict is nil unless the difference is one.
	Conflict *Conflict `json:"conflict,omitempty"`
}

// Conflict is an override whose upstream value has changed since the edit, and that nobody has reviewed since that change.
type Conflict struct {
	// Earlier is what upstream had when the edit was made or last reviewed; nil is NULL.
	Earlier    *string     `json:"earlier"`
	EarlierKey *NaturalKey `json:"earlier_key,omitempty"`
	// Changed and Run are the time and the ID of the run that brought upstream's latest change.
	Changed time.Time `json:"changed_at"`
	Run     int64     `json:"run_id"`
}

// Releasable reports whether the difference is an override, an exclusion or a held row.
func (d Difference) Releasable() bool {
	return d.Kind == "override" || d.Kind == "exclusion" || d.Kind == "held"
}

// Pick returns the pick that releases or keeps the difference, provided that it is still as it was listed.
func (d Difference) Pick() Pick {
	return Pick{Handle: d.Handle, Column: d.Column, Exclusion: d.Kind == "exclusion", Digest: d.Digest}
}

// Review is a page of the differences that pass a filter.
type Review struct {
	Differences []Difference `json:"differences"`
	// Total counts those of all pages. Kinds counts what the filter would let pass with each kind.
	Total int64            `json:"total"`
	Kinds map[string]int64 `json:"kinds"`
}

// ReleaseOptions say what Client.Release hands back to upstream.
type ReleaseOptions struct {
	// Selection must name a couple.
	Selection
	// Either Handle picks one row, or Picks lists some cells and rows, or All is set.
	Handle Handle
	Picks  []Pick
	All    bool
	// Column, if set, is the only column released.
	Column string
	// Exclusions brings back rows that were deleted locally.
	Exclusions bool
	// DryRun rolls everything back.
	DryRun bool
	// RequestedBy names, for the history, the person who asked for the release.
	RequestedBy string
}

// KeepOptions say which conflicts Client.Keep marks as reviewed. The fields select as those of [ReleaseOptions] do.
type KeepOptions struct {
	Selection
	Handle Handle
	Picks  []Pick
	All    bool
	Column string
	// DryRun rolls everything back.
	DryRun bool
	// RequestedBy names, for the history, the person who reviewed them, and Note says why the local values stay.
	RequestedBy, Note string
}

// Pick is a cell or a row to release or keep.
type Pick struct {
	Handle Handle `json:"handle"`
	// Column is empty for the whole row.
	Column string `json:"column,omitempty"`
	// Exclusion brings the row back if it was deleted locally.
	Exclusion bool `json:"exclusion,omitempty"`
	// Digest is that of the [Difference] that was listed. The pick then releases only that difference, and is left if it has changed.
	// Without one, the pick releases whatever the cell or row has now.
	Digest string `json:"digest,omitempty"`
}
