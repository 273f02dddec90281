package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet"
)

// selector has the flags by which release and keep choose a couple's differences.
type selector struct {
	opts  couplet.ReleaseOptions
	scope []string
	from  string
	// takes says which of the differences in a file the command acts on.
	takes func(couplet.Difference) bool
	// none is the error for a file without any. skipped names one of the others, and why ends the notice that counts them.
	none, skipped, why string
}

func (s *selector) addFlags(command *cobra.Command) {
	flags := command.Flags()
	addHandleFlag(command, &s.opts.Handle)
	flags.BoolVar(&s.opts.All, "all", false, "every row")
	flags.Var(&onceFlag{value: &s.from}, "from", "the differences in this `FILE`, as overrides --json printed them; - is standard input")
	flags.Var(&onceFlag{value: &s.opts.Column}, "column", "only this `COLUMN`")
	flags.BoolVar(&s.opts.DryRun, "dry-run", false, "count what would change, and roll back")
	addScopeFlag(command, &s.scope)
}

// run checks the arguments, calls act with what they select, and prints its report.
func (s *selector) run(a *app, client *couplet.Client, args []string, act func(couplet.ReleaseOptions) (*couplet.Report, error)) (err error) {
	opts := &s.opts
	if opts.Selection, err = selection(client.Streams(), args, s.scope); err != nil {
		return err
	}
	var skipped int64
	switch {
	case opts.Couple == "":
		return usagef("name a couple, as in %s.COUPLE", opts.Stream)
	case s.from == "" && opts.All == (len(opts.Handle) > 0):
		return usagef("give either --handle, for one row, or --all, or --from")
	case s.from == "":
	case opts.Exclusions:
		return usagef("--from says by itself what is selected, and goes with no --exclusions")
	case opts.All || len(opts.Handle) > 0 || opts.Column != "":
		return usagef("--from says by itself what is selected, and goes with no --handle, --all or --column")
	default:
		if opts.Picks, skipped, err = s.readPicks(a.stdin); err != nil {
			return usagef("--from %s: %w", s.from, err)
		}
	}
	report, err := act(*opts)
	if err != nil {
		a.fail(opts.Stream, report, err)
		return nil
	}
	if skipped > 0 {
		report.Notices = append(report.Notices, "skipped "+counted(skipped, s.skipped)+", "+s.why)
	}
	a.result(report, opts.DryRun)
	return nil
}

// readPicks reads one couple's differences as overrides --json prints them, and counts those that the command does not take.
func (s *selector) readPicks(input io.Reader) (picks []couplet.Pick, skipped int64, err error) {
	if s.from != "-" {
		file, err := os.Open(s.from)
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
			return nil, 0, errors.New(s.none)
		case errors.Is(err, io.EOF):
			return picks, skipped, nil
		case err != nil:
			return nil, 0, fmt.Errorf("object %d is not as overrides --json prints it: %w", n, err)
		case d.Digest == "":
			return nil, 0, fmt.Errorf("object %d has no digest; give whole objects, as overrides --json prints them", n)
		case d.Stream != s.opts.Stream || d.Couple != s.opts.Couple:
			return nil, 0, fmt.Errorf("object %d is of %s.%s; give each couple's differences by themselves", n, d.Stream, d.Couple)
		case s.takes(d):
			picks = append(picks, d.Pick())
		default:
			skipped++
		}
	}
}

// itemSummary prints what a release or a keep did and left.
func (s *screen) itemSummary(r *couplet.ReleaseReport, done string) {
	s.line("  %s %s, %s left", number(r.Done), done, number(r.Left))
	for _, item := range r.Items {
		name := strings.TrimSpace(item.Kind + " " + handleText(item.HandleKeys.Labels(item.Handle)) + " " + item.Column)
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
