package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet"
)

func (a *app) history() *cobra.Command {
	var q couplet.HistoryQuery
	command := &cobra.Command{
		Use:   "history STREAM.COUPLE",
		Short: "List the changes of one row, oldest first",
		Long: `History lists from the journal what each run did to one row: when, from which file, who asked, and the values before and after.
Where the handle has lookups, --handle takes their ids, or else their natural keys.`,
		Example: `  couplet history hr.people --handle 1042
  couplet history hr.people --handle 1042 --column salary
  couplet history school.enrolments --handle MATH-1 --handle S-17`,
		Args: arguments(1, 1),
		Run: a.withClient(func(ctx context.Context, client *couplet.Client, args []string) error {
			var err error
			if q.Stream, q.Couple, err = oneRow(client, args, q.Handle); err != nil {
				return err
			}
			var count int64
			row, err := client.History(ctx, q, func(e couplet.JournalEntry) error {
				if count++; a.json {
					return a.out.object(e)
				}
				if e.HandleOnly {
					e.Reason = handleOnly
				}
				a.out.entryHeading(e)
				printChange(a.out, e.Change)
				return nil
			})
			if err != nil {
				return err
			}
			notices := a.err // Every line of JSON is an entry.
			if !a.json {
				notices = a.out
				a.out.line("the journal has %s of %s", counted(count, "change"), handleText(row.HandleKeys.Labels(row.Handle)))
			}
			for _, notice := range row.Notices {
				notices.paragraph("", "note: "+notice)
			}
			return notices.Flush()
		}),
	}
	addHandleFlag(command, &q.Handle)
	command.Flags().Var(&onceFlag{value: &q.Column}, "column", "only this `COLUMN`")
	return command
}
