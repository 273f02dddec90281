package source

import (
	"context"
	"time"
)

// Incremental is a data set that can extract only what has changed. Its stream has load: upsert.
// Couplet calls Extract for the first run and for a full one, and ExtractChanges otherwise.
type Incremental interface {
	DataSet

	// ExtractChanges is Extract for the records that may have changed. It must miss none, and may
	// repeat any: a record that did not change costs no write.
	ExtractChanges(ctx context.Context, request Request, since Since) ([]RecordSet, error)

	// Cursor is called once every record set of either kind of extraction has been read to its end.
	// Couplet commits it with the data, and passes it to the next ExtractChanges. It must hold no secret.
	Cursor() (string, error)
}

// Since describes the previous successful extraction.
type Since struct {
	// Time is when it began, by the source's clock if the data set is a Clock.
	Time time.Time
	// Cursor is what Cursor returned for it.
	Cursor string
}

// Clock is a data set whose source keeps its own time.
type Clock interface {
	// ClockOffset is the source's time less this machine's.
	ClockOffset(ctx context.Context) (time.Duration, error)
}
