// Command bench times Couplet against hand-written SQL, whole process against whole process,
// on a private PostgreSQL with fsync on. Every run starts from a fresh copy of a vacuumed and
// analysed database, read into shared buffers and checkpointed. cases.go and breadth.go list what is timed.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/couplet-db/couplet/internal/localdb/localpg"
)

type options struct {
	rows, files, rounds       int
	cases, couplet, serverBin string
	against                   string
	hold, noBaseline          bool
}

func main() {
	var opts options
	flag.IntVar(&opts.rows, "rows", 1_000_000, "rows in a delivery")
	flag.IntVar(&opts.files, "files", defaultFiles, "files in the backlog of dir-bulk; dir-memory takes ten times as many, the other dir cases a tenth")
	flag.IntVar(&opts.rounds, "rounds", 3, "timed runs of each side")
	flag.StringVar(&opts.cases, "cases", strings.Join(caseNames(false), ","), "the cases to run; dir-memory, scale, age and journal run only when named")
	flag.StringVar(&opts.couplet, "couplet", "bin/couplet", "the program to time")
	flag.StringVar(&opts.against, "against", "", "another build of the `program`, to time beside it in each case that has a row in the table")
	flag.BoolVar(&opts.noBaseline, "no-baseline", false, "with -against: leave the baseline out, and check that the two builds leave the same rows")
	flag.StringVar(&opts.serverBin, "pg-bin", os.Getenv(localpg.BinEnv), "`directory` of the PostgreSQL server programs")
	flag.BoolVar(&opts.hold, "hold", false, "for profiling: prepare the cases, print their commands, and keep the server until interrupted")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, opts, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, opts options, out, progress io.Writer) (err error) {
	cases, err := chooseCases(opts)
	if err != nil {
		return err
	}
	l, err := openLab(ctx, opts.couplet, opts.serverBin, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.close()) }()
	if opts.hold {
		return hold(ctx, l, cases, out)
	}

	var version string
	if err := l.query(ctx, "postgres", "SHOW server_version", &version); err != nil {
		return err
	}
	var results []result
	var findings strings.Builder
	for _, c := range cases {
		var r result
		var found string
		// One case's failure does not cost the others their results.
		var caseErr error
		if c.study != nil {
			found, caseErr = c.study(ctx, l)
		} else {
			r, caseErr = l.measure(ctx, c, opts, progress)
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case caseErr != nil:
			err = errors.Join(err, fmt.Errorf("%s: %w", c.name, caseErr))
		case c.study != nil:
			findings.WriteString("\n" + c.name + ": " + found + "\n")
		default:
			results = append(results, r)
		}
	}
	fmt.Fprintf(out, "\n%d rows, median of %d, PostgreSQL %s, %d cores\n\n", opts.rows, opts.rounds, version, runtime.NumCPU())
	if !opts.noBaseline {
		err = errors.Join(err, printTable(out, results))
	}
	if opts.against != "" {
		fmt.Fprintf(out, "\nThe other build is %s. The ratio is its time over Couplet's.\n\n%s\n", opts.against, compareBuilds(results))
	}
	fmt.Fprint(out, findings.String())
	return err
}

func caseNames(onRequest bool) []string {
	var names []string
	for _, c := range allCases(1, 1) {
		if onRequest || !c.onRequest {
			names = append(names, c.name)
		}
	}
	return names
}

func chooseCases(opts options) ([]benchCase, error) {
	if opts.rows < 1 || opts.rounds < 1 {
		return nil, errors.New("-rows and -rounds must be at least 1")
	}
	if opts.noBaseline && opts.against == "" {
		return nil, errors.New("-no-baseline needs -against")
	}
	all, names := allCases(opts.rows, max(opts.files, 1)), caseNames(true)
	var chosen []benchCase
	for name := range strings.SplitSeq(opts.cases, ",") {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, fmt.Errorf("there is no case %q: choose from %s", name, strings.Join(names, ", "))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

const mb = 1e6

// columns lines up the tab-separated cells of a study's report.
func columns(lines ...string) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprint(table, strings.Join(lines, "\n"))
	table.Flush()
	return text.String()
}

func printTable(out io.Writer, results []result) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "case\tbaseline s\tCouplet s\tratio\tCouplet peak MB\tbaseline WAL MB\tCouplet WAL MB\twhat")
	for _, r := range results {
		fmt.Fprintf(table, "%s\t%10.3f\t%9.3f\t%5.2f\t%15.0f\t%15.1f\t%14.1f\t%s\n", r.name,
			r.theirs.seconds, r.ours.seconds, r.theirs.seconds/r.ours.seconds,
			r.ours.peakBytes/mb, r.theirs.walBytes/mb, r.ours.walBytes/mb, r.about)
	}
	return table.Flush()
}

func hold(ctx context.Context, l *lab, cases []benchCase, out io.Writer) error {
	fmt.Fprintf(out, "cd %s\n", shellQuote(l.dir))
	for _, c := range cases {
		if c.study != nil {
			continue
		}
		ours, theirs, err := l.prepareBoth(ctx, c)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		fmt.Fprintf(out, "\n# %s: go back to the start, then run Couplet\n%s\n%s\n", c.name, ours.reset, ours.timed)
		fmt.Fprintf(out, "\n# %s: the same for the baseline\n%s\n%s\n", c.name, theirs.reset, theirs.timed)
	}
	fmt.Fprintf(out, "\n# Connect, after going back to a start\n%s %s\n", shellQuote(l.server.Program("psql")), shellQuote(l.url(runDatabase)))
	fmt.Fprintf(out, "\n# The server logs to %s. Ctrl-C, or a signal to process %d, removes it.\n", l.server.LogFile(), os.Getpid())
	<-ctx.Done()
	return nil
}
