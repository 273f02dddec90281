package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet"
)

func (a *app) release() *cobra.Command {
	var opts couplet.ReleaseOptions
	var scope []string
	var from string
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
		Run: a.withClient(func(ctx context.Context, client *couplet.Client, args []string) (err error) {
			if opts.Selection, err = selection(client.Streams(), args, scope); err != nil {
				return err
			}
			if opts.Couple == "" {
				return usagef("name a couple, as in %s.COUPLE", opts.Stream)
			}
			var skipped int64
			switch {
			case from == "" && opts.All == (len(opts.Handle) > 0):
				return usagef("give either --handle, for one row, or --all, or --from")
			case from == "":
			case opts.All || len(opts.Handle) > 0 || opts.Column != "" || opts.Exclusions:
				return usagef("--from says by itself what to release, and goes with no --handle, --all, --column or --exclusions")
			default:
				if opts.Picks, skipped, err = a.readPicks(from, opts.Selection); err != nil {
					return usagef("--from %s: %w", from, err)
				}
			}
			report, err := client.Release(ctx, opts)
			if err != nil {
				a.fail(opts.Stream, report, err)
				return nil
			}
			if skipped > 0 {
				report.Notices = append(report.Notices, "skipped "+counted(skipped, "waiting or local row")+", which no release changes")
			}
			a.result(report, opts.DryRun)
			return nil
		}),
	}
	flags := command.Flags()
	flags.StringArrayVar((*[]string)(&opts.Handle), "handle", nil, "the row with this handle `VALUE`; repeat it for each column of a composite handle")
	flags.BoolVar(&opts.All, "all", false, "every row")
	flags.Var(&onceFlag{value: &from}, "from", "the differences in this `FILE`, as overrides --json printed them; - is standard input")
	flags.Var(&onceFlag{value: &opts.Column}, "column", "only this `COLUMN`")
	flags.BoolVar(&opts.Exclusions, "exclusions", false, "also bring back rows that were deleted locally")
	flags.BoolVar(&opts.DryRun, "dry-run", false, "count what would change, and roll back")
	addScopeFlag(command, &scope)
	return command
}

// readPicks reads one couple's differences as overrides --json prints them, and counts those that cannot be released.
func (a *app) readPicks(path string, sel couplet.Selection) (picks []couplet.Pick, skipped int64, err error) {
	input := a.stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, 0, err
		}
		defer file.Close()
		input = file
	}
	for n, decoder := 1, json.NewDecoder(input); ; n++ {
		var d couplet.Difference
		switch err := decoder.Decode(&d); {
		case errors.Is(err, io.EOF) && len(picks) == 0:
			return nil, 0, errors.New("it has no override, exclusion or held row, so nothing was released")
		case errors.Is(err, io.EOF):
			return picks, skipped, nil
		case err != nil:
			return nil, 0, fmt.Errorf("object %d is not as overrides --json prints it: %w", n, err)
		case d.Digest == "":
			return nil, 0, fmt.Errorf("object %d has no digest; give whole objects, as overrides --json prints them", n)
		case d.Stream != sel.Stream || d.Couple != sel.Couple:
			return nil, 0, fmt.Errorf("object %d is of %s.%s; release each couple's differences by themselves", n, d.Stream, d.Couple)
		case d.Releasable():
			picks = append(picks, d.Pick())
		default:
			skipped++
		}
	}
}

// releaseSummary prints what a release did and left.
func (s *screen) releaseSummary(r *couplet.ReleaseReport) {
	s.line("  %s released, %s left", number(r.Done), number(r.Left))
	for _, item := range r.Items {
		name := strings.TrimSpace(item.Kind + " " + handleText(item.Handle) + " " + item.Column)
		if item.Reason == "" {
			s.line("    done: %s", name)
		} else {
			s.line("    %s: %s: %s", s.paint(yellow, "left"), name, item.Reason)
		}
	}
	if unlisted := r.Done + r.Left - int64(len(r.Items)); unlisted > 0 {
		s.line("    and %s more", number(unlisted))
	}
}
