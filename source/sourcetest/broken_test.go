package sourcetest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/couplet-db/couplet/source"
)

// memory is a connector that is sound but for one named fault. Its log of changes is also its table.
type memory struct {
	fault string
	log   *[]Row
	// serial differs for each opening, and ended is closed when the test is over.
	serial int
	ended  <-chan struct{}

	discoveries, seen int
	request           source.Request
}

func faulty(fault string) Fixture {
	return Fixture{RecordSets: 2, ClockOffset: time.Hour, New: func(t *testing.T, rows []Row) Upstream {
		openings := 0
		return Upstream{
			Open: func(context.Context) (source.DataSet, error) {
				openings++
				return &memory{fault: fault, log: &rows, serial: openings, ended: t.Context().Done()}, nil
			},
			Change: func(changed []Row) { rows = append(rows, changed...) },
		}
	}}
}

func (m *memory) Discover(context.Context) (source.Layout, error) {
	layout := source.Layout{Name: "memory", Columns: []source.Column{{Name: "ID"}, {Name: "Name"}, {Name: "Note"}}}
	if m.discoveries++; m.fault == "discovers once" && m.discoveries > 1 {
		layout.Columns = nil
	}
	return layout, nil
}

func (m *memory) Extract(ctx context.Context, request source.Request) ([]source.RecordSet, error) {
	return m.ExtractChanges(ctx, request, source.Since{Cursor: "0"})
}

func (m *memory) ExtractChanges(ctx context.Context, request source.Request, since source.Since) ([]source.RecordSet, error) {
	from, _ := strconv.Atoi(since.Cursor)
	m.seen, m.request = len(*m.log), request
	if m.fault == "skips a change" && from > 0 {
		from = min(from+1, m.seen)
	}
	rows := (*m.log)[from:]
	first, second := rows[:len(rows)/2], rows[len(rows)/2:]
	switch {
	case m.fault == "fails when empty" && len(rows) == 0:
		return nil, errors.New("no rows")
	case m.fault == "overlaps its ranges":
		first = rows[:min(len(rows), len(first)+1)]
	case m.fault == "is not parallel":
		first, second = rows, nil
	case m.fault == "leaks":
		go func() { <-m.ended }()
	case m.fault == "ignores its context":
		ctx = context.Background()
	}
	sets := []source.RecordSet{&part{m, ctx, first}, &part{m, ctx, second}}
	return slices.DeleteFunc(sets, func(set source.RecordSet) bool { return len(set.(*part).rows) == 0 }), nil
}

func (m *memory) Cursor() (string, error) {
	if m.fault == "takes its cursor last" {
		m.seen = len(*m.log)
	}
	return strconv.Itoa(m.seen), nil
}

func (m *memory) ClockOffset(context.Context) (time.Duration, error) {
	if m.fault == "reverses the offset" {
		return -time.Hour, nil
	}
	return time.Hour, nil
}

func (m *memory) Close() error {
	if m.fault == "cannot close unused" && m.discoveries == 0 {
		return errors.New("not open")
	}
	return nil
}

type part struct {
	*memory
	ctx  context.Context
	rows []Row
}

func (p *part) Read() (records []source.Record, err error) {
	if len(p.rows) == 0 || p.ctx.Err() != nil && p.fault == "ends quietly" {
		return nil, io.EOF
	}
	for _, row := range p.rows[:min(100, len(p.rows))] {
		raw, _ := json.Marshal(row)
		switch p.fault {
		case "salts Raw":
			raw = append(raw, strings.Repeat(" ", p.serial)...)
		case "has only the key in Raw":
			raw = fmt.Appendf(nil, `{"ID":%d}`, row.ID)
		}
		records = append(records, source.Record{Raw: raw, Line: row.ID})
	}
	p.rows = p.rows[len(records):]
	return records, p.ctx.Err()
}

func (p *part) Decode(record source.Record, cells []source.Cell) error {
	var row Row
	err := json.Unmarshal(record.Raw, &row)
	if p.fault == "has only the key in Raw" {
		row = (*p.log)[slices.IndexFunc(*p.log, func(r Row) bool { return r.ID == row.ID })]
	}
	cells[0], cells[1] = source.Cell{Text: fmt.Append(nil, row.ID)}, source.Cell{Text: []byte(row.Name)}
	switch {
	case row.Note == nil && p.fault == "leaves a cell stale":
	case row.Note == nil || *row.Note == "" && p.fault == "confuses NULL":
		cells[2] = source.Cell{Kind: source.Null}
	case p.fault == "trims":
		cells[2] = source.Cell{Text: []byte(strings.TrimSpace(*row.Note))}
	default:
		cells[2] = source.Cell{Text: []byte(*row.Note)}
	}
	if p.request.Columns != nil {
		if cells[1] = (source.Cell{Kind: source.Null}); p.fault == "packs the requested cells" {
			cells[1], cells[2] = cells[2], cells[1]
		}
	}
	return err
}

func TestASoundConnectorPasses(t *testing.T) { Run(t, faulty("")) }

func TestEachFaultIsCaught(t *testing.T) {
	defer func(usual time.Duration) { patience = usual }(patience)
	patience = 0
	for _, c := range []struct{ fault, check, message string }{
		{"discovers once", "Discover", "a second Discover"},
		{"overlaps its ranges", "Extract", "got 5001 records"},
		{"is not parallel", "Extract", "got 1 record sets"},
		{"packs the requested cells", "Columns", "name is"},
		{"salts Raw", "Raw", "equal rows have different Raw"},
		{"has only the key in Raw", "Raw", "different rows have the same Raw"},
		{"confuses NULL", "Null", "note is Null"},
		{"leaves a cell stale", "Null", "want Null"},
		{"trims", "Text", "leading"},
		{"fails when empty", "Empty", "no rows"},
		{"ends quietly", "Cancel", "like a shorter feed"},
		{"ignores its context", "Cancel", "cancelled beforehand"},
		{"cannot close unused", "Close", "closing after opening"},
		{"leaks", "Close", "goroutines outlive Close"},
		{"skips a change", "Increments", "row 1 is missing"},
		{"takes its cursor last", "Increments", "during the previous run"},
		{"reverses the offset", "Clock", "offset is -1h"},
	} {
		t.Run(c.fault, func(t *testing.T) {
			err := checks[slices.IndexFunc(checks, func(k check) bool { return k.name == c.check })].try(t, faulty(c.fault))
			if err == nil || !strings.Contains(err.Error(), c.message) {
				t.Errorf("%s gives %v; want an error with %q", c.check, err, c.message)
			}
		})
	}
}
