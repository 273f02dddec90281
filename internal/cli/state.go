package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet"
)

// stateChange is the JSON form of a command that was done and has no report.
type stateChange struct {
	Command string `json:"command"`
	Status  string `json:"status"`
	Name    string `json:"name,omitempty"`
	To      string `json:"to,omitempty"`
}

func (a *app) rename() *cobra.Command {
	return &cobra.Command{
		Use:   "rename OLD NEW",
		Short: "Move a stream's or couple's stored state to a new name",
		Long: `Rename keeps the overrides and exclusions of a stream or couple that was renamed in the configuration.
Both names are STREAM, or both are STREAM.COUPLE.`,
		Example: `  couplet rename hr staff
  couplet rename hr.people hr.employees`,
		Annotations: writes,
		Args:        arguments(2, 2),
		Run: a.withClient(func(ctx context.Context, client *couplet.Client, args []string) error {
			if err := client.Rename(ctx, args[0], args[1]); err != nil {
				return err
			}
			if a.json {
				return a.out.object(stateChange{Command: "rename", Status: couplet.Done, Name: args[0], To: args[1]})
			}
			a.out.line("%s is now %s", args[0], args[1])
			return nil
		}),
	}
}

func (a *app) forget() *cobra.Command {
	var discard bool
	command := &cobra.Command{
		Use:   "forget STREAM[.COUPLE]",
		Short: "Drop the stored state of a stream or couple",
		Long: `Forget drops the stored state of a stream or couple and, with a stream, the stream table that Couplet made for it.
Targets stay as they are. It refuses while there are overrides or exclusions, unless --discard-edits is given.`,
		Example: `  couplet forget hr.people
  couplet forget hr --discard-edits`,
		Annotations: writes,
		Args:        arguments(1, 1),
		Run: a.withClient(func(ctx context.Context, client *couplet.Client, args []string) error {
			if err := client.Forget(ctx, args[0], discard); err != nil {
				return err
			}
			if a.json {
				return a.out.object(stateChange{Command: "forget", Status: couplet.Done, Name: args[0]})
			}
			a.out.line("%s is forgotten; its targets are as they were", args[0])
			return nil
		}),
	}
	command.Flags().BoolVar(&discard, "discard-edits", false, "forget it even though it has overrides or exclusions")
	return command
}

func (a *app) uninstall() *cobra.Command {
	var discard bool
	command := &cobra.Command{
		Use:   "uninstall",
		Short: "Remove Couplet from the database, and leave every target as it is",
		Long: `Uninstall drops the schema couplet, and the stream tables that Couplet made, for every configuration that uses the database.
It refuses while there are overrides or exclusions, unless --discard-edits is given, and while anything else uses those objects.
Stop every Couplet process first, or the next run installs it again.`,
		Example:     "  couplet uninstall --discard-edits",
		Annotations: writes,
		Args:        arguments(0, 0),
		Run: a.withClient(func(ctx context.Context, client *couplet.Client, _ []string) error {
			if err := client.Uninstall(ctx, discard); err != nil {
				return err
			}
			if a.json {
				return a.out.object(stateChange{Command: "uninstall", Status: couplet.Done})
			}
			a.out.line("Couplet is removed from the database; its targets are as they were")
			return nil
		}),
	}
	command.Flags().BoolVar(&discard, "discard-edits", false, "remove it even though there are overrides or exclusions")
	return command
}
