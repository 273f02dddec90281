package directory

import (
	"time"

	"github.com/couplet-db/couplet/types"
)

// halt reports why nothing is being loaded, unless it just has. It returns whether it did.
func (l *loader) halt(e types.Event) bool {
	changed := e.Kind != l.halted.Kind || e.Message != l.halted.Message
	if l.halted = e; changed {
		l.emit(e)
	}
	return changed
}

func (l *loader) resume() {
	if l.halted.Kind != "" && l.waitReason == "" {
		l.halted = types.Event{}
		l.emit(types.Event{Kind: types.EventResumed})
	}
}

func (l *loader) emit(e types.Event) {
	if e.Time, e.Stream = time.Now(), l.stream.Name; l.request.Options.OnEvent != nil {
		l.request.Options.OnEvent(e)
	}
}
