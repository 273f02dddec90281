package couplet

import "time"

// The statuses of a [Report].
const (
	Done      = "done"
	Failed    = "failed"
	Cancelled = "cancelled"
)

// Report is the outcome of one run of one stream, and an entry of the run history.
type Report struct {
	// ID numbers the run in the history. It is 0 for a plan.
	ID     int64  `json:"id,omitempty"`
	Stream string `json:"stream"`
	// Command is "run", "watch", "plan", "release", or "sql" for a call of couplet.couple.
	Command  string    `json:"command"`
	Status   string    `json:"status"`
	Started  time.Time `json:"started_at"`
	Finished time.Time `json:"finished_at"`
	// RunBy is the database role. RequestedBy is the person, where one was named.
	RunBy       string `json:"run_by,omitempty"`
	RequestedBy string `json:"requested_by,omitempty"`
	// Approves is the ID of the stopped run that this one was an approval of.
	Approves int64  `json:"approves,omitempty"`
	Version  string `json:"version,omitempty"`
	// Refresh is nil if the stream table was not refreshed.
	Refresh *RefreshReport `json:"refresh,omitempty"`
	Couples []CoupleReport `json:"couples,omitempty"`
	// Files counts those that a directory stream loaded. FailedFiles names those that it moved to failed.
	Files       int      `json:"files,omitempty"`
	FailedFiles []string `json:"failed_files,omitempty"`
	// Guards holds the message of the guard that stopped a run, or of each that a plan passed and a run would stop at.
	Guards []string `json:"guards,omitempty"`
	// Notices are things worth knowing that did not stop the run.
	Notices []string `json:"notices,omitempty"`
	Error   string   `json:"error,omitempty"`
}

// RefreshReport counts what a refresh did to the stream table. A changed row is one removed and one added.
type RefreshReport struct {
	Source  string `json:"source"`
	Rows    int64  `json:"rows"`
	Added   int64  `json:"added"`
	Removed int64  `json:"removed"`
	// Rejected rows were bad, and were set aside.
	Rejected int64 `json:"rejected"`
}

// CoupleReport counts rows of one couple's target.
type CoupleReport struct {
	Name     string `json:"name"`
	Target   string `json:"target"`
	Inserted int64  `json:"inserted"`
	Updated  int64  `json:"updated"`
	Deleted  int64  `json:"deleted"`
	// Adopted rows were in the target before upstream named them. Those that were written also count as updated.
	Adopted int64 `json:"adopted"`
	// Overridden rows had an upstream change that an override kept from being applied.
	Overridden int64 `json:"overridden"`
	// Excluded rows had an upstream change, and stay deleted because they were deleted locally.
	Excluded int64 `json:"excluded"`
	// Held and Waiting count the rows in that state after the run, whichever run put them there.
	Held    int64 `json:"held"`
	Waiting int64 `json:"waiting"`
	// Reasons counts the held and waiting rows by cause.
	Reasons []Reason `json:"reasons,omitempty"`
}

// Reason is why some rows are held or waiting.
type Reason struct {
	// State is "held" or "waiting".
	State  string `json:"state"`
	Reason string `json:"reason"`
	Rows   int64  `json:"rows"`
}

// Handle is the value of each handle column, as text, in the couple's order.
type Handle []string

// Change is one thing that a run would do to one row of a target.
type Change struct {
	Stream string `json:"stream"`
	Couple string `json:"couple"`
	// Action is "insert", "update", "delete", "hold", "wait",
	// or, for an upstream change that is not applied, "override" or "exclusion".
	// Among the rows at stake in a guard, "leave" has left upstream, and "vanish" is no longer in the target.
	Action string `json:"action"`
	Handle Handle `json:"handle"`
	// Cells are those inserted, updated, or kept from upstream's change.
	Cells  []CellChange `json:"cells,omitempty"`
	Reason string       `json:"reason,omitempty"`
}

// CellChange is a cell's value in the target and upstream's value for it. Nil is NULL.
type CellChange struct {
	Column string  `json:"column"`
	Before *string `json:"before"`
	After  *string `json:"after"`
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
}

// StreamStatus is where a stream stands.
type StreamStatus struct {
	Stream string `json:"stream"`
	// Running is set while a run holds the stream's lock.
	Running bool `json:"running"`
	// Progress is that of a run that has been going for over a second.
	Progress *Progress `json:"progress,omitempty"`
	// Stale is set if the stream has had no success within its stale_after.
	Stale bool `json:"stale,omitempty"`
	// Rejects counts the bad rows that are set aside.
	Rejects int64 `json:"rejects,omitempty"`
	// Paused is set between [Client.Pause] and [Client.Resume].
	Paused bool `json:"paused,omitempty"`
	// Protocol and Rate are those that [Client.Tune] has put in the place of the configuration's, if any.
	Protocol string `json:"protocol,omitempty"`
	Rate     *int   `json:"rate,omitempty"`
	// Last and LastSuccess are nil if there was no such run.
	Last        *Report        `json:"last_run"`
	LastSuccess *Report        `json:"last_success"`
	Couples     []CoupleStatus `json:"couples"`
}

// CoupleStatus is where a couple stands.
type CoupleStatus struct {
	Name   string `json:"name"`
	Target string `json:"target"`
	// Rows is the number of handles that upstream had at the couple's last run.
	Rows    int64 `json:"rows"`
	Held    int64 `json:"held"`
	Waiting int64 `json:"waiting"`
	// Behind is set if the stream table was refreshed and the couple has not run since.
	Behind bool `json:"behind"`
}

// Finding is one result of [Client.Check].
type Finding struct {
	// Severity is "error" or "warning".
	Severity string `json:"severity"`
	Stream   string `json:"stream,omitempty"`
	// Line is that of the configuration file, or 0.
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}
