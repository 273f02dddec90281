package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/internal/names"
)

// usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// onceFlag is a flag that refuses to be empty or repeated. An unset shell variable would otherwise
// turn --file "$F" into the configured file, and --column "$C" into every column.
type onceFlag struct {
	value *string
	given bool
}

func (s *onceFlag) String() string { return *s.value }
func (s *onceFlag) Type() string   { return "string" }

func (s *onceFlag) Set(value string) error {
	switch {
	case value == "":
		return errors.New("it cannot be empty")
	case s.given && value != *s.value: // Completion parses the flags twice.
		return errors.New("it can be given only once")
	}
	*s.value, s.given = value, true
	return nil
}

// arguments accepts between least and most arguments, and refuses an empty one.
func arguments(least, most int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) < least || len(args) > most:
			return fmt.Errorf("wrong number of arguments; the usage is %s", command.UseLine())
		case slices.Contains(args, ""):
			return errors.New("an argument is empty")
		}
		return nil
	}
}

// assignments reads the NAME=VALUE pairs of a repeated flag. Its errors show no value, since one may be a password.
func assignments(flag string, pairs []string) (map[string]string, error) {
	values := map[string]string{}
	for _, pair := range pairs {
		name, value, found := strings.Cut(pair, "=")
		if !found || name == "" || strings.Contains(name, "://") {
			return nil, usagef("%s takes NAME=VALUE", flag)
		}
		if _, repeated := values[name]; repeated {
			return nil, usagef("%s gives %s twice", flag, name)
		}
		values[name] = value
	}
	return values, nil
}

// chooseStreams returns the streams that are named, or all if none is. Any unknown name is an error, so that nothing runs.
func chooseStreams(all, named []string) ([]string, error) {
	for _, name := range named {
		if slices.Contains(all, name) {
			continue
		}
		advice := names.DidYouMean(name, all)
		if advice == "" {
			advice = "; it has " + strings.Join(all, ", ")
		}
		return nil, usagef("the configuration has no stream %q%s", name, advice)
	}
	if len(named) == 0 {
		return all, nil
	}
	return named, nil
}

// selection reads an optional STREAM[.COUPLE] and the values of --scope.
func selection(streams, args, scope []string) (sel couplet.Selection, err error) {
	if sel.Scope, err = assignments("--scope", scope); err != nil || len(args) == 0 {
		return sel, err
	}
	var dotted bool
	if sel.Stream, sel.Couple, dotted = strings.Cut(args[0], "."); dotted && sel.Couple == "" {
		return sel, usagef("%q names no couple after the dot", args[0])
	}
	_, err = chooseStreams(streams, []string{sel.Stream})
	return sel, err
}

func addScopeFlag(command *cobra.Command, scope *[]string) {
	command.Flags().StringArrayVar(scope, "scope", nil, "only the slice with this `COLUMN=VALUE`; may be repeated")
}

func addFileFlag(command *cobra.Command, file *string) {
	command.Flags().Var(&onceFlag{value: file}, "file", "read this `PATH` or URL in place of the stream's file; - is standard input")
}

// addHandleFlag adds the flag that names one row.
func addHandleFlag(command *cobra.Command, handle *couplet.Handle) {
	command.Flags().StringArrayVar((*[]string)(handle), "handle", nil, "the row with this handle `VALUE`; repeat it for each column of a composite handle")
}

// oneRow reads the couple of a command that is about one row.
func oneRow(client *couplet.Client, args []string, handle couplet.Handle) (stream, couple string, err error) {
	sel, err := selection(client.Streams(), args, nil)
	switch {
	case err != nil:
	case sel.Couple == "":
		err = usagef("name a couple, as in %s.COUPLE", sel.Stream)
	case len(handle) == 0:
		err = usagef("name the row with --handle")
	}
	return sel.Stream, sel.Couple, err
}
