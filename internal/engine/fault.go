package engine

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/failure"
	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/merge/install"
	"github.com/couplet-db/couplet/internal/merge/sqlgen"
)

// markDataError follows a rollback. It makes a [failure.DataError] of two faults that the code which found them
// cannot attribute: a missing column, and a row that the server refused outside the load and the merge, as at the commit.
func (r *run) markDataError(ctx context.Context, err error) error {
	_, misconfigured := errors.AsType[*config.Error](err)
	if _, marked := errors.AsType[*failure.DataError](err); marked || misconfigured {
		return err
	}
	missing, lacksColumn := errors.AsType[*sqlgen.MissingColumnError](err)
	code, refused := refusalCode(err)
	for _, t := range r.delivered() {
		if lacksColumn && r.hadColumn(ctx, t, missing.Column) {
			return &failure.DataError{Code: failure.BadHeader, Source: t.delivery.layout.Name, Column: missing.Column, Err: err}
		} else if refused && t.delivery.accepted {
			return &failure.DataError{Code: code, Source: t.delivery.layout.Name, Err: err}
		}
	}
	return err
}

// hadColumn reports whether earlier deliveries had a column. If they did not, it is the configuration that is wrong.
func (r *run) hadColumn(ctx context.Context, t *table, column string) bool {
	relations, _ := r.engine.describeRelations(ctx, r.config) // In doubt the delivery is not at fault.
	existing := relations[install.TableName(t.config)]
	return existing != nil && existing.Column(column) != nil
}

// refusalCode goes by the class of the server's error: bad data, a constraint, or an exception that a trigger raised.
func refusalCode(err error) (code failure.DataCode, refused bool) {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch pgErr.Code[:2] {
		case "22":
			return failure.BadValue, true
		case "23", "P0":
			return failure.RefusedRow, true
		}
	}
	return "", false
}

// FileAtFault reports whether a batch of one file failed because of that file's content. In doubt it did not:
// a fault of the configuration or the database would otherwise be attributed to every file in turn.
func (b *Batch) FileAtFault(ctx context.Context, err error) bool {
	data, ok := errors.AsType[*failure.DataError](err)
	if _, cannotOpen := errors.AsType[*fs.PathError](err); !ok || data.Source == "" || cannotOpen {
		return false
	}
	for _, t := range b.run.delivered() {
		if t.delivery.accepted {
			continue
		}
		// Only files that were loaded before can show that the header is wrong, and not the configuration.
		if relations, _ := b.run.engine.describeRelations(ctx, b.run.config); relations[install.TableName(t.config)] == nil {
			return false
		}
	}
	return true
}

// NamesSource reports whether the message of err says which file it is about.
func NamesSource(err error) bool {
	if _, cannotOpen := errors.AsType[*fs.PathError](err); cannotOpen {
		return true
	}
	data, ok := errors.AsType[*failure.DataError](err)
	if _, fromCouple := errors.AsType[*sqlgen.MissingColumnError](err); !ok || fromCouple {
		return false
	}
	fromLoad := []failure.DataCode{failure.Unreadable, failure.EmptyDelivery, failure.BadHeader, failure.BadRows, failure.DuplicateKey}
	return len(data.Lines) > 0 || slices.Contains(fromLoad, data.Code)
}
