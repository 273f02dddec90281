package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet"
)

func (a *app) plan() *cobra.Command {
	return a.perStream(&cobra.Command{
		Use:   "plan [STREAM...]",
		Short: "Show what a run would do, and change nothing",
		Long: `Plan runs each stream, shows a sample of the changes cell by cell, and rolls back.
With --json it lists every change. It exits with 1 if a guard would stop the run.`,
		Example: `  couplet plan
  couplet plan hr --file people-2027-03.csv
  couplet plan hr --json | jq 'select(.action == "delete")'`,
	}, a.planStream)
}

func (a *app) planStream(ctx context.Context, client *couplet.Client, stream string, opts couplet.RunOptions) (*couplet.Report, error) {
	var sample diff
	each, stop := sample.add, func() {}
	if a.json {
		// Changes are printed as they come, and a bar would be drawn through them.
		each = func(c couplet.Change) error { return a.out.object(c) }
	} else {
		opts.Progress, stop = a.err.showProgress(ctx, stream)
	}
	report, err := client.Plan(ctx, stream, opts, each)
	stop()
	if err != nil {
		return report, err
	}
	sample.print(a.out)
	a.result(report, true)
	if len(report.Guards) > 0 {
		a.status = max(a.status, exitFailed)
	}
	return report, nil
}
