package install

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/pg/session"
)

// TryStatements runs each couple's statements on no rows, and reports those that the schema refuses. It comes after Verify.
func (s *Stream) TryStatements(ctx context.Context) error {
	var problems config.Error
	for _, m := range s.own {
		err := session.Try(ctx, s.tx, true, func() error {
			_, err := s.tx.Exec(ctx, "SELECT couplet.try_statements($1)", m.input.ID)
			return err
		})
		pgErr, ok := errors.AsType[*pgconn.PgError](err)
		if ok && slices.Contains([]string{"42", "0A", "55", "P0"}, pgErr.Code[:2]) && pgErr.Code != "55P03" {
			problems.Addf(m.input.Config.Line, "couple %s: a run would fail: %s", m.input.Config.Name, strings.TrimSpace(pgErr.Message+". "+pgErr.Hint))
		} else if err != nil {
			return err
		}
	}
	return problems.OrNil()
}
