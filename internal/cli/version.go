package cli

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet"
)

// release is set by the linker in a packaged build.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(release, info.Main.Version)
	}
	return release
}

func (a *app) showVersion() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print the version, and the format of the couplet schema that it writes",
		Example: "  couplet version",
		Args:    arguments(0, 0),
		Run: func(*cobra.Command, []string) {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			if a.json {
				_ = a.out.object(map[string]any{"version": version(), "format": couplet.Format, "go": runtime.Version(), "platform": platform})
			} else {
				a.out.line("couplet %s (schema format %d, %s, %s)", version(), couplet.Format, runtime.Version(), platform)
			}
		},
	}
}
