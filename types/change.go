package types

// Handle is the value of each handle column, as text, in the couple's order.
type Handle []string

// Change is one thing that a run would do to one row of a target.
type Change struct {
	Stream string `json:"stream"`
	Couple string `json:"couple"`
	// Table is set for a row that a foreign key deleted or changed, or that an undo then restored. Handle is its primary key.
	Table string `json:"table,omitempty"`
	// Action is "insert", "update", "delete", "hold", "wait",
	// or, for an upstream change that is not applied, "override" or "exclusion".
	// Among the rows that a guard stopped at, "leave" has left upstream, and "vanish" is no longer in the target.
	// In an undo, "leave" is a row or some cells that are not taken back: Before is what stays, and After what they had.
	Action     string     `json:"action"`
	Handle     Handle     `json:"handle"`
	HandleKeys HandleKeys `json:"handle_keys,omitempty"`
	// Cells are those inserted, updated, or kept from upstream's change.
	Cells  []CellChange `json:"cells,omitempty"`
	Reason string       `json:"reason,omitempty"`
}

// CellChange is a cell's value in the target and upstream's value for it. Nil is NULL.
type CellChange struct {
	Column string  `json:"column"`
	Before *string `json:"before"`
	After  *string `json:"after"`
	// BeforeKey and AfterKey are the natural keys of a lookup's values, where they are known.
	BeforeKey *NaturalKey `json:"before_key,omitempty"`
	AfterKey  *NaturalKey `json:"after_key,omitempty"`
}
