package directory

import (
	"context"
	"time"

	"github.com/couplet-db/couplet/types"
)

// pace is what decides the size and the time of the next batch.
type pace struct {
	// protocol is the one in use, stream or bulk. awaitingSlot is set while bulk waits for a slot.
	protocol     string
	awaitingSlot bool
	// began and rows are those of the last batch that loaded anything.
	began time.Time
	rows  int64
}

func (p *pace) noteBatch(report *types.Report) { p.began, p.rows = report.Started, report.Refresh.Rows }

func (l *loader) rate() int {
	if l.intake.Rate != nil {
		return *l.intake.Rate
	}
	return l.stream.Source.Rate
}

// delay is how long to wait before the next transaction. It is short enough for a new rate to be noticed.
func (l *loader) delay() time.Duration {
	if l.awaitingSlot {
		return slotPoll
	}
	return min(l.rateDelay(), time.Second)
}

// rateDelay is how long the rate still delays the next batch.
func (l *loader) rateDelay() time.Duration {
	if l.rate() == 0 || l.rows == 0 {
		return 0
	}
	return time.Until(l.began.Add(time.Duration(float64(l.rows) / float64(l.rate()) * float64(time.Second))))
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	return ctx.Err()
}
