// Couplet keeps PostgreSQL tables in step with upstream data, and keeps the edits people made locally.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/couplet-db/couplet/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal cancels the run, which rolls back. A second signal gets the default handler, which ends the process.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Main(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
