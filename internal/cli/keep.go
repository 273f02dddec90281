package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet"
)

func (a *app) keep() *cobra.Command {
	var note string
	chosen := selector{
		takes: func(d couplet.Difference) bool { return d.Conflict != nil },
		none:  "it has no conflict, so nothing was kept", skipped: "other difference", why: "since keep takes only conflicts",
	}
	command := &cobra.Command{
		Use:   "keep STREAM.COUPLE",
		Short: "Mark conflicts as reviewed, and keep the local values",
		Long: `Keep takes conflicts off the list of overrides --conflicts, in one row (--handle) or in all of them (--all), and changes no target.
Each stays an override, and is a conflict again when upstream next changes its cell.
With --from it keeps what overrides --json listed, and leaves whatever has changed since.`,
		Example: `  couplet keep hr.people --handle 1042 --column email --note "confirmed by phone"
  couplet keep hr.people --all --dry-run
  couplet overrides hr.people --conflicts --json > reviewed.json
  couplet keep hr.people --from reviewed.json`,
		Annotations: writes,
		Args:        arguments(1, 1),
		Run: a.withClient(func(ctx context.Context, client *couplet.Client, args []string) error {
			return chosen.run(a, client, args, func(o couplet.ReleaseOptions) (*couplet.Report, error) {
				return client.Keep(ctx, couplet.KeepOptions{
					Selection: o.Selection, Handle: o.Handle, Picks: o.Picks, All: o.All, Column: o.Column, DryRun: o.DryRun, Note: note,
				})
			})
		}),
	}
	chosen.addFlags(command)
	command.Flags().Var(&onceFlag{value: &note}, "note", "record this `TEXT` in the history, as the reason")
	return command
}
