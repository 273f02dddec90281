package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet"
)

func (a *app) watch() *cobra.Command {
	var every time.Duration
	var w window
	command := &cobra.Command{
		Use:   "watch STREAM",
		Short: "Keep loading the files that arrive in a directory",
		Long: `Watch loads a directory stream's files as they arrive, and prints a line for each event.
When its time is up, or at Ctrl-C or SIGTERM, it finishes or rolls back the current batch and exits with 0.
A TIME is a time of day, meaning its next occurrence, or a timestamp such as "2027-03-01 18:00".`,
		Example: `  couplet watch orders
  couplet watch orders --from 22:00 --until 06:00 --var LOAD=bulk
  couplet watch orders --every 10s --for 1h --json`,
		Args: arguments(1, 1),
		Run: a.withStream(func(ctx context.Context, client *couplet.Client, stream string) error {
			if every <= 0 {
				return usagef("--every must be more than zero")
			}
			from, until, err := w.resolve(time.Now())
			if err != nil {
				return err
			}
			if !a.json && time.Until(from) > 0 {
				a.out.line("%s: starts at %s", stream, formatTime(from))
				_ = a.out.Flush()
			}
			return client.Watch(ctx, stream, couplet.WatchOptions{Every: every, From: from, Until: until, OnEvent: a.event})
		}),
	}
	flags := command.Flags()
	flags.DurationVar(&every, "every", time.Second, "the longest `INTERVAL` between scans")
	flags.Var(&onceFlag{value: &w.from}, "from", "start at this `TIME`")
	flags.Var(&onceFlag{value: &w.length}, "for", "stop this `DURATION` after the start, such as 10m")
	flags.Var(&onceFlag{value: &w.until}, "until", "stop at this `TIME`")
	command.MarkFlagsMutuallyExclusive("for", "until")
	return command
}

// withStream is withClient for a command whose one argument is a stream.
func (a *app) withStream(body func(ctx context.Context, client *couplet.Client, stream string) error) func(*cobra.Command, []string) {
	return a.withClient(func(ctx context.Context, client *couplet.Client, args []string) error {
		if _, err := chooseStreams(client.Streams(), args); err != nil {
			return err
		}
		return body(ctx, client, args[0])
	})
}

func (a *app) event(e couplet.Event) {
	if a.json {
		_ = a.out.object(e)
	} else {
		a.out.line("%s %s %s", formatTime(e.Time), e.Stream, eventText(e))
	}
	_ = a.out.Flush()
}

func eventText(e couplet.Event) string {
	text := e.Kind
	if n := len(e.Files); n == 1 {
		text += " " + e.Files[0]
	} else if n > 1 {
		text += " " + counted(int64(n), "file") + ", " + e.Files[0] + " to " + e.Files[n-1]
	}
	var details []string
	if r := e.Report; r != nil && r.Status == couplet.Done {
		text += " in " + formatDuration(r)
		details = reportInBrief(r)
	}
	if message := strings.TrimSpace(e.Message); message != "" {
		details = append(details, strings.ReplaceAll(message, "\n", "; "))
	}
	if len(details) == 0 {
		return text
	}
	return text + ": " + strings.Join(details, "; ")
}

// reportInBrief leaves out the counts that are zero.
func reportInBrief(r *couplet.Report) (parts []string) {
	if f := r.Refresh; f != nil {
		parts = append(parts, counted(f.Rows, "row")+" read")
		if f.Rejected > 0 {
			parts = append(parts, counted(f.Rejected, "bad row")+" set aside")
		}
	}
	for _, c := range r.Couples {
		var counts []string
		add := func(n int64, what string) {
			if n > 0 {
				counts = append(counts, number(n)+" "+what)
			}
		}
		add(c.Inserted, "inserted")
		add(c.Updated, "updated")
		add(c.Deleted, "deleted")
		add(c.Held, "held")
		add(c.Waiting, "waiting")
		add(c.Overridden+c.Excluded, "not applied because of a local edit")
		if counts != nil {
			parts = append(parts, c.Name+" "+strings.Join(counts, ", "))
		}
	}
	return append(parts, r.Notices...)
}
