package types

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
	// Paused is set between Client.Pause and Client.Resume.
	Paused bool `json:"paused,omitempty"`
	// Protocol and Rate are those that Client.Tune has put in the place of the configuration's, if any.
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
	// Conflicts counts the cells that are conflicts now.
	Conflicts int64 `json:"conflicts"`
	// Behind is set if the stream table was refreshed and the couple has not run since.
	Behind bool `json:"behind"`
}

// Finding is one result of Client.Check.
type Finding struct {
	// Severity is "error", "warning", or "note" for what is no problem.
	Severity string `json:"severity"`
	Stream   string `json:"stream,omitempty"`
	// Line is that of the configuration file, or 0.
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}

// Progress says how far a run has come.
type Progress struct {
	// Phase is "waiting" (for another run), "reading" or "coupling".
	Phase string `json:"phase"`
	// Bytes of Total have been read. Total is 0 where the size is not known.
	Bytes int64 `json:"bytes"`
	Total int64 `json:"total"`
	Rows  int64 `json:"rows"`
}
