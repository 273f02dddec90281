package load

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/source"
)

// The server finds a bad row after its record has been let go, since keeping every record would slow a load that has none.
// So a file is read again, and any other source has a spool if Options.KeepRecords asks for one.

// rereadable reports whether the source gives the same records on the same lines when it is opened again.
func (p *pass) rereadable() bool {
	kind := p.table.Config.Source.Kind
	return p.Reopen != nil && (kind == config.FromFile || kind == config.Directory || p.rawIsText())
}

// Records returns the text of the records on some lines. It leaves out those that cannot be had again.
func (r *Result) Records(ctx context.Context, lines []int64) map[int64]string {
	texts := map[int64]string{}
	for line, record := range r.pass.recordsOn(ctx, lines) {
		texts[line] = r.pass.rawText(record)
	}
	return texts
}

// findRecords gives their records to the rows that lack them, where it can.
func (p *pass) findRecords(ctx context.Context, rows []BadRow) {
	var lines []int64
	for _, row := range rows {
		if row.record == nil {
			lines = append(lines, row.Line)
		}
	}
	records := p.recordsOn(ctx, lines)
	for i, row := range rows {
		if row.record == nil {
			rows[i].record = records[row.Line]
		}
	}
}

// recordsOn returns packed records by line. A line that has several, as in JSON, gives none.
func (p *pass) recordsOn(ctx context.Context, lines []int64) map[int64][]byte {
	if len(lines) == 0 {
		return nil
	}
	wanted, records := map[int64]bool{}, map[int64][]byte{}
	for _, line := range lines {
		wanted[line] = true
	}
	found := func(line int64, record []byte) {
		if records[line] != nil {
			wanted[line] = false
		}
		records[line] = record
	}
	// A bad row is listed all the same without its record.
	if p.spool != nil {
		_ = p.spool.scan(wanted, found)
	} else if p.rereadable() {
		_ = p.reread(ctx, wanted, slices.Max(lines), found)
	}
	maps.DeleteFunc(records, func(line int64, _ []byte) bool { return !wanted[line] })
	return records
}

func (p *pass) reread(ctx context.Context, wanted map[int64]bool, last int64, found func(line int64, record []byte)) error {
	data, err := p.Reopen()
	if err != nil {
		return err
	}
	defer data.Close()
	layout, err := data.Discover(ctx)
	if err != nil || layout.Size != p.layout.Size || !slices.Equal(layout.Columns, p.layout.Columns) {
		return err
	}
	sets, err := data.Extract(ctx, p.request())
	if err != nil {
		return err
	}
	cells := make([]source.Cell, len(layout.Columns))
	for _, set := range sets {
		for {
			records, err := set.Read()
			if errors.Is(err, io.EOF) || len(records) > 0 && records[0].Line > last {
				break
			} else if err != nil {
				return err
			}
			for _, record := range records {
				if wanted[record.Line] && set.Decode(record, cells) == nil {
					found(record.Line, packRecord(nil, record.Raw, cells))
				}
			}
		}
	}
	return nil
}
