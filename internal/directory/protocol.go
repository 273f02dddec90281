package directory

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/couplet-db/couplet/internal/pg/session"
	"github.com/couplet-db/couplet/types"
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
	// bulkBacklog is the number of waiting files at which auto turns to bulk.
	bulkBacklog = 10
	// batchTime ends a bulk transaction early, since the application may be waiting for its rows.
	batchTime = 5 * time.Second
	// slotPoll is how often bulk asks for a load slot.
	slotPoll = 200 * time.Millisecond
)

// lookahead is how much of the queue the next batch is likely to need.
func (l *loader) lookahead() int {
	if l.protocol == protocolStream {
		return bulkBacklog
	}
	return l.batchFiles()
}

func (l *loader) batchFiles() int { return cmp.Or(l.stream.Source.BatchFiles, defaultBatchFiles) }

// fileLimit chooses the protocol for a transaction, and returns how many files it may load.
func (l *loader) fileLimit(ctx context.Context, tx *session.Tx) (int, error) {
	awaitingSlot := l.awaitingSlot
	if l.awaitingSlot = false; l.fileNamed() {
		return 1, nil
	}
	if l.intake.Paused || l.rateDelay() > 0 || len(l.queue) == 0 {
		return 0, nil
	}
	asked := cmp.Or(l.intake.Protocol, l.stream.Source.Protocol, protocolAuto)
	protocol, reason := l.chooseProtocol(asked)
	if protocol == protocolBulk {
		var free bool
		if err := tx.QueryRow(ctx, "SELECT couplet.take_load_slot($1)", cmp.Or(l.stream.Source.LoadSlots, defaultLoadSlots)).Scan(&free); err != nil {
			return 0, err
		}
		if l.awaitingSlot = !free && asked == protocolBulk; l.awaitingSlot {
			if !awaitingSlot {
				l.emit(types.Event{Kind: types.EventProtocol, Message: "bulk: waiting for a load slot"})
			}
			return 0, nil
		} else if !free {
			protocol, reason = protocolStream, "no load slot is free"
		}
	}
	// Starting with the configured protocol is not a switch.
	if protocol != cmp.Or(l.protocol, l.stream.Source.Protocol) && (l.protocol != "" || protocol == protocolBulk || asked != protocolAuto) {
		l.emit(types.Event{Kind: types.EventProtocol, Message: protocol + ": " + reason})
	}
	if l.protocol = protocol; protocol == protocolStream || l.oneByOne > 0 {
		return 1, nil
	}
	return cmp.Or(l.goodFiles, l.batchFiles()), nil
}

func (l *loader) chooseProtocol(asked string) (protocol, reason string) {
	var ready int
	for ready < min(len(l.queue), bulkBacklog) && !l.queue[ready].Unmarked && time.Until(l.queue[ready].Settled) <= 0 {
		ready++
	}
	switch {
	case asked != protocolAuto && l.intake.Protocol != "":
		return asked, "set by couplet tune"
	case asked != protocolAuto:
		return asked, "set by the configuration"
	case l.rate() > 0:
		return protocolStream, "the rate is capped"
	case ready == bulkBacklog || ready > 1 && l.protocol == protocolBulk:
		return protocolBulk, fmt.Sprintf("%d files are waiting", len(l.queue))
	}
	return protocolStream, "the backlog is cleared"
}
