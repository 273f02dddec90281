package naturalkey

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/couplet-db/couplet/types"
)

// The handle of a row that waits gets no keys: it may have a key itself where no parent was found, and that could pass for an id.

// AddToChanges gives some changes the keys of their handles and cells.
func (f *Finder) AddToChanges(ctx context.Context, changes []types.Change) error {
	for i := range changes {
		f.wantChange(&changes[i])
	}
	return f.find(ctx)
}

// AddToEntries does the same for entries of the journal.
func (f *Finder) AddToEntries(ctx context.Context, entries []types.JournalEntry) error {
	for i := range entries {
		f.wantChange(&entries[i].Change)
	}
	return f.find(ctx)
}

func (f *Finder) wantChange(c *types.Change) {
	if f.couples[c.Couple] == nil || c.Table != "" {
		return
	}
	if c.Action != "wait" {
		f.wantHandle(c.Couple, c.Handle, &c.HandleKeys)
	}
	for i := range c.Cells {
		cell := &c.Cells[i]
		f.wantCell(c.Couple, cell.Column, cell.Before, func(key *types.NaturalKey) { cell.BeforeKey = key })
		f.wantCell(c.Couple, cell.Column, cell.After, func(key *types.NaturalKey) { cell.AfterKey = key })
	}
}

// AddToDifferences gives some differences the keys of their handles and values.
func (f *Finder) AddToDifferences(ctx context.Context, differences []types.Difference) error {
	for i := range differences {
		d := &differences[i]
		if f.couples[d.Couple] == nil {
			continue
		}
		if d.Kind != "waiting" {
			f.wantHandle(d.Couple, d.Handle, &d.HandleKeys)
		}
		if d.Column != "" {
			f.wantCell(d.Couple, d.Column, d.Local, func(key *types.NaturalKey) { d.LocalKey = key })
			f.wantCell(d.Couple, d.Column, d.Upstream, func(key *types.NaturalKey) { d.UpstreamKey = key })
			if d.Conflict != nil {
				f.wantCell(d.Couple, d.Column, d.Conflict.Earlier, func(key *types.NaturalKey) { d.Conflict.EarlierKey = key })
			}
		} else if d.Local != nil {
			f.wantLocalRow(d)
		}
	}
	return f.find(ctx)
}

// wantLocalRow has no counterpart for upstream's row, which is listed with its keys.
func (f *Finder) wantLocalRow(d *types.Difference) {
	var row map[string]json.RawMessage
	_ = json.Unmarshal([]byte(*d.Local), &row) // The server made it.
	for column := range f.couples[d.Couple].lookups {
		id := new(string(row[column]))
		_ = json.Unmarshal(row[column], &id) // A number keeps its JSON text.
		f.wantCell(d.Couple, column, id, func(key *types.NaturalKey) {
			if d.LocalKeys == nil {
				d.LocalKeys = map[string]*types.NaturalKey{}
			}
			d.LocalKeys[column] = key
		})
	}
}

// AddToReport gives their keys to the rows that a release, a keep or an undo lists.
// The couples are those that it was asked for.
func (f *Finder) AddToReport(ctx context.Context, r *types.Report, couples []string) error {
	if r.Undo != nil {
		return f.AddToChanges(ctx, r.Undo.Items)
	}
	if listed := cmp.Or(r.Release, r.Keep); listed != nil && len(couples) == 1 {
		for i, item := range listed.Items {
			f.wantHandle(couples[0], item.Handle, &listed.Items[i].HandleKeys)
		}
	}
	return f.find(ctx)
}

// AddToHistory gives the row of a history the keys of its handle.
func (f *Finder) AddToHistory(ctx context.Context, couple string, row *types.RowHistory) error {
	f.wantHandle(couple, row.Handle, &row.HandleKeys)
	return f.find(ctx)
}
