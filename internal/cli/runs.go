package cli

import (
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet"
)

func (a *app) runs() *cobra.Command {
	var limit int
	command := &cobra.Command{
		Use:   "runs [STREAM]",
		Short: "List the run history, newest first",
		Example: `  couplet runs
  couplet runs hr --limit 100 --json | jq 'select(.status == "failed")'`,
		Args: arguments(0, 1),
		Run: a.withClient(func(ctx context.Context, client *couplet.Client, args []string) error {
			if limit < 1 {
				return usagef("--limit must be 1 or more")
			}
			reports, err := client.Runs(ctx, couplet.RunQuery{Streams: args, Limit: limit})
			if err != nil {
				return err
			}
			if a.json {
				return objects(a.out, reports)
			}
			return a.out.history(reports)
		}),
	}
	command.Flags().IntVar(&limit, "limit", 20, "list at most `N` runs")
	return command
}

func (s *screen) history(reports []couplet.Report) error {
	if len(reports) == 0 {
		s.line("no runs yet")
	}
	t := newTable(s, ">RUN", "STREAM", "COMMAND", "STATUS", "STARTED", ">TOOK", ">INSERTED", ">UPDATED", ">DELETED", "VERSION", "ERROR")
	for _, r := range reports {
		var inserted, updated, deleted int64
		for _, c := range r.Couples {
			inserted, updated, deleted = inserted+c.Inserted, updated+c.Updated, deleted+c.Deleted
		}
		count := func(n int64) string {
			if r.Status != couplet.Done {
				return "-"
			}
			return number(n)
		}
		cause, _, _ := strings.Cut(r.Error, "\n")
		if err := t.add(strconv.FormatInt(r.ID, 10), r.Stream, r.Command, r.Status, formatTime(r.Started), formatDuration(&r),
			count(inserted), count(updated), count(deleted), r.Version, cause); err != nil {
			return err
		}
	}
	return t.flush()
}
