package types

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
	// Command is "run", "watch", "plan", "release", "keep", "undo", or "sql" for a call of couplet.couple.
	Command  string    `json:"command"`
	Status   string    `json:"status"`
	Started  time.Time `json:"started_at"`
	Finished time.Time `json:"finished_at"`
	// RunBy is the database role. RequestedBy is the person, where one was named.
	RunBy       string `json:"run_by,omitempty"`
	RequestedBy string `json:"requested_by,omitempty"`
	// Note is the reason that the person gave, if any.
	Note string `json:"note,omitempty"`
	// Approves is the ID of the stopped run that this one was an approval of.
	Approves int64  `json:"approves,omitempty"`
	Version  string `json:"version,omitempty"`
	// Refresh is nil if the stream table was not refreshed.
	Refresh *RefreshReport `json:"refresh,omitempty"`
	Couples []CoupleReport `json:"couples,omitempty"`
	// Release is nil unless the command is "release".
	Release *ReleaseReport `json:"release,omitempty"`
	// Keep is nil unless the command is "keep".
	Keep *ReleaseReport `json:"keep,omitempty"`
	// Undo is nil unless the command is "undo".
	Undo *UndoReport `json:"undo,omitempty"`
	// Files counts those that a directory stream loaded. FailedFiles names those that it moved to failed.
	Files       int      `json:"files,omitempty"`
	FailedFiles []string `json:"failed_files,omitempty"`
	// Guards holds the message of the guard that stopped a run, or of each that a plan passed and a run would stop at.
	Guards []string `json:"guards,omitempty"`
	// Notices are things worth knowing that did not stop the run.
	Notices []string `json:"notices,omitempty"`
	Error   string   `json:"error,omitempty"`
	// BadRows counts those that failed the run, or a file of a directory. The history has the count only in Error.
	BadRows int64 `json:"bad_rows,omitempty"`
	// Rejects has those rows, and the rows that were set aside, if [RunOptions.ListRejects] is set.
	Rejects []Reject `json:"-"`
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
	// Conflicts counts the cells, not rows, that became conflicts.
	Conflicts int64 `json:"conflicts"`
	// Excluded rows had an upstream change, and stay deleted because they were deleted locally.
	Excluded int64 `json:"excluded"`
	// Held and Waiting count the rows in that state after the run, whichever run put them there.
	Held    int64 `json:"held"`
	Waiting int64 `json:"waiting"`
	// Reasons counts the held and waiting rows by cause.
	Reasons []Reason `json:"reasons,omitempty"`
	// Columns counts the cells that updates changed, in each column that has any, with the most first. An undo has none.
	Columns []ColumnCount `json:"columns,omitempty"`
}

// ColumnCount is how many cells of one column a run changed.
type ColumnCount struct {
	Name  string `json:"name"`
	Cells int64  `json:"cells"`
}

// Reason is why some rows are held or waiting.
type Reason struct {
	// State is "held" or "waiting".
	State  string `json:"state"`
	Reason string `json:"reason"`
	Rows   int64  `json:"rows"`
}

// ReleaseReport says what became of each difference that a release or a keep was about.
type ReleaseReport struct {
	Done int64 `json:"done"`
	Left int64 `json:"left"`
	// Items has those that were left, and then those that were done: up to 1,000, or as many as there were picks.
	Items []ReleaseItem `json:"items"`
}

// ReleaseItem is a cell or a row that a release was about.
type ReleaseItem struct {
	// Kind is "override", "exclusion" or "held". It is empty for a row that had nothing to release.
	Kind       string     `json:"kind,omitempty"`
	Handle     Handle     `json:"handle"`
	HandleKeys HandleKeys `json:"handle_keys,omitempty"`
	Column     string     `json:"column,omitempty"`
	// Status is "done", or "left" with a Reason.
	Status string `json:"status"`
	Reason string `json:"reason,omitempty"`
}

// FollowsUpstream reports whether the run brought its stream up to date, and was not a correction such as a release or an undo.
func (r Report) FollowsUpstream() bool {
	return r.Command == "run" || r.Command == "watch" || r.Command == "sql"
}

// Total adds up the counts of the couples.
func (r Report) Total() (sum CoupleReport) {
	for _, c := range r.Couples {
		sum.Inserted += c.Inserted
		sum.Updated += c.Updated
		sum.Deleted += c.Deleted
		sum.Adopted += c.Adopted
		sum.Overridden += c.Overridden
		sum.Conflicts += c.Conflicts
		sum.Excluded += c.Excluded
		sum.Held += c.Held
		sum.Waiting += c.Waiting
	}
	return sum
}
