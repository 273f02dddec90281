package types

// UndoOptions say which runs to undo.
type UndoOptions struct {
	// Run is the ID of the earliest run to reverse. Every later run of its stream is reversed too.
	Run int64
	// DryRun does everything, and then rolls back.
	DryRun bool
	// OnChange, if set, is given each change of a dry run, and then each row that it leaves.
	OnChange func(Change) error
	// RequestedBy is recorded in the history.
	RequestedBy string
}

// UndoReport says what an undo reversed, and what it did not.
type UndoReport struct {
	// Run is the run that the stream went back to just before. Runs lists all that were reversed.
	Run  int64   `json:"run"`
	Runs []int64 `json:"runs"`
	// Files names the increments that those runs loaded, which have to be delivered again.
	Files []string `json:"files,omitempty"`
	// Left counts the rows that keep a local edit, or could not be taken back. Items has the first 1,000, with the reasons.
	Left  int64    `json:"left"`
	Items []Change `json:"items,omitempty"`
}
