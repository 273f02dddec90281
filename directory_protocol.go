package couplet

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/couplet-db/couplet/internal/pg/session"
)

// The load protocols.
const (
	protocolAuto   = "auto"
	protocolStream = "stream"
	protocolBulk   = "bulk"
)

const (
	defaultBatchFiles = 100
	defaultLoadSlots  = 2
	// backlog is the number of waiting files at which auto turns to bulk.
	backlog = 10
	// batchTime ends a bulk transaction early, since the application may be waiting for its rows.
	batchTime = 5 * time.Second
	// slotPoll is how often bulk asks for a load slot.
	slotPoll = 200 * time.Millisecond
)

// pace is what decides the size and the time of the next batch.
type pace struct {
	// protocol is the one in use, stream or bulk. starved is set while bulk waits for a slot.
	protocol string
	starved  bool
	// began and rows are those of the last batch that loaded anything.
	began time.Time
	rows  int64
}

func (p *pace) spent(report *Report) { p.began, p.rows = report.Started, report.Refresh.Rows }

func (l *loader) rate() int {
	if l.intake.Rate != nil {
		return *l.intake.Rate
	}
	return l.stream.Source.Rate
}

// delay is how long to wait before the next transaction. It is short enough for a new rate to be noticed.
func (l *loader) delay() time.Duration {
	if l.starved {
		return slotPoll
	}
	return min(l.owed(), time.Second)
}

// owed is how long the rate still keeps the next batch back.
func (l *loader) owed() time.Duration {
	if l.rate() == 0 || l.rows == 0 {
		return 0
	}
	return time.Until(l.began.Add(time.Duration(float64(l.rows) / float64(l.rate()) * float64(time.Second))))
}

// reach is how much of the queue the next batch is likely to need.
func (l *loader) reach() int {
	if l.protocol == protocolStream {
		return backlog
	}
	return l.batchFiles()
}

func (l *loader) batchFiles() int { return cmp.Or(l.stream.Source.BatchFiles, defaultBatchFiles) }

// allowance chooses the protocol for a transaction, and returns how many files it may load.
func (l *loader) allowance(ctx context.Context, tx *session.Tx) (int, error) {
	starved := l.starved
	if l.starved = false; l.forced() {
		return 1, nil
	}
	if l.intake.Paused || l.owed() > 0 || len(l.queue) == 0 {
		return 0, nil
	}
	asked := cmp.Or(l.intake.Protocol, l.stream.Source.Protocol, protocolAuto)
	protocol, reason := l.prefer(asked)
	if protocol == protocolBulk {
		var free bool
		if err := tx.QueryRow(ctx, "SELECT couplet.take_load_slot($1)", cmp.Or(l.stream.Source.LoadSlots, defaultLoadSlots)).Scan(&free); err != nil {
			return 0, err
		}
		if l.starved = !free && asked == protocolBulk; l.starved {
			if !starved {
				l.emit(Event{Kind: EventProtocol, Message: "bulk: waiting for a load slot"})
			}
			return 0, nil
		} else if !free {
			protocol, reason = protocolStream, "no load slot is free"
		}
	}
	// Starting out as the configuration says is no switch.
	if protocol != cmp.Or(l.protocol, l.stream.Source.Protocol) && (l.protocol != "" || protocol == protocolBulk || asked != protocolAuto) {
		l.emit(Event{Kind: EventProtocol, Message: protocol + ": " + reason})
	}
	if l.protocol = protocol; protocol == protocolStream || l.singly > 0 {
		return 1, nil
	}
	return cmp.Or(l.sound, l.batchFiles()), nil
}

func (l *loader) prefer(asked string) (protocol, reason string) {
	var ready int
	for ready < min(len(l.queue), backlog) && !l.queue[ready].Unmarked && time.Until(l.queue[ready].Settled) <= 0 {
		ready++
	}
	switch {
	case asked != protocolAuto && l.intake.Protocol != "":
		return asked, "set by couplet tune"
	case asked != protocolAuto:
		return asked, "set by the configuration"
	case l.rate() > 0:
		return protocolStream, "the rate is capped"
	case ready == backlog || ready > 1 && l.protocol == protocolBulk:
		return protocolBulk, fmt.Sprintf("%d files are waiting", len(l.queue))
	}
	return protocolStream, "the backlog is cleared"
}

// backoff is the wait after some failures in a row.
func backoff(failures int) time.Duration {
	return min(50*time.Millisecond<<min(failures, 10), 30*time.Second)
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
