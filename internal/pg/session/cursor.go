package session

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// A Cursor reads a query's rows in batches, between which the transaction is free for other statements.
type Cursor[T any] struct {
	// Name must differ between queries with different columns, since the driver remembers those of a FETCH.
	Name string
	Size int
	Scan pgx.RowToFunc[T]
}

// ForEach passes each batch of the query's rows to each.
func (c Cursor[T]) ForEach(ctx context.Context, tx pgx.Tx, query string, args []any, each func([]T) error) error {
	if _, err := tx.Exec(ctx, "DECLARE "+c.Name+" NO SCROLL CURSOR FOR "+query, args...); err != nil {
		return err
	}
	for {
		rows, _ := tx.Query(ctx, fmt.Sprintf("FETCH %d FROM %s", c.Size, c.Name))
		batch, err := pgx.CollectRows(rows, c.Scan)
		if err == nil && len(batch) > 0 {
			err = each(batch)
		}
		if err != nil {
			return err
		}
		if len(batch) < c.Size {
			_, err = tx.Exec(ctx, "CLOSE "+c.Name)
			return err
		}
	}
}
