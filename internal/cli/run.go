package cli

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet"
)

func (a *app) run() *cobra.Command {
	var approve int64
	command := a.perStream(&cobra.Command{
		Use:   "run [STREAM...]",
		Short: "Load streams and sync their targets",
		Long: `Run brings each stream's source into its stream table, then runs its couples, all in one transaction.
With no name it runs every stream, in the order of the file. A stream that fails does not stop the others,
except those that have it in their after, which are skipped.
For a directory it loads the files that are there now, in as many transactions as the protocol takes.`,
		Example: `  couplet run
  couplet run hr --file people-2027-03.csv
  gunzip -c people.csv.gz | couplet run hr --file -
  couplet run hr --rejects bad-rows.csv
  couplet run upload --var TENANT=42 --json`,
		Annotations: writes,
	}, func(ctx context.Context, client *couplet.Client, stream string, opts couplet.RunOptions) (*couplet.Report, error) {
		if opts.Approve = approve; approve != 0 && a.multiStream {
			return nil, usagef("--approve needs exactly one stream")
		}
		var stop func()
		opts.Progress, stop = a.err.showProgress(ctx, stream)
		report, err := client.Run(ctx, stream, opts)
		stop()
		if err == nil {
			a.result(report, false)
		}
		return report, err
	})
	command.Flags().Int64Var(&approve, "approve", 0, "pass the guard that stopped the run with this `ID`, if the delivery is the same")
	return command
}

type streamAction func(ctx context.Context, client *couplet.Client, stream string, opts couplet.RunOptions) (*couplet.Report, error)

// perStream gives a command the arguments and flags of a run, and calls action for each stream in turn.
func (a *app) perStream(command *cobra.Command, action streamAction) *cobra.Command {
	var opts couplet.RunOptions
	flags := command.Flags()
	addFileFlag(command, &opts.File)
	flags.BoolVar(&opts.RefreshOnly, "refresh-only", false, "refresh the stream table and leave the targets alone")
	flags.BoolVar(&opts.CoupleOnly, "couple-only", false, "run the couples without reading the source")
	flags.StringArrayVar(&opts.Couples, "couple", nil, "run only the couple with this `NAME`; may be repeated")
	flags.BoolVar(&opts.Full, "full", false, "send and compare every row, even those known to be unchanged")
	flags.BoolVar(&opts.AllowDeletes, "allow-deletes", false, "ignore max_delete and the other guards on rows gone from upstream or deleted locally")
	flags.BoolVar(&opts.Force, "force", false, "ignore max_update, max_insert, max_blank, max_overrides and assert")
	flags.BoolVar(&opts.Rehandle, "rehandle", false, "accept that a couple's handle has changed")
	flags.BoolVar(&opts.Rebuilt, "rebuilt", false, "accept that a target was dropped and re-created with its rows")
	flags.Var(&onceFlag{value: &a.rejectsFile}, "rejects", "write every bad row to this CSV `FILE`")

	command.Args = arguments(0, math.MaxInt)
	command.Run = a.withClient(func(ctx context.Context, client *couplet.Client, args []string) error {
		streams, err := chooseStreams(client.Streams(), args)
		if err != nil {
			return err
		}
		if a.multiStream = len(streams) > 1; a.multiStream && (opts.File != "" || len(opts.Couples) > 0) {
			return usagef("--file and --couple need exactly one stream; name one of %s", strings.Join(streams, ", "))
		}
		if opts.ListRejects = a.rejectsFile != ""; opts.ListRejects {
			if err := a.startRejectsFile(client, opts.File); err != nil {
				return err
			}
		}
		var rejects []couplet.Reject
		streams = orderByAfter(streams, client.After)
		unsuccessful := map[string]bool{}
		for i, stream := range streams {
			if i > 0 && ctx.Err() != nil {
				a.status = max(a.status, exitFailed)
				a.err.line("not started: %s", strings.Join(streams[i:], ", "))
				break
			}
			after := client.After(stream)
			if first := slices.IndexFunc(after, func(name string) bool { return unsuccessful[name] }); first >= 0 {
				unsuccessful[stream] = true
				a.skip(stream, after[first])
				continue
			}
			report, err := action(ctx, client, stream, opts)
			if err != nil {
				unsuccessful[stream] = true
				a.fail(stream, report, err)
			}
			if report != nil {
				rejects = append(rejects, report.Rejects...)
			}
		}
		a.finishRejectsFile(rejects)
		return nil
	})
	return command
}
