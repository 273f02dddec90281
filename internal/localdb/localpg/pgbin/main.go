// Command pgbin prints the directory of the server programs that a private PostgreSQL would use.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/couplet-db/couplet/internal/localdb/localpg"
)

func main() {
	dir, err := localpg.Find(context.Background(), os.Getenv(localpg.BinEnv))
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(dir)
}
