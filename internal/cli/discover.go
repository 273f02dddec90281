package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet"
)

func (a *app) discover() *cobra.Command {
	var file string
	command := &cobra.Command{
		Use:   "discover STREAM",
		Short: "List the source's columns and types",
		Long: `Discover reads the start of a stream's source, and lists each column with its type, if the source has types,
and its name in the stream table. It changes nothing.`,
		Example: `  couplet discover hr
  couplet discover hr --file people-2027-03.xlsx --json`,
		Args: arguments(1, 1),
		Run: a.withClient(func(ctx context.Context, client *couplet.Client, args []string) error {
			columns, err := client.Discover(ctx, args[0], couplet.DiscoverOptions{File: file})
			if err != nil {
				return err
			}
			if a.json {
				return objects(a.out, columns)
			}
			if len(columns) == 0 {
				a.out.line("the source is empty")
			}
			t := newTable(a.out, "COLUMN", "TYPE", "IN THE STREAM TABLE")
			for _, c := range columns {
				if err := t.add(value(&c.Name), cmp.Or(c.Type, "-"), cmp.Or(c.StreamColumn, "(not loaded)")); err != nil {
					return err
				}
			}
			return t.flush()
		}),
	}
	addFileFlag(command, &file)
	return command
}
