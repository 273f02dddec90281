// Embed runs the streams of notes.yaml, with a connector of its own.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"

	"github.com/couplet-db/couplet"
	"github.com/couplet-db/couplet/source"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	client, err := couplet.Open("notes.yaml", couplet.Options{
		Connectors: map[string]source.Connector{"folder": openFolder},
	})
	if err != nil {
		return err
	}
	defer client.Close()
	for _, stream := range client.Streams() {
		report, err := client.Run(ctx, stream, couplet.RunOptions{})
		if err != nil {
			return err
		}
		for _, c := range report.Couples {
			fmt.Printf("%s: %d inserted, %d updated, %d deleted\n", c.Target, c.Inserted, c.Updated, c.Deleted)
		}
	}
	return nil
}
