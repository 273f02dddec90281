package types

import "time"

// ChangeQuery picks the changes of one run from the journal.
type ChangeQuery struct {
	Run int64
	// Couple and Column, if set, keep only the changes of that couple, and the cells of that column.
	Couple, Column string
	// After is the Position of the last entry that is not wanted, or empty.
	After string
}

// HistoryQuery picks the changes of one row from the journal.
type HistoryQuery struct {
	Stream, Couple string
	// Handle is compared by the types of its columns. Where those are lookups, it may have their natural keys in place of all the ids.
	Handle Handle
	// Column and After are as in a [ChangeQuery].
	Column, After string
}

// JournalEntry is one thing that a run did to one row.
type JournalEntry struct {
	Run     int64     `json:"run"`
	At      time.Time `json:"at"`
	Command string    `json:"command"`
	// Source is the file or, where several were merged together, their range: "a.csv ... c.csv".
	Source string `json:"source,omitempty"`
	// RunBy, RequestedBy and Note are those of the run's [Report].
	RunBy       string `json:"run_by,omitempty"`
	RequestedBy string `json:"requested_by,omitempty"`
	Note        string `json:"note,omitempty"`
	// Change has the action "insert", "update", "delete", "override", "exclusion" or "keep".
	// In an override and a keep, Before is the local value, which stayed, and After is upstream's.
	Change
	// HandleOnly marks a row that was inserted with over 10,000 others, whose values the journal does not have.
	HandleOnly bool `json:"handle_only,omitempty"`
	// Position is the entry's place in the journal, after which a query can continue.
	Position string `json:"position"`
}

// RowHistory says which row a [HistoryQuery] found.
type RowHistory struct {
	// Handle has ids, even if the query had natural keys.
	Handle     Handle     `json:"handle"`
	HandleKeys HandleKeys `json:"handle_keys,omitempty"`
	// Notices say what the entries do not: that earlier ones have expired, for instance.
	Notices []string `json:"notices,omitempty"`
}
