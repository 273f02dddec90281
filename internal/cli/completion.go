package cli

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet/internal/config"
)

func (a *app) completion() *cobra.Command {
	return &cobra.Command{
		Use:   "completion bash|zsh|fish|powershell",
		Short: "Print the completion script for a shell",
		Long:  "The script completes commands, flags, and the configuration's streams and couples. It never connects to the database.",
		Example: `  couplet completion bash > ~/.local/share/bash-completion/completions/couplet
  couplet completion zsh > "${fpath[1]}/_couplet"
  couplet completion fish > ~/.config/fish/completions/couplet.fish`,
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		Args:      cobra.MatchAll(arguments(1, 1), cobra.OnlyValidArgs),
		RunE: func(command *cobra.Command, args []string) error {
			switch root := command.Root(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(a.out, true)
			case "zsh":
				return root.GenZshCompletion(a.out)
			case "fish":
				return root.GenFishCompletion(a.out, true)
			default:
				return root.GenPowerShellCompletionWithDesc(a.out)
			}
		},
	}
}

// completeNames makes each command complete the names that its usage line says it takes.
func (a *app) completeNames(root *cobra.Command) {
	for _, command := range root.Commands() {
		_, usage, _ := strings.Cut(command.Use, " ")
		if usage == "FILE" || command.ValidArgs != nil {
			continue
		}
		command.ValidArgsFunction = func(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if usage == "" || len(args) >= len(strings.Fields(usage)) && !strings.Contains(usage, "...") {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			var offered []string
			for _, stream := range a.configuredStreams() {
				if usage != "STREAM.COUPLE" {
					offered = append(offered, stream.Name)
				}
				for _, couple := range stream.Couples {
					if strings.Contains(usage, "COUPLE") || usage == "OLD NEW" {
						offered = append(offered, stream.Name+"."+couple.Name)
					}
				}
			}
			return completions(offered, typed, args)
		}
		if command.Flags().Lookup("couple") != nil {
			_ = command.RegisterFlagCompletionFunc("couple", a.completeCouple) // It fails only for a flag that does not exist.
		}
	}
}

func (a *app) completeCouple(_ *cobra.Command, streams []string, typed string) ([]string, cobra.ShellCompDirective) {
	var offered []string
	for _, stream := range a.configuredStreams() {
		for _, couple := range stream.Couples {
			if len(streams) == 0 || slices.Contains(streams, stream.Name) {
				offered = append(offered, couple.Name)
			}
		}
	}
	return completions(offered, typed, nil)
}

// completions leaves out a name with control characters, which a shell would print raw.
func completions(names []string, typed string, given []string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(names, func(name string) bool {
		return !strings.HasPrefix(name, typed) || slices.Contains(given, name) || escape(name) != name
	}), cobra.ShellCompDirectiveNoFileComp
}

// configuredStreams has no streams if the configuration is invalid, since completion cannot show an error.
func (a *app) configuredStreams() []*config.Stream {
	// Completion parses each flag twice, so repeated values are dropped first.
	given, _ := assignments("--var", slices.Compact(slices.Sorted(slices.Values(a.vars))))
	file, err := config.Load(a.config, config.Vars{Given: given, File: a.varsFile, Env: os.LookupEnv})
	if err != nil {
		return nil
	}
	return file.Streams
}
