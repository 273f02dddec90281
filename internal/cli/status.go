package cli

import (
	"context"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet"
)

func (a *app) showStatus() *cobra.Command {
	return &cobra.Command{
		Use:   "status [STREAM...]",
		Short: "Show each stream's last run and current state",
		Example: `  couplet status
  couplet status hr --json | jq .last_success.finished_at`,
		Args: arguments(0, math.MaxInt),
		Run: a.withClient(func(ctx context.Context, client *couplet.Client, args []string) error {
			if _, err := chooseStreams(client.Streams(), args); err != nil {
				return err
			}
			streams, err := client.Status(ctx)
			if err != nil {
				return err
			}
			streams = slices.DeleteFunc(streams, func(s couplet.StreamStatus) bool { return len(args) > 0 && !slices.Contains(args, s.Stream) })
			if a.json {
				return objects(a.out, streams)
			}
			for _, stream := range streams {
				a.out.status(stream)
			}
			return nil
		}),
	}
}

func (s *screen) status(stream couplet.StreamStatus) {
	name, running := s.paint(bold, stream.Stream), ""
	if stream.Running {
		running = "running now; "
	}
	switch last := stream.Last; {
	case last == nil:
		s.line("%s: %sno run has finished", name, running)
	case last.Status == couplet.Done:
		s.line("%s: %slast run %s %s", name, running, s.paint(green, last.Status), finishedAt(last))
	default:
		s.line("%s: %slast run %s %s", name, running, s.paint(red, last.Status), finishedAt(last))
		if last.Status == couplet.Failed {
			s.paragraph("  ", last.Error)
		}
		if stream.LastSuccess == nil {
			s.line("  no run has succeeded")
		} else {
			s.line("  last success %s", finishedAt(stream.LastSuccess))
		}
	}
	if stream.Stale {
		s.line("  %s: no success within stale_after", s.paint(yellow, "stale"))
	}
	if stream.Paused {
		s.line("  %s until couplet resume %s", s.paint(yellow, "paused"), stream.Stream)
	}
	if stream.Protocol != "" {
		s.line("  tuned to protocol %s", stream.Protocol)
	}
	if rate := stream.Rate; rate != nil && *rate > 0 {
		s.line("  tuned to %s a second", counted(int64(*rate), "row"))
	} else if rate != nil {
		s.line("  tuned to no limit on its rate")
	}
	for _, c := range stream.Couples {
		s.line("  %s → %s: %s, %s held, %s waiting", c.Name, c.Target, counted(c.Rows, "row"), number(c.Held), number(c.Waiting))
		if c.Conflicts > 0 {
			s.line("    %s; see couplet overrides %s.%s --conflicts", s.paint(yellow, counted(c.Conflicts, "conflict")), stream.Stream, c.Name)
		}
		if c.Behind {
			s.line("    %s: the stream table was refreshed since this couple ran", s.paint(yellow, "behind"))
		}
	}
}

func finishedAt(r *couplet.Report) string {
	if r.Version == "" {
		return "at " + formatTime(r.Finished)
	}
	return "at " + formatTime(r.Finished) + ", version " + r.Version
}
