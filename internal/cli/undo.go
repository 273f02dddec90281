package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet"
)

// maxLeftShown is how many of the rows that an undo left its summary shows.
const maxLeftShown = 20

func (a *app) undo() *cobra.Command {
	var opts couplet.UndoOptions
	command := &cobra.Command{
		Use:   "undo RUN",
		Short: "Take a stream back to just before a run",
		Long: `Undo reverses a run and every later run of its stream, in one transaction. Cells get their old values,
deleted rows return with their ids, and inserted rows are removed. Local edits made since are kept, and listed.
A delivery that is the same as an undone one is then refused without --force.`,
		Example: `  couplet undo 412 --dry-run
  couplet undo 412`,
		Annotations: writes,
		Args:        arguments(1, 1),
		Run: a.withClient(func(ctx context.Context, client *couplet.Client, args []string) (err error) {
			if opts.Run, err = runNumber(args[0]); err != nil {
				return err
			}
			var sample diff
			opts.OnChange = sample.add
			if a.json {
				opts.OnChange = func(c couplet.Change) error { return a.out.object(c) }
			}
			report, err := client.Undo(ctx, opts)
			if err != nil && report != nil {
				a.fail(report.Stream, report, err)
				return nil
			} else if err != nil {
				return err
			}
			sample.print(a.out)
			a.result(report, opts.DryRun)
			return nil
		}),
	}
	command.Flags().BoolVar(&opts.DryRun, "dry-run", false, "show what would change, and roll back")
	return command
}

// undoSummary prints what an undo reversed and left.
func (s *screen) undoSummary(r *couplet.UndoReport) {
	s.line("  back to before run %d: %s reversed, %s left", r.Run, counted(int64(len(r.Runs)), "run"), counted(r.Left, "row"))
	shown := r.Items[:min(len(r.Items), maxLeftShown)]
	for _, item := range shown {
		s.line("    %s: %s %s: %s", s.paint(yellow, "left"), cmp.Or(item.Table, item.Couple), handleText(item.HandleKeys.Labels(item.Handle)), item.Reason)
		printCells(s, item)
	}
	if more := r.Left - int64(len(shown)); more > 0 {
		s.line("    and %s more; --json lists the first 1,000, and with --dry-run all", number(more))
	}
	if len(r.Files) > 0 {
		s.paragraph("  ", "to deliver again, corrected or with --force: "+strings.Join(slices.Compact(slices.Clone(r.Files)), ", "))
	}
}
