package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet"
)

func (a *app) erase() *cobra.Command {
	var opts couplet.EraseOptions
	command := &cobra.Command{
		Use:   "erase STREAM.COUPLE",
		Short: "Remove a row's values from Couplet's own tables",
		Long: `Erase removes one row's values from the stream table, the base, the journal and the stored bad rows, for a deletion request.
It changes no target, so delete the row there first. An exclusion stays one. An erasure cannot be undone.`,
		Example:     "  couplet erase hr.people --handle 1042",
		Annotations: writes,
		Args:        arguments(1, 1),
		Run: a.withClient(func(ctx context.Context, client *couplet.Client, args []string) (err error) {
			if opts.Stream, opts.Couple, err = oneRow(client, args, opts.Handle); err != nil {
				return err
			}
			report, err := client.Erase(ctx, opts)
			if err != nil {
				a.fail(opts.Stream, report, err)
				return nil
			}
			a.result(report, false)
			return nil
		}),
	}
	addHandleFlag(command, &opts.Handle)
	return command
}
