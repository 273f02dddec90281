package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet"
)

func (a *app) release() *cobra.Command {
	chosen := selector{
		takes: couplet.Difference.Releasable,
		none:  "it has no override, exclusion or held row, so nothing was released", skipped: "waiting or local row", why: "which no release changes",
	}
	command := &cobra.Command{
		Use:   "release STREAM.COUPLE",
		Short: "Replace local edits with upstream's values now",
		Long: `Release gives edited cells upstream's value again, in one row (--handle) or in all of them (--all).
With --from it releases what overrides --json listed, and leaves whatever has changed since.
Rows deleted locally come back only with --exclusions. Local rows and rows that others refer to are never deleted.`,
		Example: `  couplet release hr.people --handle 1042 --column email
  couplet release school.enrolments --handle 2027 --handle S-17
  couplet release hr.people --all --exclusions --dry-run
  couplet overrides hr.people --json > reviewed.json
  couplet release hr.people --from reviewed.json`,
		Annotations: writes,
		Args:        arguments(1, 1),
		Run: a.withClient(func(ctx context.Context, client *couplet.Client, args []string) error {
			return chosen.run(a, client, args, func(opts couplet.ReleaseOptions) (*couplet.Report, error) { return client.Release(ctx, opts) })
		}),
	}
	chosen.addFlags(command)
	command.Flags().BoolVar(&chosen.opts.Exclusions, "exclusions", false, "also bring back rows that were deleted locally")
	return command
}
