package types

import "time"

// The kinds of [Event].
const (
	// EventLoaded is a transaction that has committed.
	EventLoaded = "loaded"
	// EventSkipped is a file with the same content as the last one loaded under its name.
	EventSkipped = "skipped"
	// EventFailed is a bad file that was moved to the directory failed.
	EventFailed = "failed"
	// EventStopped is a file that holds up the stream until it is corrected or removed.
	EventStopped = "stopped"
	// EventResumed ends a stop, a pause or a series of retries.
	EventResumed = "resumed"
	// EventProtocol is a switch between stream and bulk.
	EventProtocol = "protocol"
	EventPaused   = "paused"
	// EventRetrying is trouble that is no file's fault.
	EventRetrying = "retrying"
)

// Event is something that happened while a directory was loaded.
type Event struct {
	Time   time.Time `json:"time"`
	Stream string    `json:"stream"`
	Kind   string    `json:"kind"`
	// Files are names within the directory.
	Files []string `json:"files,omitempty"`
	// Report is that of the transaction, for "loaded".
	Report  *Report `json:"report,omitempty"`
	Message string  `json:"message,omitempty"`
	// Err is the error behind "failed", "retrying" and "stopped", unless the stream only waits for a file's marker.
	Err error `json:"-"`
}

// WatchOptions vary Client.Watch.
type WatchOptions struct {
	// Every is the longest time between scans. The default is a second.
	Every time.Duration
	// From and Until, where they are not zero, are when the watch begins and ends.
	From, Until time.Time
	// OnEvent, if set, is called by one goroutine at a time. Loading waits for it.
	OnEvent func(Event)
}

// TuneOptions say what Client.Tune changes. What is left at its zero value stays as it is.
type TuneOptions struct {
	// Protocol is "auto", "stream" or "bulk".
	Protocol string
	// Rate is in rows a second, with 0 for no cap.
	Rate *int
	// Reset first returns both to the configuration's values.
	Reset bool
}
