package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/couplet-db/couplet/internal/names"
	"github.com/couplet-db/couplet/source"
)

type incremental struct{ *dataSet }

func (d incremental) ExtractChanges(ctx context.Context, request source.Request, since source.Since) ([]source.RecordSet, error) {
	return d.extract(ctx, request, &since)
}

func (d incremental) Cursor() (string, error) {
	if d.current != nil && d.current.silent {
		return cmp.Or(d.current.since, &source.Since{}).Cursor, nil
	}
	if d.records == nil || !d.records.complete {
		return "", fmt.Errorf("%s has no cursor until all of its output has been read", d.name)
	}
	return d.records.highest.value(), nil
}

// cursorColumn is the index of the cursor's column, or -1 if there is none to follow.
func (d *dataSet) cursorColumn(layout source.Layout) (int, error) {
	if d.opts.Cursor == "" || len(layout.Columns) == 0 {
		return -1, nil
	}
	var have []string
	for _, column := range layout.Columns {
		have = append(have, column.Name)
	}
	name, ok := names.Match(d.opts.Cursor, have)
	if !ok {
		return -1, fmt.Errorf("%s prints no column %q; set `cursor` to one of %q", d.name, d.opts.Cursor, have)
	}
	return slices.Index(have, name), nil
}

// recordSet follows the cursor's column as records pass, since Couplet decodes only those that it lacks.
type recordSet struct {
	source.RecordSet
	name     string
	process  *process
	column   int
	cells    []source.Cell
	highest  highest
	complete bool
	// err is kept so that a failed read is never followed by io.EOF.
	err error
}

func (r *recordSet) Read() ([]source.Record, error) {
	if r.err != nil {
		return nil, r.err
	}
	records, err := r.RecordSet.Read()
	r.complete = err == io.EOF //nolint:errorlint // Only the bare io.EOF is the end of the data.
	if err != nil || r.column < 0 {
		return records, r.process.preferExitError(r.name, err)
	}
	for _, record := range records {
		if r.err = r.follow(record); r.err != nil {
			return nil, r.err
		}
	}
	return records, nil
}

func (r *recordSet) follow(record source.Record) error {
	err := r.Decode(record, r.cells)
	if _, bad := errors.AsType[*source.RecordError](err); bad {
		return nil // Couplet meets the fault when it decodes the record.
	}
	if err != nil || r.cells[r.column].Kind != source.Value {
		return err
	}
	if err := r.highest.add(string(r.cells[r.column].Text)); err != nil {
		return fmt.Errorf("%s line %d: the cursor %w", r.name, record.Line, err)
	}
	return nil
}
