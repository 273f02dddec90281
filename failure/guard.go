package failure

// GuardCode names a guard.
type GuardCode string

// The guards. The merge's SQL uses the same words.
const (
	// EmptySource is a couple source with no rows, in all or in one slice.
	EmptySource GuardCode = "empty_source"
	// HandleChanged is a handle that is computed in a new way, which most known rows no longer match.
	HandleChanged GuardCode = "handle_changed"
	// MaxDelete is too many rows that have left upstream.
	MaxDelete GuardCode = "max_delete"
	// MaxLocalDelete is too many synced rows that are missing from the target.
	MaxLocalDelete GuardCode = "max_local_delete"
	// MaxUpdate is too many updates.
	MaxUpdate GuardCode = "max_update"
	// MaxInsert is too many inserts.
	MaxInsert GuardCode = "max_insert"
	// MaxBlank is one column emptied in too many of the rows that had a value there.
	MaxBlank GuardCode = "max_blank"
	// MaxOverrides is one column newly found to differ from upstream in too many rows.
	MaxOverrides GuardCode = "max_overrides"
	// EmptiedTarget is a target that has lost every synced row.
	EmptiedTarget GuardCode = "emptied_target"
	// RespelledHandle is a row that leaves while another arrives whose handle differs only in case or surrounding space.
	RespelledHandle GuardCode = "respelled_handle"
	// CutShort is rows that leave with a delivery whose last record lacks the line end that earlier ones had.
	CutShort GuardCode = "cut_short"
	// UndoneDelivery is a delivery that is the same as one whose run was undone.
	UndoneDelivery GuardCode = "undone_delivery"
	// Assert is an assertion that does not hold.
	Assert GuardCode = "assert"
)

// GuardError says that a guard stopped a run. The delivery may be right, in which case the run can be approved.
type GuardError struct {
	Code GuardCode `json:"code"`
	// Couple is empty for an assertion and an undone file.
	Couple string `json:"couple"`
	// Message says what the guard found, and Hint how to go on.
	Message string `json:"message"`
	Hint    string `json:"hint"`
}

func (e *GuardError) Error() string { return e.Message + "\n" + e.Hint }
