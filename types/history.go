package types

import "time"

// RunQuery picks runs from the history. The zero value picks them all.
type RunQuery struct {
	// Streams is empty for every stream in the history, including those of other configurations.
	Streams []string
	// After and Before, where they are not 0, are exclusive bounds on the IDs.
	After, Before int64
	// Limit keeps the latest runs of each stream named or, if none is named, the latest of all. 0 is no limit.
	Limit int
}

// RunDetail is all that the history has of one run. Its lists are kept for each release, and for a stream's latest 100 runs that have any.
type RunDetail struct {
	Report
	// Changes is a sample of those that the run made or, if a guard stopped it, of the affected rows. Values are cut at 1,000 characters.
	Changes []Change `json:"changes"`
	// Rejects holds the first 100 rows that it set aside.
	Rejects []Reject `json:"rejects"`
	// Approvable is set while the run's ID can be given as [RunOptions.Approve].
	Approvable bool `json:"approvable"`
}

// Reject is a bad row that max_rejects let a run set aside or, in [Report.Rejects], any bad row.
type Reject struct {
	Stream   string    `json:"stream"`
	Rejected time.Time `json:"rejected_at"`
	Source   string    `json:"source"`
	Line     int64     `json:"line"`
	// Column is the source's name for the column at fault, or empty.
	Column string `json:"column,omitempty"`
	Reason string `json:"reason"`
	// Raw is the record as delivered, with \xNN for each byte that is not valid text.
	Raw string `json:"raw"`
}
