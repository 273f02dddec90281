package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet/internal/demo"
)

func (a *app) demo() *cobra.Command {
	var serve bool
	listen := defaultListen
	command := &cobra.Command{
		Use:   "demo",
		Short: "Show Couplet at work on a private PostgreSQL",
		Long: `Demo starts a private PostgreSQL from the installed server programs, runs a short example, and removes the server again.
With --serve it then fills a console with three weeks of made-up feeds, and serves that until Ctrl-C.`,
		Example: `  couplet demo
  couplet demo --serve`,
		Args: arguments(0, 0),
		Run: func(command *cobra.Command, _ []string) {
			out := a.out.raw
			if !serve && !command.Flags().Changed("listen") {
				listen = ""
			}
			err := demo.Play(command.Context(), out, listen, func(ctx context.Context, args ...string) int {
				return Main(ctx, args, a.stdin, out, out)
			})
			if err != nil {
				a.fail("", nil, err)
			}
		},
	}
	command.Flags().BoolVar(&serve, "serve", false, "afterwards, serve a console with three weeks of sample runs")
	command.Flags().Var(&onceFlag{value: &listen}, "listen", "serve the console at this `ADDRESS`")
	return command
}
