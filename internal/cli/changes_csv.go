package cli

import (
	"strconv"
	"strings"
	"time"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/spreadsheet"
)

// changesCSV writes a record for each cell of a change, or for the change if it has none.
type changesCSV struct {
	screen *screen
	out    *spreadsheet.Writer
}

// start is put off so that a failed command prints no header.
func (w *changesCSV) start() {
	if w.out == nil {
		w.out = spreadsheet.NewWriter(w.screen, "run", "at", "source", "couple", "table", "action", "handle", "handle_key",
			"column", "before", "after", "before_key", "after_key", "null", "remark")
	}
}

func (w *changesCSV) add(e couplet.JournalEntry) error {
	w.start()
	var handleKey, remark string
	if e.HandleKeys != nil {
		handleKey = strings.Join(e.HandleKeys.Labels(e.Handle), ", ")
	}
	if e.HandleOnly {
		remark = handleOnly
	}
	cells := e.Cells
	if len(cells) == 0 {
		cells = []couplet.CellChange{{}}
	}
	run, at, handle := strconv.FormatInt(e.Run, 10), e.At.Local().Format(time.RFC3339), strings.Join(e.Handle, ", ")
	for _, cell := range cells {
		var null []string
		side := func(name string, value *string, exists bool) string {
			if value != nil {
				return *value
			} else if exists && cell.Column != "" {
				null = append(null, name)
			}
			return ""
		}
		before, after := side("before", cell.Before, e.Action != "insert"), side("after", cell.After, e.Action != "delete")
		record := []string{
			run, at, e.Source, e.Couple, e.Table, e.Action, handle, handleKey,
			cell.Column, before, after, keyText(cell.BeforeKey), keyText(cell.AfterKey), strings.Join(null, " "), remark,
		}
		if w.screen.isTerminal() {
			for i, text := range record {
				record[i] = escape(text)
			}
		}
		if err := w.out.Write(record...); err != nil {
			return err
		}
	}
	return nil
}

func keyText(key *couplet.NaturalKey) string {
	if key == nil {
		return ""
	}
	return key.String()
}

func (w *changesCSV) finish() error {
	w.start()
	return w.out.Flush()
}
