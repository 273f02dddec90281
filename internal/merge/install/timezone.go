package install

import (
	"context"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/internal/store"
)

// checkInferredZone keeps a zone that is only inferred from moving the times that a stream has loaded.
func (s *Stream) checkInferredZone(ctx context.Context) error {
	if !s.tx.TimezoneInferred {
		return nil
	}
	stored, err := store.FindStream(ctx, s.tx, s.config.Name)
	if err != nil || stored == nil || stored.Timezone == s.tx.Timezone {
		return err
	}
	return config.Errorf(s.config.Line, "the stream last ran in the time zone %s, and this role's or connection's own TimeZone hides the database's; "+
		"to keep its times as they are, set timezone: %[1]s on the stream", stored.Timezone)
}
