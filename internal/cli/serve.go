package cli

import (
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/couplet-db/couplet/internal/server/service"
)

const defaultListen = "127.0.0.1:8484"

func (a *app) serve() *cobra.Command {
	listen := defaultListen
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run schedules and watches, with a console and metrics",
		Long: `Serve runs each stream on its schedule, watches each directory, and answers HTTP: the console, its API,
/healthz, /readyz and /metrics. Any number of processes may serve one configuration, and share the work.
SIGTERM lets active runs finish. SIGHUP reads the configuration again, and keeps the old one if the new one is invalid.`,
		Example: `  couplet serve
  couplet serve --listen :8484 --json`,
		Args: arguments(0, 0),
		Run: func(command *cobra.Command, _ []string) {
			reload := make(chan os.Signal, 1)
			signal.Notify(reload, syscall.SIGHUP)
			defer signal.Stop(reload)
			var handler slog.Handler = slog.NewTextHandler(a.err.raw, nil)
			if a.json {
				handler = slog.NewJSONHandler(a.err.raw, nil)
			}
			err := service.Run(command.Context(), service.Options{Open: a.open, Listen: listen, Reload: reload, Log: slog.New(handler), Out: a.out.raw})
			if err != nil {
				a.fail("", nil, err)
			}
		},
	}
	command.Flags().Var(&onceFlag{value: &listen}, "listen", "answer HTTP at this `ADDRESS`")
	command.Flags().BoolVar(&a.json, "json", false, "log one JSON object a line")
	return command
}
