package load

import "github.com/jackc/pgx/v5/pgconn"

// A bisection finds the rows that the server refuses, and leaves the others written.
type bisection struct {
	// try writes the rows from first up to end, or none of them.
	try func(first, end int) (*pgconn.PgError, error)
	// explain describes the refusal of one row.
	explain func(row int, refused *pgconn.PgError) BadRow
}

// bisect tries all the rows at once. After that a part is half as large as one that failed and twice as large as one that did not,
// so that it takes one try for each row where all are bad, and few where few are.
func (bad *badRows) bisect(b bisection, rows int) error {
	for first, size := 0, rows; first < rows && !bad.full.Load(); {
		size = min(size, rows-first)
		switch refused, err := b.try(first, first+size); {
		case err != nil:
			return err
		case refused == nil:
			first, size = first+size, size*2
		case size > 1:
			size /= 2
		default:
			bad.add(b.explain(first, refused))
			first++
		}
	}
	return nil
}
