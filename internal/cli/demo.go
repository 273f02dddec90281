package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet/internal/demo"
)

func (a *app) demo() *cobra.Command {
	return &cobra.Command{
		Use:     "demo",
		Short:   "Show Couplet at work on a private PostgreSQL",
		Long:    "Demo starts a private PostgreSQL from the installed server programs, plays a short story, and removes it again.",
		Example: "  couplet demo",
		Args:    arguments(0, 0),
		Run: func(command *cobra.Command, _ []string) {
			out := a.out.raw
			err := demo.Play(command.Context(), out, func(ctx context.Context, args ...string) int {
				return Main(ctx, args, a.stdin, out, out)
			})
			if err != nil {
				a.fail("", nil, err)
			}
		},
	}
}
