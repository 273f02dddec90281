package sourcetest

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/couplet-db/couplet/source"
)

func (tr *trial) discover() error {
	rows := plainRows(3)
	o, err := tr.open(tr.holding(rows))
	if err != nil {
		return err
	}
	if o.layout.Name == "" {
		return errors.New("the layout has no Name for messages to use")
	}
	if err := o.hasColumns(); err != nil {
		return err
	}
	if again, err := o.Discover(tr.ctx); err != nil || !reflect.DeepEqual(again, o.layout) {
		return errors.Join(fmt.Errorf("a second Discover gives %+v, want %+v", again, o.layout), err)
	}
	got, err := o.readAll(o.Extract(tr.ctx, source.Request{}))
	if err != nil {
		return err
	}
	return tr.compare(got, rows)
}

func (tr *trial) extract() error {
	rows := plainRows(many)
	got, err := tr.snapshot(tr.holding(rows), source.Request{})
	if err != nil {
		return err
	}
	if got.sets < tr.RecordSets {
		return fmt.Errorf("got %d record sets, want at least %d", got.sets, tr.RecordSets)
	}
	return errors.Join(tr.compare(got, rows), tr.roundTrip(plainRows(1)))
}

func (tr *trial) columns() error {
	rows := plainRows(20)
	o, err := tr.open(tr.holding(rows))
	if err != nil {
		return err
	}
	if err := o.hasColumns(); err != nil {
		return err
	}
	// Cells follow the layout, whatever the order of the request.
	wanted := []string{o.layout.Columns[o.place("note")].Name, o.layout.Columns[o.place("id")].Name}
	got, err := o.readAll(o.Extract(tr.ctx, source.Request{Columns: wanted}))
	if err != nil {
		return err
	}
	names := map[string]cell{}
	for _, row := range rows {
		names[fmt.Sprint(row.ID)] = cell{text: row.Name}
	}
	for i, record := range got.records {
		if record.name.kind == source.Null {
			got.records[i].name = names[record.id.text]
		}
	}
	return tr.compare(got, rows)
}

// raw checks both directions: bytes that stay while cells change lose an update,
// and bytes that change while cells stay make every run a full one.
func (tr *trial) raw() error {
	before := []Row{{1, "ab", new("c")}, {2, "x", new("same")}, {3, "x", new("case")}, {4, "x", new("a")}, {5, "x", new("same")}}
	after := []Row{{1, "a", new("bc")}, {3, "x", new("Case")}, {4, "x", new("a ")}, {5, "x", new("same")}}
	if !tr.NoNull && !tr.NoEmptyText {
		before, after = append(before, Row{6, "x", nil}), append(after, Row{6, "x", new("")})
	}
	up := tr.holding(before)
	var all []*extraction
	for _, from := range []Upstream{up, up, tr.holding(after)} {
		got, err := tr.snapshot(from, source.Request{})
		if err != nil {
			return err
		}
		all = append(all, got)
	}
	if all[0].layout.Dialect != all[1].layout.Dialect {
		return fmt.Errorf("the Dialect of one source is %q, then %q", all[0].layout.Dialect, all[1].layout.Dialect)
	}
	cellsOf, rawOf := map[[2]string]string{}, map[[2]string]string{}
	for _, got := range all {
		for _, r := range got.records {
			raw, cells := [2]string{got.layout.Dialect, r.raw}, [2]string{got.layout.Dialect, r.whole}
			if other, ok := cellsOf[raw]; ok && other != r.whole {
				return fmt.Errorf("different rows have the same Raw, %q: %s and %s", r.raw, other, r.whole)
			}
			if other, ok := rawOf[cells]; ok && other != r.raw {
				return fmt.Errorf("equal rows have different Raw: %q and %q", other, r.raw)
			}
			cellsOf[raw], rawOf[cells] = r.whole, r.raw
		}
	}
	return errors.Join(tr.compare(all[1], before), tr.compare(all[2], after))
}

func (tr *trial) null() error {
	notes := []*string{new("first")}
	if !tr.NoNull {
		notes = append(notes, nil, new("between"))
	}
	if !tr.NoEmptyText {
		notes = append(notes, new(""))
	}
	return tr.roundTrip(notedRows(append(notes, new("NULL"), new("null"), new(`\N`))))
}

func (tr *trial) text() error {
	var notes []*string
	for _, text := range []string{
		"plain", " leading", "trailing ", " ", "a,b;c|d", "tab\there", "two\nlines", "two\r\nlines", "return\r", "\n",
		`"`, `say "hi"`, "it's", `back\slash\`, `\n\t`, `\.`, "\n\\.\n", "'); DROP TABLE t; --", "%s $1 ?", `{"a": [1]}`, "<a>&amp;",
		"007", "1.50", "1e3", "true", "2024-02-30", "=1+1", "é", "e\u0301", "日本語", "שלום", "😀", "\ufeffmark", "\ufffd", "\u2028", "\x01\x1b\x7f",
		strings.Repeat("long é ", 3750),
	} {
		notes = append(notes, &text)
	}
	return tr.roundTrip(notedRows(slices.DeleteFunc(notes, func(text *string) bool {
		return strings.ContainsAny(*text, tr.CannotHold)
	})))
}

func (tr *trial) empty() error { return tr.roundTrip(nil) }
