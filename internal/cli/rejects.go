package cli

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet"
)

// rejectColumnsWidth is about what a row takes besides its reason and its record.
const rejectColumnsWidth = 40

func (a *app) rejectsCommand() *cobra.Command {
	var asCSV bool
	command := &cobra.Command{
		Use:   "rejects [STREAM]",
		Short: "List the bad rows that max_rejects set aside",
		Long: `Rejects lists each bad row with its line, column, reason and raw text. A snapshot replaces the list,
and an append adds to it. Long records are cut on a terminal; a pipe, --csv or --json gets all of them.`,
		Example: `  couplet rejects
  couplet rejects hr --csv > bad-rows.csv
  couplet rejects hr --json | jq -r .raw`,
		Args: arguments(0, 1),
		Run: a.withClient(func(ctx context.Context, client *couplet.Client, args []string) error {
			stream := strings.Join(args, "")
			switch {
			case asCSV && a.json:
				return usagef("give either --csv or --json")
			case asCSV:
				return a.rejectsAsCSV(ctx, client, stream)
			case a.json:
				return client.Rejects(ctx, stream, func(r couplet.Reject) error { return a.out.object(r) })
			}
			t := newTable(a.out, "STREAM", "SOURCE", ">LINE", "COLUMN", "REASON", "RECORD")
			err := client.Rejects(ctx, stream, func(r couplet.Reject) error {
				return t.add(r.Stream, r.Source, strconv.FormatInt(r.Line, 10), r.Column, r.Reason, shorten(escape(r.Raw), a.out.valueWidth(rejectColumnsWidth)))
			})
			if err == nil {
				err = t.flush()
			}
			if err == nil {
				a.out.line("%s", counted(t.rows, "rejected row"))
			}
			return err
		}),
	}
	command.Flags().BoolVar(&asCSV, "csv", false, "print CSV, as run --rejects writes it")
	return command
}

func (a *app) rejectsAsCSV(ctx context.Context, client *couplet.Client, stream string) error {
	out := newRejectsWriter(a.out)
	err := client.Rejects(ctx, stream, func(r couplet.Reject) error {
		cells := rejectCells(r)
		if a.out.isTerminal() {
			for i, cell := range cells {
				cells[i] = escape(cell)
			}
		}
		return out.Write(cells...)
	})
	if err != nil {
		return err
	}
	return out.Flush()
}
