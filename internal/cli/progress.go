package cli

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/couplet-db/couplet"
)

// redraw is also the time before the bar first appears, so a short run shows none.
const redraw = 200 * time.Millisecond

// showProgress keeps a line on the terminal up to date until stop, which erases it. Off a terminal, update is nil.
func (s *screen) showProgress(ctx context.Context, stream string) (update func(couplet.Progress), stop func()) {
	if !s.isTerminal() {
		return nil, func() {}
	}
	var latest atomic.Pointer[couplet.Progress]
	latest.Store(&couplet.Progress{Phase: "starting"})
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		ticker := time.NewTicker(redraw)
		defer ticker.Stop()
		for started, drawn := time.Now(), false; ; drawn = true {
			select {
			case <-ticker.C:
				text := progressText(*latest.Load(), time.Since(started))
				if ctx.Err() != nil {
					text = "rolling back; press Ctrl-C again to quit now"
				}
				// A line that wrapped could not be erased.
				fmt.Fprintf(s.raw, "\r%s\x1b[K", runewidth.Truncate(escape(stream+": "+text), s.width-3, "…"))
			case <-stopping:
				if drawn {
					fmt.Fprint(s.raw, "\r\x1b[K")
				}
				return
			}
		}
	}()
	return func(p couplet.Progress) { latest.Store(&p) }, func() { close(stopping); <-stopped }
}

func progressText(p couplet.Progress, elapsed time.Duration) string {
	const cells = 24
	text := p.Phase
	switch {
	case p.Phase == "waiting":
		text = "waiting for another run of this stream"
	case p.Phase == "reading" && p.Total > 0:
		done := min(p.Bytes, p.Total)
		filled := int(done * cells / p.Total)
		text = fmt.Sprintf("reading %s%s %3d%%  %s",
			strings.Repeat("█", filled), strings.Repeat("░", cells-filled), done*100/p.Total, counted(p.Rows, "row"))
	case p.Phase == "reading":
		text = fmt.Sprintf("reading  %s MB  %s", number(p.Bytes/1e6), counted(p.Rows, "row"))
	}
	return text + "  " + elapsed.Truncate(time.Second).String()
}
