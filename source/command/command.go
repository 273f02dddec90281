// Package command reads what a program prints: CSV, JSON Lines, or anything else that package file reads.
//
// The program runs without a shell, a terminal or standard input. docs/command.md has the rules.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/couplet-db/couplet/source"
	"github.com/couplet-db/couplet/source/file"
)

// DefaultOverlap is how far a time is held back where [Options] do not say.
const DefaultOverlap = 5 * time.Minute

// Options say how to run a program and read its output.
type Options struct {
	// Dir is the program's working directory, to which a path in argv[0] is relative.
	Dir string
	// File says how to read the output.
	File file.Options
	// Incremental makes the data set a [source.Incremental].
	Incremental bool
	// Cursor names the column whose highest value is an incremental data set's cursor, or is empty.
	Cursor string
	// Since is what ExtractChanges is likely to be given, or nil if Extract is likely to be called.
	// Discover has to start the program, and a wrong guess means starting it again.
	Since *source.Since
	// Overlap is taken off the times that the program is given. Zero means [DefaultOverlap].
	Overlap time.Duration
	// Mask, if set, hides secrets in the program's standard error, before the end of that is taken for a message.
	Mask func(string) string
}

// Open returns the data set that a program prints. It does not start the program.
// Arguments may hold secrets, so messages give only the base name of argv[0].
func Open(_ context.Context, argv []string, opts Options) (source.DataSet, error) {
	if len(argv) == 0 || argv[0] == "" {
		return nil, errEmpty
	}
	if opts.Overlap < 0 {
		return nil, fmt.Errorf("the overlap is %v; give a positive one", opts.Overlap)
	}
	opts.Overlap = cmp.Or(opts.Overlap, DefaultOverlap)
	d := &dataSet{name: programName(argv[0]), argv: slices.Clone(argv), opts: opts}
	if !opts.Incremental {
		d.opts.Cursor, d.opts.Since = "", nil
		return d, nil
	}
	return incremental{d}, nil
}

type dataSet struct {
	name string
	argv []string
	opts Options

	// current is the latest start of the program.
	current *invocation
	// records and unwatch are set by the extraction.
	records *recordSet
	unwatch func() bool
}

// invocation is one start of the program.
type invocation struct {
	since   *source.Since
	started time.Time
	process *process
	output  source.DataSet
	// silent is set if the program succeeded and printed nothing.
	silent bool
}

func (d *dataSet) start(since *source.Since) error {
	cursor, sinceTime := "", ""
	if since != nil {
		cursor = holdBack(since.Cursor, d.opts.Overlap)
		sinceTime = since.Time.Add(-d.opts.Overlap).UTC().Format(time.RFC3339)
	}
	started := time.Now()
	p, err := startProcess(d.argv, d.opts, "COUPLET_CURSOR="+cursor, "COUPLET_SINCE="+sinceTime)
	if err != nil {
		return fmt.Errorf("cannot run %s: %w", d.name, err)
	}
	d.current = &invocation{since: since, started: started, process: p, output: file.New(d.name, p, d.opts.File)}
	return nil
}

func (d *dataSet) Discover(ctx context.Context) (source.Layout, error) {
	if err := ctx.Err(); err != nil {
		return source.Layout{}, fmt.Errorf("%s: %w", d.name, err)
	}
	if d.current == nil {
		if err := d.start(d.opts.Since); err != nil {
			return source.Layout{}, err
		}
	}
	layout, err := d.current.output.Discover(ctx)
	if err == nil {
		d.current.silent = len(layout.Columns) == 0
		_, err = d.cursorColumn(layout)
	}
	if err != nil {
		d.current.process.stop()
	}
	return layout, d.current.process.preferExitError(d.name, err)
}

func (d *dataSet) Extract(ctx context.Context, request source.Request) ([]source.RecordSet, error) {
	return d.extract(ctx, request, nil)
}

func (d *dataSet) extract(ctx context.Context, request source.Request, since *source.Since) ([]source.RecordSet, error) {
	if d.unwatch != nil {
		return nil, fmt.Errorf("the output of %s has been read already; open it again", d.name)
	}
	layout, err := d.prepare(ctx, since)
	if err != nil {
		return nil, err
	}
	d.unwatch = context.AfterFunc(ctx, d.current.process.stop)
	sets, err := d.current.output.Extract(ctx, request)
	if err != nil {
		return nil, err
	}
	column, err := d.cursorColumn(layout)
	if err != nil {
		return nil, err
	}
	d.records = &recordSet{
		RecordSet: sets[0], name: d.name, process: d.current.process, column: column,
		cells: make([]source.Cell, len(layout.Columns)), highest: highest{now: d.current.started},
	}
	if since != nil && d.opts.Cursor != "" {
		if err := d.records.highest.add(since.Cursor); err != nil {
			return nil, fmt.Errorf("%s: the stored cursor: %w", d.name, err)
		}
	}
	return []source.RecordSet{d.records}, nil
}

// prepare leaves the program running as since asks.
func (d *dataSet) prepare(ctx context.Context, since *source.Since) (source.Layout, error) {
	if d.current == nil {
		d.opts.Since = since
	}
	promised, err := d.Discover(ctx)
	if err != nil || sameSince(d.current.since, since) {
		return promised, err
	}
	if err := errors.Join(d.Close(), d.start(since)); err != nil {
		return promised, err
	}
	layout, err := d.Discover(ctx)
	if err == nil && len(layout.Columns) > 0 && (layout.Dialect != promised.Dialect || !slices.Equal(layout.Columns, promised.Columns)) {
		err = fmt.Errorf("%s was started twice, and its columns or their format changed in between; run with --full", d.name)
	}
	return layout, err
}

func sameSince(a, b *source.Since) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Cursor == b.Cursor && a.Time.Equal(b.Time)
}

func (d *dataSet) Close() error {
	if d.current == nil {
		return nil
	}
	if d.unwatch != nil {
		d.unwatch()
	}
	d.current.process.stop()
	return d.current.output.Close()
}

// programName leaves out what follows a space, since a whole command line is sometimes given as argv[0].
func programName(program string) string {
	if at := strings.IndexFunc(program, unicode.IsSpace); at >= 0 {
		if _, err := exec.LookPath(program); err != nil {
			program = program[:at]
		}
	}
	return filepath.Base(program)
}
