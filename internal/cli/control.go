package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet"
)

func (a *app) pause() *cobra.Command {
	return a.control(&cobra.Command{
		Use:     "pause STREAM",
		Short:   "Stop a stream's scheduled runs and watches until it is resumed",
		Long:    "Pause suspends the stream's scheduled runs and, for a directory, every load from the next batch on.\nThe pause is stored in the database, so it applies to every process.",
		Example: "  couplet pause orders",
	}, "paused until couplet resume", (*couplet.Client).Pause)
}

func (a *app) resume() *cobra.Command {
	return a.control(&cobra.Command{
		Use:     "resume STREAM",
		Short:   "Let a paused stream load again",
		Example: "  couplet resume orders",
	}, "resumed", (*couplet.Client).Resume)
}

func (a *app) cancel() *cobra.Command {
	return a.control(&cobra.Command{
		Use:     "cancel STREAM",
		Short:   "Roll back a stream's run, in whichever process is running it",
		Example: "  couplet cancel hr",
	}, "told to cancel any run that has begun", (*couplet.Client).Cancel)
}

func (a *app) tune() *cobra.Command {
	var opts couplet.TuneOptions
	var rate int
	command := a.control(&cobra.Command{
		Use:   "tune STREAM",
		Short: "Change a directory stream's protocol or rate while it runs",
		Long:  "Tune overrides the configuration from the next batch on. The setting is stored in the database until --reset, and status shows it.",
		Example: `  couplet tune orders --protocol stream --rate 5000
  couplet tune orders --reset`,
	}, "tuned from its next batch on", func(client *couplet.Client, ctx context.Context, stream string) error {
		if a.command.Flags().Changed("rate") {
			opts.Rate = &rate
		}
		return client.Tune(ctx, stream, opts)
	})
	flags := command.Flags()
	flags.Var(&onceFlag{value: &opts.Protocol}, "protocol", "load by this `PROTOCOL`: auto, stream or bulk")
	flags.IntVar(&rate, "rate", 0, "load at most `N` rows a second; 0 is no limit")
	flags.BoolVar(&opts.Reset, "reset", false, "go back to the configuration's protocol and rate")
	command.MarkFlagsOneRequired("protocol", "rate", "reset")
	return command
}

// control completes the pause, resume, cancel and tune commands.
func (a *app) control(command *cobra.Command, outcome string, act func(*couplet.Client, context.Context, string) error) *cobra.Command {
	command.Args, command.Annotations = arguments(1, 1), writes
	command.Run = a.withStream(func(ctx context.Context, client *couplet.Client, stream string) error {
		if err := act(client, ctx, stream); err != nil {
			return err
		}
		if a.json {
			return a.out.object(stateChange{Command: command.Name(), Status: couplet.Done, Name: stream})
		}
		a.out.line("%s is %s", stream, outcome)
		return nil
	})
	return command
}
