package load

import (
	"context"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/couplet-db/couplet/internal/config"
	"github.com/couplet-db/couplet/source"
)

// withErrors is a source whose cells that read #N/A are invalid.
type withErrors struct {
	source.DataSet
	source.RecordSet
}

func (w withErrors) Extract(ctx context.Context, request source.Request) (sets []source.RecordSet, err error) {
	sets, err = w.DataSet.Extract(ctx, request)
	return each(sets, func(set source.RecordSet) source.RecordSet { return withErrors{RecordSet: set} }), err
}

func (w withErrors) Decode(record source.Record, cells []source.Cell) error {
	err := w.RecordSet.Decode(record, cells)
	for i := range cells {
		if string(cells[i].Text) == "#N/A" {
			cells[i].Kind = source.Invalid
		}
	}
	return err
}

func TestAnErrorCellIsNullOnlyWhileNothingUsesItsColumn(t *testing.T) {
	for mode, later := range map[config.LoadMode]string{config.Snapshot: "line 2", config.Append: "is now in use"} {
		f := newFixture(t)
		f.config.Load = mode
		try := func(text string) error {
			_, err := f.tryData(withErrors{DataSet: csv(text)})
			return err
		}
		const text = "k,v\n1,#N/A\n"
		f.mentions(try(text), "line 2", "nulls: [", "ignore: [v]")

		f.opts.Usage.Unused = map[string]bool{"v": true}
		f.after = func(tx pgx.Tx, o *outcome) {
			f.mentions(CheckUsage(t.Context(), tx, o.loader.table, Usage{}), "is now in use")
		}
		f.must(try(text))
		f.holds("v IS NULL", "t")

		f.opts.Usage, f.after = Usage{}, nil
		if mode == config.Snapshot {
			f.mentions(try(text), later)
		} else {
			f.mentions(try("k,v\n2,b\n"), later, `nulls: ["#N/A"]`)
			f.config.Source.Nulls = []string{"#N/A"}
		}
		f.must(try("k,v\n2,b\n"))
	}
}
