package install

import (
	"context"

	"github.com/couplet-db/couplet/internal/config"
)

// SequenceWarnings lists the handles that the application draws from a sequence which is still within upstream's likely range.
// It comes after Couples.
func (s *Stream) SequenceWarnings(ctx context.Context) ([]config.Problem, error) {
	var warnings config.Error
	for _, m := range s.own {
		cfg := m.input.Config
		for _, name := range cfg.Handle {
			column := m.input.Target.Column(name)
			if column == nil || column.Sequence == "" || !cfg.Insert || cfg.Adopt != "" {
				continue
			}
			var remedy string
			err := s.tx.QueryRow(ctx, `SELECT coalesce(min(format('SELECT setval(%L, %s);', $1::text, start)), '')
				FROM pg_sequence, least(seqmax / 2 + 1, CASE WHEN $2 THEN 1e12 ELSE 1e9 END::bigint) start
				WHERE seqrelid = $1::text::regclass AND seqincrement > 0
				  AND coalesce(CASE WHEN has_sequence_privilege(seqrelid, 'SELECT, USAGE') THEN pg_sequence_last_value(seqrelid) END, 0) < start`,
				column.Sequence, column.Type.Builtin == "int8").Scan(&remedy)
			if err != nil {
				return nil, err
			}
			if remedy != "" {
				warnings.Addf(cfg.Line, "couple %s: the application draws %q from a sequence, and an upstream row whose number it has taken will wait; "+
					"to move the sequence out of upstream's range, run: %s", cfg.Name, name, remedy)
			}
		}
	}
	return warnings.Problems, nil
}
