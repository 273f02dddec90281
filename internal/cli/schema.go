package cli

import (
	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet/internal/config"
)

func (a *app) schema() *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of couplet.yaml, for editors",
		Long: `An editor with a YAML language server completes and checks a configuration that starts with
# yaml-language-server: $schema=couplet.schema.json`,
		Example: "  couplet schema > couplet.schema.json",
		Args:    arguments(0, 0),
		Run:     func(*cobra.Command, []string) { _, _ = a.out.Write(config.Schema()) },
	}
}
