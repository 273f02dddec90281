package cli

import (
	"cmp"
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet"
)

// handleOnly explains an insert that is listed without its cells.
const handleOnly = "the journal has only its handle, since the load inserted over 10,000 rows"

func (a *app) changes() *cobra.Command {
	var q couplet.ChangeQuery
	var asCSV bool
	command := &cobra.Command{
		Use:   "changes RUN",
		Short: "List all that a run changed",
		Long: `Changes lists from the journal each row that a run inserted, updated or deleted, with the values before and after,
and each change of upstream's that a local edit kept out. Long values are cut on a terminal.`,
		Example: `  couplet changes 412
  couplet changes 412 --couple people --column salary
  couplet changes 412 --csv > changes.csv`,
		Args: arguments(1, 1),
		Run: a.withClient(func(ctx context.Context, client *couplet.Client, args []string) (err error) {
			if q.Run, err = runNumber(args[0]); err != nil {
				return err
			}
			switch {
			case a.json && asCSV:
				return usagef("give either --json or --csv")
			case a.json:
				return client.Changes(ctx, q, func(e couplet.JournalEntry) error { return a.out.object(e) })
			case asCSV:
				out := &changesCSV{screen: a.out}
				if err = client.Changes(ctx, q, out.add); err != nil {
					return err
				}
				return out.finish()
			}
			list := changeList{out: a.out}
			if err = client.Changes(ctx, q, list.add); err == nil {
				a.out.line("%s", counted(list.count, "change"))
			}
			return err
		}),
	}
	command.Flags().Var(&onceFlag{value: &q.Couple}, "couple", "only this `COUPLE`")
	command.Flags().Var(&onceFlag{value: &q.Column}, "column", "only this `COLUMN`")
	command.Flags().BoolVar(&asCSV, "csv", false, "print CSV, with a record for each cell")
	return command
}

func runNumber(arg string) (int64, error) {
	run, err := strconv.ParseInt(arg, 10, 64)
	if err != nil {
		return 0, usagef("%q is not the number of a run; couplet runs lists them", arg)
	}
	return run, nil
}

// changeList prints a run's changes as they come, with a heading wherever the file or the couple is another.
type changeList struct {
	out   *screen
	last  couplet.JournalEntry
	count int64
}

func (l *changeList) add(e couplet.JournalEntry) error {
	newFile := l.count == 0 || e.Source != l.last.Source
	if newFile {
		l.out.entryHeading(e)
	}
	if newFile || e.Couple != l.last.Couple {
		l.out.line("%s", l.out.paint(bold, e.Stream+"."+e.Couple))
	}
	if e.HandleOnly {
		e.Reason = handleOnly
	}
	printChange(l.out, e.Change)
	l.last = e
	l.count++
	_, err := l.out.Write(nil) // It fails once an earlier write has.
	return err
}

// entryHeading prints which run made a change, when, from what and for whom.
func (s *screen) entryHeading(e couplet.JournalEntry) {
	what := "couplet " + e.Command
	if e.Command == "sql" {
		what = "couplet.couple()"
	}
	if e.Source != "" {
		what += " from " + e.Source
	}
	s.line("%s, %s: %s, by %s", s.paint(bold, "run "+strconv.FormatInt(e.Run, 10)), formatTime(e.At), what, cmp.Or(e.RequestedBy, "the role "+e.RunBy))
	if e.Note != "" {
		s.paragraph("  ", "note: "+e.Note)
	}
}
