// Package cli is the couplet command. It parses arguments and prints results; the root package does the work.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/names"
)

const (
	exitFailed = 1
	exitUsage  = 2
)

// app is one invocation of the command.
type app struct {
	stdin    io.Reader
	out, err *screen
	command  *cobra.Command
	status   int
	// multiStream is set when streams run in turn, so that a failure's "nothing was changed" covers only its own stream.
	multiStream bool

	// rejectsFile is that of --rejects, or empty.
	rejectsFile string

	config, varsFile string
	vars             []string
	json             bool
}

// Main runs a command line, without the program's name, and returns the exit status.
func Main(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	a := &app{stdin: stdin, out: newScreen(stdout), err: newScreen(stderr), config: "couplet.yaml"}
	root := a.root()
	// Given nil, cobra would read the process's own arguments.
	root.SetArgs(append([]string{}, args...))
	root.SetOut(stdout)
	root.SetErr(stderr)
	// Commands report their own failures, so any error that gets here is one of usage.
	if command, err := root.ExecuteContextC(ctx); err != nil {
		a.command, a.json = command, a.json || slices.Contains(args, "--json")
		a.fail("", nil, usageError{err})
	}
	if err := a.out.Flush(); err != nil && a.status == 0 {
		a.status = exitFailed
		a.err.line("couplet: the output could not be written: %s", err.Error())
	}
	_ = a.err.Flush()
	return a.status
}

// Commands returns the tree of commands, for the manual pages.
func Commands() *cobra.Command { return (&app{config: "couplet.yaml"}).root() }

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "couplet",
		Short: "Keep PostgreSQL tables in step with upstream data, and keep local edits",
		Long: `Couplet keeps PostgreSQL tables in step with upstream data, and keeps the edits people made locally.

Exit status: 0 done, 1 failed and rolled back, 2 wrong usage or configuration.`,
		Example: `  couplet demo
  couplet init people.csv --target person
  couplet plan
  couplet run`,
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
		PersistentPreRun:  func(command *cobra.Command, _ []string) { a.command = command },
		Args:              cobra.ArbitraryArgs,
		RunE:              a.noCommand,
	}
	flags := root.PersistentFlags()
	flags.VarP(&onceFlag{value: &a.config}, "config", "c", "the configuration `FILE`")
	flags.StringArrayVar(&a.vars, "var", nil, "give a variable its value, as `NAME=VALUE`; may be repeated")
	flags.Var(&onceFlag{value: &a.varsFile}, "vars", "read variables from a `FILE` of NAME=VALUE lines, or of YAML")
	for _, command := range []*cobra.Command{
		a.initialise(), a.discover(), a.run(), a.plan(), a.check(), a.overrides(), a.release(), a.keep(), a.changes(), a.history(), a.undo(), a.erase(),
		a.rejectsCommand(), a.showStatus(), a.runs(), a.rename(), a.forget(),
		a.watch(), a.pause(), a.resume(), a.cancel(), a.tune(), a.uninstall(), a.showVersion(),
	} {
		command.Flags().BoolVar(&a.json, "json", false, "print one JSON object a line")
		root.AddCommand(command)
	}
	root.AddCommand(a.serve(), a.demo(), a.schema(), a.completion())
	a.completeNames(root)
	return root
}

func (a *app) noCommand(root *cobra.Command, args []string) error {
	if len(args) == 0 {
		root.SetOut(a.err)
		return errors.Join(root.Usage(), errors.New("name a command"))
	}
	var known []string
	for _, command := range root.Commands() {
		known = append(known, command.Name())
	}
	return fmt.Errorf("there is no command %q%s", args[0], names.DidYouMean(args[0], known))
}

func (a *app) open() (*couplet.Client, error) {
	opts, err := a.options()
	if err != nil {
		return nil, err
	}
	return couplet.Open(a.config, opts)
}

func (a *app) options() (couplet.Options, error) {
	vars, err := assignments("--var", a.vars)
	return couplet.Options{Vars: vars, VarsFile: a.varsFile, Stdin: a.stdin}, err
}

// withClient makes the body of a command that needs the configuration, and reports its error.
func (a *app) withClient(body func(ctx context.Context, client *couplet.Client, args []string) error) func(*cobra.Command, []string) {
	return func(command *cobra.Command, args []string) {
		client, err := a.open()
		if err == nil {
			defer client.Close()
			err = body(command.Context(), client, args)
		}
		if err != nil {
			a.fail("", nil, err)
		}
	}
}
