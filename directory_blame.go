package couplet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/merge/sqlgen"
	"github.com/couplet-db/couplet/internal/read/inbox"
)

// stoppage is a failure at a file that stays where it is, and holds up those after it.
type stoppage struct {
	error
	file inbox.File
}

func (s *stoppage) Unwrap() error { return s.error }

// atFault reports whether the content of the current file is to blame. In doubt it is not:
// a fault of the configuration or the database would condemn every file in turn.
func (b *batch) atFault(ctx context.Context, err error) bool {
	_, misconfigured := errors.AsType[*ConfigError](err)
	if _, unreadable := errors.AsType[*fs.PathError](err); misconfigured || unreadable {
		return false
	}
	// Whatever finds fault with a delivery begins by naming it.
	named := strings.HasPrefix(err.Error(), b.current.Name+" ") || strings.HasPrefix(err.Error(), b.current.Name+":")
	pgErr, fromServer := errors.AsType[*pgconn.PgError](err)
	switch d := b.run.delivery; {
	case d != nil && !d.fitted:
		// Only files that were loaded before can show that the header is wrong, and not the configuration.
		s, _, lookErr := b.client.streamTable(ctx, b.stream)
		if lookErr != nil || s.Existing == nil {
			return false
		}
		missing, ok := errors.AsType[*sqlgen.MissingColumnError](err)
		return ok && s.Existing.Column(missing.Column) != nil || named && !strings.Contains(err.Error(), "lists under columns")
	case !fromServer:
		return named
	case pgErr.Code == "CP001":
		// Rows that have no line in this file came in an earlier one.
		return named || pgErr.Detail == ""
	}
	return slices.Contains([]string{"22", "23", "P0"}, pgErr.Code[:2])
}

// inFile makes sure that an error names the file.
func inFile(f inbox.File, err error) error {
	if strings.Contains(err.Error(), f.Name) {
		return err
	}
	return fmt.Errorf("%s: %w", f.Name, err)
}
