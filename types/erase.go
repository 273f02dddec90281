package types

// EraseOptions name the row whose values are to be erased.
type EraseOptions struct {
	Stream, Couple string
	// Handle has a value for each column of the couple's handle. For a lookup that is its id, or else its natural key.
	Handle Handle
	// RequestedBy is recorded in the history.
	RequestedBy string
}
