package merge

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/internal/store"
)

// How a search for bad rows ended.
const (
	Complete = "complete"
	// AtLimit says that there are more rows than were asked for.
	AtLimit = "limit"
	// Unfinished says that a fault kept some rows from being checked.
	Unfinished = "unfinished"
)

// Listing is the result of [ListBadRows].
type Listing struct {
	Rows   []*Refused `json:"rows"`
	Ending string     `json:"ending"`
}

// ListBadRows runs a merge that passes the guards and goes on past bad rows, and undoes it. The transaction outlives a failure.
func ListBadRows(ctx context.Context, tx pgx.Tx, stream string, opts Options, most int) (list Listing, err error) {
	opts.DryRun, opts.Preview, opts.SampleSize = true, false, 0
	err = session.Try(ctx, tx, false, func() error {
		return tx.QueryRow(ctx, "SELECT couplet.list_bad_rows($1, "+optionsArgument+", $3)", stream, store.JSON(opts), most).Scan(&list)
	})
	return list, err
}
