package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet"
)

func (a *app) release() *cobra.Command {
	var opts couplet.ReleaseOptions
	var scope []string
	command := &cobra.Command{
		Use:   "release STREAM.COUPLE",
		Short: "Replace local edits with upstream's values now",
		Long: `Release gives edited cells upstream's value again, in one row (--handle) or in all of them (--all).
Rows deleted locally come back only with --exclusions. Local rows and rows that others refer to are never deleted.`,
		Example: `  couplet release hr.people --handle 1042 --column email
  couplet release school.enrolments --handle 2027 --handle S-17
  couplet release hr.people --all --exclusions --dry-run`,
		Annotations: writes,
		Args:        arguments(1, 1),
		Run: a.withClient(func(ctx context.Context, client *couplet.Client, args []string) (err error) {
			if opts.Selection, err = selection(client.Streams(), args, scope); err != nil {
				return err
			}
			if opts.Couple == "" {
				return usagef("name a couple, as in %s.COUPLE", opts.Stream)
			}
			if opts.All == (len(opts.Handle) > 0) {
				return usagef("give either --handle, for one row, or --all")
			}
			if report, err := client.Release(ctx, opts); err != nil {
				a.fail(opts.Stream, report, err)
			} else {
				a.result(report, opts.DryRun)
			}
			return nil
		}),
	}
	flags := command.Flags()
	flags.StringArrayVar((*[]string)(&opts.Handle), "handle", nil, "the row with this handle `VALUE`; repeat it for each column of a composite handle")
	flags.BoolVar(&opts.All, "all", false, "every row")
	flags.Var(&onceFlag{value: &opts.Column}, "column", "only this `COLUMN`")
	flags.BoolVar(&opts.Exclusions, "exclusions", false, "also bring back rows that were deleted locally")
	flags.BoolVar(&opts.DryRun, "dry-run", false, "count what would change, and roll back")
	addScopeFlag(command, &scope)
	return command
}
